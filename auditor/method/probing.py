"""Puts `kept` and `changed` contexts to the model, in rounds, for many feature sets at once."""

from collections.abc import Callable
from math import ceil

import numpy as np

from auditor.method import strata
from auditor.method.alternatives import Alternatives, other_value
from auditor.method.batching import batches
from auditor.method.bitset import Bitset
from auditor.method.contexts import Contexts
from auditor.method.jit import bit_count, compiled, copy_into
from auditor.method.space import Bools, Codes, Floats, Ints
from auditor.method.strata import CELLS, DIFFERS, MIXED, SAME, STRATA, ScoreEstimates

FEWEST_IN_A_STRATUM = 4
FASTEST_GROWTH = 3


class ProbeTables:
    """The 2x2 tables of feature sets, which are the rows of the mask `sets`.

    Each set must hold a feature that can be changed.
    """

    def __init__(self, contexts: Contexts, sets: Bools, purpose: str) -> None:
        self._contexts, self._audited = contexts, contexts.audited
        self._sets = sets & self._audited.alternatives.exist
        self._rng = self._audited.rng(purpose)
        self.tables = np.zeros((len(sets), STRATA, CELLS), np.intp)
        self._sort_contexts()

    def summary(self) -> ScoreEstimates:
        return strata.summarise(self.tables, self._sizes)

    def start(self, probes: int) -> "ProbeTables":
        """A first round of about `probes` for each set, half of them on either side."""
        by_side = self._sizes.reshape(-1, 3, 2)
        shares = by_side / np.maximum(by_side.sum(axis=1, keepdims=True), 1)
        self._probe_up_to(shares.reshape(-1, STRATA) * probes / 2)
        return self

    def refine(
        self, half_widths: Callable[[ScoreEstimates], Floats], budget: int
    ) -> ScoreEstimates:
        """More rounds, until each set's scores are as narrow as asked or its budget is spent."""
        while True:
            summary, done = self.summary(), self.tables.sum(axis=2)
            if not (summary.half_width > (widths := half_widths(summary))).any():
                return summary
            wanted, growth = strata.needs(summary, widths)
            more = np.clip(wanted - done, 0, (FASTEST_GROWTH - 1) * done + 8)
            left = np.maximum(budget - done.sum(axis=1), 0)
            more *= np.minimum(1, left / np.maximum(more.sum(axis=1), 1))[:, None]
            shortage = np.where(more > 0, (done + more) / np.maximum(self._sizes, 1), 0)
            factor = min(max(shortage.max(), growth[left > 0].max(initial=0)), FASTEST_GROWTH)
            grow = factor > 1 and self._contexts.can_grow
            if grow:
                self._contexts.grow(factor)
                self._sort_contexts()
            if not self._probe_up_to(done + more) and not grow:
                return summary

    def _sort_contexts(self) -> None:
        """By set and stratum: the contexts that it holds, and their number."""
        by_side, same = self._contexts.by_side, self._contexts.same_by_feature
        self._strata = np.empty((len(self._sets), STRATA, same.shape[1]), np.uint64)
        self._sizes = np.zeros((len(self._sets), STRATA), np.intp)
        _stratify(self._sets, by_side, same, self._strata, self._sizes)

    def _probe_up_to(self, targets: Floats) -> bool:
        """Probe the next contexts of each stratum. False if none was left to probe."""
        audited, contexts, sets = self._audited, self._contexts, self._sets
        turns = _next_turns(self._strata, self._sizes, self.tables, targets)
        turns = _by_context(turns, len(contexts))
        for part in batches(len(turns), sets.shape[1]):
            own = turns[part]
            probes, cells = _probes(own, sets, contexts.rows, contexts.same_by_feature, audited.row)
            _redraw(probes, cells, audited.alternatives, self._rng.random(len(cells)))
            _count(own, audited.inside(probes), self.tables)
        return len(turns) > 0


