import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

from auditor.method.constraints import FeatureConstraint, trend
from auditor.method.distance import Metric
from auditor.method.plausibility import Plausibility
from auditor.method.recourse import Goal, find_changes
from auditor.method.regulation_b import comparison_groups, shortfalls
from auditor.method.space import Feature, Space
from tests.method.known_models import audited_row, discrete_space
from tests.method.rule_tables import encode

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


class Anything:
    def allows(self, row, changed):
        return np.ones(len(changed), bool)


def between(low=0, high=19, **limits):
    return FeatureConstraint(np.arange(low, high + 1, dtype=np.int32), np.arange(20.0), **limits)


def changes(audited, limits=None):
    return find_changes(
        audited, Goal([1], limits or dict.fromkeys(range(4), between()), Anything())
    )


def test_each_single_change_is_the_smallest_that_works():
    assert changes(scorecard(6)).tolist() == [[4, 2, 10, 5], [2, 5, 10, 5], [2, 2, 4, 5]]


@pytest.mark.parametrize("only_up", [{"direction": 1}, {"risks": (-np.arange(20.0),)}])
def test_fixed_features_directions_and_ranges_are_respected(only_up):
    limits = {1: between(0, 4), 2: between(**only_up), 3: between()}
    assert len(changes(scorecard(6), limits)) == 0
    limits[2] = between(7, 19, direction=-1)
    assert changes(scorecard(6), limits).tolist() == [[2, 4, 8, 5]]


@pytest.mark.parametrize("scored", [True, False])
def test_several_features_change_where_one_cannot_do_it(scored):
    found = changes(scorecard(88, scored))
    assert (found != ROW).tolist() == [[True, True, True, False]]
    assert found[0] @ WEIGHTS >= 88


def test_a_trend_is_spearmans_correlation_in_standard_errors():
    rng = np.random.default_rng(0)
    numbers = np.where(rng.random(400) < 0.1, np.nan, rng.poisson(2, 400))
    adverse, known = rng.random(400) < 0.1 * np.nan_to_num(numbers), ~np.isnan(numbers)
    expected = spearmanr(numbers[known], adverse[known]).statistic * known.sum() ** 0.5
    assert trend(numbers, adverse) == pytest.approx(expected)
    assert trend(np.full(400, np.nan), adverse) == trend(np.ones(400), adverse) == 0


def test_rows_that_could_be_real_are_told_from_those_that_could_not():
    rng, n = np.random.default_rng(0), 4000
    age, sex = rng.integers(18, 70, n), rng.choice(["f", "m"], n)
    role = np.where(rng.random(n) < 0.5, "single", np.where(sex == "f", "wife", "husband"))
    people = pd.DataFrame({"age": age, "worked": rng.integers(0, age - 16), "sex": sex})
    people = people.assign(role=role, **dict(zip("abcd", rng.normal(size=(4, n)), strict=True)))
    people.loc[0, ["sex", "role"]] = "f", "husband"  # An error does not make it possible.
    own = {"age": 30, "worked": 2, "sex": "f", "role": "single"} | dict.fromkeys("abcd", 0.0)
    possible = [{"worked": 10}, {"role": "wife"}, {"a": 2.5}, {"age": 55, "worked": 25}]
    impossible = [{"worked": 20}, {"role": "husband"}, {"a": 9.0}]
    cases = pd.DataFrame([own | each for each in [{}, *possible, *impossible]])
    space, rows = encode(pd.concat([people, cases], ignore_index=True), n)
    allows = Plausibility(space, Metric(space)).allows
    assert allows(rows[n], rows[n + 1 :]).tolist() == [True] * 4 + [False] * 3
    # Whoever is unusual already may be advised on something else.
    unusual = rows[[-1, -1]]
    unusual[1, 1] = rows[n + 1, 1]
    assert allows(unusual[0], unusual[1:]).all()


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
