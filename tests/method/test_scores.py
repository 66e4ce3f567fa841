import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import mahalanobis

from auditor.method.audited_row import DrawCache
from auditor.method.batching import distinct
from auditor.method.contexts import find_contexts
from auditor.method.distance import Metric
from auditor.method.draws import IndependentDraws
from auditor.method.feature_sets import rough_scores, smallest_sets
from auditor.method.scores import CONSTANT, NONE_OUTSIDE, score_features
from auditor.method.space import Feature, Space
from tests.method.known_models import audited_row, discrete_space, exact_scores

SHARES = [(0.5, 0.5), (0.1, 0.3, 0.6), (0.25,) * 4, (0.9, 0.1), (0.1,) * 10, (0.7, 0.2, 0.1)]
COINS = [(0.5, 0.5)] * 5


def weighted_sum(threshold):
    return lambda x: x @ [2, 1.5, -1, 3, 0.5, 0] + 2 * (x[:, 0] == x[:, 1]) > threshold


def three_classes(x):
    return (x[:, 0] + x[:, 1] * x[:, 2] + (x[:, 4] > 6)) % 3


MODELS = {
    "balanced": (weighted_sum(5), [1, 2, 0, 0, 5, 1]),
    "rare outside": (weighted_sum(11), [0, 2, 1, 0, 5, 0]),
    "rare inside": (weighted_sum(10), [1, 2, 0, 1, 9, 0]),
    "three classes": (three_classes, [1, 1, 2, 0, 3, 2]),
}


def scores_of(space, model, row, seed=0, precision=0.05, locality=1.0):
    return score_features(find_contexts(audited_row(space, model, row, seed), locality), precision)


def estimates(scores):
    return scores.sufficiency, scores.necessity, scores.effect


@pytest.mark.parametrize("name", MODELS)
def test_scores_equal_enumeration(name):
    model, row = MODELS[name]
    for j, scores in enumerate(scores_of(discrete_space(SHARES), model, row, precision=0.01)):
        found = [each.value for each in estimates(scores)]
        assert found == pytest.approx(exact_scores(SHARES, model, row, [j]), abs=0.025)


@pytest.mark.parametrize("name", MODELS)
def test_intervals_cover(name):
    model, row = MODELS[name]
    space = discrete_space(SHARES)
    truth = np.array([exact_scores(SHARES, model, row, [j]) for j in range(5)])
    bounds = np.array(
        [
            [
                [(e.low, e.high) for e in estimates(each)]
                for each in scores_of(space, model, row, seed)[:5]
            ]
            for seed in range(300)
        ]
    )
    covered = (bounds[..., 0] - 1e-9 <= truth) & (truth <= bounds[..., 1] + 1e-9)
    # A feature's three scores share their probes, so this mean has a standard error of 0.006.
    assert covered.mean() >= 0.925
    assert covered.mean(axis=0).min() >= 0.87


@pytest.mark.parametrize("precision", [0.1, 0.05, 0.02])
def test_sampling_goes_on_until_the_precision_is_reached(precision):
    for scores in scores_of(discrete_space(SHARES), *MODELS["balanced"], precision=precision):
        assert all((e.high - e.low) / 2 <= precision for e in estimates(scores))


def test_scores_of_sets_equal_enumeration():
    model, row = MODELS["balanced"]
    sets = [(0, 1), (1, 3, 4), (2, 5)]
    contexts = find_contexts(audited_row(discrete_space(SHARES), model, row), 1.0)
    truth = [exact_scores(SHARES, model, row, list(members))[:2] for members in sets]
    assert pytest.approx(np.array(truth), abs=0.025) == rough_scores(contexts, sets, 8000, "test").T


def test_an_undefined_score_is_none_with_a_reason():
    space = discrete_space([(0.5, 0.5), (1.0,)])
    varying, constant = scores_of(space, lambda x: x[:, 0] * 0, [0, 0])
    assert (varying.sufficiency, varying.undefined) == (None, NONE_OUTSIDE)
    assert (*estimates(constant), constant.undefined) == (None, None, None, CONSTANT)


def test_locality_widens_until_a_context_is_outside():
    space = discrete_space([(0.02,) * 50], numeric=[0])
    contexts = find_contexts(audited_row(space, lambda x: x[:, 0] >= 20, [0]), 0.25)
    assert contexts.locality == 0.5
    assert contexts.rows.max() in (24, 25)


