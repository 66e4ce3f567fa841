"""Work on many rows: in batches that suit memory, and on each distinct row once."""

from collections.abc import Callable, Iterable, Iterator, Sized
from functools import cache
from itertools import accumulate, pairwise
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from auditor.method.jit import compiled
from auditor.method.space import Codes, Ints

Scalar = TypeVar("Scalar", bound=np.generic)
Model = Callable[[Codes], NDArray[Scalar]]

FOR_A_MODEL = 2_000_000
"""Values in a batch: enough to make up for the cost of a call."""
IN_CACHE = 1 << 15
"""Values in a batch whose temporary arrays stay in the processor's cache."""


def batches(count: int, values_each: int, most_values: int = FOR_A_MODEL) -> Iterator[slice]:
    size = max(1, most_values // max(values_each, 1))
    return (slice(start, start + size) for start in range(0, count, size))


def ask(model: Model[Scalar], rows: Codes, most_values: int = FOR_A_MODEL) -> NDArray[Scalar]:
    if rows.size <= most_values:
        return model(rows)
    parts = batches(len(rows), rows.shape[1], most_values)
    return np.concatenate([model(rows[part]) for part in parts])


def split_like(values: NDArray[Scalar], parts: Iterable[Sized]) -> list[NDArray[Scalar]]:
    """Answers to several parts that were asked together, cut back to each part's length."""
    return [values[start:end] for start, end in pairwise(accumulate(map(len, parts), initial=0))]


def distinct(rows: Codes) -> tuple[Ints, Ints]:
    """Where each distinct row first stands, in order; and each row's place among those."""
    return _distinct(hashes_of(rows))


@compiled
def _distinct(hashes: NDArray[np.int64]) -> tuple[Ints, Ints]:
    first, places = np.empty(len(hashes), np.intp), np.empty(len(hashes), np.intp)
    bits = 2
    while 1 << bits < 2 * len(hashes):
        bits += 1
    slots, count = np.full(1 << bits, -1, np.int32), 0
    for index, own in enumerate(hashes):
        slot = own >> (64 - bits)  # A negative one counts from the end.
        while slots[slot] >= 0 and hashes[first[slots[slot]]] != own:
            slot = (slot + 1) % len(slots)
        if slots[slot] < 0:
            slots[slot], first[count] = count, index
            count += 1
        places[index] = slots[slot]
    return first[:count], places


def hashes_of(rows: Codes) -> NDArray[np.int64]:
    return _hashes(np.ascontiguousarray(rows, np.int32), _hash_weights(rows.shape[1]))


@compiled
def _hashes(rows: Codes, weights: NDArray[np.int64]) -> NDArray[np.int64]:
    hashes = np.empty(len(rows), np.int64)
    for index in range(len(rows)):
        total = 0
        for feature in range(len(weights)):
            total += rows[index, feature] * weights[feature]
        hashes[index] = total
    return hashes


@cache
def _hash_weights(width: int) -> NDArray[np.int64]:
    return np.random.default_rng(0).integers(2**63, size=width)
