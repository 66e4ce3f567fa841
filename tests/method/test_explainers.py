import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import kendalltau

from auditor.method import stock
from auditor.method.agreement import grouped_agreement, kendall_tau
from auditor.method.contexts import find_contexts
from auditor.method.explainers import Explanation, dice, lime, lime_design, shap
from auditor.method.neighbourhoods import GENERATORS, MIXES, build_neighbourhoods, perturb
from auditor.method.ranking import rank_explainers
from auditor.method.shapley import shapley_by_row
from tests.method.known_models import audited_row, discrete_space

SPACE = discrete_space([(0.1,) * 10] * 4 + [(0.25,) * 4] * 4, numeric=range(4))
ROW = [7, 6, 2, 5, 1, 0, 3, 2]


def margin(x):
    return (
        3 * x[:, 0] + x[:, 1] * (x[:, 4] == 1) - x[:, 2] + (x[:, 5] == 0) * (x[:, 6] > 1) * x[:, 3]
    )


@pytest.fixture
def audited():
    return audited_row(SPACE, lambda x: margin(x) > 16, ROW)


def neighbourhood(audited, generator, mix):
    return build_neighbourhoods(audited, generator, GENERATORS[generator], [mix], audited.rng("n"))[
        0
    ]


@pytest.mark.parametrize("generator", GENERATORS)
def test_neighbourhoods_are_distinct_nearest_first_and_mixed_as_named(audited, generator):
    built = build_neighbourhoods(audited, generator, GENERATORS[generator], MIXES, audited.rng("n"))
    for each, share in zip(built, MIXES.values(), strict=True):
        assert len(np.unique(each.rows, axis=0)) == 200
        assert (each.inside == (margin(each.rows) > 16)).all()
        assert share in (None, (~each.inside).mean())
        assert (
            np.diff(audited.cache.metric.squared_distances(each.rows, audited.row)) > -1e-4
        ).all()


def test_a_short_neighbourhood_keeps_its_true_size():
    audited = audited_row(discrete_space([(0.5, 0.5)] * 3), lambda x: x[:, 0] | x[:, 1], [1, 1, 1])
    assert sorted(neighbourhood(audited, "perturb", "outside").rows.tolist()) == [
        [0, 0, 0],
        [0, 0, 1],
    ]


def test_perturb_changes_each_number_of_features_evenly(audited):
    changes = (perturb(audited, 800, audited.rng("n")) != audited.row).sum(axis=1)
    assert np.bincount(changes).tolist() == [0] + [100] * 8


@pytest.mark.parametrize("generator", GENERATORS)
def test_shap_equals_the_exact_explainer_of_the_shap_library(audited, generator):
    from shap import ExactExplainer, maskers

    background, output = neighbourhood(audited, generator, "outside"), audited.output
    masker = maskers.Independent(background.rows.astype(float), max_samples=200)
    explainer = ExactExplainer(lambda x: output(x.astype(np.int32)), masker)
    exact = explainer(audited.row[None].astype(float)).values[0]

    enumerated = shapley_by_row(output, audited.row, background.rows, 16, audited.rng("s"))
    assert enumerated.mean(axis=0) == pytest.approx(exact, abs=1e-9)
    sampled = shap(audited, [background], audited.rng("s"))[0].importance
    assert sampled == pytest.approx(exact, abs=0.03)
    assert (sampled.sum(), sampled[7]) == (pytest.approx(1), 0)


def test_lime_equals_the_fit_of_the_lime_library(audited):
    from lime.lime_base import LimeBase

    given_rows = neighbourhood(audited, "perturb", "balanced")
    rows = np.vstack([audited.row, given_rows.rows])
    design = lime_design(audited, rows)
    library = LimeBase(lambda d: np.sqrt(np.exp(-(d**2) / (0.75**2 * 8))))
    _, weights, fit, _ = library.explain_instance_with_data(
        design,
        audited.output(rows)[:, None],
        np.linalg.norm(design - design[0], axis=1),
        label=0,
        num_features=8,
        feature_selection="none",
    )
    ours = lime(audited, [given_rows], None)[0]
    assert ours.importance == pytest.approx([weight for _, weight in sorted(weights)])
    assert ours.fit == pytest.approx(fit)


