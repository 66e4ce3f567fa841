import numpy as np
import pytest

from auditor.method.recourse import constraint, find_changes
from auditor.method.regulation_b import comparison_groups, shortfalls
from auditor.method.space import Feature, Space
from tests.method.known_models import audited_row, discrete_space

SPACE = discrete_space([(0.05,) * 20] * 4, numeric=range(4))
WEIGHTS = np.array([3.0, 2.0, -1.0, 0.0])
ROW = [2, 2, 10, 5]


def scorecard(cut_off, scored=True):
    def score(x):
        passing = 1 / (1 + np.exp(-(x @ WEIGHTS - cut_off + 0.5) / 10))
        return np.column_stack([1 - passing, passing])

    return audited_row(
        SPACE, lambda x: x @ WEIGHTS >= cut_off, ROW, score=score if scored else None
    )


def free(feature, **limits):
    return constraint(SPACE, feature, np.arange(20.0), **limits)


def test_each_single_change_is_the_smallest_that_works():
    found = find_changes(scorecard(6), [free(j) for j in range(4)])
    assert found.tolist() == [[4, 2, 10, 5], [2, 5, 10, 5], [2, 2, 4, 5]]


def test_fixed_features_directions_and_ranges_are_respected():
    limits = [None, free(1, bounds=(0, 4)), free(2, direction=1), free(3)]
    assert len(find_changes(scorecard(6), limits)) == 0
    limits[2] = free(2, direction=-1, bounds=(7, 19))
    assert find_changes(scorecard(6), limits).tolist() == [[2, 4, 8, 5]]


@pytest.mark.parametrize("scored", [True, False])
def test_several_features_change_where_one_cannot_do_it(scored):
    found = find_changes(scorecard(88, scored), [free(j) for j in range(4)])
    assert (found != ROW).tolist() == [[True, True, True, False]]
    assert found[0] @ WEIGHTS >= 88


def test_regulation_b_methods_give_a_scorecards_own_points():
    audited = scorecard(45)
    points = SPACE.reference @ WEIGHTS
    groups = comparison_groups(SPACE, (points >= 45).astype(int), 0, -points)
    narrowly = np.flatnonzero(points >= 45)[points[points >= 45].argsort(kind="stable")[:20]]
    averages = SPACE.reference[narrowly].mean(axis=0), SPACE.reference.mean(axis=0)
    for found, average in zip(shortfalls(audited, groups), averages, strict=True):
        expected = np.maximum((average - ROW) * WEIGHTS, 0) / 10
        assert found.importance == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize(
    ("points", "tolerance"),
    [
        (lambda x: -0.1 * np.nan_to_num(x, nan=30), 1e-9),
        (lambda x: -1.0 * (x > 3) - 2 * np.isnan(x), 0.01),
        (lambda x: -np.log(np.nan_to_num(x, nan=1)), 0.01),
    ],
    ids=["linear", "banded", "logarithmic"],
)
def test_regulation_b_average_keeps_long_tails_missing_values_and_rare_levels(points, tolerance):
    rng = np.random.default_rng(0)
    assets = np.where(rng.random(5000) < 0.003, np.nan, rng.lognormal(0, 2, 5000))
    numbers, codes = np.unique(assets, return_inverse=True)
    level = (np.arange(5000) < 20).astype(int)
    reference = np.column_stack([codes, level]).astype(np.int32)
    space = Space((Feature("assets", len(numbers), numbers), Feature("level", 2)), reference)

    def score(x):
        declining = 1 / (1 + np.exp(-points(numbers[x[:, 0]]) + 5 * x[:, 1]))
        return np.column_stack([declining, 1 - declining])

    audited = audited_row(space, lambda x: x[:, 1], [100, 0], score=score)
    groups = comparison_groups(space, level, 0, score(reference)[:, 0])
    expected = points(numbers[100]) - points(assets).mean(), 5 * level.mean()
    assert shortfalls(audited, groups)[1].importance == pytest.approx(expected, abs=tolerance)
