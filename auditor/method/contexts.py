"""Contexts: the draws that lie nearest to an audited row."""

from functools import cached_property

import numpy as np

from auditor.method.audited_row import BLOCK_DRAWS, MOST_BLOCKS, AuditedRow
from auditor.method.bitset import Bitset
from auditor.method.distance import Points
from auditor.method.jit import compiled
from auditor.method.space import Bools, Codes, Ints

ENOUGH_OF_EACH_SIDE = 100


class Contexts:
    """The nearest share `locality` of the run's draws, in random order, grown on demand."""

    by_side: Bitset
    """Those outside, and those inside."""
    same_by_feature: Bitset
    """Those that hold the audited row's value."""

    def __init__(self, audited: AuditedRow, locality: float, stream: int) -> None:
        self.audited, self.locality, self.stream = audited, locality, stream
        self.rows: Codes = np.empty((0, audited.space.width), np.int32)
        self.inside: Bools = np.empty(0, bool)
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

    @cached_property
    def fresh(self) -> "Contexts":
        """Contexts of the same kind that share no draw with these."""
        return Contexts(self.audited, self.locality, self.stream + 1)

    def grow(self, factor: float) -> None:
        blocks = min(MOST_BLOCKS, max(self._blocks + 1, int(np.ceil(self._blocks * factor))))
        rows, inside = zip(*map(self._nearest, range(self._blocks, blocks)), strict=True)
        self.rows = np.concatenate([self.rows, *rows])
        self.inside = np.concatenate([self.inside, *inside])
        flags = np.zeros((self.audited.space.width + 2, -(-len(self) // 64)), np.uint64)
        self.by_side, self.same_by_feature = flags[:2], flags[2:]
        values = self.audited.space.rounded(self.rows)
        _flag(values, self.inside, self.audited.row, self.by_side, self.same_by_feature)
        self._blocks = blocks

    def _nearest(self, index: int) -> tuple[Codes, Bools]:
        block, metric = self.audited.cache.block(self.stream, index), self.audited.cache.metric
        count = max(1, round(self.locality * BLOCK_DRAWS))
        distances = block.squared_norms - metric.products(block.rows, self._distance_weights)
        edge = np.partition(distances, count - 1)[count - 1]
        # Draws are in random order. Rows start at different ones, so that their errors differ.
        picks = _within(distances, edge, count, int(self._rng.random() * count))
        return _rows_at(block.rows.T, picks), block.decisions[picks] == self.audited.decision


@compiled
def _within(distances: Points, edge: float, count: int, turned_by: int) -> Ints:
    """The places of the `count` smallest, in order.

    Those on the `edge` are taken at even steps, so that any stretch of places is a fair sample.
    """
    picks, wanted, tied = np.empty(count + 1, np.intp), count, 0
    for distance in distances:
        wanted -= distance < edge
        tied += distance == edge
    taken = owed = 0
    for place, distance in enumerate(distances):
        picks[taken] = place
        taken += distance < edge
        if distance == edge:
            owed += wanted
            taken, owed = taken + owed // tied, owed % tied
    return np.concatenate((picks[turned_by:count], picks[:turned_by]))


@compiled
def _rows_at(columns: Codes, picks: Ints) -> Codes:
    rows, at_once = np.empty((len(picks), len(columns)), np.int32), 64
    for first in range(0, len(picks), at_once):
        own, part = picks[first : first + at_once], rows[first : first + at_once]
        for feature, column in enumerate(columns):
            for index, pick in enumerate(own):
                part[index, feature] = column[np.uintp(pick)]
    return rows


@compiled
def _flag(values: Codes, inside: Bools, row: Codes, by_side: Bitset, same: Bitset) -> None:
    for word in range(same.shape[1]):
        bits = np.zeros(len(row), np.uint64)
        for context in range(64 * word, min(64 * word + 64, len(values))):
            bit, own = np.uint64(1) << np.uint64(context % 64), values[context]
            by_side[int(inside[context]), word] |= bit
            for feature in range(len(row)):
                bits[feature] |= bit * np.uint64(own[feature] == row[feature])
        for feature in range(len(row)):
            same[feature, word] = bits[feature]


def find_contexts(audited: AuditedRow, locality: float) -> Contexts:
    """Contexts at `locality`, widened toward 1 for as long as none of them is outside."""
    contexts = Contexts(audited, locality, stream=0)
    while contexts.inside.all() and contexts.locality < 1:
        contexts = Contexts(audited, min(1.0, 2 * contexts.locality), stream=0)
    return contexts
