"""Sets of rows, 64 to a word along the last axis."""

import numpy as np
from numpy.typing import NDArray

from auditor.method.jit import bit_count, compilable, compiled
from auditor.method.space import Bools, Ints

Bitset = NDArray[np.uint64]


def pack(members: Bools) -> Bitset:
    return np.packbits(members, axis=-1, bitorder="little").view(np.uint64)


def size(bitset: Bitset) -> Ints:
    counts: Ints = np.einsum("...i->...", np.bitwise_count(bitset), dtype=np.int32).astype(np.intp)
    return counts


def intersection_sizes(table: Bitset, picks: Ints) -> Ints:
    """For each row of `picks`, the size of the intersection of those rows of `table`."""
    return _intersection_sizes(np.ascontiguousarray(table), np.ascontiguousarray(picks))


@compiled
def _intersection_sizes(table: Bitset, picks: Ints) -> Ints:
    sizes, shared = np.empty(len(picks), np.intp), np.empty(table.shape[1], np.uint64)
    for index in range(len(picks)):
        intersect(table, picks[index], shared)
        sizes[index] = overlap(shared, shared)
    return sizes


@compilable
def intersect(table: Bitset, picks: Ints, result: Bitset) -> None:
    for word in range(len(result)):
        result[word] = ~np.uint64(0)
    for pick in picks:
        for word in range(len(result)):
            result[word] &= table[pick, word]


@compilable
def overlap(first: Bitset, second: Bitset) -> int:
    """The size of their intersection. Only for compiled code."""
    count = 0
    for word in range(len(first)):
        count += bit_count(first[word] & second[word])
    return count
