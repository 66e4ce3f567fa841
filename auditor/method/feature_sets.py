"""The smallest sufficient and necessary sets that a short search finds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from auditor.method.contexts import Contexts
from auditor.method.intervals import Estimate
from auditor.method.probing import ProbeTables
from auditor.method.scores import FeatureScores, score_values
from auditor.method.space import Floats
from auditor.method.strata import NECESSITY, SUFFICIENCY, ScoreEstimates

THRESHOLD = 0.9
KINDS = {SUFFICIENCY: "sufficient", NECESSITY: "necessary"}
SIZES = (1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 20)
SEARCH_PROBES = 64
CONFIRMING_PROBES, CONFIRMING_BUDGET = 120, 500
PRUNING_PASSES, PRUNED_AT_ONCE = 3, 4

Members = tuple[int, ...]


@dataclass(frozen=True)
class FeatureSet:
    kind: str
    features: Members
    score: Estimate
    """Its sufficiency or necessity, measured on contexts that the search did not see."""


def smallest_sets(contexts: Contexts, scores: Sequence[FeatureScores]) -> tuple[FeatureSet, ...]:
    """Grow a set from the strongest features, prune it, and confirm it on fresh contexts."""
    singles = np.nan_to_num(score_values(scores))
    order = _strongest_first(scores, singles)
    if not order:
        return ()
    prefixes = list(dict.fromkeys(order[:size] for size in SIZES))
    rough = rough_scores(contexts, prefixes, SEARCH_PROBES, "set search")
    found = []
    for kind, name in KINDS.items():
        promising = [
            each for each, value in zip(prefixes, rough[kind], strict=True) if value >= THRESHOLD
        ]
        best = int(singles[kind].argmax())
        if singles[kind, best] >= THRESHOLD:
            promising.insert(0, (best,))
        if not promising:
            continue
        pruned = _prune(contexts, promising[0], kind)
        for members in list(dict.fromkeys([pruned, *promising]))[:4]:
            if score := _confirm(contexts.fresh, members, kind):
                found.append(FeatureSet(name, members, score))
                break
    return tuple(found)


def rough_scores(contexts: Contexts, sets: Sequence[Members], probes: int, purpose: str) -> Floats:
    """Sufficiency and necessity of each set, as two rows, from one round of probes."""
    return _probe_tables(contexts, sets, purpose).start(probes).summary().value.T[:2]


def _probe_tables(contexts: Contexts, sets: Sequence[Members], purpose: str) -> ProbeTables:
    masks = np.zeros((len(sets), contexts.audited.space.width), bool)
    for mask, members in zip(masks, sets, strict=True):
        mask[list(members)] = True
    return ProbeTables(contexts, masks, purpose)


def _strongest_first(scores: Sequence[FeatureScores], singles: Floats) -> Members:
    """Features that ever were decisive; those that on balance work against the decision last."""
    strength = singles.sum(axis=0)
    against = [each.effect is None or each.effect.value <= 0 for each in scores]
    return tuple(int(j) for j in np.lexsort((-strength, against)) if strength[j] > 0)


def _prune(contexts: Contexts, members: Members, kind: int) -> Members:
    for _ in range(min(PRUNING_PASSES, len(members) - 1)):
        smaller = [tuple(j for j in members if j != out) for out in members[-PRUNED_AT_ONCE:]]
        values = np.nan_to_num(rough_scores(contexts, smaller, SEARCH_PROBES, "pruning")[kind])
        # A set that only just reaches the level could not be confirmed within the budget.
        if values.max() < (1 + THRESHOLD) / 2:
            break
        members = smaller[values.argmax()]
    return members


def _confirm(fresh: Contexts, members: Members, kind: int) -> Estimate | None:
    def half_widths(summary: ScoreEstimates) -> Floats:
        widths = np.full_like(summary.value, np.inf)
        if summary.low[0, kind] < THRESHOLD < summary.value[0, kind]:
            widths[0, kind] = summary.half_width[0, kind] / 2
        return widths

    probed = _probe_tables(fresh, [members], f"confirming {members}").start(CONFIRMING_PROBES)
    score = probed.refine(half_widths, CONFIRMING_BUDGET).of(0, kind)
    return score if score and score.low >= THRESHOLD else None
