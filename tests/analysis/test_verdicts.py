"""Each check passes an honest case and fails a faulty one, through a real run."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import auditor
from auditor.analysis.explainers import JudgedExplainer
from auditor.analysis.weighting import weighted_margins
from auditor.method.intervals import SHARED_ERROR, Estimate
from auditor.method.ranking import Standing
from tests.lender import sql
from tests.reports.test_reports import first_page, text_of
from tests.scorecard import POINTS, QUICK, add_scorecard, findings, logbook

LOG, WEIGHTS = logbook(seed=1), pd.Series(POINTS)
INPUTS = LOG.set_index("id")[list(POINTS)]
DECLINED = LOG[LOG["decision"] == "declined"]
EXACT = (INPUTS - logbook()[list(POINTS)].mean()) * WEIGHTS
"""The scorecard's own points against the average, toward “granted”."""
BELOW_AVERAGE = -EXACT
BELOW_MAXIMUM = (logbook()[list(POINTS)] * WEIGHTS).max() - INPUTS * WEIGHTS


@pytest.fixture(scope="module")
def card(tmp_path_factory):
    return add_scorecard(f"sqlite:///{tmp_path_factory.mktemp('verdicts') / 'audits.db'}")


@pytest.fixture(scope="module")
def explained(card):
    shuffled = EXACT.copy()
    shuffled[:] = np.random.default_rng(0).permuted(EXACT, axis=1)
    given = {"exact": EXACT, "negated": -EXACT, "shuffled": shuffled}
    tables = {name: table.reset_index() for name, table in given.items()}
    return auditor.run("card", LOG, sample=40, explanations=tables, db=card, **QUICK)


def topics(result, *checks):
    return {topic for check, topic in findings(result) if check in checks}


def test_only_the_faulty_explanations_get_findings(explained):
    agreement, found = explained.agreement.set_index("explainer"), findings(explained)
    assert agreement["tau_influence"]["exact"] > 0.85
    assert agreement["tau_influence"]["negated"] < -0.85
    assert topics(explained, "imported_explanations") == {"negated", "shuffled"}
    wrong_way = found["imported_explanations", "negated"]
    assert wrong_way.headline == "The explainer “negated” runs the wrong way"
    assert "signs are wrong" in wrong_way.evidence and "--explanations-class" in wrong_way.evidence
    assert "does not follow" in found["imported_explanations", "shuffled"].headline
    assert not topics(explained, "synthetic_rows", "one_feature", "protected_feature")


def test_reversal_is_that_of_the_adverse_decisions(card, explained):
    stored = "SELECT reversal_2 FROM predictions WHERE decision = 'declined' AND run_id = :run"
    ours = sql(card, stored, run=explained.run_id)["reversal_2"].mean()
    agreement = explained.agreement.set_index("explainer")
    assert agreement["principal_reversal_2"]["exact"] == pytest.approx(ours)
    assert agreement["reversal_2"]["exact"] == pytest.approx(ours, abs=0.05)
    assert agreement["reversal_2"]["negated"] < ours / 2


def test_page_one_says_so_in_plain_words(card, explained, tmp_path):
    page = first_page(card, tmp_path, "card", run=explained.run_id)
    for verdict in ("“exact” follows the model", "“shuffled” does not follow the model"):
        assert verdict in page
    assert [word for word in ("perturb", "stock", " tau", "imported") if word in page] == []


@pytest.mark.parametrize(
    ("tau", "reversal", "verdict"),
    [
        (0.75, 0.4, "follows the model"),
        (0.55, 0.7, "follows the model"),
        (0.55, 0.4, "follows the model loosely"),
        (0.35, 0.7, "finds the main reasons"),
    ],
)
def test_reversal_settles_a_middling_agreement(tau, reversal, verdict):
    standing = Standing(("firm", "standard"), 50, Estimate(tau, tau - 0.1, tau + 0.1), None)
    assert JudgedExplainer(standing, "imported", None, reversal, 0.7).verdict == verdict


def test_drivers_have_the_scorecards_order_and_sides(explained):
    declined = explained.drivers.query("decision == 'declined'").set_index("feature")
    assert declined.index[0] == "income"
    assert declined["side"][["income", "debt"]].tolist() == ["low", "high"]
    assert 0 < declined["influence_low"]["income"] < declined["influence"]["income"]
    assert declined.loc["pets", ["influence", "reason_share"]].tolist() == [0, 0]


