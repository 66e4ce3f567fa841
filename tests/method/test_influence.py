import numpy as np
import pytest
from scipy.special import expit, softmax

from auditor.method.contexts import find_contexts
from auditor.method.reasons import judge_reason, principal_reasons, verdict
from auditor.method.reversal import reversals
from auditor.method.scores import score_features
from tests.method.known_models import audited_row, discrete_space, exact_scores

SHARES = [(0.5, 0.5), (0.1, 0.3, 0.6), (0.25,) * 4, (0.9, 0.1), (0.1,) * 10, (0.7, 0.2, 0.1)]
TENS = discrete_space([(0.1,) * 10] * 5, numeric=range(5))
COINS = discrete_space([(0.5, 0.5)] * 6)


def measured(space, margin, row, scored=True, seed=0, locality=1.0):
    def score(x):
        return expit(np.outer(margin(x), [-1, 1]))

    audited = audited_row(space, lambda x: margin(x) > 0, row, seed, score if scored else None)
    return audited, score_features(find_contexts(audited, locality), 0.05)


def exact_influence(margin, row, scored):
    row = np.array(row)
    toward = 1 if margin(row[None])[0] > 0 else -1
    impact, own = np.zeros((2, len(row)))
    for j, shares in enumerate(SHARES):
        impact[j] = exact_scores(SHARES, lambda x: margin(x) > 0, row, [j])[2] * (
            1 - shares[row[j]]
        )
        rows = np.where(np.arange(len(row)) == j, np.arange(len(shares))[:, None], row)
        # A label counts as certain, and the other one as half as likely.
        points = margin(rows) if scored else np.where(margin(rows) > 0, 1, -1) * np.log(2)
        own[j] = toward * (points[row[j]] - points @ shares)
    impact, own = (each / max(np.abs(each).sum(), 1) for each in (impact, own))
    return (impact + own) / (np.abs(impact).sum() + np.abs(own).sum())


def weighted_sum(threshold):
    return lambda x: x @ [2, 1.5, -1, 3, 0.5, 0] + 2 * (x[:, 0] == x[:, 1]) - threshold


@pytest.mark.parametrize(
    ("margin", "row", "scored"),
    [
        (weighted_sum(5.1), [1, 2, 0, 0, 5, 1], True),
        (weighted_sum(5.1), [1, 2, 0, 0, 5, 1], False),
        (weighted_sum(11.1), [0, 2, 1, 0, 5, 0], True),
        (weighted_sum(10.1), [1, 2, 0, 1, 9, 0], True),
        (lambda x: (x[:, :5].sum(axis=1) % 2 - 0.5) * (1 + x[:, 4]), [1, 2, 0, 1, 9, 0], True),
    ],
    ids=["balanced", "labels only", "rare outside", "rare inside", "parity"],
)
def test_intervals_cover_the_enumerated_influence(margin, row, scored):
    space, truth = discrete_space(SHARES), exact_influence(margin, row, scored)
    found = [measured(space, margin, row, scored, seed)[1][:5] for seed in range(40)]
    value, low, high = np.array([[list(vars(s.influence).values()) for s in f] for f in found]).T
    covered = (truth[:5] >= low.T) & (truth[:5] <= high.T)
    assert covered.mean() >= 0.925
    assert covered.mean(axis=0).min() >= 0.85
    assert value.mean(axis=1) == pytest.approx(truth[:5], abs=0.015)
    assert (high - low).mean() < 0.07


def shapes(x):
    """Helped by a high first, a low second and a middling third; hurt by the fourth."""
    return x[:, 0] - x[:, 1] - 2 * np.abs(x[:, 2] - 4.5) + 0.3 * x[:, 3] + 2.6


@pytest.mark.parametrize("scored", [True, False])
def test_sides_and_verdicts(scored):
    _, scores = measured(TENS, shapes, [8, 1, 4, 0, 5], scored)
    assert [each.side for each in scores] == ["high", "low", "band", None, None]
    assert [verdict(each) for each in scores] == ["supported"] * 3 + ["contradicted"] * 2
    claimed_high = [verdict(each, "high") for each in scores[:3]]
    assert claimed_high == ["supported", "backwards", "inconclusive"]
    assert judge_reason([4, 3, 1], scores) == ("supported", 1)
    assert judge_reason([], scores) == ("unknown", None)


def test_a_value_that_works_against_the_decision_stands_if_a_worse_one_would_change_it():
    _, scores = measured(TENS, lambda x: x[:, 0] + x[:, 1] - 10.5, [9, 2, 0, 0, 0])
    assert scores[1].influence.high < 0
    assert verdict(scores[1]) == "inconclusive"


