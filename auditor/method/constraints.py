"""Which values a suggested change may give a feature, whatever the rest of the row holds."""

from dataclasses import dataclass

import numpy as np

from auditor.method.space import Bools, Codes, Floats, Ints

BEYOND_CHANCE = 2.0
"""Standard errors."""


@dataclass(frozen=True)
class FeatureConstraint:
    """How one feature may move."""

    allowed: Codes
    """The values that it may take: in order where it has one, else the commonest first."""
    position: Floats | None = None
    """Each code's place in the feature's order; NaN for a value outside that order."""
    direction: int = 0
    """1 if it can only rise, -1 if it can only fall."""
    risks: tuple[Floats, ...] = ()
    """Figures by code, none of which a move may raise. NaN bars nothing."""

    def moves(self, own: int) -> Codes:
        keep = self.allowed != own
        if self.position is not None and self.direction:
            keep &= self.direction * (self.position[self.allowed] - self.position[own]) > 0
        for risk in self.risks:
            keep &= ~(risk[self.allowed] > risk[own])
        return self.allowed.compress(keep)

    def short_of(self, own: int, code: int) -> Codes:
        """The moves that lie on the way from `own` to `code`, the nearest first."""
        if self.position is None or not np.isfinite(self.position[[own, code]]).all():
            return self.allowed[:0]
        moves = self.moves(own)
        places = self.position[moves] - self.position[own]
        reach = self.position[code] - self.position[own]
        on_the_way: Codes = moves[(places * reach > 0) & (np.abs(places) < abs(reach))]
        return on_the_way[:: 1 if reach > 0 else -1]


@dataclass(frozen=True)
class DerivedConstraint:
    """Where a derived feature may be taken by its parts."""

    declared: tuple[float, float]
    seen: tuple[float, float]
    """The reference's range. A row that is outside it already may go no further."""
    directions: frozenset[int] = frozenset()
    """1 if it may not fall, -1 if it may not rise."""

    def allows(self, own: float, numbers: Floats) -> Bools:
        low = max(self.declared[0], np.fmin(self.seen[0], own))
        high = min(self.declared[1], np.fmax(self.seen[1], own))
        allowed = (numbers >= low) & (numbers <= high)
        for direction in self.directions:
            allowed &= ~(direction * (numbers - own) < 0)
        return np.asarray(allowed | (numbers == own) | (np.isnan(numbers) & np.isnan(own)))


def trend(numbers: Floats, adverse: Bools) -> float:
    """Spearman's correlation with the adverse outcome, in standard errors."""
    known = ~np.isnan(numbers)
    _, places, counts = np.unique(numbers[known], return_inverse=True, return_counts=True)
    ranks = (2 * counts.cumsum() - counts - len(places))[places]
    spread = np.sqrt((ranks**2.0).sum() * adverse[known].var()) if len(places) else 0
    return float(ranks @ adverse[known] / spread) if spread else 0.0


def adverse_rates(levels: Ints, rows: Codes, adverse: Bools) -> Floats:
    """For each code, the rate among the rows at its level; for an unseen level, that of all."""
    counts = np.bincount(levels[rows], minlength=levels.max() + 1)
    sums = np.bincount(levels[rows], adverse, minlength=len(counts))
    return np.where(counts, sums / np.maximum(counts, 1), adverse.mean())[levels]
