"""Every minimal rule among one row's terms, strength by strength.

A combination is counted only if all of its subsets are open. It is closed once it is a rule, has
no row of the same decision, or has a condition that removes no other row: no superset of such a
combination can be a minimal rule.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from auditor.method.bitset import Bitset, intersect, overlap
from auditor.method.jit import compilable, compiled
from auditor.method.rules.candidates import Candidates
from auditor.method.rules.contrast import Contrast, Criteria, holds, is_rare
from auditor.method.rules.miner import Terms
from auditor.method.space import Bools, Ints

BUDGET = 50_000_000
"""Work for one audited row. Counting a combination costs one for each 64 reference rows."""
LARGE_BUDGET = 600_000_000
"""Work for a search that is asked for by itself."""
BOOKKEEPING = 200
"""Further work for each combination, whatever the number of rows."""

PARENT, ADDED, SAME, OTHER = range(4)
"""An *extension* is a place in a frontier, a feature added to it, and the two counts."""
UNCOUNTED = -1


@dataclass(frozen=True, eq=False)
class MinimalRules:
    candidates: Candidates
    searched: int
    completed_strength: int


class Frontier(NamedTuple):
    """The open combinations of one strength."""

    features: Ints
    other: Ints
    subsets: Ints
    """For each combination, the places in the frontier before of those with one feature fewer."""
    places: Ints
    """By place in the frontier before and added feature, the place in this one, or -1."""

    def extensions(self) -> Bools:
        """By combination and later feature, whether all subsets of the two together are open."""
        last = self.features.max(axis=1, initial=-1)
        allowed: Bools = np.arange(self.places.shape[1]) > last[:, None]
        is_open = self.places >= 0
        for subset in self.subsets.T:
            allowed &= is_open[subset]
        return allowed

    def spelt_out(self, extensions: Ints) -> Ints:
        return np.column_stack([self.features[extensions[:, PARENT]], extensions[:, ADDED]])

    def next(self, still_open: Ints) -> "Frontier":
        parents, added = still_open[:, PARENT], still_open[:, ADDED]
        places = np.full((len(self.other), self.places.shape[1]), -1)
        places[parents, added] = np.arange(len(parents))
        subsets = np.column_stack([self.places[self.subsets[parents], added[:, None]], parents])
        return Frontier(self.spelt_out(still_open), still_open[:, OTHER].copy(), subsets, places)


def minimal_rules(terms: Terms, contrast: Contrast, max_strength: int, budget: int) -> MinimalRules:
    width = terms.blank
    strongest = min(max_strength, width)
    found = [np.empty((0, strongest + 2), np.intp)]
    empty = np.empty((1, 0), np.intp)
    frontier = Frontier(
        empty, np.array([contrast.other_total]), empty, np.empty((0, width), np.intp)
    )
    rows = contrast.same(terms.bitsets), contrast.other(terms.bitsets)
    searched, completed, budget = 0, max_strength, budget - width
    for strength in range(1, strongest + 1):
        allowed = frontier.extensions()
        count = int(np.count_nonzero(allowed))
        budget -= count * (terms.bitsets.shape[1] + BOOKKEEPING)
        if budget < 0:
            completed = strength - 1
            break
        searched += count
        still_open, rules = _extend(frontier, allowed, count, *rows, contrast.criteria)
        found.append(np.full((len(rules), strongest + 2), terms.blank))
        found[-1][:, :2] = rules[:, [SAME, OTHER]]
        found[-1][:, 2 : 2 + strength] = frontier.spelt_out(rules)
        budget -= len(still_open) * width * (strength + 1)
        if strength == strongest or budget < 0:
            completed = max_strength if strength == strongest else strength
            break
        frontier = frontier.next(still_open)
    table = np.concatenate(found)
    candidates = Candidates.start(terms, contrast, table[:, 2:], table[:, 0], table[:, 1])
    return MinimalRules(candidates, searched, completed)


@compiled
def _extend(
    frontier: Frontier,
    allowed: Bools,
    count: int,
    same_rows: Bitset,
    other_rows: Bitset,
    criteria: Criteria,
) -> tuple[Ints, Ints]:
    """Of the `count` allowed extensions: those that are still open, and those that are rules."""
    features, others, subsets, places = frontier
    still_open, rules = np.empty((count, 4), np.intp), np.empty((count, 4), np.intp)
    same_part, other_part = same_rows[0].copy(), other_rows[0].copy()
    opened = found = 0
    for parent in range(len(others)):
        intersect(same_rows, features[parent], same_part)
        intersect(other_rows, features[parent], other_part)
        for added in range(allowed.shape[1]):
            if not allowed[parent, added]:
                continue
            other, fewest = overlap(other_part, other_rows[added]), others[parent]
            for place in range(subsets.shape[1]):
                fewest = min(fewest, others[places[subsets[parent, place], added]])
            if other >= fewest:
                continue
            # Rows of the same decision matter only where the others are rare.
            same = overlap(same_part, same_rows[added]) if is_rare(criteria, other) else UNCOUNTED
            if holds(criteria, same, other):
                found = _append(rules, found, (parent, added, same, other))
            elif same:
                opened = _append(still_open, opened, (parent, added, same, other))
    return still_open[:opened], rules[:found]


@compilable
def _append(table: Ints, length: int, row: tuple[int, int, int, int]) -> int:
    for column, value in enumerate(row):
        table[length, column] = value
    return length + 1
