import numpy as np
import pytest
from fairlearn import metrics
from scipy.stats import fisher_exact
from sklearn.metrics import precision_score, roc_auc_score
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from auditor.method.groups.alternatives import operating_points, round_thresholds
from auditor.method.groups.gaps import Standing, standings
from auditor.method.groups.measures import decision_rates, error_rates, score_measures
from auditor.method.groups.membership import NO_GROUP, Membership


def scored(rng, groups):
    scores = (1 / (1 + np.exp(-rng.normal(groups * 0.6 - 0.5, 1.2)))).round(2)
    return scores, scores > 0.5, (rng.random(len(groups)) < scores**1.2).astype(float)


def everything(members, scores, adverse, outcomes):
    return (
        decision_rates(members, 0, adverse)
        | error_rates(members, 0, adverse, outcomes)
        | score_measures(members, 0, scores, outcomes, True)
    )


def rates_of(*groups):
    """From each group's adverse decisions and rows. The first is the control."""
    labels = np.repeat(range(len(groups)), [rows for _, rows in groups])
    adverse = np.concatenate([np.arange(rows) < hits for hits, rows in groups])
    return decision_rates(Membership.known(labels, len(groups)), 0, adverse)


def ends(estimate):
    return estimate.low, estimate.high


def test_measures_are_fairlearns():
    rng = np.random.default_rng(0)
    groups = rng.choice(3, 3000, p=[0.6, 0.3, 0.1])
    scores, adverse, outcomes = scored(rng, groups)
    outcomes[::7] = np.nan
    found = everything(Membership.known(groups, 3), scores, adverse, outcomes)

    known, everyone = ~np.isnan(outcomes), np.ones(3000, bool)
    happened = outcomes == 1
    for name, metric, given, rows in [
        ("decision_rate", metrics.selection_rate, adverse, everyone),
        ("base_rate", metrics.selection_rate, happened, known),
        ("false_positive_rate", metrics.false_positive_rate, adverse, known),
        ("false_negative_rate", metrics.false_negative_rate, adverse, known),
        ("precision", precision_score, adverse, known),
        ("auc", roc_auc_score, scores, known),
        ("calibration", lambda real, score: np.mean(score - real), scores, known),
    ]:
        expected = metrics.MetricFrame(
            metrics=metric,
            y_true=happened[rows],
            y_pred=given[rows],
            sensitive_features=groups[rows],
        ).by_group
        assert [found[name][n].estimate.value for n in range(3)] == pytest.approx(list(expected))
        assert found[name][2].gap.value == pytest.approx(expected[2] - expected[0])
        assert found[name][0].gap is None
    ratio = metrics.demographic_parity_ratio(happened, ~adverse, sensitive_features=groups)
    assert found["rate_ratio"][2].estimate.value == pytest.approx(ratio)
    difference = (scores[groups == 2].mean() - scores[groups == 0].mean()) / scores.std()
    assert found["standardised_difference"][2].estimate.value == pytest.approx(difference)


@pytest.mark.parametrize("own", [(0, 12), (1, 40), (40, 40), (700, 1000)])
def test_intervals_and_tests_are_the_textbook_ones(own):
    found = rates_of((400, 1000), own)["decision_rate"][1]
    assert ends(found.estimate) == pytest.approx(
        proportion_confint(*own, method="wilson"), abs=1e-6
    )
    newcombe = confint_proportions_2indep(*own, 400, 1000, method="newcomb")
    assert ends(found.gap) == pytest.approx(newcombe, abs=1e-6)
    table = [[own[0], own[1] - own[0]], [400, 600]]
    tails = [fisher_exact(table, side).pvalue for side in ("less", "greater")]
    assert found.p_value == pytest.approx(2 * min(tails))


def test_the_ratio_gets_katzs_interval():
    ratio = rates_of((400, 1000), (700, 1000))["rate_ratio"][1].estimate
    factor = np.exp(1.96 * np.sqrt(1 / 300 + 1 / 600 - 2 / 1000))
    assert ends(ratio) == pytest.approx((0.5 / factor, 0.5 * factor), abs=1e-3)


