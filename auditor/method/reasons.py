"""A decision's principal reasons, and whether the audit bears out those that were sent."""

from collections.abc import Collection, Sequence

import numpy as np

from auditor.method.audited_row import AuditedRow
from auditor.method.influence import Side
from auditor.method.reversal import reversed_shares
from auditor.method.scores import FeatureScores, influence_values
from auditor.method.space import Space

MOST_REASONS = 4
SMALLEST_SHARE = 0.1
"""Of the largest influence. A feature with less is a reason only if the others need it."""
CANDIDATES, DRAWS = 8, 64
CLEAR_GAIN = 0.1
"""The further share of outside draws that a feature must reverse to go before a stronger one."""

SUPPORTED, INCONCLUSIVE = "supported", "inconclusive"
BACKWARDS, CONTRADICTED = "backwards", "contradicted"
UNKNOWN, LEFT_OUT = "unknown", "left out"

_BEST_FIRST = (SUPPORTED, INCONCLUSIVE, BACKWARDS, CONTRADICTED)


def principal_reasons(audited: AuditedRow, scores: Sequence[FeatureScores]) -> tuple[int, ...]:
    """The features whose influence is above 0 with confidence, the strongest first.

    Each later place goes to the strongest that is left, unless another does clearly more to
    reverse the decision together with those above it. Two features that say the same thing
    would otherwise fill two places with one reason.
    """
    values = influence_values(scores)
    sure = [j for j, each in enumerate(scores) if each.influence and each.influence.low > 0]
    left = sorted(sure, key=lambda j: -values[j])[:CANDIDATES]
    chosen, left = left[:1], left[1:]
    outside = audited.outside_draws(DRAWS, stream=0)
    while left and len(chosen) < MOST_REASONS:
        strong = [[j] for j in left if values[j] >= SMALLEST_SHARE * values[chosen[0]]]
        # In order of preference: a strong feature, no more at all, a weak feature.
        options = [*strong, [], *([j] for j in left[len(strong) :])]
        shares = np.zeros(len(options))
        if len(outside):
            shares = reversed_shares(audited, (chosen + each for each in options), outside)
        added = options[np.argmax(shares > shares.max() - CLEAR_GAIN)]
        if not added:
            break
        chosen += added
        left.remove(*added)
    return tuple(chosen)


def verdict(scores: FeatureScores, claimed: Side | None = None) -> str:
    """On a reason that names this feature, and that may claim its value to be high or low."""
    if scores.influence is None:
        return INCONCLUSIVE
    if scores.influence.low > 0:
        if claimed in (None, scores.side):
            return SUPPORTED
        return BACKWARDS if {claimed, scores.side} == {"high", "low"} else INCONCLUSIVE
    against = scores.influence.high < 0 and not scores.changes_decision
    return CONTRADICTED if against or scores.ignored else INCONCLUSIVE


def judge_reason(
    meant: Sequence[int], scores: Sequence[FeatureScores], claimed: Side | None = None
) -> tuple[str, int | None]:
    """A reason that covers several features stands on the best of them, which is returned too."""
    if not meant:
        return UNKNOWN, None
    strength = np.nan_to_num(influence_values(scores))
    best = min(meant, key=lambda j: (_BEST_FIRST.index(verdict(scores[j], claimed)), -strength[j]))
    return verdict(scores[best], claimed), best


def left_out(space: Space, reasons: Sequence[int], sent: Collection[int]) -> list[int]:
    """The principal reasons that were not sent, themselves or as a formula's part or result."""
    by_result, by_part = set(sent), set(sent)
    for each in reversed(space.derived):
        by_result.update(each.parts if each.feature in by_result else ())
    for each in space.derived:
        by_part.update([each.feature] if by_part.intersection(each.parts) else ())
    return [feature for feature in reasons if feature not in by_result | by_part]
