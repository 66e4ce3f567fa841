"""Late outcomes are accounted for, and a fall in performance is found where there is one."""

import gzip
import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score

import auditor
from auditor.engine.late_outcomes import OutcomeCounts
from auditor.errors import TableError
from auditor.method.outcomes import KnownOutcomes
from tests.formats.make import FOLDER
from tests.lender import FEATURES, applications, lender_model, pipeline, sql

ROLES = {"target": "outcome", "id": "id", "subject": "customer", "adverse": "declined"}
QUICK = {"sample": 2, "stock": 0, "precision": 0.3, "progress": False}


def months(rows=2400, seed=7):
    """Synthetic decisions from January to April."""
    at = pd.date_range("2026-01-01", "2026-04-30", periods=rows).floor("s")
    return applications(rows, seed).assign(at=at)


def keep(db, table, **options):
    auditor.run("lender", table.drop(columns="outcome"), decided_at="at", **QUICK | options, db=db)


def scrambled(table, rows, seed=0):
    """There the outcomes have nothing to do with the inputs."""
    table = table.copy()
    table.loc[rows, "outcome"] = np.random.default_rng(seed).permutation(table["outcome"][rows])
    return table


def alarms(result):
    return {each.topic: each for each in result.findings if each.needs_attention}


@pytest.fixture
def one(sqlite):
    auditor.add_model("lender", lender_model(), applications(), **ROLES, db=sqlite)
    return sqlite


@pytest.mark.parametrize("seed", range(5))
def test_auc_and_ks_are_those_of_the_stock_libraries_with_ties_and_weights(seed):
    rng = np.random.default_rng(seed)
    happened, weights = rng.random(300) < 0.3, rng.integers(1, 4, 300)
    scores = (rng.normal(size=300) + happened).round(seed % 3)
    found = KnownOutcomes(scores > 0.5, happened, scores, weights.astype(float)).figures(True)
    auc = roc_auc_score(happened, scores, sample_weight=weights)
    sides = (np.repeat(scores[own], weights[own]) for own in (happened, ~happened))
    assert (found.measures["auc"].value, found.gini) == pytest.approx((auc, 2 * auc - 1))
    assert found.ks == pytest.approx(ks_2samp(*sides).statistic)


def test_every_row_is_accounted_for_and_nobody_erased_returns(lender):
    table = months(12)
    keep(lender, pd.concat([table, table[:1].assign(at=pd.Timestamp("2026-06-01 09:30"))]))
    ids = table["id"].tolist()
    auditor.outcomes("lender", pd.DataFrame({"id": ids[1:3], "outcome": "approved"}), db=lender)
    auditor.erase(record=ids[11], yes=True, db=lender)
    rows = [
        (ids[0], "declined", "ambiguous"),
        (ids[1], "Approved", "already known"),
        (ids[2], "declined", "changed"),
        (f" {ids[3]} ", "declined", "matched"),
        (ids[3], "declined", "already known"),
        (ids[4], None, "blank"),
        (ids[5].lower(), "declined", "unknown"),
        (ids[11], "declined", "unknown"),
        (None, "declined", "unknown"),
    ]
    late = pd.DataFrame(rows, columns=["id", "outcome", "expected"])
    result = auditor.outcomes("lender", late, db=lender)
    assert result.rows["status"].tolist() == late["expected"].tolist()
    assert result.counts == OutcomeCounts(1, 1, 2, 3, 1, 1)
    assert "--decided-at" in alarms(result)["ambiguous"].evidence and result.exit_status == 3
    assert auditor.history("everything", record=ids[11], db=lender).empty
    assert auditor.outcomes("lender", late, db=lender).run_id is None

    dated = pd.DataFrame({"id": ids[0], "outcome": "declined", "on": ["2026-06-01", "2026-07-01"]})
    found = auditor.outcomes("lender", dated, decided_at="on", db=lender)
    assert found.counts == OutcomeCounts(matched=1, unknown=1) and found.exit_status == 0
    numbered = pd.DataFrame({"n": [1], "outcome": "approved"})
    assert auditor.outcomes("lender", numbered, decision_id="n", db=lender).counts.matched == 1
    kept = sql(lender, "SELECT decision_id, outcome FROM decision_history").dropna()
    assert dict(kept.to_numpy()) == {
        **dict.fromkeys([1, 2], "approved"),
        **dict.fromkeys([3, 4, 13], "declined"),
    }
    assert auditor.verify(head=result.head, db=lender).ok
    assert auditor.status(db=lender)["run_id"].tolist() == [1]


def test_a_table_that_cannot_be_used_adds_nothing(one):
    keep(one, table := months(4))
    for outcomes, why in ((["approved", "paid"], "row 1"), (["approved", "declined"], "0 and 1")):
        with pytest.raises(TableError, match=why):
            auditor.outcomes(
                "lender", pd.DataFrame({"id": table["id"][0], "outcome": outcomes}), db=one
            )
    assert auditor.history("performance", db=one).empty
    assert "unknown" in alarms(auditor.outcomes("lender", months(4, seed=8), db=one))


