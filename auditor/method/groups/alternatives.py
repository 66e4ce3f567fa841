"""What another threshold would do to a gap and to accuracy."""

import numpy as np

from auditor.method.groups.bands import quantile_cuts
from auditor.method.groups.measures import can_judge
from auditor.method.groups.membership import Membership
from auditor.method.groups.results import SMALLEST_GROUP, OperatingPoint
from auditor.method.space import Bools, Floats

THRESHOLDS = 20


def round_thresholds(scores: Floats) -> list[float]:
    return quantile_cuts(scores, THRESHOLDS, SMALLEST_GROUP)


def operating_points(
    members: Membership,
    worse: int,
    better: int,
    adverse: Bools,
    scores: Floats,
    thresholds: list[float],
    outcomes: Floats,
) -> list[OperatingPoint]:
    """The decisions as they are, and then at each threshold that favours enough to compare."""
    known, judged = ~np.isnan(outcomes), can_judge(adverse, outcomes)
    happened = outcomes[known] == 1
    points: list[OperatingPoint] = []
    for threshold in (None, *thresholds):
        decided = adverse if threshold is None else scores > threshold
        favoured = members.averages(~decided).clip(0, 1)
        if favoured[better] * members.sizes[better] >= (SMALLEST_GROUP if points else 0.5):
            accuracy = float((decided[known] == happened).mean()) if judged else None
            ratio = float(favoured[worse] / favoured[better])
            points.append(OperatingPoint(threshold, float(decided.mean()), ratio, accuracy))
    return points
