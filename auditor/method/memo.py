"""Spares a costly model the rows that it has already been asked about."""

import numpy as np
from numpy.typing import NDArray

from auditor.method.batching import Model, Scalar, distinct, hashes_of
from auditor.method.space import Codes, Decide, Ints

SLOT_BITS = 22


def once_each(model: Model[Scalar]) -> Model[Scalar]:
    """The model, asked about each distinct row of a call once."""

    def answer(rows: Codes) -> NDArray[Scalar]:
        first, places = distinct(rows)
        return model(rows.take(first, axis=0))[places]

    return answer


class DecisionMemo:
    """Audited rows that share a value send many of the same probes, since they share their draws.

    It takes 42 MB at most: a row has one slot, and pushes out the row that was there.
    """

    def __init__(self, decide: Decide) -> None:
        self._decide = once_each(decide)
        self._hashes = np.zeros(1 << SLOT_BITS, np.int64)
        self._decisions = np.zeros(1 << SLOT_BITS, np.uint16)

    def __call__(self, rows: Codes) -> Ints:
        hashes = hashes_of(rows) | 1  # An empty slot holds 0.
        slots = hashes >> (64 - SLOT_BITS)
        decisions: Ints = self._decisions[slots].astype(np.intp)
        if len(new := np.flatnonzero(self._hashes[slots] != hashes)):
            decisions[new] = self._decide(rows.take(new, axis=0))
            # Of new rows with one slot, the last stays in both tables.
            self._hashes[slots[new]], self._decisions[slots[new]] = hashes[new], decisions[new]
        return decisions
