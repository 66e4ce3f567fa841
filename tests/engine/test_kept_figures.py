"""Figures that are kept read just as those that are worked out afresh, whatever happens next."""

import json
import zipfile
from unittest.mock import patch

import pandas as pd
import pytest

import auditor
from auditor.analysis.audited_run import AuditedRun
from auditor.analysis.letter_tally import LetterTally, tally_letters
from auditor.engine.track_record import kept_outcomes, measure_outcomes
from auditor.store import figures, models, runs
from auditor.store.database import open_database
from tests.lender import FEATURES, applications, lender_model, sql

QUICK = {"sample": 2, "stock": 0, "precision": 0.3, "decided_at": "at", "segment": "region"}
LOG = applications(300, 7).assign(at=pd.date_range("2026-01-01", "2026-04-20", 300).floor("s"))
LETTERS = LOG[["id"]].assign(reason=["income", "pets"] * 150)


def run(db, table, **options):
    return auditor.run("lender", table.drop(columns="outcome"), **QUICK, **options, db=db)


@pytest.fixture
def kept(lender, monkeypatch):
    monkeypatch.setattr("auditor.engine.kept_figures.MANY_ROWS", 100)
    run(lender, LOG, reasons=LETTERS)
    auditor.outcomes("lender", LOG, db=lender)
    return lender


def in_date(db):
    """Whether the outcomes and the first run's letters are. Either must then be true."""
    with open_database(db) as database, database.reading() as connection:
        model = models.find_model(connection, "lender")
        outcomes = kept_outcomes(connection, model)
        letters = figures.of_letters(connection, LetterTally, model.id, 1)
        audit = AuditedRun(connection, model, runs.get_run(connection, 1))
        assert not outcomes or outcomes.content == measure_outcomes(connection, model)
        assert letters in (None, tally_letters(audit))
    return bool(outcomes), bool(letters)


def test_a_report_reads_no_decision_or_letter_and_says_the_same(kept, tmp_path):
    assert in_date(kept) == (True, True)
    with (
        patch("auditor.store.outcomes.known_outcomes", side_effect=AssertionError),
        patch("auditor.store.letters.run_reasons", side_effect=AssertionError),
    ):
        quick = auditor.report_model("lender", tmp_path / "a.html", db=kept).read_text()
    sql(kept, "DELETE FROM kept_figures")
    assert quick == auditor.report_model("lender", tmp_path / "b.html", db=kept).read_text()
    assert "Outcomes by month" in quick and "Were the reasons that were sent true?" in quick
    assert not auditor.verify(db=kept).ok


def test_what_changes_them_puts_them_out_of_date_and_nothing_else_does(kept):
    def night(seed, day):
        return applications(5, seed).assign(at=pd.Timestamp(day))

    with patch("auditor.engine.run.keep_figures"):
        run(kept, night(8, "2026-05-01"))
        assert in_date(kept) == (True, True)
        run(kept, night(9, "2026-04-30"))
        assert in_date(kept) == (False, True)
    run(kept, night(10, "2026-05-02"))
    assert in_date(kept) == (True, True)

    # A log comes to light, by which another version made some of the decisions.
    logged = LOG[:40].assign(logged=lender_model().predict(LOG[:40][FEATURES])[::-1])
    with patch("auditor.engine.run.keep_figures"):
        run(kept, logged, logged_decision="logged")
    assert in_date(kept) == (False, False)
    auditor.outcomes("lender", night(8, "2026-05-01"), db=kept)
    assert in_date(kept) == (True, True)


def test_they_are_bundled_and_none_outlives_an_erasure(kept, tmp_path):
    with zipfile.ZipFile(auditor.bundle("lender", tmp_path / "a.zip", run=1, db=kept).path) as held:
        assert any(b"letters_judged" in held.read(name) for name in held.namelist())
    earlier = set(sql(kept, "SELECT id FROM kept_figures")["id"])
    with open_database(kept) as database:
        with database.reading() as connection:
            before = figures.Snapshot.of(connection)
        auditor.erase(record=LOG["id"][5], yes=True, db=kept)
        with database.writing() as connection:
            figures.add(connection, {"letters_sent": 300}, 1, 1, before)
    assert in_date(kept) == (True, True)
    left = sql(kept, "SELECT id, run_id, content FROM kept_figures").dropna()
    assert earlier.isdisjoint(sql(kept, "SELECT id FROM kept_figures")["id"])
    assert [json.loads(each)["letters_sent"] for each in left["content"]] == [299]

    auditor.purge(older_than=0, yes=True, db=kept)
    assert not any("income" in each for each in sql(kept, "SELECT * FROM kept_figures")["content"])
    assert auditor.verify(db=kept).problems == []


def test_new_words_for_the_classes_put_the_outcomes_out_of_date(kept):
    auditor.describe_model("lender", {"classes": {"approved": "granted"}}, db=kept)
    assert in_date(kept) == (False, True)
    auditor.outcomes("lender", LOG, db=kept)
    assert in_date(kept) == (True, True)


def test_a_fall_in_performance_is_kept_too(lender, monkeypatch):
    monkeypatch.setattr("auditor.engine.kept_figures.MANY_ROWS", 100)
    run(lender, LOG, reasons=LETTERS)
    turned = LOG["outcome"].map({"approved": "declined", "declined": "approved"})
    late = LOG.assign(outcome=LOG["outcome"].mask(LOG["at"] >= "2026-03-01", turned))
    found = auditor.outcomes("lender", late, db=lender).findings
    assert any(each.severity == "high" for each in found)
    assert in_date(lender) == (True, True)


def test_letters_are_not_counted_again_for_outcomes_or_for_an_erasure_elsewhere(kept):
    run(kept, applications(5, 8).assign(at=pd.Timestamp("2026-05-01")))
    auditor.erase(record="A8-0001", yes=True, db=kept)
    assert in_date(kept) == (True, True)
    tallies = sql(kept, "SELECT last_addition FROM kept_figures WHERE run_id = 1")
    assert tallies["last_addition"].tolist() == [0]
