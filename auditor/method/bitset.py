"""Sets of rows, 64 to a word along the last axis."""

import numpy as np
from numpy.typing import NDArray

from auditor.method.batching import IN_CACHE, batches
from auditor.method.space import Bools, Ints

Bitset = NDArray[np.uint64]


def pack(members: Bools) -> Bitset:
    return np.packbits(members, axis=-1).view(np.uint64)


def size(bitset: Bitset) -> Ints:
    counts: Ints = np.einsum("...i->...", np.bitwise_count(bitset), dtype=np.int32).astype(np.intp)
    return counts


def members(bitsets: Bitset, starts: Ints, ends: Ints) -> Ints:
    """Of each set in turn, its rising members from place `starts` up to `ends`."""
    counts = np.bitwise_count(bitsets)
    through = counts.cumsum(axis=1, dtype=np.intp)
    before = through - counts
    sets, words = np.nonzero((through > starts[:, None]) & (before < ends[:, None]))
    bits = np.flatnonzero(np.unpackbits(bitsets[sets, words].view(np.uint8)).view(bool))
    found = bits + (64 * (words - np.arange(len(words)))).repeat(counts[sets, words])
    # Whole words were taken, so each set has a few too many at either end.
    own = counts[sets, words].astype(np.intp)
    offsets = (own.cumsum() - own - before[sets, words])[sets.searchsorted(range(len(starts)))]
    lengths = ends - starts
    shifts = offsets + starts - (lengths.cumsum() - lengths)
    return np.asarray(found[np.arange(lengths.sum()) + shifts.repeat(lengths)])


def intersect(table: Bitset, picks: Ints) -> Bitset:
    """For each row of `picks`, the intersection of those rows of `table`."""
    bitset = table.take(picks[:, 0], axis=0)
    for column in picks.T[1:]:
        bitset &= table.take(column, axis=0)
    return bitset


def intersection_sizes(table: Bitset, picks: Ints) -> Ints:
    sizes = np.empty(len(picks), np.intp)
    for part in batches(len(picks), table.shape[1], IN_CACHE):
        sizes[part] = size(intersect(table, picks[part]))
    return sizes


def extension_sizes(table: Bitset, picks: Ints, parents: Ints, added: Ints) -> Ints:
    """Of each `picks[parents]` with one more row. `parents` rises, so that few are made twice."""
    if not picks.shape[1]:
        return size(table[added])
    sizes = np.empty(len(parents), np.intp)
    for part in batches(len(parents), table.shape[1], IN_CACHE):
        own = parents[part]
        bitset = intersect(table, picks[own[0] : own[-1] + 1]).take(own - own[0], axis=0)
        bitset &= table.take(added[part], axis=0)
        sizes[part] = size(bitset)
    return sizes
