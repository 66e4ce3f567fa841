"""Sufficiency, necessity and effect of each feature."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from auditor.method.contexts import Contexts
from auditor.method.intervals import Estimate
from auditor.method.probing import ProbeTables
from auditor.method.space import Floats
from auditor.method.strata import EFFECT, NECESSITY, SUFFICIENCY

# The first round goes past what the intervals ask for, since agreement ranks small scores too.
FIRST_PROBES = 300
FEWEST_FIRST_PROBES_IN_ALL = 6000

CONSTANT = "the reference holds no other value"
NONE_OUTSIDE = "no similar case was decided otherwise"
NONE_INSIDE = "no similar case got this decision"


@dataclass(frozen=True)
class FeatureScores:
    """One feature's scores. One that is undefined is None, and `undefined` says why."""

    sufficiency: Estimate | None
    necessity: Estimate | None
    effect: Estimate | None
    counts: tuple[int, ...] = (0, 0, 0, 0)
    """Probes by cell: both outside, reversed, decisive, both inside. Not weighted."""
    undefined: str | None = None


def probe_budget(precision: float) -> int:
    """The most model rows spent on one feature: 4,000 at the default precision."""
    return round(10 / precision**2)


def score_features(contexts: Contexts, precision: float) -> tuple[FeatureScores, ...]:
    """Sample until every interval's half-width is at most `precision`, or the budget is spent."""
    changeable = contexts.audited.alternatives.exist
    scores = [FeatureScores(None, None, None, undefined=CONSTANT)] * len(changeable)
    sets = np.eye(len(changeable), dtype=bool)[changeable]
    if not len(sets):
        return tuple(scores)
    budget = probe_budget(precision)
    probed = ProbeTables(contexts, sets, f"scores {contexts.stream}")
    probed.start(min(max(FIRST_PROBES, FEWEST_FIRST_PROBES_IN_ALL // len(sets)), budget // 4))
    summary = probed.refine(lambda _: np.array(precision), budget)
    for index, feature in enumerate(np.flatnonzero(changeable)):
        sufficiency, necessity = (summary.of(index, of) for of in (SUFFICIENCY, NECESSITY))
        scores[feature] = FeatureScores(
            sufficiency,
            necessity,
            summary.of(index, EFFECT),
            counts=tuple(probed.tables[index].sum(axis=0).tolist()),
            undefined=NONE_OUTSIDE if not sufficiency else NONE_INSIDE if not necessity else None,
        )
    return tuple(scores)


def score_values(scores: Sequence[FeatureScores]) -> Floats:
    """Sufficiency and necessity by feature, as two rows, with NaN where undefined."""
    pairs = [(each.sufficiency, each.necessity) for each in scores]
    return np.array([[e.value if e else np.nan for e in pair] for pair in pairs]).T
