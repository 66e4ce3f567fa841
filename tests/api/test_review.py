"""A reviewer's questions, answered by a run and checked against a scorecard's own points."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import brier_score_loss, roc_auc_score

import auditor
from auditor.errors import TableError
from auditor.method.performance import replay_scores
from tests.lender import applications, sql
from tests.scorecard import (
    POINTS,
    QUICK,
    add_scorecard,
    findings,
    logbook,
    scorecard,
    summary,
)

LOG = logbook(seed=1)
REPLAY = {"logged_decision": "decision", "logged_score": "score"}


@pytest.fixture
def card(sqlite):
    return add_scorecard(sqlite)


def glance(db, table, **options):
    """Figures over the whole table need hardly any row audited in depth."""
    return auditor.run("card", table, sample=2, db=db, **QUICK, **options)


def test_every_row_that_does_not_replay_is_listed_with_decisions_first(db):
    log = LOG.assign(score=LOG["score"].round(3), decision=LOG["decision"].str.upper())
    log.loc[[5, 6], "score"] = abs(log.loc[[5, 6], "score"] - 0.01)
    log.loc[400, "decision"] = {"GRANTED": "declined"}.get(log.loc[400, "decision"], "granted")
    log.loc[7, ["decision", "score"]] = None
    found = findings(glance(add_scorecard(db), log, **REPLAY))["not_replayed", ""]
    assert found.figures == {"compared": 599, "decisions_differ": 1, "scores_differ": 2}
    listed = sql(db, "SELECT * FROM flagged_rows WHERE kind = 'not_replayed' ORDER BY position")
    assert listed["row_number"].tolist() in ([400, 5, 6], [400, 6, 5])
    assert listed["score"].tolist() == pytest.approx(LOG["score"][listed["row_number"]].tolist())


@pytest.mark.parametrize("form", ["{:.2f}", "{:.5f}", "{:.3g}", "{:.17g}"])
@pytest.mark.parametrize("column", [0, 1])
def test_rounding_and_the_choice_of_class_are_no_difference(form, column):
    scores = np.column_stack([1 - LOG["score"], LOG["score"]])
    logged = np.array([float(form.format(each)) for each in scores[:, column]])
    logged[3] = 0.31 if logged[3] > 0.5 else 0.71
    _, differ = replay_scores(logged, scores, scores.argmax(axis=1))
    assert np.flatnonzero(differ).tolist() == [3]


def test_a_logged_score_is_printed_only_beside_one_for_the_same_class(card, cli):
    glance(card, LOG.assign(score=LOG["score"].mask(LOG.index == 0, 0.123)), **REPLAY)
    assert "logged" not in cli("history", "predictions", "--db", card).stdout.replace(
        "logged_d", ""
    )
    assert "logged_score" in cli("history", "decisions", "--format", "csv", "--db", card).stdout
    differing = cli("history", "not-replayed", "--db", card).stdout
    assert "0.123" in differing and f"{LOG['score'][0]:.3f}" in differing


def test_a_log_in_other_words_or_on_another_scale_is_refused(card):
    for column, values, options, cause in [
        ("decision", "yes", {"logged_decision": "decision"}, "model's classes"),
        ("score", 300 + 550 * LOG["score"], {"logged_score": "score"}, "another scale"),
        ("outcome", "repaid", {"outcome": "outcome"}, "outcome in row 0 .* is none of"),
    ]:
        with pytest.raises(TableError, match=cause):
            glance(card, LOG.assign(**{column: values}), **options)


def test_performance_and_groups_are_over_the_rows_that_have_outcomes(card):
    log = LOG.assign(outcome=LOG["outcome"].where(LOG.index % 3 > 0))
    log["branch"] = np.where(log.index < 10, "tiny", "main")
    result, known = glance(card, log, segment=["branch", "income"]), log.dropna()
    (figures, segments), refused = summary(card, result), known["outcome"] == "declined"
    measured = figures.performance
    assert measured.rows == 400
    assert measured.confusion == pd.crosstab(known["outcome"], known["decision"]).values.tolist()
    assert measured.auc == pytest.approx(roc_auc_score(refused, 1 - known["score"]))
    assert measured.brier == pytest.approx(brier_score_loss(refused, 1 - known["score"]))

    branch, income, sex = segments
    assert [(g.name, g.row_count) for g in branch.groups] == [("main", 590), ("tiny", 10)]
    assert len(income.groups) == 4 and sum(g.row_count for g in income.groups) == 600
    women = next(group.measures for group in sex.groups if group.name == "women")
    deserving = known[~refused & (known["sex"] == "f")]
    assert women["false_positive_rate"].estimate.value == pytest.approx(
        deserving["decision"].eq("declined").mean()
    )
    assert sex.proxies[0] == ("cards", pytest.approx(1, abs=0.01))
    assert sex.proxies[1][1] < 0.2
    assert "in the group “up to 37”" in findings(result)["group_rates", "income"].evidence


def test_a_protected_input_is_a_finding_only_where_decisions_need_it(sqlite):
    db = add_scorecard(sqlite, debt={"protected": True}, pets={"protected": True})
    found = findings(auditor.run("card", LOG, sample=12, db=db, **QUICK))
    assert [topic for check, topic in found if check == "protected_feature"] == ["debt"]
    assert ("stand_in", "cards for sex") in found
    assert "debt" not in set(sql(db, "SELECT feature FROM changes")["feature"])


@pytest.fixture(scope="module")
def lettered(tmp_path_factory):
    """Applicants declined for their income in spite of low debt, and sent four reasons each."""
    db = add_scorecard(f"sqlite:///{tmp_path_factory.mktemp('review') / 'audits.db'}")
    poor = LOG.query("decision == 'declined' and income < 32 and debt < 11").head(8)
    letters = poor[["id"]].assign(reason_1=1, reason_2="Debt too high", reason_3="pets; 99")
    letters.loc[poor.index[0], "reason_1"] = None
    return db, poor, auditor.run("card", poor, reasons=letters, db=db, **QUICK)


def test_sent_reasons_are_judged_as_the_points_would_judge_them(lettered):
    db, poor, result = lettered
    sent = sql(db, "SELECT * FROM sent_reasons JOIN predictions ON id = prediction_id")
    verdicts = sent.groupby("reason")["verdict"].agg(set).to_dict()
    assert (verdicts["1"], verdicts["99"]) == ({"supported"}, {"unknown"})
    assert "contradicted" in verdicts["pets"] and "supported" not in verdicts["pets"]
    # A low debt works against a refusal, but may be named where none would have passed.
    passes = scorecard().predict(poor[list(POINTS)].assign(debt=0)) == "granted"
    debt = sent[sent["reason"] == "Debt too high"].set_index("record_id")["verdict"][poor["id"]]
    assert debt.tolist() == np.where(passes, "inconclusive", "contradicted").tolist()
    untold = sent.query("verdict == 'left out' and feature == 'income'")
    assert untold["record_id"].tolist() == [poor["id"].iloc[0]]
    wrong = findings(result)["contradicted_reasons", "Debt too high"]
    assert (wrong.severity, wrong.figures["contradicted"]) == ("high", (~passes).sum())


def test_regulation_b_methods_give_the_points_below_each_average(lettered):
    db, poor, _ = lettered
    reference, points = logbook(), pd.Series(POINTS)
    passed = reference[reference["decision"] == "granted"]
    averaged = {
        "all_applicants": reference,
        "just_passed": passed.nsmallest(round(len(passed) / 10), "score"),
    }
    for method, group in averaged.items():
        stored = sql(db, "SELECT * FROM explanation_history WHERE explainer = :name", name=method)
        stored = stored.pivot(index="record_id", columns="feature", values="importance")
        below = (group[points.index].mean() - poor[points.index]) * points
        assert stored[points.index].to_numpy() == pytest.approx(below.clip(lower=0), abs=0.06)
        judged = sql(db, "SELECT * FROM agreement_history WHERE explainer = :name", name=method)
        assert len(judged) == len(poor)


def test_suggested_changes_work_and_keep_within_their_limits(lettered):
    db, poor, _ = lettered
    changes = sql(db, "SELECT * FROM changes JOIN predictions ON id = prediction_id")
    assert set(changes["record_id"]) == set(poor["id"])
    for (record, _), moves in changes.groupby(["record_id", "rank"]):
        own = poor.loc[poor["id"] == record, list(POINTS)]
        new = own.assign(**dict(zip(moves["feature"], moves["value"].astype(int), strict=True)))
        assert scorecard().predict(new).item() == "granted"
        assert new["years"].equals(own["years"]) and new["pets"].equals(own["pets"])
        assert own["income"].item() <= new["income"].item() <= 75


def test_findings_on_chosen_records_do_not_speak_for_everybody(lender):
    table = applications(seed=1)
    reasons = table[["id"]].assign(reason="pets")  # Which the model never sees.
    result = auditor.run("lender", table, only="A1-0003", reasons=reasons, stock=0, db=lender)
    found = findings(result)
    assert "finds it untrue in 1. " in found["contradicted_reasons", "pets"].evidence
    assert ("reasons_left_out", "") not in found
