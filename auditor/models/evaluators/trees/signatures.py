"""Tells which values no split of an ensemble tells apart, even values that have no code."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from auditor.method.batching import IN_CACHE, batches
from auditor.method.space import Bools, Codes, Floats, Ints, Space
from auditor.models.evaluators.base import Evaluator, UnsupportedError
from auditor.models.evaluators.encoding import EncodingTable
from auditor.models.evaluators.trees.ensemble import Ensemble, Matrix

Hashes = NDArray[np.uint64]


def _hashed(values: Floats | Hashes) -> Hashes:
    return np.asarray(pd.util.hash_array(values.ravel()).reshape(values.shape))


class Signatures:
    """A value's signature is a hash of the way that it goes at every split."""

    def __init__(
        self, ensemble: Ensemble, table: EncodingTable, encode: Callable[[Any], Matrix]
    ) -> None:
        self._trees = [tree for group in ensemble.groups for tree in group]
        self.table, self.encode = table, encode
        halves = np.random.default_rng(0).integers(2**63, size=len(table.features), dtype=np.uint64)
        self._weights = 2 * halves + 1

    @cached_property
    def _splits(self) -> tuple[Floats, Ints, Bools]:
        """All thresholds; those of each column, as sorted keys; and which columns hold levels."""
        columns = np.concatenate([tree.column[tree.left >= 0] for tree in self._trees])
        cuts = np.concatenate([tree.threshold[tree.left >= 0] for tree in self._trees])
        thresholds, ranks = np.unique(cuts, return_inverse=True)
        of_levels = [tree.column[node] for tree in self._trees for node in tree.categories]
        keys = np.unique(columns.astype(np.intp) * (len(thresholds) + 1) + ranks)
        return thresholds, keys, np.isin(np.arange(len(self.table.features)), of_levels)

    def of(self, encoded: Matrix, width: int) -> Hashes:
        """By row and feature."""
        thresholds, keys, of_levels = self._splits
        numbers, columns = np.asarray(encoded, float), np.arange(encoded.shape[1])
        places = keys.searchsorted(
            columns * (len(thresholds) + 1) + thresholds.searchsorted(numbers)
        )
        # A model may refuse what is missing or too large, so only the like can stand for that.
        ways = np.where(of_levels | ~(np.abs(numbers) < np.finfo("f4").max), numbers, places)
        hashes = _hashed(ways) * self._weights
        sums = np.zeros((width, len(numbers)), np.uint64)
        np.add.at(sums, self.table.features, hashes.T)
        return sums.T


class Equivalents:
    """For any value, the first code with its signature in each of a model's ensembles."""

    def __init__(self, signatures: Sequence[Signatures], space: Space) -> None:
        self._signatures, self._width = signatures, space.width
        sizes = np.array([feature.size for feature in space.features])
        every_code = np.minimum(np.arange(sizes.max())[:, None], sizes - 1)
        widest = max(len(each.table.features) for each in signatures)
        found = np.concatenate(
            [
                self._of([each.table.matrix(every_code[part]) for each in signatures])
                for part in batches(len(every_code), widest)
            ]
        )
        self._hashes, first, places = np.unique(found, return_index=True, return_inverse=True)
        self._codes = (first // space.width).astype(np.int32)
        self._by_code = self._codes[places].reshape(found.shape)

    def _of(self, encoded: Sequence[Matrix]) -> Hashes:
        sums = np.arange(self._width, dtype=np.uint64)
        for each, own in zip(self._signatures, encoded, strict=True):
            sums = _hashed(sums) + each.of(own, self._width)
        return sums

    def of_codes(self, rows: Codes) -> Codes:
        return np.take_along_axis(self._by_code, rows, axis=0)

    def of_values(self, given: Any) -> Codes:
        """For rows as the decider takes them."""
        try:
            found = self._of([each.encode(given) for each in self._signatures])
        except Exception as error:  # Whatever an encoder raises, the whole model will say why.
            raise UnsupportedError("some of the values cannot be encoded") from error
        places = np.minimum(self._hashes.searchsorted(found), len(self._hashes) - 1)
        if (self._hashes[places] != found).any():
            raise UnsupportedError("a value is like none that it was built for")
        return np.asarray(self._codes[places])


class Translated(Evaluator):
    """An evaluator, for codes that it lacks: each gives way to one that the model treats alike."""

    name = "trees"

    def __init__(
        self, inner: Evaluator, known: Equivalents, rows: Codes, given: Any, space: Space
    ) -> None:
        sizes = [feature.size for feature in space.features]
        self._inner, self._starts = inner, np.cumsum([0, *sizes[:-1]], dtype=np.int32)
        self._codes = np.concatenate([np.arange(size, dtype=np.int32) for size in sizes])
        self._codes[rows + self._starts] = known.of_values(given)

    def decide(self, rows: Codes) -> Ints:
        return self._inner.decide(self._known(rows))

    def score(self, rows: Codes) -> Floats:
        return self._inner.score(self._known(rows))

    def alike(self, rows: Codes) -> Codes:
        return self._inner.alike(self._known(rows))

    def _known(self, rows: Codes) -> Codes:
        known = np.empty_like(rows)
        for part in batches(len(rows), rows.shape[1], IN_CACHE):
            self._codes.take(rows[part] + self._starts, out=known[part], mode="clip")
        return known
