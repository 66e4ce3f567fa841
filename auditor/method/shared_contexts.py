"""Similar cases for many rows, which share their draws and the model's answers about them.

A context that is given a value is the same probe whichever row the value came from. So one small
set of draws serves every row with a decision, and what the model says of them is kept as bits.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from auditor.method import strata
from auditor.method.alternatives import Alternatives
from auditor.method.audited_row import MOST_BLOCKS, DrawCache
from auditor.method.batching import batches
from auditor.method.influence import SimilarCases
from auditor.method.row_batch import RowBatch
from auditor.method.space import Bools, Codes, Floats, Ints
from auditor.method.strata import CELLS, DECISIVE, DIFFERS, EFFECT, REVERSED, SAME, STRATA

Bits = NDArray[np.uint64]
"""One for each draw, along the last axis."""

EACH_SIDE = 512
"""Draws inside, and as many outside. A row's contexts are the nearest share of them."""
WORDS = 2 * EACH_SIDE // 64
MOST_KEPT = 200_000
"""Values whose answers are kept. Past that, they are all forgotten."""


class SharedContexts:
    """For the rows with one decision. `cache` is of the reference's values alone."""

    def __init__(self, cache: DrawCache, decision: int, locality: float) -> None:
        self._space, self._decision, self._locality = cache.space, decision, locality
        self._draws, self._inside, self._weights = _balanced_draws(cache, decision)
        self._values = np.asfortranarray(cache.space.rounded(self._draws))
        self._distances = cache.metric.distances_to(self._draws)
        rng = np.random.default_rng([cache.seed, 3])
        self._tie_breaks = rng.random(len(self._draws)) * 1e-3
        self._changed = _packed(self._inside_when_changed(cache, rng))
        self._sizes = np.array([each.size for each in cache.space.features])
        numbers = (np.empty(0) if f.numbers is None else f.numbers for f in cache.space.features)
        self._numbers = [each[~np.isnan(each)][:-1] for each in numbers]
        self._kept: dict[int, Bits] = {}

    def similar_cases(self, batch: RowBatch, alike: Callable[[Codes], Codes]) -> SimilarCases:
        """`alike` gives, for each code, one that the model treats as it does that one."""
        near = self._nearest(self._in_reference(batch))
        inside, contexts = _packed(self._inside), _packed(near)[:, None]
        kept = self._inside_when_kept(batch.cache, alike(batch.rows), contexts[:, 0])
        same = self._same(batch.rows)

        # A context that differs is its own `changed`, and one that is the same its own `kept`.
        tables = np.zeros((*batch.rows.shape, STRATA, CELLS), np.intp)
        for side, own in enumerate((contexts & ~inside, contexts & inside)):
            differing, holding = own & ~same, own & same
            for answer, (if_kept, if_changed) in enumerate(
                [(~kept, ~self._changed), (kept, self._changed)]
            ):
                tables[..., 2 * DIFFERS + side, 2 * answer + side] = _count(differing & if_kept)
                tables[..., 2 * SAME + side, 2 * side + answer] = _count(holding & if_changed)
        flipped = tables[..., [DECISIVE, REVERSED]].sum(axis=(2, 3)) > 0
        tables = tables.reshape(-1, STRATA, CELLS)
        found = strata.summarise(tables, tables.sum(axis=2) * np.tile(self._weights, 3))
        effects = np.array([each[:, EFFECT] for each in (found.value, found.low, found.high)])
        others = Alternatives.to(self._space, batch.rows)

        def gains(row: int, features: Ints) -> tuple[Codes, Bools]:
            outside = np.flatnonzero(near[row] & ~self._inside)
            return self._values[outside], _unpacked(kept[row, features])[:, outside]

        effects = effects.reshape(3, *flipped.shape) * others.exist
        return SimilarCases(effects, others.shares, flipped, gains)

    def ask_ahead(self, cache: DrawCache, rows: Codes) -> None:
        """Keep the model's answers for the values of these rows in every draw."""
        self._inside_when_kept(cache, rows, _packed(np.ones((len(rows), len(self._draws)), bool)))

    def _inside_when_changed(self, cache: DrawCache, rng: np.random.Generator) -> Bools:
        """By feature and draw: given any other value than its own."""
        others = Alternatives.to(self._space, self._values)
        places, features = np.nonzero(others.exist)
        codes = others.draw(places * self._space.width + features, rng)
        inside = np.tile(self._inside, (self._space.width, 1))
        inside[features, places] = self._inside_with(cache, places, features, codes)
        return inside

    def _inside_with(self, cache: DrawCache, places: Ints, features: Ints, codes: Codes) -> Bools:
        inside = np.empty(len(places), bool)
        for part in batches(len(places), self._space.width):
            probes = self._draws.take(places[part], axis=0)
            probes.put(np.arange(0, probes.size, probes.shape[1]) + features[part], codes[part])
            inside[part] = cache.decide(probes) == self._decision
        return inside

    def _nearest(self, rows: Codes) -> Bools:
        """By row and draw. Locality doubles for as long as no context is outside."""
        distances = self._distances(rows) + self._tie_breaks
        near, locality = np.zeros(distances.shape, bool), self._locality
        pending = np.arange(len(rows))
        while len(pending) and locality < 1:
            own, place = distances[pending], int(locality * EACH_SIDE)
            near[pending] = own <= np.partition(own[:, :EACH_SIDE], place)[:, [place]]
            pending, locality = pending[~(near[pending] & ~self._inside).any(axis=1)], 2 * locality
        near[pending] = True
        return near

    def _in_reference(self, batch: RowBatch) -> Codes:
        """For distances. An unseen number is the next in the reference; all else, the median."""
        rows, unseen = batch.rows.copy(), batch.rows >= self._sizes
        numbers = batch.space.numbers_of(np.arange(rows.shape[1]), rows)
        for j in np.flatnonzero(unseen.any(axis=0)).tolist():
            np.copyto(rows[:, j], self._numbers[j].searchsorted(numbers[:, j]), where=unseen[:, j])
        columns = self._space.sorted_columns
        return np.where(unseen & np.isnan(numbers), columns[:, columns.shape[1] // 2], rows)

    def _same(self, rows: Codes) -> Bits:
        """By row and feature: the draws that hold its value."""
        features, codes, places = _distinct_values(rows)
        same, seen = np.zeros((len(codes), WORDS), np.uint64), codes < self._sizes[features]
        same[seen] = _packed(self._values.T[features[seen]] == codes[seen, None])
        return np.asarray(same[places])

    def _inside_when_kept(self, cache: DrawCache, rows: Codes, contexts: Bits) -> Bits:
        """By row and feature, for its contexts. The model is asked only what is not yet known."""
        features, codes, places = _distinct_values(rows)
        keys = (codes.astype(np.intp) * len(self._sizes) + features).tolist()
        blank = np.zeros((2, WORDS), np.uint64)
        answers = np.array([self._kept.get(key, blank) for key in keys])
        known, inside = answers[:, 0], answers[:, 1]
        order = places.argsort(axis=None)
        starts = np.flatnonzero(np.diff(places.take(order), prepend=-1))
        wanted = np.bitwise_or.reduceat(contexts[order // rows.shape[1]], starts) & ~known
        new = np.flatnonzero(wanted.any(axis=1))
        asked = _unpacked(wanted[new])
        # Draw by draw and feature by feature, so that neighbouring probes differ in few values.
        draws, which = np.divmod(np.flatnonzero(asked.T), len(new))
        asked[which, draws] = self._inside_with(
            cache, draws, features[new][which], codes[new][which]
        )
        known |= wanted
        inside[new] |= _packed(asked)
        if len(self._kept) > MOST_KEPT:
            self._kept.clear()
        # Codes past the reference's stand for other values in another batch.
        for place in new[codes[new] < self._sizes[features[new]]].tolist():
            self._kept[keys[place]] = answers[place].copy()
        return np.asarray(inside[places])


def _balanced_draws(cache: DrawCache, decision: int) -> tuple[Codes, Bools, Floats]:
    """Draws, whether each is inside, and how many a draw outside or inside stands for.

    The first `EACH_SIDE` are as they fall, and the others fill up both sides.
    """
    counts, rows, sides = np.zeros(2, np.intp), list[Codes](), list[Bools]()
    while counts.min() < EACH_SIDE and len(rows) < MOST_BLOCKS:
        block = cache.block(0, len(rows))
        inside = block.decisions == decision
        turns = np.where(inside, counts[1] + inside.cumsum(), counts[0] + (~inside).cumsum())
        rows.append(block.rows[turns <= EACH_SIDE])
        sides.append(inside[turns <= EACH_SIDE])
        counts += np.bincount(inside, minlength=2)
    weights = np.maximum(counts / EACH_SIDE, 1)
    return np.concatenate(rows), np.concatenate(sides), weights / weights.min()


def _distinct_values(rows: Codes) -> tuple[Ints, Codes, Ints]:
    """The feature and code of each; and for each cell of the rows, its place among them."""
    keys, places = np.unique(rows + (np.arange(rows.shape[1]) << 32), return_inverse=True)
    return keys >> 32, keys.astype(np.int32), places.reshape(rows.shape)


def _packed(flags: Bools) -> Bits:
    packed = np.zeros((*flags.shape[:-1], 8 * WORDS), np.uint8)
    packed[..., : -(-flags.shape[-1] // 8)] = np.packbits(flags, axis=-1)
    return packed.view(np.uint64)


def _unpacked(bits: Bits) -> Bools:
    return np.unpackbits(bits.view(np.uint8), axis=-1).view(bool)


def _count(bits: Bits) -> NDArray[Any]:
    return np.asarray(np.einsum("...w->...", np.bitwise_count(bits), dtype=np.intp))
