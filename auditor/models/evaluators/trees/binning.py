"""Trees restated in terms of codes.

The codes of a feature that no split tells apart share a bin. Every split, whether on a number, a
category or a missing value, then becomes the same test: a row goes right if
`ranks[start + bin] > cut`, where `bin` is that of the split's feature.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from auditor.method.batching import distinct
from auditor.method.jit import compiled
from auditor.method.space import Bools, Codes, Floats, Ints
from auditor.models.evaluators.base import UnsupportedError
from auditor.models.evaluators.encoding import EncodingTable
from auditor.models.evaluators.trees.ensemble import Integers, Matrix, Tree

MOST_RANKS = 32_000_000

# Unsigned, so that compiled code need not allow for places counted from the end.
Places = NDArray[np.uint32]
FEATURE, START, CUT, LEFT, RIGHT = range(5)


@dataclass(frozen=True)
class Bins:
    """Only the features that some split reads have bins."""

    features: Places
    of_code: Places
    """The bin of each code, one feature after another."""
    edges: Places
    """Where each feature's codes begin in `of_code`, and where the last one's end."""
    counts: Ints

    def of(self, rows: Codes) -> Places:
        if rows.shape[1] <= self.features.max(initial=0):
            raise IndexError("The rows have too few features.")
        bins = np.empty((len(rows), len(self.features)), np.uint32)
        codes = np.ascontiguousarray(rows, np.int32).view(np.uint32)
        _look_up(codes, self.features, self.of_code, self.edges, bins)
        return bins


@compiled
def _look_up(codes: Places, features: Places, of_code: Places, edges: Places, bins: Places) -> None:
    for row in range(len(codes)):
        for index in range(len(features)):
            place = np.uint64(edges[index]) + codes[row, features[index]]
            if place >= edges[index + 1]:
                raise IndexError("A code is not in the codebook.")
            bins[row, index] = of_code[place]


@dataclass(frozen=True)
class BinnedTrees:
    """Nodes are numbered with all splits first, and then all leaves."""

    bins: Bins
    roots: Places
    splits: Places
    """A row for each: its FEATURE among the binned ones, START, CUT, and LEFT and RIGHT child."""
    ranks: Places
    values: Matrix
    """Leaves by sums."""

    @cached_property
    def levels(self) -> list[Places]:
        """The splits at each depth."""
        levels, nodes = [], self.roots
        while len(nodes := nodes[nodes < len(self.splits)]):
            levels.append(nodes)
            nodes = self.splits[nodes, LEFT:].ravel()
        return levels

    @cached_property
    def leaf_counts(self) -> Ints:
        """How many leaves lie under each node."""
        counts = np.ones(len(self.splits) + len(self.values), np.intp)
        for nodes in reversed(self.levels):
            counts[nodes] = counts[self.splits[nodes, LEFT:]].sum(axis=1)
        return counts


class _Test(NamedTuple):
    """The splits that read one encoded column in one way."""

    splits: Ints
    numbers: Matrix
    """The column's value for each code."""
    thresholds: Floats
    missing_left: bool
    categories: Sequence[Integers] | None

    def keys(self) -> Ints:
        """For each code, a number that is shared by codes that these splits treat alike."""
        if self.categories is None:
            return self._ranks(self.numbers)
        return pd.factorize(self.numbers, use_na_sentinel=False)[0]

    def on(self, codes: Ints) -> tuple[Integers, Ints | int, Ints | int]:
        """Rows of ranks for these codes; then each split's row, and its cut."""
        numbers = self.numbers[codes].astype(np.float64)
        if self.categories is None:
            return self._ranks(numbers)[None], 0, np.unique(self.thresholds, return_inverse=True)[1]
        _check_size(len(self.splits) * len(codes))
        places, present = pd.factorize(numbers, use_na_sentinel=False)
        found = pd.Index(present).get_indexer(pd.Index(np.concatenate(self.categories), float))
        owners = np.repeat(np.arange(len(self.splits)), list(map(len, self.categories)))
        right = np.ones((len(self.splits), len(present)), np.int32)
        right[owners[found >= 0], found[found >= 0]] = 0
        right[:, np.isnan(present)] = not self.missing_left
        first, rows = distinct(right)
        return right[first][:, places], rows, 0

    def _ranks(self, numbers: Matrix) -> Ints:
        thresholds = np.unique(self.thresholds)
        missing = 0 if self.missing_left else len(thresholds)
        return np.where(np.isnan(numbers), missing, thresholds.searchsorted(numbers))


