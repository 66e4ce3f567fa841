"""Encodes values that an encoding table was not built for, without the encoder where it can."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from auditor.method.space import Feature, Floats, Space
from auditor.models.evaluators.base import UnsupportedError, WholeModel
from auditor.models.evaluators.recomputed import Arithmetic, Matrix, find_shortcuts

LARGEST = np.finfo(np.float32).max


@dataclass(frozen=True)
class EncodedFeature:
    feature: Feature
    columns: dict[int, Matrix]
    """Its encoded columns, by code."""
    arithmetic: Sequence[Arithmetic]

    def by_arithmetic(self, wider: Feature) -> dict[int, Matrix] | None:
        """Its columns for the new codes, if what holds of all known numbers must hold of theirs."""
        if wider.numbers is None or wider.is_tied:
            return None
        numbers = wider.numbers[self.feature.size :]
        if not self._are_ordinary(numbers) or len(self._shortcuts) < len(self.columns):
            return None
        found = {c: each(numbers) for c, each in zip(self.columns, self._shortcuts, strict=True)}
        # A sparse matrix leaves a 0 out, and some models then take it for missing.
        has_zero = any(self._varies[c] and not each.all() for c, each in found.items())
        return None if has_zero else found

    def checked(self, encoded: Matrix) -> dict[int, Matrix]:
        """Its columns among these, if the model has been seen to take numbers like them."""
        for column, known in self.columns.items():
            odd = encoded[~(np.abs(encoded[:, column]) < LARGEST), column]
            if len(odd) and not (np.isnan(odd).all() and np.isnan(known).any()):
                raise UnsupportedError("the model may refuse a value that is missing or too large")
        return {column: encoded[:, column] for column in self.columns}

    def _are_ordinary(self, numbers: Floats) -> bool:
        """An encoder may clip a number outside the range, and look a whole one up as a level."""
        low, high, are_whole = self._known
        return all(low < n < high and (n.is_integer() or not are_whole) for n in numbers.tolist())

    @cached_property
    def _known(self) -> tuple[float, float, bool]:
        numbers = np.asarray(self.feature.numbers)
        numbers = numbers[np.isfinite(numbers)]
        return numbers.min(initial=np.inf), numbers.max(initial=-np.inf), not (numbers % 1).any()

    @cached_property
    def _varies(self) -> dict[int, bool]:
        """Among the numbers that are not missing."""
        present = ~np.isnan(np.asarray(self.feature.numbers))
        return {c: len(np.unique(own[present])) > 1 for c, own in self.columns.items()}

    @cached_property
    def _shortcuts(self) -> list[Arithmetic]:
        if not self.columns or not self.arithmetic:
            return []
        encoded = np.column_stack(list(self.columns.values()))
        return find_shortcuts(np.asarray(self.feature.numbers), encoded, self.arithmetic)


@dataclass(frozen=True)
class UnseenValues:
    features: Sequence[EncodedFeature]
    constants: dict[int, Any]
    """The columns that no known value moves, whose feature is therefore unknown."""
    encode: Callable[[Any], Matrix]
    """The model's own encoder. It is always right, but a call takes milliseconds."""

    def __call__(self, whole: WholeModel, space: Space) -> dict[int, Matrix]:
        """For each column whose feature has more codes in this space, its numbers for them."""
        grown = [
            (own, wider)
            for own, wider in zip(self.features, space.features, strict=True)
            if wider.size > own.feature.size
        ]
        found: dict[int, Matrix] = {}
        for own, wider in grown:
            may_move_a_constant = self.constants and own.columns.keys() <= self.constants.keys()
            if may_move_a_constant or (columns := own.by_arithmetic(wider)) is None:
                return self._by_encoder(whole, space)
            found |= columns
        return found

    def _by_encoder(self, whole: WholeModel, space: Space) -> dict[int, Matrix]:
        known = np.array([each.feature.size for each in self.features])
        counts = np.array([each.size for each in space.features]) - known
        rows = known + np.minimum(np.arange(counts.max())[:, None], counts - 1)
        try:
            with warnings.catch_warnings(action="ignore"):
                encoded = self.encode(whole.prepare(rows.astype(np.int32)))
        except Exception as error:  # Whatever an encoder raises, the whole model will say why.
            raise UnsupportedError("some of the values cannot be encoded") from error
        constants = np.tile(list(self.constants.values()), (len(rows), 1))
        if not np.array_equal(encoded[:, list(self.constants)], constants, equal_nan=True):
            raise UnsupportedError("a value moves a column that no other does")
        found: dict[int, Matrix] = {}
        for own, count in zip(self.features, counts.tolist(), strict=True):
            found |= own.checked(encoded[:count]) if count else {}
        return found
