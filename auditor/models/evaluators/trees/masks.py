"""Finds leaves without walking, after QuickScorer (Lucchese and others, 2015).

Each leaf is a bit, and each tree a word or a few. Every bin has a mask of the leaves that it
allows, so the AND of a row's masks leaves one bit in each tree. It suits shallow trees.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

from auditor.method.jit import compiled
from auditor.method.space import Bools, Ints
from auditor.models.evaluators.trees.binning import (
    CUT,
    FEATURE,
    LEFT,
    RIGHT,
    START,
    BinnedTrees,
)
from auditor.models.evaluators.trees.bins import LONGEST_BLOCK, BinnedRows, Places
from auditor.models.evaluators.trees.ensemble import Matrix

Words = NDArray[np.unsignedinteger[Any]]

TILE = 32
"""Words worked on together: few enough to stay in the processor's vector registers."""
CACHE_LINE = 64
BYTES_FOR_A_STEP = 150
"""Of masks, combined in the time of one step of a walk."""
LEAVES_FOR_A_STEP = 4
"""Added up in that time."""


class Masks:
    def __init__(self, trees: BinnedTrees) -> None:
        bits, words = _layout(trees)
        tiles, leaves = _tiles(words), trees.leaf_counts
        first_bits = np.full(len(leaves), -1)
        first_bits[trees.roots] = bits * (words.cumsum() - words)
        for nodes in trees.levels:
            left, right = trees.splits[nodes, LEFT:].T
            first_bits[left], first_bits[right] = (
                first_bits[nodes],
                first_bits[nodes] + leaves[left],
            )

        self._edges = np.cumsum([0, *trees.bins.counts], dtype=np.uint32)
        self._masks = _all_ones((tiles, int(self._edges[-1]), TILE), np.dtype(f"uint{bits}"))
        _rule_out(trees.splits, trees.ranks, self._edges, first_bits, leaves, bits, self._masks)

        # After a word's leaves comes a 0, for the words of a tree that do not hold the row's leaf.
        values = np.zeros((trees.values.shape[1], tiles * TILE, bits + 1), trees.values.dtype)
        leaf_bits = first_bits[len(trees.splits) :]
        word, bit = np.divmod(leaf_bits[leaf_bits >= 0], bits)
        values[:, word, bit] = trees.values[leaf_bits >= 0].T
        self._values = values.reshape(len(values), tiles, -1)

    @staticmethod
    def size(trees: BinnedTrees) -> int:
        """In bytes."""
        bits, words = _layout(trees)
        per_word = trees.bins.counts.sum() * bits // 8 + (bits + 1) * trees.values[0].nbytes
        return int(_tiles(words) * TILE * per_word)

    @staticmethod
    def cost(trees: BinnedTrees) -> float:
        """For one row, in steps of a walk."""
        return _cost(trees, *_layout(trees))

    def add(self, rows: BinnedRows, sums: Matrix) -> None:
        _add(self._masks, self._edges, self._values, *rows, sums)


