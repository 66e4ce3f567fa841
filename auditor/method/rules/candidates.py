"""Many candidate rules for one row, as arrays."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from auditor.method.bitset import Bitset
from auditor.method.rules.contrast import Contrast
from auditor.method.rules.miner import Terms
from auditor.method.rules.results import Rule
from auditor.method.space import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Candidates:
    terms: Terms
    contrast: Contrast
    features: Ints
    """Rules by conditions, padded with the blank term."""
    ends: Ints
    """Rules by conditions by lower and upper bound."""
    same: Ints
    other: Ints

    @classmethod
    def start(
        cls, terms: Terms, contrast: Contrast, features: Ints, same: Ints, other: Ints
    ) -> Self:
        return cls(terms, contrast, features, terms.ends[features], same, other)

    def __len__(self) -> int:
        return len(self.features)

    def __getitem__(self, picks: Ints | Bools | slice) -> "Candidates":
        arrays = self.features, self.ends, self.same, self.other
        return Candidates(self.terms, self.contrast, *(array[picks] for array in arrays))

    @property
    def strengths(self) -> Ints:
        strengths: Ints = (self.features != self.terms.blank).sum(axis=1)
        return strengths

    def rows(self) -> Bitset:
        rows: Bitset = np.bitwise_and.reduce(self.terms.rows(self.features, self.ends), axis=1)
        return rows

    def log_p(self, strengths_searched: int) -> Floats:
        """Bonferroni's correction, with the level split evenly among the strengths, then among
        the combinations of features, then among the intervals that widening could have chosen."""
        sizes = range(self.features.shape[1] + 1)
        combinations = np.array([float(math.comb(self.terms.blank, size)) for size in sizes])
        forms = self.terms.choices[self.features].prod(axis=1)
        tests = strengths_searched * combinations[self.strengths] * forms
        corrected: Floats = self.contrast.log_p(self.same, self.other) + np.log(tests)
        return corrected

    def rules(self, strengths_searched: int) -> tuple[Rule, ...]:
        arrays = self.features, self.ends, self.same, self.other, self.log_p(strengths_searched)
        return tuple(map(self._rule, *(array.tolist() for array in arrays)))

    def _rule(
        self, features: list[int], ends: list[list[int]], same: int, other: int, log_p: float
    ) -> Rule:
        conditions = tuple(
            self.terms.condition(feature, *bounds)
            for feature, bounds in zip(features, ends, strict=True)
            if feature != self.terms.blank
        )
        return self.contrast.rule(conditions, same, other, log_p)
