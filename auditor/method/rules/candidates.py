"""Many candidate rules for one row, as arrays, and how their intervals are widened."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from auditor.method.batching import IN_CACHE, batches
from auditor.method.bitset import Bitset, intersect
from auditor.method.rules.contrast import Contrast
from auditor.method.rules.miner import NO_BOUND, Terms
from auditor.method.rules.results import Rule
from auditor.method.space import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Candidates:
    terms: Terms
    contrast: Contrast
    features: Ints
    """Rules by conditions, padded with the blank term."""
    ends: Ints
    """Rules by conditions by lower and upper bound."""
    same: Ints
    other: Ints

    @classmethod
    def start(
        cls, terms: Terms, contrast: Contrast, features: Ints, same: Ints, other: Ints
    ) -> Self:
        return cls(terms, contrast, features, terms.ends[features], same, other)

    def __len__(self) -> int:
        return len(self.features)

    def __getitem__(self, picks: Ints | Bools | slice) -> "Candidates":
        arrays = self.features, self.ends, self.same, self.other
        return Candidates(self.terms, self.contrast, *(array[picks] for array in arrays))

    @property
    def strengths(self) -> Ints:
        strengths: Ints = (self.features != self.terms.blank).sum(axis=1)
        return strengths

    def rows(self) -> Bitset:
        rows: Bitset = np.bitwise_and.reduce(self.terms.rows(self.features, self.ends), axis=1)
        return rows

    def log_p(self, strengths_searched: int) -> Floats:
        """Bonferroni's correction, with the level split evenly among the strengths, then among
        the combinations of features, then among the intervals that widening could have chosen."""
        sizes = range(self.features.shape[1] + 1)
        combinations = np.array([float(math.comb(self.terms.blank, size)) for size in sizes])
        forms = self.terms.choices[self.features].prod(axis=1)
        tests = strengths_searched * combinations[self.strengths] * forms
        corrected: Floats = self.contrast.log_p(self.same, self.other) + np.log(tests)
        return corrected

    def rules(self, strengths_searched: int) -> tuple[Rule, ...]:
        arrays = self.features, self.ends, self.same, self.other, self.log_p(strengths_searched)
        return tuple(map(self._rule, *(array.tolist() for array in arrays)))

    def _rule(
        self, features: list[int], ends: list[list[int]], same: int, other: int, log_p: float
    ) -> Rule:
        conditions = tuple(
            self.terms.condition(feature, *bounds)
            for feature, bounds in zip(features, ends, strict=True)
            if feature != self.terms.blank
        )
        return self.contrast.rule(conditions, same, other, log_p)


def widen(candidates: Candidates) -> Candidates:
    """Each rule at its widest, still minimal. Rules that end up alike are merged."""
    candidates = candidates[np.arange(len(candidates))]  # A copy, to be changed in place.
    has_interval = np.flatnonzero((candidates.ends != NO_BOUND).any(axis=(1, 2)))
    if not len(has_interval):
        return candidates
    for part in batches(len(has_interval), candidates.terms.bitsets.shape[1] + 16, IN_CACHE):
        unsettled = has_interval[part]
        while len(unsettled):
            moving = moved = _loosen_one_end(candidates, unsettled)
            while len(moving):
                moving = _loosen_one_end(candidates, moving)
            unsettled = _shorten(candidates, moved)
    return _distinct(candidates)


def _loosen_one_end(candidates: Candidates, picks: Ints) -> Ints:
    """Move, in each picked rule, the end that adds most evidence. Returns those that moved."""
    miner, contrast = candidates.terms.miner, candidates.contrast
    ends = candidates.ends[picks].reshape(len(picks), -1)
    rule, end = np.nonzero(miner.steps_to_open[ends])
    other_ends = ends[rule]
    other_ends[np.arange(len(rule)), end] = NO_BOUND
    matched = intersect(candidates.terms.matched, candidates.features[picks])
    without_end = matched[rule] & intersect(miner.bounds, other_ends)

    steps = miner.steps_to_open[ends[rule, end]]
    move = np.repeat(np.arange(len(rule)), steps)
    step = np.arange(1, len(move) + 1) - (steps.cumsum() - steps)[move]
    bound, rule, end = ends[rule, end][move] + step, picks[rule[move]], end[move]
    same, other = contrast.counts(intersect(miner.bounds, bound[:, None]) & without_end[move])
    evidence = contrast.evidence(same, other)
    no_weaker = evidence >= contrast.evidence(candidates.same, candidates.other)[rule]

    good = np.flatnonzero(contrast.holds(same, other) & no_weaker)
    good = good[np.lexsort((-step[good], -evidence[good], rule[good]))]
    best = good[np.flatnonzero(np.diff(rule[good], prepend=-1))]
    moved: Ints = rule[best]
    candidates.ends[moved, end[best] // 2, end[best] % 2] = bound[best]
    candidates.same[moved], candidates.other[moved] = same[best], other[best]
    return moved


def _shorten(candidates: Candidates, picks: Ints) -> Ints:
    """Cut each picked rule to its smallest subset that holds. Returns those that were cut."""
    terms, contrast = candidates.terms, candidates.contrast
    features, ends = candidates.features[picks], candidates.ends[picks]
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
    candidates.features[shortened] = np.where(kept, features[cut], terms.blank)[order]
    candidates.ends[shortened] = np.where(kept[..., None], ends[cut], NO_BOUND)[order]
    candidates.same[shortened], candidates.other[shortened] = (
        same[cut, best[cut]],
        other[cut, best[cut]],
    )
    return shortened


def _distinct(candidates: Candidates) -> Candidates:
    keys = np.column_stack([candidates.features, candidates.ends.reshape(len(candidates), -1)])
    places = {key.tobytes(): place for place, key in enumerate(keys)}
    return candidates[np.array(list(places.values()))]