@compiled
def _stratify(sets: Bools, by_side: Bitset, same: Bitset, strata: Bitset, sizes: Ints) -> None:
    for index in range(len(sets)):
        members = np.flatnonzero(sets[index])
        for word in range(same.shape[1]):
            partly, wholly = np.uint64(0), ~np.uint64(0)
            for feature in members:
                partly |= same[feature, word]
                wholly &= same[feature, word]
            patterns = ~partly, wholly, partly & ~wholly  # DIFFERS, SAME, MIXED
            for stratum in range(STRATA):
                strata[index, stratum, word] = patterns[stratum >> 1] & by_side[stratum & 1, word]
                sizes[index, stratum] += bit_count(strata[index, stratum, word])


@compiled
def _next_turns(strata: Bitset, sizes: Ints, tables: Ints, targets: Floats) -> Ints:
    """A *turn* is a set, a stratum and one of its contexts that has not been probed yet."""
    ends, count = np.empty_like(sizes), 0
    for each in np.ndindex(sizes.shape):
        ends[each] = min(max(ceil(targets[each].item()), FEWEST_IN_A_STRATUM), sizes[each].item())
        count += max(ends[each] - tables[each].sum(), 0)
    turns, count = np.empty((count, 3), np.intp), 0
    for each in np.ndindex(sizes.shape):
        done, place = tables[each].sum(), 0
        for word, bits in enumerate(strata[each]):
            if place + bit_count(bits) <= done:
                place += bit_count(bits)
                continue
            while bits and place < ends[each]:
                others = bits & (bits - np.uint64(1))
                if place >= done:
                    turns[count, 0], turns[count, 1] = each
                    turns[count, 2] = 64 * word + bit_count((bits ^ others) - np.uint64(1))
                    count += 1
                bits, place = others, place + 1
    return turns


@compiled
def _by_context(turns: Ints, contexts: int) -> Ints:
    """Probes of one context share nearly all their values, and evaluators are quicker on such."""
    ends, ordered = np.zeros(contexts + 1, np.intp), np.empty_like(turns)
    for turn in range(len(turns)):
        ends[turns[turn, 2] + 1] += 1
    for context in range(contexts):
        ends[context + 1] += ends[context]
    for turn in range(len(turns)):
        index, stratum, context = turns[turn, 0], turns[turn, 1], turns[turn, 2]
        place, ends[context] = ends[context], ends[context] + 1
        ordered[place, 0], ordered[place, 1], ordered[place, 2] = index, stratum, context
    return ordered


@compiled
def _probes(
    turns: Ints, sets: Bools, contexts: Codes, same: Bitset, row: Codes
) -> tuple[Codes, Ints]:
    """Each turn's `kept` and then its `changed`, but not one that is the context itself.

    With them come the cells, as probe and feature, that are yet to be changed.
    """
    count = len(turns)
    for turn in range(len(turns)):
        count += turns[turn, 1] >> 1 == MIXED
    probes, cells = np.empty((count, len(row)), np.int32), np.empty((count * len(row), 2), np.intp)
    count = pending = 0
    for turn in range(len(turns)):
        index, pattern, context = turns[turn, 0], turns[turn, 1] >> 1, turns[turn, 2]
        if pattern != SAME:
            for j in range(len(row)):
                own, theirs = row[j], contexts[context, j]
                probes[count, j] = own if sets[index, j] else theirs
            count += 1
        if pattern != DIFFERS:
            copy_into(contexts[context], probes[count])
            for j in range(len(row)):
                if sets[index, j] and same[j, context >> 6] >> np.uint64(context & 63) & 1:
                    cells[pending, 0], cells[pending, 1] = count, j
                    pending += 1
            count += 1
    return probes, cells[:pending]


@compiled
def _redraw(probes: Codes, cells: Ints, others: Alternatives, uniforms: Floats) -> None:
    for cell, uniform in enumerate(uniforms):
        probes[cells[cell, 0], cells[cell, 1]] = other_value(others, cells[cell, 1], uniform)


@compiled
def _count(turns: Ints, inside: Bools, tables: Ints) -> None:
    """`inside` answers the turns' probes."""
    probe = 0
    for turn in range(len(turns)):
        index, stratum = turns[turn, 0], turns[turn, 1]
        kept = changed = stratum & 1
        if stratum >> 1 != SAME:
            kept, probe = int(inside[probe]), probe + 1
        if stratum >> 1 != DIFFERS:
            changed, probe = int(inside[probe]), probe + 1
        tables[index, stratum, 2 * kept + changed] += 1