def test_nothing_is_measured_on_a_few_people_however_many_rows_they_have():
    groups = np.repeat([0, 1, 2, NO_GROUP], [100, 100, 4, 10])
    people = np.where(groups == 1, np.arange(214) % 4, np.arange(214) + 4)
    found = everything(
        Membership.known(groups, 4, people), *scored(np.random.default_rng(0), groups * 0)
    )
    assert {group for measure in found.values() for group in measure} == {0}


def test_deciding_the_same_people_again_adds_no_confidence():
    groups, adverse = np.arange(200) % 2, np.random.default_rng(0).random(200) < 0.4
    once = decision_rates(Membership.known(groups, 2), 0, adverse)["decision_rate"][1]
    members = Membership.known(groups.repeat(9), 2, np.arange(200).repeat(9))
    often = decision_rates(members, 0, adverse.repeat(9))["decision_rate"][1]
    assert (*ends(often.gap), often.p_value) == pytest.approx((*ends(once.gap), once.p_value))


def test_outcomes_of_the_favoured_alone_give_no_error_rates():
    groups, adverse = np.arange(400) % 2, np.arange(400) < 100
    outcomes = np.where(adverse, np.nan, np.arange(400) % 5 == 0)
    assert error_rates(Membership.known(groups, 2), 0, adverse, outcomes) == {}


def test_estimated_membership_finds_the_figures_of_the_true_groups():
    rng = np.random.default_rng(0)
    chances = rng.dirichlet([1.2, 0.5, 0.4], 60_000)
    groups = (chances.cumsum(axis=1) < rng.random((60_000, 1))).sum(axis=1)
    table = scored(rng, groups)
    truth = everything(Membership.known(groups, 3), *table)
    found = everything(Membership.estimated(chances), *table)
    for name, by_group in truth.items():
        for group, measure in by_group.items():
            estimate = found[name][group].estimate
            assert abs(estimate.value - measure.estimate.value) < estimate.high - estimate.low < 0.1
    blended = table[1] @ chances / chances.sum(axis=0)
    assert blended[2] - blended[0] < truth["decision_rate"][2].gap.value / 2


def test_probabilities_that_are_the_same_for_everyone_measure_nothing():
    members = Membership.estimated(np.tile([0.7, 0.3], (5000, 1)))
    assert decision_rates(members, 0, np.arange(5000) < 900)["decision_rate"] == {}


@pytest.mark.parametrize(
    ("control", "own", "expected"),
    [
        ((3000, 10_000), (3300, 10_000), Standing.SMALL),
        ((300, 1000), (5, 12), Standing.SMALL),
        ((1, 1000), (1, 300), Standing.SMALL),
        ((300, 1000), (18, 40), Standing.UNCERTAIN),
        ((500, 1000), (44, 60), Standing.SURELY_LARGE),
        ((500, 1000), (126, 200), Standing.REAL),
        ((126, 200), (500, 1000), Standing.REAL),
        ((300, 1000), (20, 20), Standing.SURELY_LARGE),
        ((100, 10_000), (400, 10_000), Standing.SURELY_LARGE),
        ((9600, 10_000), (9800, 10_000), Standing.SURELY_LARGE),
    ],
)
def test_a_gap_stands_by_its_size_and_its_certainty(control, own, expected):
    assert standings([rates_of(control, own)["decision_rate"][1]]) == [expected]


def test_many_groups_that_are_treated_alike_seldom_seem_to_differ():
    rng, members = np.random.default_rng(0), Membership.known(np.arange(30).repeat(40), 30)
    runs = (decision_rates(members, 0, rng.random(1200) < 0.3)["decision_rate"] for _ in range(40))
    assert sum(max(standings([*run.values()][1:])) >= Standing.REAL for run in runs) <= 2


def test_each_threshold_has_fairlearns_ratio_and_the_plain_accuracy():
    rng, groups = np.random.default_rng(0), np.arange(2000) % 2
    scores, adverse, outcomes = scored(rng, groups)
    now, *others = operating_points(
        Membership.known(groups, 2), 1, 0, adverse, scores, round_thresholds(scores), outcomes
    )
    assert len(others) > 12 and now.threshold is None
    for point in (now, *others[::4]):
        decided = scores > (point.threshold or 0.5)
        ratio = metrics.demographic_parity_ratio(outcomes, ~decided, sensitive_features=groups)
        assert (point.ratio, point.accuracy) == pytest.approx((ratio, np.mean(decided == outcomes)))
