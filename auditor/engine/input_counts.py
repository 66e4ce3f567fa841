"""Counting every row's inputs, chunk by chunk, in bins that the reference sets."""

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from auditor.data.codebook import Codebook
from auditor.data.domain import Domain
from auditor.method.distributions import FIRST_ORDINARY, MISSING, NEW, NumberBins, level_bins
from auditor.method.space import Ints

COMMONEST_KEPT = 64
"""Of each chunk's values, so that the commonest's share falls short by under 1 in so many."""


class InputCounter:
    """One feature's counts: in the reference, and in the rows that have been added."""

    def __init__(self, codebook: Codebook, feature: int) -> None:
        self.domain = domain = codebook.domains[feature]
        self._codebook = replace(codebook, domains=(domain,))
        held = np.bincount(codebook.reference[:, feature], minlength=domain.seen)
        self._numbers, self._levels = None, level_bins(held)
        if domain.description.kind == "timestamp":  # Times move on by nature.
            self._numbers = NumberBins(np.array([-np.inf, np.inf]))
        elif domain.numbers is not None:
            self._numbers = NumberBins.of(domain.numbers[codebook.reference[:, feature]])
        self.size = self._numbers.size if self._numbers else int(self._levels.max()) + 1
        bins = self.bins_by_code(domain)
        if not self._is_one_number:
            # A level that only one row holds would be new to the others, as a fresh row's may be.
            bins = np.where((held == 1) & (bins >= FIRST_ORDINARY), NEW, bins)
        self.reference: Ints = np.bincount(bins, held, self.size).astype(np.intp)
        self.counts: Ints = np.zeros(self.size, np.intp)
        self._commonest = Counter[Hashable]()

    @property
    def _is_one_number(self) -> bool:
        return self._numbers is not None and len(self.domain.description.columns) == 1

    @property
    def commonest_share(self) -> float:
        """A missing value does not count as one."""
        return float(max(self._commonest.values(), default=0) / self.counts.sum())

    def bins_by_code(self, domain: Domain) -> Ints:
        """For this feature's domain, which may have gained values."""
        bins = np.full(len(domain.values), NEW)
        if self._numbers and domain.numbers is not None:
            placed = slice(None if self._is_one_number else domain.seen)
            bins[placed] = self._numbers.place(domain.numbers[placed])
        else:
            bins[: domain.seen] = self._levels
        return np.where(domain.values.isna().any(axis=1), MISSING, bins)

    def add(self, chunk: pd.DataFrame) -> None:
        about = self.domain.description
        if self._numbers and self._is_one_number:  # Spares giving each number a code.
            numbers = about.numbers(chunk)
            bins, keys = self._numbers.place(numbers), pd.Series(numbers)
        else:
            codebook, codes = self._codebook.including(chunk)
            (domain,), own = codebook.domains, codes[:, 0]
            bins = self.bins_by_code(domain)[own]
            keys = pd.util.hash_pandas_object(domain.values, index=False).iloc[own]
        self.counts += np.bincount(bins, minlength=self.size)
        commonest = keys[bins != MISSING].value_counts().head(COMMONEST_KEPT)
        self._commonest.update(commonest.to_dict())


def input_counters(codebook: Codebook) -> list[InputCounter]:
    return [InputCounter(codebook, feature) for feature in range(len(codebook.domains))]


def unfamiliar(counters: Iterable[InputCounter]) -> list[str]:
    """The columns that are mostly missing, unknown or out of range, unlike the reference's."""
    return [
        column
        for each in counters
        if _odd_share(each.counts) > 0.5 >= _odd_share(each.reference)
        for column in each.domain.description.columns
    ]


def _odd_share(counts: Ints) -> float:
    return float(counts[:FIRST_ORDINARY].sum() / counts.sum())
