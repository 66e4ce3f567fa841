"""Draws: synthetic rows made of the reference's values, with derived features recomputed."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from auditor.method.space import RECOMPUTED, Codes, Feature, Floats, Ints, Space

SMALLEST_LEAF, DEEPEST = 5, 30
# Each limit is shared out among the features, and the result held within the pair that follows.
FITTED_VALUES, FITTED_ROWS = 250_000, (1000, 8000)
DONOR_VALUES, DONOR_ROWS = 10_000_000, (10_000, 100_000)
PREDICTORS_IN_ALL, PREDICTORS = 1200, (8, 32)
MOST_TARGETS = 16
POOL_ROWS, POOL_VALUES = 32_768, 4_000_000


class Draws(Protocol):
    """All that the method knows of how features go together."""

    def sample(self, count: int, rng: np.random.Generator) -> Codes:
        """Rows that are independent of each other."""


@dataclass(frozen=True, eq=False)
class IndependentDraws:
    """Each feature comes from its own reference column, whatever the others are."""

    space: Space

    def sample(self, count: int, rng: np.random.Generator) -> Codes:
        rows, width = self.space.reference.shape
        picks = rng.integers(rows, size=(count, width)) + np.arange(width) * rows
        return self.space.recomputing(self.space.sorted_columns.take(picks))


@dataclass(frozen=True, eq=False)
class RoundedDraws:
    """Other draws, in which a derived feature holds a value of its own."""

    space: Space
    draws: Draws

    def sample(self, count: int, rng: np.random.Generator) -> Codes:
        return self.space.rounded(self.draws.sample(count, rng))


class JointDraws:
    """Sequential CART (Reiter 2005): features go together as they do in the reference.

    Features are taken in order, those with the fewest values first. Each has a tree on those
    before it, and takes the value of a random reference row in the draw's leaf. The trees depend
    on the reference alone.
    """

    def __init__(self, space: Space) -> None:
        self._width = space.width
        count = np.clip(DONOR_VALUES // space.width, *DONOR_ROWS)
        picks = np.random.default_rng(0).permutation(len(space.reference))[:count]
        donors = np.ascontiguousarray(space.reference[picks].T)
        fitted = donors[:, : np.clip(FITTED_VALUES // space.width, *FITTED_ROWS)]
        ranks = np.array([_ranks(column) for column in fitted])
        association = _association(ranks)
        by_size = np.argsort([np.count_nonzero(np.bincount(each)) for each in donors], stable=True)
        order = by_size[~space.is_derived[by_size]]
        most = np.clip(PREDICTORS_IN_ALL // space.width, *PREDICTORS)

        self._steps = []
        for place, feature in enumerate(order):
            earlier = order[:place]
            predictors = earlier[np.argsort(-association[feature, earlier], stable=True)[:most]]
            targets = _targets(space.features[feature], fitted[feature], ranks[predictors])
            self._steps.append(_Step(feature, predictors, targets, donors))

    def sample(self, count: int, rng: np.random.Generator) -> Codes:
        columns = np.full((self._width, count), RECOMPUTED, np.int32)
        for step in self._steps:
            columns[step.feature] = step.sample(columns, rng)
        return np.ascontiguousarray(columns.T)


DRAWS: dict[str, Callable[[Space], Draws]] = {"joint": JointDraws, "independent": IndependentDraws}


def draw_pool(space: Space, draws: Draws, rng: np.random.Generator) -> Codes:
    """Many draws, to pick from by their values."""
    return draws.sample(min(POOL_ROWS, POOL_VALUES // space.width), rng)


class _Step:
    """One feature's tree, and its reference values in the order of their leaves."""

    def __init__(self, feature: int, predictors: Ints, targets: Floats, donors: Codes) -> None:
        from sklearn.tree import DecisionTreeRegressor

        self.feature, self._predictors = feature, predictors
        self._tree: Any = None
        if len(predictors):
            tree = DecisionTreeRegressor(
                min_samples_leaf=SMALLEST_LEAF, max_depth=DEEPEST, random_state=0
            )
            self._tree = tree.fit(donors[predictors, : len(targets)].T, targets)
        leaves = self._leaves(donors)
        self._values = donors[feature, leaves.argsort(stable=True)]
        self._sizes = np.bincount(leaves)
        self._starts = self._sizes.cumsum() - self._sizes

    def sample(self, columns: Codes, rng: np.random.Generator) -> Codes:
        leaves = self._leaves(columns)
        within = (rng.random(len(leaves)) * self._sizes[leaves]).astype(np.intp)
        return np.asarray(self._values[self._starts[leaves] + within])

    def _leaves(self, columns: Codes) -> Ints:
        if self._tree is None:
            return np.zeros(columns.shape[1], np.intp)
        rows = columns[self._predictors].T.astype(np.float32)
        return np.asarray(self._tree.apply(rows, check_input=False))


def _ranks(column: Codes) -> Floats:
    """Whole numbers around 0, so that sums of their products are the same on every machine."""
    counts = np.bincount(column)
    return np.asarray((2 * counts.cumsum() - counts - len(column))[column], float)


def _association(ranks: Floats) -> Floats:
    """The size of Spearman's correlation between each two features."""
    products = ranks @ ranks.T
    lengths = np.sqrt(np.maximum(products.diagonal(), 1))
    return np.asarray(np.abs(products) / lengths / lengths[:, None])


def _targets(feature: Feature, column: Codes, predictors: Floats) -> Floats:
    """What a feature's tree is to tell apart, as columns of numbers."""
    levels, places, counts = np.unique(column, return_inverse=True, return_counts=True)
    if feature.numbers is not None:
        ranks, missing = _ranks(column) / len(column), np.isnan(feature.numbers[column])
        return np.column_stack([ranks, missing] if missing.any() else [ranks])
    if len(levels) <= MOST_TARGETS or not len(predictors):
        return np.eye(MOST_TARGETS)[np.minimum(places, MOST_TARGETS - 1), : len(levels)]
    # Too many for a column each, so a level stands for the predictors that it goes with.
    means = np.array([np.bincount(places, each) / counts for each in predictors])
    between, total = (means**2 * counts).sum(axis=1), (predictors**2).sum(axis=1)
    beyond_chance = np.maximum(between / np.maximum(total, 1) - len(levels) / len(column), 1e-6)
    telling = np.argsort(-beyond_chance, stable=True)[: MOST_TARGETS // 2]
    return np.asarray(means[telling].T[places] * beyond_chance[telling] / len(column))