def _layout(trees: BinnedTrees) -> tuple[int, Ints]:
    """The bits in a word, and the words of each tree."""
    leaves = trees.leaf_counts[trees.roots]
    layouts = ((bits, -(-leaves // bits)) for bits in (32, 64))
    return min(layouts, key=lambda layout: _cost(trees, *layout))


def _cost(trees: BinnedTrees, bits: int, words: Ints) -> float:
    combining = len(trees.bins.counts) * bits / 8 / BYTES_FOR_A_STEP
    return float(_tiles(words) * TILE * (combining + trees.values.shape[1] / LEAVES_FOR_A_STEP))


def _tiles(words: Ints) -> int:
    return int(-(-words.sum() // TILE))


def _all_ones(shape: tuple[int, ...], word: np.dtype[Any]) -> Words:
    """Aligned, since a vector that straddles two lines of the cache takes twice as long to load."""
    size = math.prod(shape) * word.itemsize
    memory = np.full(size + CACHE_LINE, 0xFF, np.uint8)
    return memory[-memory.ctypes.data % CACHE_LINE :][:size].view(word).reshape(shape)


@compiled
def _rule_out(
    splits: Places,
    ranks: Places,
    edges: Places,
    first_bits: Ints,
    leaves: Ints,
    bits: int,
    masks: Words,
) -> None:
    """Clear, in each bin's mask, the leaves on the side of each split that it does not take."""
    for split in range(len(splits)):
        if first_bits[split] < 0:  # Pruned: no path leads here.
            continue
        feature, start, cut = splits[split, FEATURE], splits[split, START], splits[split, CUT]
        for side in (LEFT, RIGHT):
            low = first_bits[splits[split, side]]
            high = low + leaves[splits[split, side]]
            for word in range(low // bits, (high - 1) // bits + 1):
                below = np.uint64(0)
                for bit in range(max(low - word * bits, 0), min(high - word * bits, bits)):
                    below |= np.uint64(1) << np.uint64(bit)
                for own in range(np.int64(edges[feature + 1] - edges[feature])):
                    if (ranks[start + own] > cut) == (side == LEFT):
                        masks[word // TILE, edges[feature] + own, word % TILE] &= ~below


@compiled
def _add(
    masks: Words,
    edges: Places,
    values: Matrix,
    bins: Places,
    starts: Places,
    varies: Bools,
    sums: Matrix,
) -> None:
    shared, allowed = np.empty(TILE, masks.dtype), np.empty(TILE, masks.dtype)
    lowest, varying = (
        np.empty((LONGEST_BLOCK, TILE), masks.dtype),
        np.empty(bins.shape[1], np.uint32),
    )
    stride = np.uint64(values.shape[2] // TILE)
    for tile in range(len(masks)):
        for block in range(len(varies)):
            first, end = starts[block], starts[block + 1]
            rows, totals = bins[first:end], sums[first:end]
            shared[:], count = -1, 0
            for feature in range(bins.shape[1]):
                if varies[block, feature]:
                    varying[count] = feature
                    count += 1
                else:
                    _and_into(shared, masks[tile, edges[feature] + rows[0, feature]])
            for row in range(len(rows)):
                _copy_into(allowed, shared)
                for index in range(count):
                    own = varying[index] if count < len(varying) else np.uint32(index)
                    _and_into(allowed, masks[tile, edges[own] + rows[row, own]])
                _lowest_bits(lowest[row], allowed)
            for column in range(sums.shape[1]):
                leaves = values[column, tile]
                for row in range(len(rows)):
                    total = totals[row, column]
                    for word in range(TILE):
                        total += leaves[np.uint64(word) * stride + lowest[row, word]]
                    totals[row, column] = total


def _on_tiles(operation: Callable[[Any, Any, Any], Any]) -> Any:
    """`target[:] = operation(target, source)` as one vector. numba would take a word at a time."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        tile = ir.VectorType(context.get_data_type(signature.args[0].dtype), TILE)
        target, source = (
            builder.bitcast(
                context.make_array(kind)(context, builder, array).data, tile.as_pointer()
            )
            for kind, array in zip(signature.args, arguments, strict=True)
        )
        result = operation(builder, builder.load(target, align=1), builder.load(source, align=1))
        builder.store(result, target, align=1)

    return intrinsic(lambda _, target, source: (types.void(target, source), generate))


def _count_trailing_zeros(builder: Any, _target: Any, words: Any) -> Any:
    """A word with no bit set counts as many as it has."""
    flag, tile = ir.IntType(1), words.type
    signature, name = ir.FunctionType(tile, [tile, flag]), f"llvm.cttz.v{TILE}{tile.element}"
    function = cgutils.get_or_insert_function(builder.module, signature, name)  # type: ignore[no-untyped-call]
    return builder.call(function, [words, flag(0)])


_copy_into = _on_tiles(lambda _builder, _target, source: source)
_and_into = _on_tiles(lambda builder, target, source: builder.and_(target, source))
_lowest_bits = _on_tiles(_count_trailing_zeros)
