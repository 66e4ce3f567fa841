"""Whether a changed row could be a real one, judged by the reference alone."""

from functools import cached_property

import numpy as np
from scipy.sparse import block_diag

from auditor.method.distance import Metric
from auditor.method.space import Bools, Codes, Feature, Floats, Ints, Space

TYPICAL_SHARE = 0.99
FEWEST_EXPECTED = 5
"""A pair of values that chance would hardly bring together is not surprising by its absence."""
RAREST = 1 / 50
"""Of the count that chance would give. Real tables hold a few errors, such as a male wife."""
BANDS = 10
# Each limit is shared out among the features or their pairs, and held within what follows it.
LEVELS_IN_ALL, LEVELS = 4000, (4, 40)
COUNTED_PAIRS, COUNTED_ROWS = 50_000_000, (1000, 50_000)
RANKED_ROWS = 5000


class Plausibility:
    def __init__(self, space: Space, metric: Metric) -> None:
        self._space, self._metric = space, metric
        most = int(np.clip(LEVELS_IN_ALL // space.width, *LEVELS))
        count = np.clip(COUNTED_PAIRS // space.width**2, *COUNTED_ROWS)
        self._rows = space.reference[np.random.default_rng(0).permutation(len(space.reference))]
        levels, self._spans = zip(
            *map(_levels, space.features, space.reference.T, [most] * space.width), strict=True
        )
        self._first_levels = np.cumsum([0, *(len(each[0]) for each in self._spans)])
        self._first_codes = np.cumsum([0, *(each.size for each in space.features[:-1])])
        self._level_of = np.concatenate(list(map(np.add, levels, self._first_levels)))
        self._counted = self._level_of[self._rows[:count] + self._first_codes]
        self._all_spans = [
            block_diag(each, format="csr") for each in zip(*self._spans, strict=True)
        ]
        self._tables: dict[int, Bools] = {}

    def allows(self, row: Codes, changed: Codes) -> Bools:
        """Whether each has no new pair of values that the reference rules out, and is no less
        typical than `row` or than nearly all of the reference."""
        changed = self._space.rounded(changed)
        levels = self._level_of[changed + self._first_codes]
        moved, allowed = changed != row, np.ones(len(changed), bool)
        for feature in np.flatnonzero(moved.any(axis=0)).tolist():
            own = levels[moved[:, feature]]
            pairs = self._ruled_out(feature)[own[:, [feature]] - self._first_levels[feature], own]
            allowed[moved[:, feature]] &= ~pairs.any(axis=1)
        distances = self._from_the_centre(np.vstack([row, changed[allowed]]))
        allowed[allowed] = distances[1:] <= max(distances[0], self._furthest)
        return allowed

    def _ruled_out(self, feature: int) -> Bools:
        """Its levels, by the levels of all features."""
        if feature not in self._tables:
            start, stop = self._first_levels[feature : feature + 2]
            shape = stop - start, self._first_levels[-1]
            cells = (self._counted[:, [feature]] - start) * shape[1] + self._counted
            counts = np.bincount(cells.ravel(), minlength=shape[0] * shape[1]).reshape(shape)
            chance = np.outer(counts[:, start:stop].sum(axis=1), counts.sum(axis=0))
            chance = chance / len(self._counted)
            table = np.zeros(shape, bool)
            for theirs in self._all_spans:
                seen, expected = (
                    self._spans[feature] @ (each @ theirs.T) for each in (counts, chance)
                )
                table |= ((expected >= FEWEST_EXPECTED) & (seen <= RAREST * expected)).any(axis=0)
            table[:, start:stop] = False
            self._tables[feature] = table
        return self._tables[feature]

    def _from_the_centre(self, rows: Codes) -> Floats:
        return self._metric.squared_norms(rows, self._centre).astype(float)

    @cached_property
    def _centre(self) -> np.ndarray[tuple[int], np.dtype[np.float32]]:
        return np.asarray(self._metric.locate(self._rows[:RANKED_ROWS]).mean(axis=0), np.float32)

    @cached_property
    def _furthest(self) -> float:
        return float(np.quantile(self._from_the_centre(self._rows[:RANKED_ROWS]), TYPICAL_SHARE))


def _levels(feature: Feature, column: Codes, most: int) -> tuple[Ints, Floats]:
    """Each code's level, and three ways to count levels together with each level.

    A number counts with those near it, with all below it and with all above it, so that limits
    show, such as that nobody has worked for longer than they have lived. The last level holds
    missing numbers, or rare categories.
    """
    if feature.numbers is None:
        counts = np.bincount(column, minlength=feature.size)
        common = np.argsort(-counts, stable=True)[: min(most, np.count_nonzero(counts))]
        level = np.full(feature.size, len(common))
        level[common] = np.arange(len(common))
        return level, np.array([np.eye(len(common) + 1)] * 3)
    seen = feature.numbers[column]
    seen = np.sort(seen[~np.isnan(seen)])
    cuts = np.unique(seen)
    if len(cuts) > most:
        cuts = np.unique(seen[np.arange(1, most + 1) * len(seen) // most - 1])
    cuts = cuts[:-1]
    places = np.arange(len(cuts) + 1)
    bands = places * BANDS // len(places)
    spans = np.array([np.eye(len(places) + 1)] * 3)
    spans[:, :-1, :-1] = (
        bands[:, None] == bands,
        places[:, None] >= places,
        places[:, None] <= places,
    )
    missing = np.isnan(feature.numbers)
    return np.where(missing, len(places), cuts.searchsorted(feature.numbers)), spans
