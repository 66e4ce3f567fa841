"""Finds leaves by walking down each tree. It suits deep trees and wide tables.

A block of rows goes down together, a level at a time. No step waits for the one before it or
branches on the data, so the processor works on many rows at once.
"""

import numpy as np

from auditor.method.jit import compiled
from auditor.models.evaluators.trees.binning import CUT, FEATURE, LEFT, START, BinnedTrees, Places
from auditor.models.evaluators.trees.ensemble import Matrix

BLOCK = 1024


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

    def add(self, bins: Places, sums: Matrix) -> None:
        for first in range(0, len(bins), BLOCK):
            _add(*self._arrays, bins[first : first + BLOCK], sums[first : first + BLOCK])


@compiled
def _add(
    roots: Places, splits: Places, ranks: Places, values: Matrix, bins: Places, sums: Matrix
) -> None:
    nodes, moving = np.empty(len(bins), np.uint32), np.empty(len(bins), np.uint32)
    first_leaf = np.uint64(len(splits))
    for root in roots:
        for row in range(len(bins)):
            nodes[row], moving[row] = root, row
        count = len(bins) if root < first_leaf else 0
        while count:
            kept = np.uint64(0)
            for index in range(count):
                row = moving[index]
                node = nodes[row]
                rank = ranks[splits[node, START] + bins[row, splits[node, FEATURE]]]
                child = splits[node, np.uint64(LEFT + (rank > splits[node, CUT]))]
                nodes[row], moving[kept] = child, row
                kept += np.uint64(child < first_leaf)
            count = int(np.int64(kept))
        for column in range(sums.shape[1]):
            for row in range(len(bins)):
                sums[row, column] += values[nodes[row] - first_leaf, column]
