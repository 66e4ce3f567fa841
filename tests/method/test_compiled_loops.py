"""Each loop that picks or orders rows, beside a plain way to the same answer."""

import numpy as np
import pandas as pd
import pytest

from auditor.method import bitset, contexts, neighbourhoods, probing
from auditor.method.alternatives import Alternatives, other_value
from auditor.method.batching import distinct
from auditor.method.distance import Metric
from auditor.method.space import Feature, Space


@pytest.mark.parametrize("count", [0, 1, 2, 3, 64, 5000])
def test_distinct_rows_are_those_that_pandas_finds(count):
    rows = np.random.default_rng(count).integers(-1, 9, size=(count, 3), dtype=np.int32)
    first, places = distinct(rows)
    assert first.tolist() == pd.DataFrame(rows).drop_duplicates().index.tolist()
    assert np.array_equal(rows[first][places], rows)


def test_each_stratum_is_probed_from_where_it_stopped():
    rng = np.random.default_rng(0)
    held = rng.random((30, 6, 640)) < rng.uniform(0, 1, (30, 6, 1)) ** 4
    sizes, tables = held.sum(axis=2), np.zeros((30, 6, 4), np.intp)
    tables[..., 1], targets = rng.integers(sizes + 1), rng.uniform(0, 1.2 * sizes)
    plain = [
        [*each, context]
        for each in np.ndindex(sizes.shape)
        for context in np.flatnonzero(held[each])[tables[each][1] : max(int(targets[each]) + 1, 4)]
    ]
    turns = probing._next_turns(bitset.pack(held), sizes, tables, targets)
    assert turns.tolist() == plain
    assert probing._by_context(turns, 640).tolist() == sorted(plain, key=lambda turn: turn[2])


@pytest.mark.parametrize("count", [1, 37, 500])
def test_of_rows_equally_far_the_first_are_the_nearer(count):
    distances = np.random.default_rng(count).integers(12, size=500).astype(np.float32) / 3
    order = distances.argsort(stable=True)
    assert np.array_equal(neighbourhoods._rising(distances), order)


@pytest.mark.parametrize("count", [1, 37, 3000, 4000])
def test_any_stretch_of_contexts_has_its_share_of_those_on_the_edge(count):
    distances = np.random.default_rng(count).integers(2, size=4000).astype(np.float32)
    nearest = np.sort(distances)[:count]
    picks = contexts._within(distances, nearest[-1], count, count // 3)
    assert len(set(picks)) == count and np.array_equal(np.sort(distances[picks]), nearest)
    for stretch in np.array_split(distances[picks], min(count, 6)):
        assert stretch.mean() == pytest.approx(nearest.mean(), abs=0.07)


@pytest.mark.parametrize("unit", [1e-200, 1e200, 5e307])
def test_the_nearest_are_picked_from_finite_distances_however_extreme_the_numbers(unit):
    rows = np.array([[0], [1], [1], [2]], np.int32)
    space = Space((Feature("x", 3, unit * np.array([1.0, 2, 3])),), rows)
    assert np.isfinite(Metric(space).squared_distances(rows, rows[0])).all()


@pytest.mark.parametrize("own", range(5))
def test_each_other_row_of_the_reference_is_as_likely_an_alternative(own):
    column = np.array([3, 0, 1, 1, 3, 3, 0, 2], np.int32)
    others = Alternatives.to(Space((Feature("x", 5),), column[:, None]), np.array([own], np.int32))
    expected = sorted(column[column != own])
    uniforms = (np.arange(len(expected)) + 0.5) / len(expected)
    assert [other_value(others, 0, each) for each in uniforms] == expected
