"""Contexts: the draws that lie nearest to an audited row."""

import numpy as np

from auditor.method.bench import BLOCK_DRAWS, Case
from auditor.method.space import Bools, Codes

MOST_BLOCKS = 32
ENOUGH_OF_EACH_SIDE = 100


class Contexts:
    """The nearest share `locality` of the bench's draws, in random order, grown on demand."""

    def __init__(self, case: Case, locality: float, stream: int) -> None:
        self.case, self.locality, self.stream = case, locality, stream
        self.rows: Codes = np.empty((0, case.space.width), np.int32)
        self.inside: Bools = np.empty(0, bool)
        self._blocks = 0
        self._rng = case.rng(f"contexts {stream}")
        self._pull = case.bench.metric.pull(case.row)
        while self._scarcer_side() < ENOUGH_OF_EACH_SIDE and self.can_grow:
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
        self._blocks = blocks

    def _nearest(self, index: int) -> tuple[Codes, Bools]:
        block = self.case.bench.block(self.stream, index)
        count = max(1, round(self.locality * BLOCK_DRAWS))
        distances = block.squared_norms - block.points @ self._pull
        # Draws are in random order, so taking tied ones by position favours no value.
        edge = np.partition(distances, count - 1)[count - 1]
        nearer, tied = np.flatnonzero(distances < edge), np.flatnonzero(distances == edge)
        picks = self._rng.permutation(np.concatenate([nearer, tied[: count - len(nearer)]]))
        return block.rows.take(picks, axis=0), block.decisions[picks] == self.case.decision

    def _scarcer_side(self) -> int:
        inside = int(np.count_nonzero(self.inside))
        return min(inside, len(self) - inside)


def find_contexts(case: Case, locality: float) -> Contexts:
    """Contexts at `locality`, widened toward 1 for as long as none of them is outside."""
    contexts = Contexts(case, locality, stream=0)
    while contexts.inside.all() and contexts.locality < 1:
        contexts = Contexts(case, min(1.0, 2 * contexts.locality), stream=0)
    return contexts


def fresh_contexts(used: Contexts) -> Contexts:
    """Contexts of the same kind that share no draw with `used`."""
    return Contexts(used.case, used.locality, used.stream + 1)
