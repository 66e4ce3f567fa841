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
from auditor.method.space import Bools, Floats, Ints
from auditor.models.evaluators.base import UnsupportedError
from auditor.models.evaluators.encoding import EncodingTable
from auditor.models.evaluators.trees.bins import (
    Bins,
    Columns,
    FeatureBins,
    Places,
    Reading,
    in_one_array,
)
from auditor.models.evaluators.trees.ensemble import Integers, Matrix, Tree

MOST_RANKS = 32_000_000

FEATURE, START, CUT, LEFT, RIGHT = range(5)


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
    reading: Reading
    thresholds: Floats
    categories: Sequence[Integers] | None

    def on(self, examples: Columns) -> tuple[Integers, Ints | int, Ints | int]:
        """Rows of ranks for these values; then each split's row, and its cut."""
        if self.categories is None:
            cuts = np.unique(self.thresholds, return_inverse=True)[1]
            return self.reading.keys(examples)[None], 0, cuts
        numbers = examples[self.reading.column].astype(np.float64)
        _check_size(len(self.splits) * len(numbers))
        places, present = pd.factorize(numbers, use_na_sentinel=False)
        found = pd.Index(present).get_indexer(pd.Index(np.concatenate(self.categories), float))
        owners = np.repeat(np.arange(len(self.splits)), list(map(len, self.categories)))
        right = np.ones((len(self.splits), len(present)), np.int32)
        right[owners[found >= 0], found[found >= 0]] = 0
        right[:, np.isnan(present)] = not self.reading.missing_left
        first, rows = distinct(right)
        return right[first][:, places], rows, 0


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
    bins, ranks = _fill_in(splits, _tests(described, categories, table), table)
    values = np.concatenate([tree.values[tree.left < 0] for tree in trees])
    return BinnedTrees(bins, number[roots].astype(np.uint32), splits, ranks, values)


def _tests(
    splits: pd.DataFrame, categories: dict[int, Integers], table: EncodingTable
) -> dict[int, list[_Test]]:
    """For each feature that is read, the ways in which it is."""
    splits["feature"] = table.features[splits["column"]]
    splits["by_category"] = splits.index.isin(list(categories))
    thresholds = splits["threshold"].to_numpy()
    tests: dict[int, list[_Test]] = {}
    ways: dict[tuple[int, int, bool, bool], Ints] = splits.groupby(  # type: ignore[assignment]
        ["feature", "column", "missing_left", "by_category"]
    ).indices
    for (feature, column, missing_left, by_category), own in ways.items():
        members = [categories[split] for split in own.tolist()] if by_category else None
        reading = Reading(column, None if by_category else np.unique(thresholds[own]), missing_left)
        tests.setdefault(feature, []).append(_Test(own, reading, thresholds[own], members))
    return tests


def _fill_in(
    splits: Places, tests: dict[int, list[_Test]], table: EncodingTable
) -> tuple[Bins, Places]:
    """Bin each feature, and give its splits their FEATURE, START and CUT."""
    each, of_codes, ranks, start = [], [], [], 0
    for index, own in enumerate(tests.values()):
        readings = [test.reading for test in own]
        bins, found = FeatureBins.of(readings, _with_spares(readings, table))
        each.append(bins)
        of_codes.append(found[: len(table.columns[readings[0].column])].astype(np.uint32))
        for test in own:
            rows, row, cut = test.on(bins.examples)
            splits[test.splits, FEATURE] = index
            splits[test.splits, START] = start + row * bins.count
            splits[test.splits, CUT] = cut
            ranks.append(rows.ravel())
            _check_size(start := start + rows.size)
    return Bins(np.array(list(tests), np.uint32), each, of_codes), in_one_array(ranks)


def _with_spares(readings: Sequence[Reading], table: EncodingTable) -> Columns:
    """A feature's columns for its codes, and for values that may come later and will need a bin.

    Those are the upper end of each interval between thresholds, and all 0, as for an unknown level.
    """
    ends = [
        (each.column, np.append(each.thresholds, np.inf))
        for each in readings
        if each.thresholds is not None and len(each.thresholds) > 1
    ]

    def extended(column: int) -> Matrix:
        known = table.columns[column]
        more = (own if at == column else np.full(len(own), known[0]) for at, own in ends)
        return np.concatenate([known, *more, [0]])

    return {each.column: extended(each.column) for each in readings}


def _check_size(ranks: int) -> None:
    if ranks > MOST_RANKS:
        raise UnsupportedError("its splits would take too much memory")
