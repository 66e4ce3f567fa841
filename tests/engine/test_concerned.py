"""The lists of whom a finding concerns, and of the decisions that another version flips."""

from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

import auditor
from auditor.data.features import Term
from auditor.engine.monitored_rules import MonitoredRule
from auditor.store import runs
from tests.lender import sql
from tests.scorecard import POINTS, QUICK, add_scorecard, findings, logbook, scorecard

LOG = logbook(400, 1)
DECLINED_WOMEN = sorted(LOG.query("sex == 'f' and decision == 'declined'")["id"])


def run(db, table=LOG, sample=2, **options):
    return auditor.run("card", table, sample=sample, db=db, **QUICK | {"precision": 0.3} | options)


def concerned(db, finding):
    return sorted(auditor.history("concerned", finding=finding.id, db=db)["record_id"])


def add_version(db, classes, intercept=-3.5):
    model = scorecard(intercept=intercept)
    model.classes_ = np.array(classes)
    auditor.add_model("card", model, logbook()[["id", *POINTS]], id="id", db=db)


def killed_at_its_second_list(db, table, **options):
    real = runs.add_flagged_rows

    def dying(connection, own, rows):
        if runs.flags(connection, own, ["group_rates"]):
            raise KeyboardInterrupt
        real(connection, own, rows)

    with (
        patch("auditor.engine.run.BATCH_ROWS", 7),
        patch("auditor.store.runs.add_flagged_rows", dying),
        pytest.raises(KeyboardInterrupt),
    ):
        run(db, table, **options)


def watching(*rules):
    return patch("auditor.engine.plan.rules_to_monitor", return_value=rules)


def test_an_untrue_reason_is_listed_whether_or_not_its_letter_was_sampled(sqlite):
    poor = logbook(2000, 1).query("decision == 'declined' and income < 30").groupby("sex").head(20)
    wronged = (poor["sex"] == "f") & (poor["id"] != poor.query("sex == 'f'")["id"].iloc[0])
    letters = poor[["id"]].assign(reason=np.where(wronged, "pets", "income"))
    found = findings(run(add_scorecard(sqlite), poor, sample=32, reasons=letters))
    assert concerned(sqlite, found["group_reasons", "sex"]) == sorted(poor["id"][wronged])


@pytest.mark.parametrize("watched_at_first", [True, False])
def test_a_run_killed_among_its_lists_ends_with_each_row_once(db, watched_at_first):
    """Meanwhile another run has changed which rules are watched."""
    rule = [MonitoredRule(1, [Term("pets", None, 0, 0)])]
    first, later = (rule, []) if watched_at_first else ([], rule)
    table = LOG.assign(logged=LOG["decision"].mask(LOG.index < 20, "granted"))
    with watching(*first):
        killed_at_its_second_list(add_scorecard(db), table, logged_decision="logged")
    assert auditor.verify(db=db).problems == []
    with watching(*later):
        result = run(db, table, logged_decision="logged")

    assert result.run_id == 1
    assert concerned(db, findings(result)["group_rates", "sex"]) == DECLINED_WOMEN
    unlike = table["id"][table["logged"] != table["decision"]].tolist()
    breaking = LOG.query("pets == 0 and decision == 'declined'")["id"].tolist()
    flagged = sql(db, "SELECT record_id FROM flagged_history")["record_id"]
    assert unlike and sorted(flagged) == sorted(unlike + breaking * watched_at_first)
    assert auditor.verify(db=db).problems == []


def test_whom_a_finding_concerns_is_not_counted_as_affected_by_a_shift(sqlite):
    add_scorecard(sqlite, cards={"protected": True})
    table = LOG.assign(cards=LOG["cards"].mask(LOG.index % 2 == 0, 0).replace(1, -1))
    table = pd.concat([table, table.assign(id=table["id"] + "b", cards=-1)], ignore_index=True)
    killed_at_its_second_list(sqlite, table)
    found = findings(run(sqlite, table))
    assert "All of those are now “granted”" in found["unlike_reference", "cards"].evidence
    assert set(sql(sqlite, "SELECT decision FROM affected_history")["decision"]) == {"granted"}


def test_a_list_of_the_sample_alone_says_so(sqlite, caplog):
    found = findings(run(add_scorecard(sqlite), sample=20, keep="sample"))
    assert set() < set(concerned(sqlite, found["group_rates", "sex"])) < set(DECLINED_WOMEN)
    assert "Only the sample was kept in run 1" in caplog.text
    caplog.clear()
    assert concerned(sqlite, findings(run(sqlite))["group_rates", "sex"]) == DECLINED_WOMEN
    assert "Only the sample" not in caplog.text


def test_a_decision_flips_by_what_it_is_and_not_by_its_name(db):
    run(add_scorecard(db))
    for classes in (["no", "yes"], ["Declined", "Granted"]):
        add_version(db, classes)
        run(db)
    assert auditor.history("flipped", db=db).empty

    add_version(db, ["declined", "granted"], intercept=-4.5)
    run(db)
    flips = scorecard(intercept=-4.5).predict(LOG[list(POINTS)]) != LOG["decision"]
    assert auditor.history("flipped", db=db)["record_id"].tolist() == LOG["id"][flips].tolist()
    for question in ("flipped", "concerned"):
        view, asked = sql(db, f"SELECT * FROM {question}_history"), auditor.history(question, db=db)
        own = view.columns.drop("audited_at")
        assert sorted(view[own].astype(str).to_numpy().tolist()) == sorted(
            asked[own].astype(str).to_numpy().tolist()
        )
    assert set(sql(db, "SELECT kind FROM flagged_history")["kind"]) <= {"breaks_rule"}