@pytest.mark.parametrize(
    ("model", "sufficient", "necessary"),
    [
        (lambda x: x[:, 0] & x[:, 1] & x[:, 2], [{0, 1, 2}], [{0}, {1}, {2}]),
        (lambda x: x[:, 0] | x[:, 1] | x[:, 2], [{0}, {1}, {2}], [{0, 1, 2}]),
        (lambda x: x[:, 0] ^ x[:, 1], [{0}, {1}], [{0}, {1}]),
        (lambda x: x[:, 0] & (x[:, 1] | x[:, 2]), [{0, 1}, {0, 2}], [{0}]),
    ],
    ids=["and", "or", "xor", "and of or"],
)
def test_known_logic_gives_the_known_sets(model, sufficient, necessary):
    contexts = find_contexts(audited_row(discrete_space(COINS), model, [1] * 5), 1.0)
    scores = score_features(contexts, 0.05)
    found = {s.kind: set(s.features) for s in smallest_sets(contexts, scores)}
    assert found["sufficient"] in sufficient
    assert found["necessary"] in necessary
    assert [each.value for each in estimates(scores[4])] == [0, 0, 0]


def test_distance_is_mahalanobis_with_shrinkage():
    rng = np.random.default_rng(1)
    first = rng.normal(size=300)
    numbers = np.column_stack([first * 1e-9, first + rng.normal(size=300), first * 1e9])
    level = rng.integers(3, size=300)
    features = [Feature(f"n{j}", 300, np.sort(numbers[:, j])) for j in range(3)]
    codes = np.column_stack([numbers.argsort(axis=0).argsort(axis=0), level]).astype(np.int32)
    metric = Metric(Space((*features, Feature("c", 3)), codes))

    one_hot = np.eye(3)[level]
    points = np.hstack(
        [numbers / numbers.std(axis=0), one_hot / np.sqrt(one_hot.var(axis=0).sum())]
    )
    inverse = np.linalg.inv(0.9 * np.cov(points.T, bias=True) + 0.1 * np.eye(6))
    expected = [mahalanobis(each, points[0], inverse) ** 2 for each in points]
    assert metric.squared_distances(codes, codes[0]) == pytest.approx(expected, rel=1e-3)
    weights = metric.distance_weights(codes[0])
    assert metric.locate(codes) @ weights == pytest.approx(
        metric.products(codes, weights), abs=1e-4
    )
    shifted = metric.squared_norms(codes) - metric.products(codes, weights)
    assert shifted - shifted[0] == pytest.approx(expected, abs=1e-3)


def test_draws_that_are_not_kept_come_again_without_asking_the_model(monkeypatch):
    monkeypatch.setattr("auditor.method.audited_row.KEPT_VALUES", 0)
    asked = []
    space = Space((Feature("c", 3),), np.arange(3, dtype=np.int32)[:, None])
    cache = DrawCache(
        space, IndependentDraws(space), lambda rows: asked.append(rows) or rows[:, 0], None, seed=0
    )
    first, again = cache.block(0, 1), cache.block(0, 1)
    assert first is not again and len(asked) == 1
    assert (again.rows[:, 0] == first.decisions).all()


@settings(max_examples=50)
@given(st.lists(st.lists(st.integers(0, 2), min_size=3, max_size=3), min_size=1, max_size=30))
def test_distinct_keeps_the_first_of_each_row_in_order(rows):
    codes = np.array(rows, np.int32)
    first, inverse = distinct(codes)
    assert list(map(tuple, codes[first])) == list(dict.fromkeys(map(tuple, rows)))
    assert (codes[first][inverse] == codes).all()


def test_local_scores_equal_those_of_plain_sampling():
    """On independent, evenly spread numbers the metric is Euclidean, so the truth is simple."""
    space = discrete_space([(0.001,) * 1000] * 3, rows=20_000, numeric=range(3))
    row = np.array([700, 400, 900])

    def model(x):
        return x @ [2, 1, -0.5] > 1200

    draws = np.random.default_rng(0).integers(1000, size=(400_000, 3))
    distances = ((draws - row) ** 2).sum(axis=1)
    near = draws[distances < np.quantile(distances, 0.25)]
    for j, scores in enumerate(scores_of(space, model, row, precision=0.015, locality=0.25)):
        kept, changed = model(np.where(np.arange(3) == j, row, near)), model(near)
        truth = kept[~changed].mean(), 1 - changed[kept].mean(), kept.mean() - changed.mean()
        assert [each.value for each in estimates(scores)] == pytest.approx(truth, abs=0.025)
