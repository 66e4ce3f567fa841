"""A decision's principal reasons, and whether the audit bears out those that were sent."""

from collections.abc import Collection, Sequence

import numpy as np

from auditor.method.audited_row import AuditedRow
from auditor.method.influence import Side
from auditor.method.reversal import reversed_shares
from auditor.method.scores import FeatureScores, influence_values
from auditor.method.space import Space

SMALLEST_SHARE = 0.1
"""Of the largest influence. A weaker feature is a reason only where the others need it."""
FEWEST_OTHERS = 0.05
"""A weak feature is never one unless this share of the reference holds another value."""
CANDIDATES, DRAWS = 8, 64
CLEAR_GAINS = (0.3, 0.1, 0.1, 0.1)
"""For each place: how much more a feature must reverse, to go before a stronger one."""

SUPPORTED, INCONCLUSIVE = "supported", "inconclusive"
BACKWARDS, CONTRADICTED = "backwards", "contradicted"
UNKNOWN, LEFT_OUT = "unknown", "left out"

_BEST_FIRST = (SUPPORTED, INCONCLUSIVE, BACKWARDS, CONTRADICTED)


def principal_reasons(audited: AuditedRow, scores: Sequence[FeatureScores]) -> tuple[int, ...]:
    """The features whose influence is above 0 with confidence, the strongest first.

    Each place goes to the strongest that is left, unless another does clearly more to
    reverse the decision together with those above it. Two features that say the same thing
    would otherwise fill two places with one reason.
    """
    values = influence_values(scores)
    sure = [j for j, each in enumerate(scores) if each.influence and each.influence.low > 0]
    is_strong = values >= SMALLEST_SHARE * values[sure].max(initial=0)
    telling = is_strong | (audited.alternatives.shares >= FEWEST_OTHERS)
    left = sorted((j for j in sure if telling[j]), key=lambda j: -values[j])[:CANDIDATES]
    chosen: list[int] = []
    outside = audited.outside_draws(DRAWS, stream=0)
    for gain in CLEAR_GAINS:
        # In order of preference: a strong feature, no more at all, a weak feature.
        options = [[j] for j in left if is_strong[j]]
        options += [[], *([j] for j in left[len(options) :])] if chosen else []
        shares = np.zeros(len(options))
        if len(outside) and len(options) > 1:
            shares = reversed_shares(audited, (chosen + each for each in options), outside)
        if not options or not (added := options[np.argmax(shares > shares.max() - gain)]):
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
