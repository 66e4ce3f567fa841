"""Which gaps matter: by their size, and by the confidence in them."""

from collections.abc import Sequence
from enum import IntEnum

from auditor.method.groups.results import SMALLEST_GROUP, Measure

FOUR_FIFTHS, MANY_POINTS, TIMES_AS_OFTEN = 0.8, 0.1, 2
FALSE_FINDINGS = 0.025
"""The chance that any gap of one check is taken for real, where none is."""


class Standing(IntEnum):
    SMALL = 0
    UNCERTAIN = 1
    """Large, but chance could have made it."""
    REAL = 2
    """Large, and more than chance would make among so many comparisons."""
    SURELY_LARGE = 3
    """Real, and large even at the near end of its interval."""


def is_large(rate: float, other: float) -> bool:
    """For two rates of the adverse decision. Each test sees what the others miss: the first
    where few are favoured, the last where nearly all are."""
    better, worse = sorted((rate, other))
    return worse > better and (
        1 - worse < FOUR_FIFTHS * (1 - better)
        or worse - better >= MANY_POINTS
        or worse >= TIMES_AS_OFTEN * better
    )


def standings(rates: Sequence[Measure], families: int = 1) -> list[Standing]:
    """For rates of the adverse decision that each have a gap, by Bonferroni's correction.

    Each of the `families` that are judged in a run has an equal part of the chance of error, so
    that a column of fifty groups does not hide a gap between the two groups of another.
    """
    return [_standing(rate, FALSE_FINDINGS / families / len(rates)) for rate in rates]


def _standing(rate: Measure, significance: float) -> Standing:
    gap, p_value = rate.gap, rate.p_value
    assert gap is not None and p_value is not None
    control = rate.estimate.value - gap.value
    if not is_large(rate.estimate.value, control):
        return Standing.SMALL
    if p_value > significance:
        # A handful of rows, or of adverse decisions, differs by this much as a rule.
        telling = (rate.rows or 0) >= SMALLEST_GROUP and abs(gap.value) >= MANY_POINTS / 2
        return Standing.UNCERTAIN if telling or p_value < 0.05 else Standing.SMALL
    nearest = min(max(gap.low, 0), gap.high)
    return Standing.SURELY_LARGE if is_large(control + nearest, control) else Standing.REAL
