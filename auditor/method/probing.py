"""Puts `kept` and `changed` contexts to the model, in rounds, for many feature sets at once."""

from collections.abc import Callable

import numpy as np

from auditor.method import strata
from auditor.method.batching import batches
from auditor.method.contexts import Contexts
from auditor.method.space import Bools, Floats, Ints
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
        self._strata = np.empty((len(sets), 0), np.int8)
        self._sizes = np.zeros((len(sets), STRATA), np.intp)
        self.tables = np.zeros((len(sets), STRATA, CELLS), np.intp)

    def summary(self) -> ScoreEstimates:
        return strata.summarise(self.tables, self._sizes)

    def start(self, probes: int) -> "ProbeTables":
        """A first round of about `probes` for each set, half of them on either side."""
        self._sort_new_contexts()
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
            wanted, growth = strata.needs(summary, half_widths(summary))
            more = np.clip(wanted - done, 0, (FASTEST_GROWTH - 1) * done + 8)
            left = np.maximum(budget - done.sum(axis=1), 0)
            more *= np.minimum(1, left / np.maximum(more.sum(axis=1), 1))[:, None]
            shortage = np.where(more > 0, (done + more) / np.maximum(self._sizes, 1), 0)
            factor = min(max(shortage.max(), growth[left > 0].max(initial=0)), FASTEST_GROWTH)
            grow = factor > 1 and self._contexts.can_grow
            if grow:
                self._contexts.grow(factor)
            if not self._probe_up_to(done + more) and not grow:
                return self.summary()

    def _sort_new_contexts(self) -> None:
        known = self._strata.shape[1]
        if known == len(self._contexts):
            return
        same = self._audited.space.rounded(self._contexts.rows[known:]) == self._audited.row
        matches = self._sets.astype(np.float32) @ same.T.astype(np.float32)
        partly, wholly = matches > 0, matches == self._sets.sum(axis=1, dtype=np.float32)[:, None]
        pattern = DIFFERS + partly * np.int8(MIXED) + wholly * np.int8(SAME - MIXED)
        new = 2 * pattern + self._contexts.inside[known:]
        self._strata = np.concatenate([self._strata, new], axis=1)
        self._sizes += np.array([np.bincount(each, minlength=STRATA) for each in new])

    def _probe_up_to(self, targets: Floats) -> bool:
        """Probe the next contexts of each stratum. False if none was left to probe."""
        self._sort_new_contexts()
        done = self.tables.sum(axis=2)
        ends = np.minimum(np.maximum(np.ceil(targets), FEWEST_IN_A_STRATUM), self._sizes)
        pending = np.argwhere(ends > done)
        if not len(pending):
            return False
        picks = [
            np.flatnonzero(self._strata[which] == stratum)[
                done[which, stratum] : int(ends[which, stratum])
            ]
            for which, stratum in pending.tolist()
        ]
        sets = pending[:, 0].repeat([len(each) for each in picks])
        contexts = np.concatenate(picks)
        for part in batches(len(sets), self._sets.shape[1]):
            self._probe(sets[part], contexts[part])
        return True

    def _probe(self, sets: Ints, contexts: Ints) -> None:
        stratum = self._strata[sets, contexts]
        to_keep, to_change = stratum // 2 != SAME, stratum // 2 != DIFFERS
        row, rows = self._audited.row, self._contexts.rows

        kept = rows.take(contexts[to_keep], axis=0)
        np.copyto(kept, row, where=self._sets.take(sets[to_keep], axis=0))
        changed = rows.take(contexts[to_change], axis=0)
        same = self._audited.space.rounded(changed) == row
        cells = np.flatnonzero(self._sets.take(sets[to_change], axis=0) & same)
        changed.put(cells, self._audited.alternatives.draw(cells % len(row), self._rng))

        answers = self._audited.inside(np.concatenate([kept, changed]))
        kept_inside, changed_inside = stratum % 2, stratum % 2
        kept_inside[to_keep], changed_inside[to_change] = answers[: len(kept)], answers[len(kept) :]
        places = (sets * STRATA + stratum) * CELLS + 2 * kept_inside + changed_inside
        self.tables += np.bincount(places, minlength=self.tables.size).reshape(self.tables.shape)