def test_dice_counts_the_deciding_feature_in_every_row():
    audited = audited_row(SPACE, lambda x: x[:, 5] == 0, ROW)
    found = dice(audited, [neighbourhood(audited, "perturb", "outside")], None)[0].importance
    assert found[5] == 1
    assert np.delete(found, 5).max() < 0.7


@pytest.mark.parametrize("feature", [0, 5])
def test_stock_libraries_find_the_deciding_feature_and_leave_no_trace(feature, capsys):
    audited = audited_row(SPACE, lambda x: abs(x[:, feature] - ROW[feature]) <= (feature == 0), ROW)
    before = random.getstate(), np.random.get_state()[1].tolist()
    first, again = (stock.stock_explanations(audited, "a") for _ in range(2))
    assert [np.abs(each.importance).argmax() for each in first] == [feature] * 3
    assert [e.importance.tolist() for e in first] == [e.importance.tolist() for e in again]
    assert (random.getstate(), np.random.get_state()[1].tolist()) == before
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(("up", "down"), [(0, 1), (4, 5)], ids=["numbers", "categories"])
def test_stock_dice_can_move_two_features_in_opposite_directions(up, down):
    def approved(x):
        return (x[:, up] >= 3) & (x[:, down] <= 0)

    audited = audited_row(SPACE, approved, [0, 9, 0, 0, 0, 3, 0, 0])
    found = stock.stock_explanations(audited, "a")[2]
    assert found.importance[[up, down]].tolist() == [1, 1]


def test_stock_dice_that_finds_nothing_is_recorded_as_that():
    audited = audited_row(SPACE, lambda x: x[:, 0] >= 0, ROW)
    found = stock.stock_explanations(audited, "a")[2]
    assert (found.importance, found.failure) == (None, stock.NONE_FOUND)


@settings(max_examples=100)
@given(st.lists(st.tuples(st.integers(0, 3), st.sampled_from([0, 1, 2, np.nan])), min_size=2))
def test_tau_equals_scipy(pairs):
    first, second = np.array(pairs, float).T
    known = ~np.isnan(second)
    expected = kendalltau(first[known], second[known])[0] if known.sum() > 1 else np.nan
    assert kendall_tau(first, second) == (None if np.isnan(expected) else pytest.approx(expected))


def test_grouped_agreement_tells_a_true_ranking_from_its_reverse():
    weights = 1.6 ** -np.arange(8)
    audited = audited_row(discrete_space([(0.5, 0.5)] * 8), lambda x: x @ weights > 1.33, [1] * 8)
    rankings = [Explanation("true", "", weights), Explanation("reverse", "", weights[::-1])]
    found = grouped_agreement(find_contexts(audited, 1.0), rankings)
    assert [each.group_size for each in found] == [2, 3, 4] * 2
    assert all(each.tau_sufficiency > 0.5 for each in found[:3])
    assert all(each.tau_sufficiency < -0.5 for each in found[3:])


def test_explainers_are_compared_in_pairs_and_a_few_lucky_rows_do_not_win():
    rng = np.random.default_rng(0)
    base = rng.uniform(0.3, 0.9, 100)
    noise = np.tile([0.1, -0.102], 50)
    few = np.where(np.arange(100) < 3, 1.0, np.nan)
    taus = {("a", ""): base, ("b", ""): base - 0.02, ("c", ""): base + noise, ("d", ""): few}
    ranking = rank_explainers(taus, base + 0.1, np.ones(100))
    assert ranking.best.cell == ("a", "")
    assert [each.cell[0] for each in ranking.standings if each.tied_with_best] == ["a", "c"]
    assert ranking.behind_ceiling.value == pytest.approx(0.1)
