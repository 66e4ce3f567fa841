"""Widens the intervals of rules, one end at a time, for as long as that adds evidence."""

from typing import NamedTuple

import numpy as np

from auditor.method.bitset import Bitset, overlap
from auditor.method.jit import bit_count, compilable, compiled, copy_into
from auditor.method.rules.candidates import Candidates
from auditor.method.rules.contrast import Criteria, evidence, holds, is_rare
from auditor.method.rules.miner import NO_BOUND
from auditor.method.space import Ints

SAME, OTHER = range(2)
ALL_SLOTS = -1


class _Rows(NamedTuple):
    """The rows that meet each part of a condition, among those of one side."""

    matched: Bitset
    bounds: Bitset
    meeting: Bitset
    """Room for those that meet a rule."""


def widen(candidates: Candidates) -> Candidates:
    """Each rule at its widest, still minimal. Rules that end up alike are merged."""
    terms, contrast = candidates.terms, candidates.contrast
    if not (candidates.ends != NO_BOUND).any():
        return candidates
    features, ends = candidates.features.copy(), candidates.ends.copy()
    counts = np.column_stack([candidates.same, candidates.other])
    same, other = (
        _Rows(side(terms.matched), side(terms.miner.bounds), side(terms.miner.everything))
        for side in (contrast.same, contrast.other)
    )
    _widen(same, other, terms.miner.steps_to_open, contrast.criteria, features, ends, counts)
    keys = np.column_stack([features, ends.reshape(len(ends), -1)])
    places = {key.tobytes(): place for place, key in enumerate(keys)}
    widened = Candidates(terms, contrast, features, ends, counts[:, SAME], counts[:, OTHER])
    return widened[np.array(list(places.values()))]


@compiled
def _widen(
    same: _Rows,
    other: _Rows,
    steps_to_open: Ints,
    criteria: Criteria,
    features: Ints,
    ends: Ints,
    counts: Ints,
) -> None:
    for rule in range(len(features)):
        own, moved = (features[rule], ends[rule], counts[rule]), False
        while True:
            if _loosen_one_end(same, other, steps_to_open, criteria, *own):
                moved = True
            elif moved and _shorten(same, other, criteria, *own):
                moved = False
            else:
                break


@compilable
def _loosen_one_end(
    same: _Rows,
    other: _Rows,
    steps_to_open: Ints,
    criteria: Criteria,
    features: Ints,
    ends: Ints,
    counts: Ints,
) -> bool:
    """Make the move that adds most evidence, the longest of equals. False if all lose some."""
    most, longest = evidence(criteria, counts[SAME], counts[OTHER]), 0
    best_slot = best_side = 0
    for slot in range(len(ends)):
        for side in range(2):
            start = ends[slot, side]
            if not steps_to_open[start]:
                continue
            ends[slot, side] = NO_BOUND
            _meet(same, features, ends, ALL_SLOTS)
            _meet(other, features, ends, ALL_SLOTS)
            ends[slot, side] = start
            for step in range(1, steps_to_open[start] + 1):
                others = overlap(other.meeting, other.bounds[start + step])
                if not is_rare(criteria, others):
                    break
                sames = overlap(same.meeting, same.bounds[start + step])
                found = evidence(criteria, sames, others)
                is_better = found > most or (found == most and step > longest)
                if is_better and holds(criteria, sames, others):
                    most, longest, best_slot, best_side = found, step, slot, side
                    counts[SAME], counts[OTHER] = sames, others
    ends[best_slot, best_side] += longest
    return longest > 0


@compilable
def _shorten(
    same: _Rows, other: _Rows, criteria: Criteria, features: Ints, ends: Ints, counts: Ints
) -> bool:
    """Cut the rule to its smallest subset that holds. False if that is the whole of it."""
    blank, strength = len(same.matched) - 1, 0
    for feature in features:
        strength += feature != blank
    smallest, most, best = strength, np.inf, ALL_SLOTS
    for slots in range(1 << strength):
        size = bit_count(slots)
        if size > smallest or size == strength:
            continue
        sames, others = _meet(same, features, ends, slots), _meet(other, features, ends, slots)
        found = evidence(criteria, sames, others)
        if (size < smallest or found > most) and holds(criteria, sames, others):
            smallest, most, best = size, found, slots
            counts[SAME], counts[OTHER] = sames, others
    kept = 0
    for slot in range(strength):
        feature, low, high = features[slot], ends[slot, 0], ends[slot, 1]
        features[slot], ends[slot, 0], ends[slot, 1] = blank, NO_BOUND, NO_BOUND
        if best >> slot & 1:
            features[kept], ends[kept, 0], ends[kept, 1] = feature, low, high
            kept += 1
    return kept < strength


@compilable
def _meet(rows: _Rows, features: Ints, ends: Ints, slots: int) -> int:
    """Find and count the rows that meet some conditions, whose slots are the bits of `slots`."""
    matched, bounds, meeting = rows
    copy_into(bounds[NO_BOUND], meeting)
    for slot, feature in enumerate(features):
        low, high = ends[slot, 0], ends[slot, 1]
        for word in range(len(meeting) if slots >> slot & 1 else 0):
            meeting[word] &= matched[feature, word] & bounds[low, word] & bounds[high, word]
    return overlap(meeting, meeting)
