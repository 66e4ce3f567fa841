"""Inputs on every row: an ordinary table passes, and a broken column is named with its cost."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import auditor
from auditor.data.readers import read_chunks
from auditor.errors import ModelError
from tests.lender import FEATURES, applications, lender_model, pipeline, sql
from tests.scheduling.jobs import QUICK, ROLES, add_lender

ROWS = 1500
SMALL = {"sample": 2, "trust": True, **QUICK}


@pytest.fixture(scope="module")
def one(tmp_path_factory):
    """A database whose run 1 is of an ordinary table."""
    db = f"sqlite:///{tmp_path_factory.mktemp('inputs')}/auditor.db"
    add_lender(db)
    auditor.run("lender", applications(ROWS, seed=1), **SMALL, db=db)
    return db


def run(db, table, baseline=1):
    result = auditor.run("lender", table, baseline=baseline, **SMALL, db=db)
    checks = ("input_shift", "unlike_reference", "score_shift")
    return result, [each for each in result.findings if each.check_name in checks]


def changed_by(table, broken):
    return lender_model().predict(table[FEATURES]) != lender_model().predict(broken[FEATURES])


def test_an_ordinary_table_has_figures_and_no_finding(lender, monkeypatch):
    monkeypatch.setitem(read_chunks.__kwdefaults__, "rows", 400)
    table = applications(ROWS, seed=2)
    table.loc[:2, "region"], table.loc[:1, "debt"] = "offshore", 99
    assert run(lender, table, baseline=None)[1] == []
    stored = sql(lender, "SELECT * FROM input_history").set_index("feature").loc[FEATURES]
    assert stored["missing_share"].tolist() == pytest.approx(table[FEATURES].isna().mean().tolist())
    commonest = [table[name].value_counts().max() / ROWS for name in FEATURES]
    assert stored["commonest_share"].tolist() == pytest.approx(commonest, abs=0.002)
    assert stored["new_share"]["region"] * ROWS == pytest.approx(3)
    assert stored["out_of_range_share"]["debt"] * ROWS == pytest.approx(2)
    assert stored["psi"].between(0, 0.1).all()


FAULTS = {
    "holds the same value throughout": ("debt", lambda t: 0),
    "is missing in 100% of rows": ("income", lambda t: np.nan),
    r"is about 1[123] times its usual size": ("debt", lambda t: 12 * t["debt"]),
    "is about 1/1,000 of its usual size": ("income", lambda t: t["income"] / 1000),
    "holds an unknown value in 100% of rows": ("housing", lambda t: "Zyxwv " + t["housing"]),
    "is out of range in 3% of rows": ("income", lambda t: t["income"].where(t.index >= 45, -77)),
    "has shifted": ("housing", lambda t: t["housing"].replace("own", "rent")),
}


@pytest.mark.parametrize("said", FAULTS)
def test_a_broken_column_is_named_with_its_cost_and_whom_it_reached(one, cli, said):
    (column, fault), table = FAULTS[said], applications(ROWS, seed=10 + list(FAULTS).index(said))
    broken = table.assign(**{column: fault})
    result, (found, *others) = run(one, broken)
    assert result.findings[0] == found and result.exit_status == 3
    assert (found.check_name, found.topic, found.severity) == ("input_shift", column, "high")
    assert re.match(f"The input {column} {said}, which changed about", found.headline)
    assert {each.severity for each in others} <= {"note"}
    assert "Zyxwv" not in str(found) and "-77" not in str(found)

    changed = changed_by(table, broken)
    assert found.figures["decisions_changed"] == pytest.approx(changed.sum(), rel=0.3)
    command = found.evidence.partition(": auditor ")[2].split()
    listed = pd.read_csv(io.StringIO(cli(*command, "--db", one).stdout))
    assert listed["chance"].is_monotonic_decreasing and set(listed["feature"]) == {column}
    assert table["id"][changed].isin(listed["record_id"]).mean() > 0.95
    likeliest = table["id"].isin(listed["record_id"][: changed.sum()])
    assert changed[likeliest].mean() > 1.5 * changed[~likeliest].mean()


@pytest.mark.parametrize("value", [0, np.nan, 1000])
def test_the_same_in_a_column_that_the_model_ignores_is_a_note(one, value):
    result, (found,) = run(one, applications(ROWS, seed=3).assign(pets=value))
    assert (found.topic, found.severity, result.exit_status) == ("pets", "note", 0)
    assert found.headline.endswith("seems to have changed no decision")


def test_two_columns_that_changed_places_are_both_named(one):
    table = applications(ROWS, seed=4).rename(columns={"debt": "income", "income": "debt"})
    assert {each.topic for each in run(one, table)[1] if each.severity == "high"} == {
        "debt",
        "income",
    }


def test_columns_that_no_longer_go_together_shift_the_scores_alone(one):
    table = applications(ROWS, seed=5).sort_values("income").reset_index(drop=True)
    (found,) = run(one, table.assign(debt=np.sort(table["debt"])))[1]
    assert (found.check_name, found.severity) == ("score_shift", "medium")


def test_with_no_baseline_a_broken_column_is_high_and_other_people_are_a_note(one):
    table = applications(ROWS, seed=6)
    broken, (found,) = run(one, table.assign(debt=0), baseline=None)
    assert (found.check_name, found.topic, found.severity) == ("unlike_reference", "debt", "high")
    (found,) = run(one, table[table["income"] > 45], baseline=None)[1]
    assert (found.severity, found.headline[-9:]) == ("note", "in income")
    mended = run(one, table, baseline=broken.run_id)[1]
    assert {each.severity for each in mended} == {"note"}
    assert "name a later run as the baseline" in mended[0].evidence


def test_a_model_that_rejects_a_broken_column_has_it_named(sqlite):
    table, model = applications(), pipeline(LogisticRegression())
    model.set_params(columntransformer__onehotencoder__handle_unknown="error")
    auditor.add_model(
        "lender", model.fit(table[FEATURES], table["outcome"]), table, **ROLES, db=sqlite
    )
    table = applications(600, seed=1)
    with pytest.raises(ModelError, match=r"unknown or out of range in housing\.$"):
        run(sqlite, table.assign(housing=table["housing"].str[0]), baseline=None)
    table.loc[:29, "housing"] = "barge"
    (found,) = run(sqlite, table, baseline=None)[1]
    assert (found.topic, found.figures["decisions_changed"]) == ("housing", pytest.approx(30))
    assert "All of those are now “rejected”" in found.evidence


def test_an_erasure_takes_the_counts_and_the_next_run_stands_in(lender):
    first = applications(300, seed=1)
    run(lender, first, baseline=None)
    run(lender, applications(300, seed=2))
    broken, _ = run(lender, applications(300, seed=3).assign(debt=0))
    gone = auditor.history("affected", run=broken.run_id, db=lender)["record_id"][0]
    assert "affected" in set(auditor.history("everything", record=gone, db=lender)["part"])
    for record in (gone, sql(lender, "SELECT record_id FROM predictions ORDER BY id").iloc[0, 0]):
        auditor.erase(record=record, yes=True, db=lender)
    assert gone not in set(auditor.history("affected", db=lender)["record_id"])
    assert sql(lender, "SELECT run_id FROM input_counts")["run_id"].tolist() == [2]
    assert "against run 2" in run(lender, applications(300, seed=4).assign(debt=0))[1][0].evidence
    assert auditor.verify(db=lender).problems == []
    sql(lender, "UPDATE input_figures SET psi = 0 WHERE run_id = 3")
    assert auditor.verify(db=lender).problem_count == 1
