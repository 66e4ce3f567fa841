"""The two methods for choosing reasons in the commentary to Regulation B (12 CFR 1002.9).

Both name the factors on which an applicant fell furthest below an average: that of those who
just passed, or that of all applicants. A factor's points are read off the model by giving the
applicant each of the group's values in turn. For a scorecard that is exactly its points.
"""

import numpy as np

from auditor.method.batching import batches
from auditor.method.bench import Case
from auditor.method.explainers import STANDARD, Explanation
from auditor.method.space import Codes, Floats, Ints, Space

METHODS = ("just_passed", "all_applicants")
QUANTILES = 50
JUST_PASSED_SHARE = 0.1
FEWEST_JUST_PASSED = 20


def comparison_groups(
    space: Space, decisions: Ints, adverse: int, adverse_scores: Floats
) -> dict[str, Codes]:
    """For each method, evenly spaced quantiles of every feature within its group."""
    passed = np.flatnonzero(decisions != adverse)
    count = max(FEWEST_JUST_PASSED, round(JUST_PASSED_SHARE * len(passed)))
    narrowly = passed[np.argsort(-adverse_scores[passed], kind="stable")[:count]]
    groups = dict(zip(METHODS, (space.reference[narrowly], space.reference), strict=True))
    places = (np.arange(QUANTILES) + 0.5) / QUANTILES
    return {
        name: np.sort(rows, axis=0)[(places * len(rows)).astype(int)]
        for name, rows in groups.items()
        if len(rows)
    }


def shortfalls(case: Case, groups: dict[str, Codes], probabilities: bool) -> list[Explanation]:
    """How far each factor of an adverse decision falls below each average; 0 where above."""
    values = np.concatenate([case.row[None], *groups.values()])
    width = case.space.width
    scores = np.concatenate(
        [
            case.score(np.where(masks[:, None], values, case.row).reshape(-1, width))
            for masks in (np.eye(width, dtype=bool)[part] for part in batches(width, values.size))
        ]
    ).reshape(width, -1)
    points = _log_odds(scores) if probabilities else scores
    gaps = (points[:, :1] - points[:, 1:]).reshape(width, len(groups), QUANTILES).mean(axis=2)
    return [
        Explanation(name, STANDARD, np.maximum(gap, 0))
        for name, gap in zip(groups, gaps.T, strict=True)
    ]


def _log_odds(probability: Floats) -> Floats:
    bounded = np.clip(probability, 1e-9, 1 - 1e-9)
    return np.log(bounded / (1 - bounded))
