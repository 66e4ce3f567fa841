import io
import shlex
from pathlib import Path
from zipfile import ZipFile

import pandas as pd
import pytest

import auditor
from auditor.engine import all_letters
from tests.lender import sql
from tests.scorecard import POINTS, QUICK, add_scorecard, logbook

LOG = logbook(1500, seed=1)
DECLINED = LOG[LOG["decision"] == "declined"]
CODES = {"income": "01", "debt": "02", "years": "03", "cards": "cards", "pets": "04"}
OPTIONS = {"sample": 4, "logged_decision": "decision", **QUICK}


def letters(codes=CODES, table=DECLINED):
    """The two features furthest below the average, which is a method of Regulation B."""
    below = (logbook()[list(POINTS)].mean() - table[list(POINTS)]) * pd.Series(POINTS)
    long = below.set_axis(table["id"]).stack().rename_axis(["id", "reason"]).sort_values()[::-1]
    return long[long > 0].groupby("id").head(2).reset_index()[["id", "reason"]].replace(codes)


def on_reasons(result):
    return {(f.check_name, f.topic): f for f in result.findings if "reasons" in f.check_name}


def history(db, run=1):
    found = sql(db, "SELECT * FROM reason_history WHERE run_id = :run", run=run)
    return found.sort_values(["record_id", "rank"], ignore_index=True)


def test_every_reason_is_judged_once_and_correct_letters_raise_nothing(db):
    add_scorecard(db)
    result = auditor.run("card", LOG, reasons=(sent := letters()), db=db, **OPTIONS)
    assert (result.audited, on_reasons(result)) == (4, {})
    stored = history(db).dropna(subset="reason")
    expected = sent.sort_values("id", kind="stable").to_numpy().tolist()
    assert stored[["record_id", "reason"]].to_numpy().tolist() == expected
    assert set(stored["verdict"]) <= {"supported", "inconclusive"}
    assert (stored["verdict"] == "supported").mean() > 0.9
    assert set(stored["weight"]) == {1}
    asked = auditor.history("reasons", db=db)
    assert len(asked) == len(history(db))
    pd.testing.assert_frame_equal(
        auditor.history("reasons", limit=5, offset=3, db=db)[["record_id", "rank"]],
        asked[["record_id", "rank"]][3:8].reset_index(drop=True),
    )


def test_a_miswired_code_leads_to_everyone_who_was_sent_it(db, cli):
    add_scorecard(db)
    sent = letters(CODES | {"years": "04"})
    found = on_reasons(auditor.run("card", LOG, reasons=sent, db=db, **OPTIONS))
    evidence = found["contradicted_reasons", "04"].evidence
    assert "years is a principal reason and was not sent" in evidence
    command = shlex.split(evidence.partition(": auditor ")[2])
    listed = pd.read_csv(io.StringIO(cli(*command, "--db", db).stdout))
    assert sorted(listed["record_id"]) == sorted(sent["id"][sent["reason"] == "04"])
    assert listed["principal_reasons"].str.contains("years").mean() > 0.8
    auditor.report_model("card", "report.html", db=db)
    assert f"was judged: {len(DECLINED):,} in all" in Path("report.html").read_text()


def test_a_backwards_code_is_found_without_any_letter_in_the_sample(sqlite):
    add_scorecard(sqlite, debt={"reason_code": "02", "reason_text": "Too little", "worse": "low"})
    sent = letters().query("reason == '02'").head(30)
    result = auditor.run("card", LOG, reasons=sent, db=sqlite, **OPTIONS | {"sample": 1})
    assert sql(sqlite, "SELECT * FROM sent_reasons").empty
    finding = on_reasons(result)["contradicted_reasons", "02"]
    assert finding.headline.endswith("the opposite was true")
    assert (finding.severity, finding.figures) == ("high", {"contradicted": 30, "sent": 30})


def test_points_below_the_maximum_raise_nothing(sqlite):
    add_scorecard(sqlite)
    points = DECLINED.set_index("id")[list(POINTS)] * pd.Series(POINTS)
    below = ((logbook()[list(POINTS)] * pd.Series(POINTS)).max() - points).stack()
    sent = below.sort_values()[::-1].groupby("id").head(2).rename_axis(["id", "reason"])
    sent = sent.index.to_frame(index=False).replace(CODES)
    assert on_reasons(auditor.run("card", LOG, reasons=sent, db=sqlite, **OPTIONS)) == {}


