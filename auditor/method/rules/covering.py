"""A few short rules for each decision, which together describe the model."""

import math
from collections.abc import Iterator

import numpy as np

from auditor.method.bitset import Bitset
from auditor.method.intervals import Estimate, share_of
from auditor.method.rules.contrast import Contrast
from auditor.method.rules.meeting import meets
from auditor.method.rules.miner import Miner
from auditor.method.rules.results import Condition, Rule, RuleSet
from auditor.method.space import Bools, Ints, Space

HELD_OUT = 0.3
MAX_MINED_ROWS = 20_000
MAX_CODES = 32
"""Only a feature's commonest values can be conditions."""
BEAM = 10
CONDITION_COST = 0.01
"""The share of a decision's rows that each condition must pay for."""


def rule_sets(
    space: Space,
    classes: Ints,
    rng: np.random.Generator,
    *,
    max_rules: int = 5,
    max_strength: int = 3,
) -> tuple[RuleSet, ...]:
    """One set for each decision in `classes`, measured on rows that it was not mined from."""
    held_out = hold_out(classes, rng)
    miner = Miner(Space(space.features, space.reference[~held_out]), classes[~held_out])
    conditions, table = _conditions(miner)
    # Only its totals and tables of logarithms are used, so it needs no features.
    whole = Miner(Space((), space.reference[:, :0]), classes)
    sets = []
    for decision in np.unique(classes).tolist():
        same, covered, rules = classes == decision, np.zeros(len(classes), bool), []
        for picks in _cover(miner, table, decision, max_rules, max_strength):
            merged = _merge([conditions[pick] for pick in picks])
            met = meets(space, space.reference, merged)
            tests = max_strength * math.comb(len(conditions), len(picks))
            rules.append(_tested(Contrast(whole, decision), merged, same[met], tests))
            covered |= met
        coverage = share_of(covered[same & held_out]) or Estimate(0.0, 0.0, 1.0)
        sets.append(RuleSet(decision, tuple(rules), coverage, share_of(same[covered & held_out])))
    return tuple(sets)


def hold_out(classes: Ints, rng: np.random.Generator) -> Bools:
    """Rows kept from mining. Every class has rows on both sides, unless it has only one."""
    mined_share = min(1 - HELD_OUT, MAX_MINED_ROWS / len(classes))
    held_out = np.zeros(len(classes), bool)
    for decision in np.unique(classes):
        rows = rng.permutation(np.flatnonzero(classes == decision))
        held_out[rows[max(int(len(rows) * mined_share), 1) :]] = True
    return held_out


def _conditions(miner: Miner) -> tuple[list[Condition], Bitset]:
    """Every common code and one-sided bound, with the rows that meet it."""
    conditions, rows = [], []
    for feature, counts in enumerate(miner.code_counts):
        counts = counts.copy()
        if scale := miner.scales.get(feature):
            counts[scale.codes] = 0
            bounds = [(low, scale.highs[-1]) for low in scale.lows[:-1]]
            bounds += [(scale.lows[-1], high) for high in scale.highs[:-1]]
            conditions += [miner.interval(feature, low, high) for low, high in bounds]
            rows += [miner.bounds[low] & miner.bounds[high] for low, high in bounds]
        commonest = np.argsort(-counts, stable=True)[: min(MAX_CODES, np.count_nonzero(counts))]
        conditions += [Condition(feature, code) for code in commonest.tolist()]
        rows += [miner.rows_with(feature, code) for code in commonest.tolist()]
    return conditions, np.array(rows)


def _cover(
    miner: Miner, table: Bitset, decision: int, max_rules: int, max_strength: int
) -> Iterator[list[int]]:
    """Rules as places in `table`, each the best for the rows that those before it left."""
    contrast = Contrast(miner, decision)
    left = miner.everything.copy()
    for _ in range(max_rules if contrast.other_total else 0):
        picks = _best_rule(table, contrast, left, max_strength)
        if not picks:
            return
        yield picks
        left &= ~np.bitwise_and.reduce(table[picks])


def _best_rule(table: Bitset, contrast: Contrast, left: Bitset, max_strength: int) -> list[int]:
    """A beam search for the rule that gains most; empty if none pays for itself."""
    # A wrong row costs a majority its odds, or covering everything would be its best rule.
    error_cost = max(1, contrast.same_total / contrast.other_total)
    condition_cost = max(CONDITION_COST * contrast.same_total, 0.5)
    same_left, other_left = contrast.counts(left)
    beam: list[tuple[list[int], Bitset]] = [([], left)]
    best: list[int] = []
    best_gain = condition_cost
    for strength in range(1, max_strength + 1):
        same, other = np.hstack([contrast.counts(table & rows) for _, rows in beam])
        gain = same - error_cost * other - condition_cost * strength
        # Gain would fill the beam with tiny pure rules; this favours those that can still grow.
        promise = (same * other_left - other * same_left) / np.sqrt(same + other + 1)
        _, distinct = np.unique(-promise, return_index=True)
        parents, added = np.divmod([gain.argmax(), *distinct[:BEAM]], len(table))
        winner, *beam = (
            ([*beam[parent][0], pick], beam[parent][1] & table[pick])
            for parent, pick in zip(parents.tolist(), added.tolist(), strict=True)
        )
        if gain.max() > best_gain:
            best, best_gain = winner[0], gain.max()
    return best


def _merge(conditions: list[Condition]) -> tuple[Condition, ...]:
    """One condition for each feature: bounds on the same number become an interval."""
    merged = []
    for feature in sorted({condition.feature for condition in conditions}):
        own = [condition for condition in conditions if condition.feature == feature]
        low = max((bound.low for bound in own if bound.low is not None), default=None)
        high = min((bound.high for bound in own if bound.high is not None), default=None)
        merged.append(Condition(feature, own[0].code, low, high))
    return tuple(merged)


def _tested(contrast: Contrast, conditions: tuple[Condition, ...], same: Bools, tests: int) -> Rule:
    same_count, other_count = int(same.sum()), int((~same).sum())
    log_p = float(contrast.log_p(np.array(same_count), np.array(other_count)))
    return contrast.rule(conditions, same_count, other_count, log_p + math.log(tests))