def binned(trees: Sequence[Tree], table: EncodingTable) -> BinnedTrees:
    def joined(name: str) -> NDArray[np.generic]:
        return np.concatenate([getattr(tree, name) for tree in trees])

    sizes = [len(tree.left) for tree in trees]
    roots = np.cumsum([0, *sizes[:-1]])
    is_split: Bools = np.concatenate([tree.left >= 0 for tree in trees])
    number = np.where(is_split, is_split.cumsum(), is_split.sum() + (~is_split).cumsum()) - 1
    splits = np.empty((is_split.sum(), 5), np.uint32)
    for side, name in ((LEFT, "left"), (RIGHT, "right")):
        splits[:, side] = number[(joined(name) + roots.repeat(sizes))[is_split]]

    categories = {
        int(number[root + node]): members
        for root, tree in zip(roots, trees, strict=True)
        for node, members in tree.categories.items()
    }
    described = pd.DataFrame(
        {name: joined(name)[is_split] for name in ("column", "threshold", "missing_left")}
    )
    bins, ranks = _fill_in(splits, _tests(described, categories, table))
    values = np.concatenate([tree.values[tree.left < 0] for tree in trees])
    return BinnedTrees(bins, number[roots].astype(np.uint32), splits, ranks, values)


def _tests(
    splits: pd.DataFrame, categories: dict[int, Integers], table: EncodingTable
) -> dict[int, list[_Test]]:
    """For each feature that is read, the ways in which it is."""
    splits["feature"] = table.features[splits["column"]]
    splits["by_category"] = splits.index.isin(list(categories))
    thresholds = splits["threshold"].to_numpy()
    columns = np.split(table.values, table.starts[1:])
    tests: dict[int, list[_Test]] = {}
    ways: dict[tuple[int, int, bool, bool], Ints] = splits.groupby(  # type: ignore[assignment]
        ["feature", "column", "missing_left", "by_category"]
    ).indices
    for (feature, column, missing_left, by_category), own in ways.items():
        members = [categories[split] for split in own.tolist()] if by_category else None
        test = _Test(own, columns[column], thresholds[own], missing_left, members)
        tests.setdefault(feature, []).append(test)
    return tests


def _fill_in(splits: Places, tests: dict[int, list[_Test]]) -> tuple[Bins, Places]:
    """Bin each feature, and give its splits their FEATURE, START and CUT."""
    of_code, ranks, start = [], [], 0
    for index, own in enumerate(tests.values()):
        bins = np.zeros(len(own[0].numbers), np.intp)
        for keys in map(_Test.keys, own):
            bins = pd.factorize(bins * (keys.max() + 1) + keys)[0]
        of_code.append(bins)
        examples = np.empty(bins.max() + 1, np.intp)
        examples[bins] = np.arange(len(bins))
        for test in own:
            rows, row, cut = test.on(examples)
            splits[test.splits, FEATURE] = index
            splits[test.splits, START] = start + row * len(examples)
            splits[test.splits, CUT] = cut
            ranks.append(rows.ravel())
            _check_size(start := start + rows.size)
    edges = np.cumsum([0, *map(len, of_code)], dtype=np.uint32)
    counts = np.array([bins.max() + 1 for bins in of_code], np.intp)
    return Bins(np.array(list(tests), np.uint32), _places(of_code), edges, counts), _places(ranks)


def _places(parts: Sequence[Integers]) -> Places:
    return np.concatenate([np.empty(0, np.uint32), *parts], dtype=np.uint32, casting="unsafe")


def _check_size(ranks: int) -> None:
    if ranks > MOST_RANKS:
        raise UnsupportedError("its splits would take too much memory")