def test_only_an_explainer_that_got_worse_is_a_change(card, explained):
    tables = dict.fromkeys(["exact", "negated"], (-EXACT).reset_index())
    baseline = str(explained.run_id)
    later = auditor.run(
        "card", LOG, sample=40, explanations=tables, baseline=baseline, db=card, **QUICK
    )
    assert topics(later, "falling_agreement") == {"exact on standard down"}
    assert not topics(later, "driver_drift")


def test_a_margin_is_students_where_weights_are_equal():
    values = np.random.default_rng(0).normal(size=9)
    table = pd.DataFrame({"of": ["a"] * 8 + ["b"], "value": values, "weight": 3.0})
    margins = weighted_margins(table.assign(value_low=values, value_high=values), ["of"], "value")
    low, high = stats.ttest_1samp(values[:8], 0).confidence_interval()
    assert margins["a"] == pytest.approx((high - low) / 2)
    assert np.isnan(margins["b"])

    alike = table.assign(value=0.5, value_low=0.4, value_high=0.6)
    assert weighted_margins(alike, ["of"], "value")["a"] == pytest.approx(0.1 * SHARED_ERROR)


def with_letters(db, shortfall, places=slice(2)):
    rows = DECLINED.head(40)
    named = [
        "; ".join(own[own > 0].sort_values(ascending=False).index[places])
        for _, own in shortfall.loc[rows["id"]].iterrows()
    ]
    return auditor.run("card", rows, reasons=rows[["id"]].assign(reason=named), db=db, **QUICK)


@pytest.mark.parametrize("shortfall", [BELOW_AVERAGE, BELOW_MAXIMUM], ids=["average", "maximum"])
def test_letters_by_an_accepted_method_get_no_finding(card, shortfall, tmp_path):
    result = with_letters(card, shortfall)
    assert not topics(result, "contradicted_reasons", "reasons_left_out")
    page = text_of(auditor.report_model("card", tmp_path / "m.html", run=result.run_id, db=card))
    assert "of those decided “declined” would have been decided “granted”" in page


def test_letters_that_hide_a_feature_get_a_finding_that_names_it(card):
    result = with_letters(card, BELOW_AVERAGE.drop(columns="income"))
    assert topics(result, "reasons_left_out") == {"income"}
    assert not topics(result, "contradicted_reasons")


def test_letters_that_give_the_best_points_are_contradicted(card):
    assert "debt" in topics(with_letters(card, EXACT), "contradicted_reasons")


def two_faced(rows):
    """It goes by `race` on rows that look real, and by `coin` on the rest."""
    real = (rows["height"] - rows["reach"]).abs() < 4
    return rows["race"].where(real, rows["coin"]).map({0: "no", 1: "yes"})


def test_a_model_that_tells_real_rows_from_mixed_ones_is_found_out(sqlite):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(2, size=(600, 2)), columns=["race", "coin"])
    table["height"] = rng.integers(100, 200, 600)
    table["reach"] = table["height"] + rng.integers(-2, 3, 600)
    protected = {"features": {"race": {"protected": True}}}
    auditor.add_model("two", two_faced, table, features=protected, adverse="no", db=sqlite)
    found = findings(auditor.run("two", table, sample=16, db=sqlite, **QUICK))
    figures = found["synthetic_rows", ""].figures
    assert (figures["real"], figures["mixed"]) == ("race", "coin")
    assert found["protected_feature", "race"].severity == "high"


COINS = pd.DataFrame(np.random.default_rng(0).integers(2, size=(800, 4)), columns=list("abcd"))


def test_a_model_of_one_feature_is_noted(sqlite):
    auditor.add_model("one", lambda rows: rows["a"], COINS, db=sqlite)
    assert topics(auditor.run("one", COINS, sample=10, db=sqlite, **QUICK), "one_feature") == {"a"}


def test_only_a_rule_that_rests_on_a_correlate_is_said_to(sqlite, tmp_path):
    table = COINS.assign(echo=(COINS["a"] ^ COINS["b"]) & (COINS["c"] | COINS["d"]))
    auditor.add_model("xor", lambda rows: rows["a"] ^ rows["b"], table, db=sqlite)
    auditor.add_model("echo", lambda rows: rows["echo"], table, db=sqlite)
    record = table["echo"].idxmax()
    for model, marked in {"xor": True, "echo": False}.items():
        auditor.run(model, table, only=record, db=sqlite, **QUICK)
        page = text_of(auditor.report_prediction(model, record, tmp_path / "p.html", db=sqlite))
        assert ("echo is 1 Rests on a correlate" in page) == marked