def test_figures_by_month_are_right_and_an_honest_model_passes(lender, cli, tmp_path):
    keep(lender, table := months(), segment="housing")
    table[["id", "outcome"]][:2000].to_csv("late.csv", index=False)
    printed = cli("outcomes", "lender", "late.csv", "--json", "-o", "rows.csv", "--db", lender)
    assert json.loads(printed.stdout)["counts"]["matched"] == len(pd.read_csv("rows.csv")) == 2000

    found = auditor.history("performance", db=lender)
    assert found["worse"].isna().all()
    everyone = found[found["segment"].isna()]
    assert everyone["source"].tolist() == ["reference", *["month"] * 4]
    assert (everyone["decisions"].sum(), everyone["outcomes"][1:].sum()) == (2400, 2000)
    march = table[table["at"].dt.month == 3]
    renting = found[found["group_name"] == "rent"]
    for line, rows in (
        (everyone.iloc[0], applications()),
        (everyone.iloc[3], march),
        (renting.iloc[0], applications().query("housing == 'rent'")),
        (renting.iloc[3], march.query("housing == 'rent'")),
    ):
        bad, scores = rows["outcome"] == "declined", lender_model().predict_proba(rows[FEATURES])
        assert line["auc"] == pytest.approx(roc_auc_score(bad, scores[:, 1]))
        assert line["false_positive_rate"] == pytest.approx((scores[~bad, 1] > 0.5).mean())
    weeks = auditor.history("performance", by="week", since="2026-04-01", db=lender)
    assert str(weeks["period"][1]) == "2026-03-30"
    assert "reference" in cli("history", "performance", "--db", lender).stdout
    page = auditor.report_model("lender", tmp_path / "m.html", db=lender).read_text()
    assert "No month is shown to be worse" in page and 'aria-label="AUC"' in page
    added = auditor.history("runs", db=lender).query("kind == 'outcomes'")["run_id"].iloc[0]
    page = auditor.report_model("lender", tmp_path / "m.html", run=added, db=lender).read_text()
    assert "only added outcomes" in page
    assert "chosen by name" not in page and "is marked as protected" not in page


def test_a_fall_is_found_and_is_a_note_once_it_has_passed(one, tmp_path):
    keep(one, table := months(), segment="housing")
    table = scrambled(table, table["at"].dt.month == 3)
    result = auditor.outcomes("lender", table[table["at"].dt.month <= 3], db=one)
    assert "March 2026" in alarms(result)["1 auc"].headline and result.exit_status == 3
    assert {each.check_name for each in alarms(result).values()} == {"performance_fell"}
    assert "performance_fell" in set(auditor.history("findings", db=one)["check_name"])
    page = auditor.report_model("lender", tmp_path / "m.html", db=one).read_text()
    assert "The AUC fell" in page.partition("What was audited")[0]
    later = auditor.outcomes("lender", table, db=one)
    assert not alarms(later) and "since come back" in later.findings[0].evidence


def test_errors_that_rise_in_one_group_alone_name_it(one):
    table = months(4000).assign(town=np.where(np.arange(4000) % 14, "Ayr", "Ely"))
    keep(one, table, segment="town")
    table = scrambled(table, (table["town"] == "Ely") & (table["at"].dt.month == 4))
    found = alarms(auditor.outcomes("lender", table, db=one)).values()
    assert found and all("where town is Ely rose" in each.headline for each in found)


@pytest.mark.parametrize("faulty", [False, True])
def test_a_reference_that_flatters_the_model_is_no_fall(sqlite, faulty):
    train, table = (scrambled(each, each.index % 2 == 0) for each in (applications(800), months()))
    forest = pipeline(RandomForestClassifier(20, random_state=0)).fit(
        train[FEATURES], train["outcome"]
    )
    auditor.add_model("lender", forest, train, target="outcome", id="id", db=sqlite)
    keep(sqlite, table)
    result = auditor.outcomes(
        "lender", scrambled(table, table.index) if faulty else table, db=sqlite
    )
    assert [("in the reference" in e.headline) for e in alarms(result).values()] == [True] * faulty
    aucs = auditor.history("performance", db=sqlite)["auc"]
    assert aucs[0] > 0.99 and aucs[1:].between(*((0.4, 0.6) if faulty else (0.6, 0.8))).all()


@pytest.mark.parametrize("followed", ["approved", "declined"])
def test_outcomes_of_one_decision_alone_are_set_beside_that_decisions(one, followed):
    keep(one, table := months())
    own = table[lender_model().predict(table[FEATURES]) == followed]
    assert not alarms(auditor.outcomes("lender", own, db=one))
    found = auditor.history("performance", db=one)
    assert found["false_positive_rate"].isna().all()
    assert (
        found["outcomes"][0] == (lender_model().predict(applications()[FEATURES]) == followed).sum()
    )


def test_decisions_that_only_a_sample_kept_are_weighted(one):
    table = months(200).query("outcome == 'approved' or index < 30").assign(at=pd.Timestamp(0))
    decided = pd.Series(lender_model().predict(table[FEATURES]), table.index)
    keep(one, table, keep="sample", sample=20)
    auditor.outcomes("lender", table.assign(outcome=decided), db=one)
    found = auditor.history("performance", db=one).iloc[-1]
    assert (found["outcomes"], found["base_rate"]) == (
        20,
        pytest.approx((decided == "declined").mean()),
    )


def test_a_model_that_the_first_release_added_has_its_references_figures(tmp_path):
    (db := tmp_path / "old.db").write_bytes(gzip.decompress((FOLDER / "0002.db.gz").read_bytes()))
    auditor.upgrade_database(db=db)
    kept = auditor.history("decisions", model="lender", db=db).assign(outcome="declined")
    assert auditor.outcomes("lender", kept, decision_id="decision_id", db=db).run_id
    reference = auditor.history("performance", model="lender", db=db).iloc[0]
    assert reference["source"] == "reference" and reference["auc"] > 0.9 and reference["ks"] > 0.7
