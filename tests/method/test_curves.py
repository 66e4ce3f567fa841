import numpy as np
import pytest
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier

from auditor.method import curves
from auditor.method.space import Feature, Space


def measured(table, model, feature=0):
    """The feature's curve with its numbers, and the spread of the scores."""
    values, codes = zip(*(np.unique(c, return_inverse=True) for c in table.T), strict=True)
    rows = np.column_stack(codes).astype(np.int32)
    space = Space(tuple(Feature(str(j), len(v), v) for j, v in enumerate(values)), rows)

    def score(some):
        return model(np.column_stack([v[c] for v, c in zip(values, some.T, strict=True)]))

    curve = curves.response_curve(space, rows, feature, score)
    return curve, values[feature][curve.codes], score(rows).std()


def correlated(seed, rows=2000):
    own = np.random.default_rng(seed).normal(size=(rows, 3))
    return own + own[:, :1] * [0, 1, 0]


def test_an_additive_model_gives_back_its_own_term_whatever_goes_with_the_feature():
    curve, points, _ = measured(correlated(0), lambda x: np.sin(x[:, 0]) + 5 * x[:, 1])
    assert np.ptp(curve.effects - np.sin(points)) < 1e-9
    assert curve.shares.sum() == pytest.approx(0.98, abs=0.005)


def test_rows_are_moved_only_to_where_such_rows_are():
    """With the second about equal to the first, x0 * x1 accumulates to x0 ** 2 / 2."""
    table = correlated(1) * [1, 1, 0]
    table[:, 1] = table[:, 0] + 0.01 * table[:, 1]
    curve, points, _ = measured(table, lambda x: x[:, 0] * x[:, 1])
    assert np.ptp((curve.effects - points**2 / 2)[1:-1]) < 0.03


@pytest.mark.parametrize(("worse", "sign"), [("high", 1), ("low", -1)])
def test_only_the_wrong_way_is_against_worse(worse, sign):
    right, _, spread = measured(correlated(2), lambda x: expit(sign * x[:, 0] + x[:, 2]))
    assert curves.against(right, worse, spread) == []
    wrong, _, spread = measured(correlated(2), lambda x: expit(-sign * x[:, 0] + x[:, 2]))
    (stretch,) = curves.against(wrong, worse, spread)
    assert stretch.share > 0.95


def test_the_falling_half_of_a_valley_is_named():
    curve, points, spread = measured(correlated(3), lambda x: expit(x[:, 0] ** 2 + x[:, 2] - 1))
    (stretch,) = curves.against(curve, "high", spread)
    assert stretch.first == 0 and abs(points[stretch.last]) < 0.15
    assert stretch.share == pytest.approx(0.5, abs=0.07)


@pytest.mark.parametrize("seed", range(3))
def test_the_wiggles_of_an_honest_boosted_model_are_let_be(seed):
    table, rng = correlated(seed, 3000), np.random.default_rng(seed + 10)
    outcomes = rng.random(len(table)) < expit(table @ [0.6, 1, 0.3])
    model = HistGradientBoostingClassifier(max_iter=60, max_depth=4).fit(table, outcomes)
    for feature in range(3):
        new = correlated(seed + 20, 1000)
        curve, _, spread = measured(new, lambda x: model.predict_proba(x)[:, 1], feature)
        assert curves.against(curve, "high", spread) == []


def test_a_column_of_mostly_zeros_has_bins_among_its_other_values():
    table = correlated(4)
    table[:, 0] *= table[:, 0] > 1.5
    curve, points, _ = measured(table, lambda x: x[:, 0])
    assert len(points) > 4 and points[0] == 0 and curve.shares[0] > 0.9


def test_rounded_points_stay_apart_and_whole_numbers_stay_whole():
    assert curves.rounded_points(np.array([12_345.67, 23_456.78, 61_234.5])) == [1e4, 2e4, 6e4]
    assert curves.rounded_points(np.array([2014.0, 2015, 2019])) == [2014, 2015, 2019]
    for seed in range(200):
        numbers = np.sort(np.random.default_rng(seed).lognormal(0, 3, 21))
        assert (np.diff(curves.rounded_points(numbers)) > 0).all()
