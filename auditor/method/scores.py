"""Sufficiency, necessity, effect and influence of each feature."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import isnan

import numpy as np

from auditor.method.contexts import Contexts
from auditor.method.influence import Side, SimilarCases, influences
from auditor.method.intervals import Estimate
from auditor.method.probing import ProbeTables
from auditor.method.row_batch import RowBatch
from auditor.method.space import Bools, Codes, Floats, Ints
from auditor.method.strata import DECISIVE, EFFECT, REVERSED

# The first round goes past what the intervals ask for, since agreement ranks small scores too.
FIRST_PROBES = 300
FEWEST_FIRST_PROBES_IN_ALL = 6000
SIDE_PROBES = 256

CONSTANT = "the reference holds no other value"
NONE_OUTSIDE = "no similar case was decided otherwise"
NONE_INSIDE = "no similar case got this decision"


@dataclass(frozen=True)
class FeatureScores:
    """One feature's scores. One that is undefined is None, and `undefined` says why."""

    sufficiency: Estimate | None
    necessity: Estimate | None
    effect: Estimate | None
    counts: tuple[int, int, int, int] = (0, 0, 0, 0)
    """Probes by cell: both outside, reversed, decisive, both inside. Not weighted."""
    undefined: str | None = None
    influence: Estimate | None = None
    """Positive where the value works toward the decision. None only for a constant feature."""
    side: Side | None = None
    """For a number that works toward the decision: whether by being high, low or in a band."""
    ignored: bool = False
    """Whether it has no clear influence, and moved neither this row nor any draw that was tried."""
    changes_decision: bool = False
    """Whether some other value of it alone changes the row's decision."""


def probe_budget(precision: float) -> int:
    """The most model rows spent on one feature: 4,000 at the default precision."""
    return round(10 / precision**2)


def score_features(contexts: Contexts, precision: float) -> tuple[FeatureScores, ...]:
    """Sample until every interval's half-width is at most `precision`, or the budget is spent."""
    audited = contexts.audited
    changeable = audited.alternatives.exist
    scores = [FeatureScores(None, None, None, undefined=CONSTANT)] * len(changeable)
    sets = np.eye(len(changeable), dtype=bool)[changeable]
    if not len(sets):
        return tuple(scores)
    budget = probe_budget(precision)
    probed = ProbeTables(contexts, sets, f"scores {contexts.stream}")
    probed.start(min(max(FIRST_PROBES, FEWEST_FIRST_PROBES_IN_ALL // len(sets)), budget // 4))
    summary = probed.refine(lambda _: np.array(precision), budget)
    counts, ends = probed.tables.sum(axis=1), np.array([summary.value, summary.low, summary.high])

    effects, flipped = np.zeros((3, len(changeable))), np.zeros(len(changeable), bool)
    effects[:, changeable] = ends[..., EFFECT]
    flipped[changeable] = counts[:, DECISIVE] + counts[:, REVERSED] > 0
    similar = SimilarCases(
        effects[:, None],
        audited.alternatives.shares[None],
        flipped[None],
        lambda _, features: _gains(contexts, features),
    )
    found = influences(RowBatch([audited]), similar).of(0)
    by_set = np.flatnonzero(changeable).tolist(), ends.transpose(1, 2, 0).tolist(), counts.tolist()
    for feature, its_ends, its_counts in zip(*by_set, strict=True):
        sufficiency, necessity, effect = (None if isnan(e[0]) else Estimate(*e) for e in its_ends)
        undefined = NONE_OUTSIDE if not sufficiency else NONE_INSIDE if not necessity else None
        scores[feature] = FeatureScores(
            sufficiency, necessity, effect, tuple(its_counts), undefined, *found[feature]
        )
    return tuple(scores)


def bounds(estimates: Sequence[Estimate | None]) -> Floats:
    """Value, low and high, each as a table of one row. What is undefined is 0."""
    ends = [(each.value, each.low, each.high) if each else (0, 0, 0) for each in estimates]
    return np.array(ends, float).T[:, None]


def _gains(contexts: Contexts, features: Ints) -> tuple[Codes, Bools]:
    audited = contexts.audited
    outside = contexts.rows[np.flatnonzero(~contexts.inside)[:SIDE_PROBES]]
    masks = np.arange(audited.space.width) == features[:, None]
    kept = np.where(masks[:, None], audited.row, outside).reshape(-1, audited.space.width)
    gains = audited.inside(kept) if len(kept) else np.empty(0, bool)
    return audited.space.rounded(outside), gains.reshape(len(features), len(outside))


def influence_values(scores: Sequence[FeatureScores]) -> Floats:
    """By feature, with NaN for a constant one."""
    return np.array([each.influence.value if each.influence else np.nan for each in scores])


def score_values(scores: Sequence[FeatureScores]) -> Floats:
    """Sufficiency and necessity by feature, as two rows, with NaN where undefined."""
    pairs = [(each.sufficiency, each.necessity) for each in scores]
    return np.array([[e.value if e else np.nan for e in pair] for pair in pairs]).T
