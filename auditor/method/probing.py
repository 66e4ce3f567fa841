"""Puts `kept` and `changed` contexts to the model, in rounds, for many feature sets at once."""

from collections.abc import Callable

import numpy as np

from auditor.method import strata
from auditor.method.batching import batches, split_like
from auditor.method.bitset import members, size
from auditor.method.contexts import Contexts
from auditor.method.space import Bools, Floats, Ints
from auditor.method.strata import CELLS, DIFFERS, SAME, STRATA, ScoreEstimates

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

    def values(self) -> Floats:
        """The scores without their intervals."""
        return strata.values(self.tables, self._sizes)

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
        which, features = np.nonzero(self._sets)
        same, starts = (
            self._contexts.same_by_feature[features],
            which.searchsorted(range(len(self._sets))),
        )
        partly, wholly = np.bitwise_or.reduceat(same, starts), np.bitwise_and.reduceat(same, starts)
        patterns = np.stack([~partly, wholly, partly & ~wholly], axis=1)  # DIFFERS, SAME, MIXED
        self._strata = (patterns[:, :, None] & self._contexts.by_side).reshape(
            len(starts), STRATA, -1
        )
        self._sizes = size(self._strata)

    def _probe_up_to(self, targets: Floats) -> bool:
        """Probe the next contexts of each stratum. False if none was left to probe."""
        done = self.tables.sum(axis=2)
        ends = np.minimum(np.maximum(np.ceil(targets), FEWEST_IN_A_STRATUM), self._sizes)
        pending = np.nonzero(ends > done)
        if not len(pending[0]):
            return False
        ends = ends[pending].astype(np.intp)
        contexts = members(self._strata[pending], done[pending], ends)
        sets, stratum = (each.repeat(ends - done[pending]) for each in pending)
        for part in batches(len(sets), self._sets.shape[1]):
            self._probe(sets[part], stratum[part], contexts[part])
        return True

    def _probe(self, sets: Ints, stratum: Ints, contexts: Ints) -> None:
        pattern, inside = stratum >> 1, stratum & 1
        to_keep, to_change = np.flatnonzero(pattern != SAME), np.flatnonzero(pattern != DIFFERS)
        row, both = self._audited.row, np.concatenate([to_keep, to_change])
        probes = self._contexts.rows.take(contexts[both], axis=0)
        kept, changed = split_like(probes, (to_keep, to_change))

        np.copyto(kept, row, where=self._sets.take(sets[to_keep], axis=0))
        same = self._contexts.same.take(contexts[to_change], axis=0)
        cells = np.flatnonzero(self._sets.take(sets[to_change], axis=0) & same)
        changed.put(cells, self._audited.alternatives.draw(cells % len(row), self._rng))

        answers = self._audited.inside(probes)
        kept_inside, changed_inside = inside, inside.copy()
        kept_inside[to_keep], changed_inside[to_change] = answers[: len(kept)], answers[len(kept) :]
        places = (sets * STRATA + stratum) * CELLS + 2 * kept_inside + changed_inside
        self.tables += np.bincount(places, minlength=self.tables.size).reshape(self.tables.shape)
