"""A decision's principal reasons, and whether the audit bears out those that were sent."""

from collections.abc import Collection, Mapping, Sequence
from typing import Final, Literal

import numpy as np

from auditor.method.audited_row import AuditedRow
from auditor.method.influence import Side
from auditor.method.reversal import reversed_shares
from auditor.method.scores import FeatureScores, influence_values
from auditor.method.space import Space

MOST_REASONS, CANDIDATES = 4, 8
SMALLEST_SHARE = 0.1
"""Of the largest influence. A weaker feature is a reason only where the others need it."""
COMMON, COMMON_WEAK, COMMON_STRONG = 0.95, 0.2, 0.5
"""A value that so much of the reference holds says little of anyone, and needs these instead."""
DECIDING_EFFECT = 0.8
DRAWS, CLEAR_GAIN = 64, 0.1
"""How much more of those draws a feature must reverse, to go before a stronger one."""

SUPPORTED, INCONCLUSIVE = "supported", "inconclusive"
BACKWARDS, CONTRADICTED = "backwards", "contradicted"
UNKNOWN, LEFT_OUT = "unknown", "left out"

UNSTATED: Final = "unstated"
Claim = Side | Literal["unstated"] | None
"""The side that a reason claims; or that it may claim one, but nobody has said which."""

_BEST_FIRST = (SUPPORTED, INCONCLUSIVE, BACKWARDS, CONTRADICTED)


def principal_reasons(audited: AuditedRow, scores: Sequence[FeatureScores]) -> tuple[int, ...]:
    """The features whose influence is above 0 with confidence, the strongest first.

    Each later place goes to the strongest that is left, unless another does clearly more to
    reverse the decision together with those above it. Two features that say the same thing
    would otherwise fill two places with one reason.
    """
    strong, weak = _candidates(audited, scores)
    chosen, outside = strong[:1], audited.outside_draws(DRAWS, stream=0)
    while len(chosen) < min(MOST_REASONS, len(strong + weak)):
        # In order of preference: a strong feature, no more at all, a weak feature.
        options = [[*chosen, j] for j in strong if j not in chosen] + [chosen]
        options += [[*chosen, j] for j in weak if j not in chosen]
        shares = reversed_shares(audited, options, outside) if len(outside) else np.zeros(1)
        best = options[np.argmax(shares.max() - shares < CLEAR_GAIN)]
        if best == chosen:
            break
        chosen = best
    return tuple(chosen)


def _candidates(
    audited: AuditedRow, scores: Sequence[FeatureScores]
) -> tuple[list[int], list[int]]:
    """The strong ones and the weak, by falling influence.

    A strong one that by itself decides nearly every similar case leads, however common it is.
    """
    sure = np.array([bool(each.influence and each.influence.low > 0) for each in scores])
    values = np.where(sure, influence_values(scores), 0)
    values /= values.max() or 1
    common = audited.alternatives.shares < 1 - COMMON
    values[common & (values < COMMON_WEAK)] = 0
    order = [j for j in np.argsort(-values, stable=True)[:CANDIDATES].tolist() if values[j]]
    strong = [j for j in order if values[j] >= (COMMON_STRONG if common[j] else SMALLEST_SHARE)]
    deciding = [bool(each.effect and each.effect.low >= DECIDING_EFFECT) for each in scores]
    return sorted(strong, key=lambda j: not deciding[j]), [j for j in order if j not in strong]


def verdict(scores: FeatureScores, claimed: Claim = None) -> str:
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
    meant: Sequence[int], scores: Sequence[FeatureScores], claims: Mapping[int, Claim] = {}
) -> tuple[str, int | None]:
    """A reason that covers several features stands on the best of them, which is returned too."""
    if not meant:
        return UNKNOWN, None
    strength = np.nan_to_num(influence_values(scores))
    verdicts = {j: verdict(scores[j], claims.get(j)) for j in meant}
    best = min(meant, key=lambda j: (_BEST_FIRST.index(verdicts[j]), -strength[j]))
    return verdicts[best], best


def left_out(space: Space, reasons: Sequence[int], sent: Collection[int]) -> list[int]:
    """The principal reasons that were not sent, themselves or as a formula's part or result."""
    by_result, by_part = set(sent), set(sent)
    for each in reversed(space.derived):
        by_result.update(each.parts if each.feature in by_result else ())
    for each in space.derived:
        by_part.update([each.feature] if by_part.intersection(each.parts) else ())
    return [feature for feature in reasons if feature not in by_result | by_part]
