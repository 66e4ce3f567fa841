"""Contexts: the draws that lie nearest to an audited row."""

import numpy as np

from auditor.method.audited_row import BLOCK_DRAWS, MOST_BLOCKS, AuditedRow
from auditor.method.bitset import Bitset, pack
from auditor.method.space import Bools, Codes

ENOUGH_OF_EACH_SIDE = 100


class Contexts:
    """The nearest share `locality` of the run's draws, in random order, grown on demand."""

    by_side: Bitset
    """Those outside, and those inside."""
    same_by_feature: Bitset

    def __init__(self, audited: AuditedRow, locality: float, stream: int) -> None:
        self.audited, self.locality, self.stream = audited, locality, stream
        self.rows: Codes = np.empty((0, audited.space.width), np.int32)
        self.inside: Bools = np.empty(0, bool)
        self.same: Bools = np.empty(self.rows.shape, bool)
        """Where each holds the audited row's value."""
        self._blocks = 0
        self._rng = audited.rng(f"contexts {stream}")
        self._distance_weights = audited.cache.metric.distance_weights(audited.row)
        while np.bincount(self.inside, minlength=2).min() < ENOUGH_OF_EACH_SIDE and self.can_grow:
            self.grow(2)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def can_grow(self) -> bool:
        return self._blocks < MOST_BLOCKS

    def grow(self, factor: float) -> None:
        blocks = min(MOST_BLOCKS, max(self._blocks + 1, int(np.ceil(self._blocks * factor))))
        rows, inside = zip(*map(self._nearest, range(self._blocks, blocks)), strict=True)
        self.rows = np.concatenate([self.rows, *rows])
        self.inside = np.concatenate([self.inside, *inside])
        new = self.audited.space.rounded(self.rows[len(self.same) :])
        self.same = np.concatenate([self.same, new == self.audited.row])
        flags = np.zeros((new.shape[1] + 2, -(-len(self) // 64) * 64), bool)
        flags[:, : len(self)] = np.vstack([~self.inside, self.inside, self.same.T])
        self.by_side, self.same_by_feature = np.split(pack(flags), [2])
        self._blocks = blocks

    def _nearest(self, index: int) -> tuple[Codes, Bools]:
        block = self.audited.cache.block(self.stream, index)
        count = max(1, round(self.locality * BLOCK_DRAWS))
        distances = block.squared_norms - block.points @ self._distance_weights
        # Draws are in random order, so taking tied ones by position favours no value.
        edge = np.partition(distances, count - 1)[count - 1]
        nearer, tied = np.flatnonzero(distances < edge), np.flatnonzero(distances == edge)
        picks = self._rng.permutation(np.concatenate([nearer, tied[: count - len(nearer)]]))
        return block.rows.take(picks, axis=0), block.decisions[picks] == self.audited.decision


def find_contexts(audited: AuditedRow, locality: float) -> Contexts:
    """Contexts at `locality`, widened toward 1 for as long as none of them is outside."""
    contexts = Contexts(audited, locality, stream=0)
    while contexts.inside.all() and contexts.locality < 1:
        contexts = Contexts(audited, min(1.0, 2 * contexts.locality), stream=0)
    return contexts


def fresh_contexts(used: Contexts) -> Contexts:
    """Contexts of the same kind that share no draw with `used`."""
    return Contexts(used.audited, used.locality, used.stream + 1)
