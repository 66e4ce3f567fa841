"""A decision's principal reasons, and whether the audit bears out those that were sent."""

from collections.abc import Collection, Mapping, Sequence
from typing import Final, Literal

import numpy as np

from auditor.method.audited_row import AuditedRow
from auditor.method.influence import Side
from auditor.method.reversal import reversed_shares
from auditor.method.row_batch import RowBatch
from auditor.method.scores import FeatureScores, bounds, influence_values
from auditor.method.space import Bools, Floats, Ints, Space
from auditor.method.verdicts import (
    BACKWARDS,
    CONTRADICTED,
    INCONCLUSIVE,
    MOST_REASONS,
    SUPPORTED,
    UNKNOWN,
)

CANDIDATES = 8
SMALLEST_SHARE = 0.1
"""Of the largest influence. A weaker feature is a reason only where the others need it."""
COMMON, COMMON_WEAK, COMMON_STRONG = 0.95, 0.2, 0.5
"""A value that so much of the reference holds says little of anyone, and needs these instead."""
DECIDING_EFFECT = 0.8
DRAWS, CLEAR_GAIN = 64, 0.1
"""How much more of those draws a feature must reverse, to go before a stronger one."""

UNSTATED: Final = "unstated"
Claim = Side | Literal["unstated"] | None
"""The side that a reason claims; or that it may claim one, but nobody has said which."""

_DECIDING, _STRONG, _WEAK, _NONE = range(4)
_BEST_FIRST = (SUPPORTED, INCONCLUSIVE, BACKWARDS, CONTRADICTED)


def principal_reasons(audited: AuditedRow, scores: Sequence[FeatureScores]) -> tuple[int, ...]:
    value, low, _ = bounds([each.influence for each in scores])
    effects, shares = bounds([each.effect for each in scores]), audited.alternatives.shares[None]
    return choose_reasons(RowBatch([audited]), value * (low > 0), effects[1], shares)[0]


def choose_reasons(
    batch: RowBatch, sure: Floats, least_effects: Floats, other_shares: Floats
) -> list[tuple[int, ...]]:
    """Each row's features whose influence is `sure` to be above 0, the strongest first.

    Each later place goes to the strongest that is left, unless another does clearly more to
    reverse the decision together with those above it. Two features that say the same thing
    would otherwise fill two places with one reason.
    """
    candidates, kinds = _candidates(sure, least_effects, other_shares)
    outside, rows = batch.first.outside_draws(DRAWS, stream=0), np.arange(len(batch))
    chosen, held = np.full((len(batch), MOST_REASONS), -1), np.zeros(sure.shape, bool)
    left, picks = kinds != _NONE, np.zeros(len(batch), np.intp)
    going, reversal = left[:, 0].copy(), np.zeros(len(batch))

    def shares_with(tried: Bools) -> Floats:
        owners, places = np.nonzero(tried)
        sets, shares = held[owners], np.zeros(tried.shape)
        sets[np.arange(len(sets)), candidates[owners, places]] = True
        shares[tried] = reversed_shares(batch, owners, sets, outside)
        return shares

    for place in range(MOST_REASONS):
        left &= going[:, None]
        preferred = left & (left.cumsum(axis=1) == 1)
        shares = shares_with(preferred)
        if place:
            # Where the preferred one reverses nearly all, no other can do clearly more.
            shares += shares_with(
                left & ~preferred & (1 - shares.max(axis=1) >= CLEAR_GAIN)[:, None]
            )
            best = np.maximum(shares.max(axis=1), reversal)
            good = left & (best[:, None] - shares < CLEAR_GAIN)
            # In order of preference: a strong feature, no more at all, a weak feature.
            good &= (kinds != _WEAK) | (best - reversal >= CLEAR_GAIN)[:, None]
            going, picks = good.any(axis=1), good.argmax(axis=1)
        features, reversal = candidates[rows, picks], shares[rows, picks]
        chosen[going, place], held[rows, features], left[rows, picks] = features[going], True, False
    return [tuple(j for j in each if j >= 0) for each in chosen.tolist()]


def _candidates(sure: Floats, least_effects: Floats, other_shares: Floats) -> tuple[Ints, Ints]:
    """Each row's features and their kinds: the strong and then the weak, by falling influence.

    A strong one that by itself decides nearly every similar case leads, however common it is.
    """
    values = sure / np.maximum(sure.max(axis=1, keepdims=True), np.finfo(float).tiny)
    common = other_shares < 1 - COMMON
    values[common & (values < COMMON_WEAK)] = 0
    strong = values >= np.where(common, COMMON_STRONG, SMALLEST_SHARE)
    kinds = np.where(least_effects >= DECIDING_EFFECT, _DECIDING, _STRONG)
    kinds = np.where(strong, kinds, np.where(values > 0, _WEAK, _NONE))
    rows = np.arange(len(sure))[:, None]
    order = np.argsort(-values, axis=1, stable=True)[:, :CANDIDATES]
    order = order[rows, kinds[rows, order].argsort(axis=1, stable=True)]
    return order, kinds[rows, order]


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
