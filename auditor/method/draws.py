"""Draws: synthetic rows made of the reference's values."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from auditor.method.space import Codes, Space


class Draws(Protocol):
    """All that the method knows of how features go together."""

    def sample(self, count: int, rng: np.random.Generator) -> Codes:
        """Rows that are independent of each other."""


@dataclass(frozen=True, eq=False)
class IndependentDraws:
    """Each feature comes from its own reference column, whatever the others are."""

    space: Space

    def sample(self, count: int, rng: np.random.Generator) -> Codes:
        rows, width = self.space.reference.shape
        picks = rng.integers(rows, size=(count, width)) + np.arange(width) * rows
        return np.asarray(self.space.sorted_columns.take(picks))
