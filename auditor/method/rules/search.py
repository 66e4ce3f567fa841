"""Every minimal rule among one row's terms, strength by strength.

A combination is counted only if all of its subsets are open. It is closed once it is a rule, has
no row of the same decision, or has a condition that removes no other row: no superset of such a
combination can be a minimal rule.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from auditor.method.bitset import extension_sizes, intersection_sizes
from auditor.method.rules.candidates import Candidates
from auditor.method.rules.contrast import Contrast
from auditor.method.rules.miner import Terms
from auditor.method.space import Bools, Ints

BUDGET = 50_000_000
"""Work for one audited row. Counting a combination costs one for each 64 reference rows."""
LARGE_BUDGET = 600_000_000
"""Work for a search that is asked for by itself."""
BOOKKEEPING = 200
"""Further work for each combination, whatever the number of rows."""


@dataclass(frozen=True, eq=False)
class MinimalRules:
    candidates: Candidates
    searched: int
    completed_strength: int


@dataclass(frozen=True, eq=False)
class Frontier:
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


@dataclass(frozen=True, eq=False)
class Extensions:
    """Combinations of a frontier, each with one feature added. Spelling them all out is costly."""

    frontier: Frontier
    parents: Ints
    added: Ints
    other: Ints

    def __getitem__(self, picks: Ints) -> "Extensions":
        return Extensions(self.frontier, self.parents[picks], self.added[picks], self.other[picks])

    def features(self) -> Ints:
        return np.column_stack([self.frontier.features[self.parents], self.added])

    def subsets(self) -> Iterator[Ints]:
        places = self.frontier.places
        for below in self.frontier.subsets.T:
            yield places.take(below[self.parents] * places.shape[1] + self.added)
        yield self.parents

    def as_frontier(self) -> Frontier:
        places = np.full((len(self.frontier.other), self.frontier.places.shape[1]), -1)
        places[self.parents, self.added] = np.arange(len(self.parents))
        return Frontier(self.features(), self.other, np.column_stack([*self.subsets()]), places)


def minimal_rules(terms: Terms, contrast: Contrast, max_strength: int, budget: int) -> MinimalRules:
    width = terms.blank
    strongest = min(max_strength, width)
    found = [np.empty((0, strongest + 2), np.intp)]
    empty = np.empty((1, 0), np.intp)
    frontier = Frontier(
        empty, np.array([contrast.other_total]), empty, np.empty((0, width), np.intp)
    )
    searched, completed, budget = 0, max_strength, budget - width
    for strength in range(1, strongest + 1):
        allowed = frontier.extensions()
        count = int(np.count_nonzero(allowed))
        budget -= count * (terms.bitsets.shape[1] + BOOKKEEPING)
        if budget < 0:
            completed = strength - 1
            break
        searched += count
        still_open, rules = _extend(frontier, allowed, terms, contrast)
        found.append(np.full((len(rules), strongest + 2), terms.blank))
        found[-1][:, : rules.shape[1]] = rules
        budget -= len(still_open.other) * width * (strength + 1)
        if strength == strongest or budget < 0:
            completed = max_strength if strength == strongest else strength
            break
        frontier = still_open.as_frontier()
    table = np.concatenate(found)
    candidates = Candidates.start(terms, contrast, table[:, 2:], table[:, 0], table[:, 1])
    return MinimalRules(candidates, searched, completed)


def _extend(
    frontier: Frontier, allowed: Bools, terms: Terms, contrast: Contrast
) -> tuple[Extensions, Ints]:
    """What is still open, and the rules as rows of same count, other count and features."""
    parents, added = np.nonzero(allowed)
    other = extension_sizes(contrast.other(terms.bitsets), frontier.features, parents, added)
    counted = Extensions(frontier, parents, added, other)
    is_open = np.logical_and.reduce([other < frontier.other[each] for each in counted.subsets()])
    # Rows of the same decision matter only where the others are rare, which saves most counting.
    places = np.flatnonzero(is_open & contrast.is_rare(other))
    features = counted[places].features()
    same = intersection_sizes(contrast.same(terms.bitsets), features)
    holds = contrast.holds(same, other[places])
    is_open[places[holds | (same == 0)]] = False
    rules = np.column_stack([same[holds], other[places[holds]], features[holds]])
    return counted[np.flatnonzero(is_open)], rules
