"""A decision's principal reasons, and whether the audit bears out those that were sent."""

from collections.abc import Sequence

from auditor.method.scores import FeatureScores
from auditor.method.strata import DECISIVE

MOST_REASONS = 4

SUPPORTED, INCONCLUSIVE, CONTRADICTED = "supported", "inconclusive", "contradicted"
UNKNOWN, LEFT_OUT = "unknown", "left out"

_BEST_FIRST = (SUPPORTED, INCONCLUSIVE, CONTRADICTED)


def principal_reasons(scores: Sequence[FeatureScores]) -> tuple[int, ...]:
    """The features whose effect is above 0 with confidence, by falling sufficiency."""
    ranked = sorted(
        (-each.sufficiency.value, -each.effect.value, feature)
        for feature, each in enumerate(scores)
        if each.sufficiency and each.effect and each.effect.low > 0
    )
    return tuple(feature for *_, feature in ranked[:MOST_REASONS])


def verdict(scores: FeatureScores) -> str:
    """By the interval of the effect.

    An interval around exactly 0 never leaves 0, so a value that did not once make the difference
    in all its probes counts as contradicted too. That is the case of an input the model ignores.
    """
    if scores.effect is None or scores.undefined:
        return INCONCLUSIVE
    if scores.effect.low > 0:
        return SUPPORTED
    return CONTRADICTED if scores.effect.high < 0 or not scores.counts[DECISIVE] else INCONCLUSIVE


def judge_reason(meant: Sequence[int], scores: Sequence[FeatureScores]) -> tuple[str, int | None]:
    """A reason that covers several features stands on the best of them, which is returned too."""
    if not meant:
        return UNKNOWN, None
    best = min(meant, key=lambda feature: _BEST_FIRST.index(verdict(scores[feature])))
    return verdict(scores[best]), best
