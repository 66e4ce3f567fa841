"""Finds leaves by walking down each tree. It suits deep trees and wide tables.

A block of rows goes down as one, as far as the first split on a feature in which they differ. From
there many rows go down together, a level at a time. No such step waits for the one before it or
branches on the data, so the processor works on many rows at once.
"""

from itertools import pairwise
from typing import Any

import numpy as np

from auditor.method.jit import compiled
from auditor.method.space import Bools
from auditor.models.evaluators.trees.binning import CUT, FEATURE, LEFT, START, BinnedTrees
from auditor.models.evaluators.trees.bins import BinnedRows, Places
from auditor.models.evaluators.trees.ensemble import Matrix

TOGETHER = 1024


class Walks:
    def __init__(self, trees: BinnedTrees) -> None:
        self._arrays = trees.roots, trees.splits, trees.ranks, trees.values

    @staticmethod
    def cost(trees: BinnedTrees) -> float:
        """Steps for one row, if every leaf of a tree is as likely as another."""
        steps, leaves = 0.0, trees.leaf_counts
        nodes, shares = trees.roots, 1 / leaves[trees.roots]
        for level in trees.levels:
            shares = shares[nodes < len(trees.splits)]
            steps += float(leaves[level] @ shares)
            nodes, shares = trees.splits[level, LEFT:].ravel(), shares.repeat(2)
        return steps + len(trees.roots)

    def add(self, rows: BinnedRows, sums: Matrix) -> None:
        firsts = rows.starts.searchsorted(range(0, len(sums), TOGETHER)).tolist()
        for first, end in pairwise([*firsts, len(rows.varies)]):
            starts = rows.starts[first : end + 1]
            own = slice(starts[0], starts[-1])
            _add(*self._arrays, rows.bins[own], starts - starts[0], rows.varies[first:], sums[own])


@compiled
def _add(
    roots: Places,
    splits: Places,
    ranks: Places,
    values: Matrix,
    bins: Places,
    starts: Places,
    varies: Bools,
    sums: Matrix,
) -> None:
    nodes, moving = np.empty(len(bins), np.uint32), np.empty(len(bins), np.uint32)
    blocks, first_leaf = len(starts) - 1, np.uint64(len(splits))
    forks = np.empty(blocks, np.uint32)

    def child(node: Any, row: Any) -> Any:
        rank = ranks[splits[node, START] + bins[row, splits[node, FEATURE]]]
        return splits[node, np.uint64(LEFT + (rank > splits[node, CUT]))]

    def is_shared(node: Any, block: Any) -> Any:
        feature = splits[min(np.uint64(node), first_leaf - np.uint64(1)), FEATURE]
        return (node < first_leaf) & ~varies[block, feature]

    for root in roots:
        forks[:], count = root, np.uint64(0)
        for place in range(blocks if root < first_leaf else 0):
            moving[count] = place
            count += np.uint64(is_shared(root, place))
        while count:
            kept = np.uint64(0)
            for index in range(count):
                block = moving[index]
                node = child(forks[block], starts[block])
                forks[block], moving[kept] = node, block
                kept += np.uint64(is_shared(node, block))
            count = kept

        for place in range(blocks):
            first, end, fork = np.uint64(starts[place]), np.uint64(starts[place + 1]), forks[place]
            for offset in range(end - first):
                nodes[first + offset], moving[count + offset] = fork, first + offset
            count += (end - first) * np.uint64(fork < first_leaf)
        while count:
            kept = np.uint64(0)
            for index in range(count):
                row = moving[index]
                node = child(nodes[row], row)
                nodes[row], moving[kept] = node, row
                kept += np.uint64(node < first_leaf)
            count = kept

        for column in range(sums.shape[1]):
            for place in range(len(bins)):
                sums[place, column] += values[nodes[place] - first_leaf, column]
