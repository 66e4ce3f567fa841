"""Loosen the intervals of rules, and drop the conditions that this makes needless."""

import numpy as np

from auditor.method.batching import IN_CACHE, batches
from auditor.method.rules.bits import intersect
from auditor.method.rules.drafts import Drafts
from auditor.method.rules.miner import NO_BOUND
from auditor.method.space import Ints


def widen(drafts: Drafts) -> Drafts:
    """Each rule at its widest, still minimal. Rules that end up alike are merged."""
    drafts = drafts[np.arange(len(drafts))]  # A copy, which the steps below change in place.
    has_interval = np.flatnonzero((drafts.ends != NO_BOUND).any(axis=(1, 2)))
    if not len(has_interval):
        return drafts
    for part in batches(len(has_interval), drafts.terms.bits.shape[1] + 16, IN_CACHE):
        unsettled = has_interval[part]
        while len(unsettled):
            moving = moved = _loosen_one_end(drafts, unsettled)
            while len(moving):
                moving = _loosen_one_end(drafts, moving)
            unsettled = _shorten(drafts, moved)
    return _distinct(drafts)


def _loosen_one_end(drafts: Drafts, picks: Ints) -> Ints:
    """Move, in each picked rule, the end that adds most evidence. Returns those that moved."""
    miner, contrast = drafts.terms.miner, drafts.contrast
    ends = drafts.ends[picks].reshape(len(picks), -1)
    rule, end = np.nonzero(miner.steps_to_open[ends])
    other_ends = ends[rule]
    other_ends[np.arange(len(rule)), end] = NO_BOUND
    matched = intersect(drafts.terms.matched, drafts.features[picks])
    without_end = matched[rule] & intersect(miner.bounds, other_ends)

    steps = miner.steps_to_open[ends[rule, end]]
    move = np.repeat(np.arange(len(rule)), steps)
    step = np.arange(1, len(move) + 1) - (steps.cumsum() - steps)[move]
    bound, rule, end = ends[rule, end][move] + step, picks[rule[move]], end[move]
    same, other = contrast.counts(intersect(miner.bounds, bound[:, None]) & without_end[move])
    evidence = contrast.evidence(same, other)
    no_weaker = evidence >= contrast.evidence(drafts.same, drafts.other)[rule]

    good = np.flatnonzero(contrast.holds(same, other) & no_weaker)
    good = good[np.lexsort((-step[good], -evidence[good], rule[good]))]
    best = good[np.flatnonzero(np.diff(rule[good], prepend=-1))]
    moved: Ints = rule[best]
    drafts.ends[moved, end[best] // 2, end[best] % 2] = bound[best]
    drafts.same[moved], drafts.other[moved] = same[best], other[best]
    return moved


def _shorten(drafts: Drafts, picks: Ints) -> Ints:
    """Cut each picked rule to its smallest subset that holds. Returns those that were cut."""
    terms, contrast = drafts.terms, drafts.contrast
    features, ends = drafts.features[picks], drafts.ends[picks]
    slots = np.arange(features.shape[1])
    subsets = np.tile(terms.miner.everything, (len(picks), 1, 1))
    for slot in slots:
        rows = terms.rows(features[:, slot], ends[:, slot])
        subsets = np.concatenate([subsets, subsets & rows[:, None]], axis=1)
    same, other = contrast.counts(subsets)
    members = (np.arange(subsets.shape[1])[:, None] >> slots & 1).astype(bool)
    sizes = np.where(contrast.holds(same, other), members.sum(axis=1), len(slots) + 1)
    best = np.lexsort((-contrast.evidence(same, other), sizes))[:, 0]

    cut = np.flatnonzero(members[best].sum(axis=1) < (features != terms.blank).sum(axis=1))
    kept, shortened = members[best[cut]], picks[cut]
    order = np.arange(len(cut))[:, None], np.argsort(~kept, axis=1, stable=True)
    drafts.features[shortened] = np.where(kept, features[cut], terms.blank)[order]
    drafts.ends[shortened] = np.where(kept[..., None], ends[cut], NO_BOUND)[order]
    drafts.same[shortened], drafts.other[shortened] = same[cut, best[cut]], other[cut, best[cut]]
    return shortened


def _distinct(drafts: Drafts) -> Drafts:
    keys = np.column_stack([drafts.features, drafts.ends.reshape(len(drafts), -1)])
    places = {key.tobytes(): place for place, key in enumerate(keys)}
    return drafts[np.array(list(places.values()))]
