"""The two methods for choosing reasons in the commentary to Regulation B (12 CFR 1002.9).

Both name the factors on which an applicant fell furthest below an average: that of those who
just passed, or that of all applicants.
"""

from collections.abc import Mapping

import numpy as np

from auditor.method.audited_row import AuditedRow
from auditor.method.explainers import STANDARD, Explanation
from auditor.method.points import Marginals, answers, falls, marginals, points
from auditor.method.space import Floats, Ints, Space

METHODS = ("just_passed", "all_applicants")
JUST_PASSED_SHARE = 0.1
FEWEST_JUST_PASSED = 20
MOST_NUMBERS = 128


def comparison_groups(
    space: Space, decisions: Ints, adverse: int, adverse_scores: Floats
) -> dict[str, Marginals]:
    """For each method, the group whose average it compares an applicant with."""
    passed = np.flatnonzero(decisions != adverse)
    count = max(FEWEST_JUST_PASSED, round(JUST_PASSED_SHARE * len(passed)))
    narrowly = passed[np.argsort(-adverse_scores[passed], kind="stable")[:count]]
    groups = zip(METHODS, (space.reference[narrowly], space.reference), strict=True)
    return {name: marginals(space, rows, MOST_NUMBERS) for name, rows in groups if len(rows)}


def shortfalls(audited: AuditedRow, groups: Mapping[str, Marginals]) -> list[Explanation]:
    """How far each factor of an adverse decision falls below each average; 0 where above."""
    explanations = []
    for name, group in groups.items():
        found = points(answers(audited.class_scores, audited.row, group))
        below = group.average(falls(found[-1], found[:-1]))
        explanations.append(Explanation(name, STANDARD, np.maximum(below, 0), contribution=below))
    return explanations