@pytest.mark.parametrize(("count", "severity"), [(1, "note"), (2, "note"), (3, "high")])
def test_a_rare_code_needs_three_untrue_letters_to_fail_a_run(count, severity, sqlite):
    add_scorecard(sqlite)
    table = DECLINED.head(20)
    sent = pd.concat([letters(table=table), table[["id"]].head(count).assign(reason="04")])
    result = auditor.run("card", table, reasons=sent, db=sqlite, **OPTIONS)
    assert on_reasons(result)["contradicted_reasons", "04"].severity == severity


def test_judging_takes_up_where_it_stopped(sqlite, monkeypatch):
    add_scorecard(sqlite)
    monkeypatch.setattr(all_letters, "BATCH_ROWS", 200)
    options = {"reasons": letters(), "db": sqlite, **OPTIONS}
    auditor.run("card", LOG, **options)
    counts = []
    while (
        auditor.run("card", LOG, max_model_rows=1, **options | {"sample": 1}).status != "complete"
    ):
        counts.append(len(sql(sqlite, "SELECT * FROM letters WHERE run_id = 2")))
    assert counts[:3] == [0, 200, 400]
    verdicts = "SELECT row_number, reasons, principal FROM letters WHERE run_id = :run"
    whole, resumed = (sql(sqlite, verdicts, run=run) for run in (1, 2))
    assert len(whole.merge(resumed)) >= len(DECLINED) - 4
    assert auditor.verify(db=sqlite).ok


def test_letters_past_the_limit_are_listed_without_a_verdict(sqlite, tmp_path):
    add_scorecard(sqlite)
    auditor.run("card", LOG, reasons=letters(), letters=50, db=sqlite, **OPTIONS)
    stored = history(sqlite)
    assert stored["record_id"].nunique() == len(DECLINED)
    assert stored.dropna(subset="verdict")["record_id"].nunique() == 52
    page = auditor.report_model("card", tmp_path / "report.html", db=sqlite).read_text()
    assert f"Of the {len(DECLINED)} letters for decisions that this version made, 52 could" in page


def test_letters_for_decisions_that_do_not_replay_count_for_nothing(sqlite):
    add_scorecard(sqlite)
    granted = LOG[LOG["decision"] == "granted"].head(100)
    log = pd.concat([DECLINED, granted.assign(decision="declined")])
    sent = pd.concat([letters(), granted[["id"]].assign(reason="04")])
    result = auditor.run("card", log, reasons=sent, db=sqlite, **OPTIONS)
    assert on_reasons(result) == {}
    what_ifs = auditor.history("reasons", what_if=True, db=sqlite)
    assert set(what_ifs["record_id"]) == set(granted["id"])


def test_a_letter_is_sealed_bundled_and_erased_with_its_person(db, tmp_path):
    add_scorecard(db)
    auditor.run("card", LOG.head(80), reasons=letters(), db=db, **OPTIONS)
    stored = sql(db, "SELECT record_id FROM letters JOIN kept_decisions d ON d.id = decision_id")
    record = stored["record_id"][0]
    assert "letters" in set(auditor.history("everything", record=record, db=db)["part"])
    for scope in ({"record": record}, {"model": "card"}):
        auditor.bundle(output=tmp_path / "bundle.zip", db=db, **scope)
        assert auditor.verify(bundle=tmp_path / "bundle.zip").ok
        assert b'"letter"' in ZipFile(tmp_path / "bundle.zip").read("rows.jsonl")
    auditor.erase(record=record, yes=True, db=db)
    assert len(sql(db, "SELECT * FROM letters")) == len(stored) - 1
    assert record not in set(history(db)["record_id"])
    assert auditor.verify(db=db).ok
    sql(db, "UPDATE letters SET principal = '[]' WHERE position = 3")
    assert [each.what for each in auditor.verify(db=db).problems] == ["letter 3 of run 1"]