def test_a_feature_that_matters_only_elsewhere_is_not_called_ignored():
    def margin(x):
        return x[:, 0] - 4.5 + (x[:, 0] < 2) * x[:, 1] * 0.1

    _, scores = measured(TENS, margin, [9, 5, 5, 5, 5], locality=0.25)
    assert [verdict(each) for each in scores[:3]] == ["supported", "inconclusive", "contradicted"]


def test_rounding_on_the_threshold_does_not_make_a_feature_seem_used():
    def margin(x):
        rounding = 1e-12 * (x[:, 2] % 2 - 0.5) * (x[:, 3] < 1) * (x[:, 4] < 5)
        return x[:, 0] + x[:, 1] - 9 + rounding

    found = [measured(TENS, margin, [9, 8, 3, 5, 0], seed=seed)[1][2] for seed in range(5)]
    flipped = [each for each in found if each.necessity.value > 0 and each.influence.low < 0]
    assert {verdict(each) for each in flipped} == {"contradicted"}


def test_a_constant_feature_and_a_constant_model_give_no_reason_and_no_verdict():
    space = discrete_space([(0.5, 0.5), (1.0,)])
    audited, scores = measured(space, lambda x: np.ones(len(x)), [0, 0], scored=False)
    assert (scores[0].influence.value, scores[1].influence) == (0, None)
    assert [verdict(each) for each in scores] == ["inconclusive"] * 2
    assert (principal_reasons(audited, scores), reversals(audited, [[0]])) == ((), [None])


def test_a_value_that_nearly_everyone_holds_is_no_reason():
    space = discrete_space([(0.1,) * 10, (0.1,) * 10, (0.04, 0.96)], numeric=[0, 1])
    audited, scores = measured(space, lambda x: x @ [0.6, 0.3, 3] - 7.5, [8, 7, 1])
    assert scores[2].effect.value > scores[1].effect.value
    assert principal_reasons(audited, scores) == (0, 1)


def test_a_common_value_with_some_points_does_not_fill_an_empty_place():
    space = discrete_space([(0.1,) * 10, (0.04, 0.96)], numeric=[0])
    audited, scores = measured(space, lambda x: x @ [0.2, 8] - 9.1, [6, 1])
    assert 0.2 < scores[1].influence.value / scores[0].influence.value < 0.5
    assert principal_reasons(audited, scores) == (0,)


def test_the_second_reason_is_one_that_the_first_needs():
    def margin(x):
        return (x[:, 0] & x[:, 1] | x[:, 2] & x[:, 3]) - 0.5

    for seed in range(5):
        audited, scores = measured(COINS, margin, [1] * 6, scored=False, seed=seed)
        reasons = principal_reasons(audited, scores)
        assert sorted(reasons) == [0, 1, 2, 3]
        assert {j // 2 for j in reasons[:2]} == {0, 1}


def test_a_decision_that_no_single_value_holds_still_has_its_reasons():
    space = discrete_space([(0.5, 0.5)] * 10)
    audited, scores = measured(
        space, lambda x: x[:, :8].sum(axis=1) - 1.5, [1] * 10, False, locality=0.25
    )
    assert len(reasons := principal_reasons(audited, scores)) == 4
    assert max(reasons) < 8


def test_among_several_classes_and_on_any_scale_the_points_give_the_order():
    weights = np.array([[0, 0, 0, 0, 0], [1, 0.5, -0.3, 0.1, 0], [0, 0, 0, 0, 0]])

    def margins(x):
        return (x - 4.5) @ weights.T + np.outer(x[:, 4] > 4, [0, 0, 0.01])

    for score in (lambda x: softmax(margins(x), axis=1), lambda x: margins(x) / 1000):
        audited = audited_row(TENS, lambda x: margins(x).argmax(axis=1), [8] * 5, score=score)
        values = [each.influence.value for each in score_features(find_contexts(audited, 1), 0.05)]
        assert np.argsort(values).tolist() == [2, 4, 3, 1, 0]


def test_reversal_equals_counting_the_outside_rows():
    audited = audited_row(COINS, lambda x: x[:, 0] & x[:, 1] & x[:, 2], [1] * 6)
    first, with_unknown, idle = reversals(audited, [[0, 1, 2], [None, 0, 4, 5, 1], [5]])
    assert (first.at_2, first.at_4) == (pytest.approx(6 / 7, abs=0.1), 1)
    assert with_unknown.at_2 == with_unknown.at_4 == pytest.approx(4 / 7, abs=0.12)
    assert (idle.at_2, idle.at_4) == (0, 0)
