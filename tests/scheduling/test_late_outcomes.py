"""A job adds the outcomes that reach it late, and says when performance has fallen."""

import pytest

from auditor.errors import TableError
from tests.api.test_outcomes import months, scrambled
from tests.lender import sql
from tests.scheduling.jobs import Nightly, add_lender, check_names


def known(db):
    return sql(db, "SELECT outcome FROM decision_history")["outcome"].count()


def falls(result):
    return [each for each in result.open_findings if each.check_name == "performance_fell"]


def test_files_of_outcomes_are_read_once_and_a_bad_one_blocks_nothing(db, tmp_path):
    add_lender(db)
    job = Nightly(tmp_path, db, outcomes={"files": "late/*.csv"}, run={"decided_at": "at"})
    table, late = months(1200), tmp_path / "late"
    late.mkdir()
    job.deliver("all", table.drop(columns="outcome"))
    table[["id", "outcome"]][:900].to_csv(late / "a.csv", index=False)
    first = job()
    assert known(db) == 900 and "outcomes_added" in check_names(first.runs[0]) and not falls(first)
    job()
    assert job.statuses() == ["complete"]

    scrambled(table, table.index >= 900)[["id", "outcome"]][900:].to_csv(late / "b.csv")
    (late / "bad.csv").write_text("id,outcome\nA7-0001,paid\n")
    for _ in range(2):
        with pytest.raises(TableError, match=r"bad\.csv.*row 0"):
            job()
    assert known(db) == 1200 and job.statuses() == ["complete", "empty"]
    (late / "bad.csv").unlink()
    assert "April 2026" in falls(job())[0].headline


def test_rows_that_come_again_with_their_outcomes_are_checked(sqlite, tmp_path):
    add_lender(sqlite)
    job, table = Nightly(tmp_path, sqlite, run={"decided_at": "at"}), months(1200)
    job.deliver("all", table.drop(columns="outcome"))
    assert not falls(job())
    job.deliver("all", scrambled(table, table.index >= 900))
    result = job()
    assert known(sqlite) == 1200 and falls(result) and result.exit_status == 3


def test_an_outcome_that_comes_before_its_decision_is_kept_as_corrected(sqlite, tmp_path):
    add_lender(sqlite)
    job, table = Nightly(tmp_path, sqlite, outcomes={"files": "*.csv"}), months(8)
    for name, outcome, rows in (("early", "approved", table), ("mended", "declined", table[2:6])):
        rows[["id"]].assign(outcome=outcome).to_csv(tmp_path / f"{name}.csv", index=False)
    for night in (table[:4], table[4:]):
        job.deliver(night.index[0], night.drop(columns="outcome"))
        job()
    kept = sql(sqlite, "SELECT outcome FROM decision_history ORDER BY record_id")["outcome"]
    assert kept.tolist() == ["approved"] * 2 + ["declined"] * 4 + ["approved"] * 2
    assert len(sql(sqlite, "SELECT id FROM additions")) == 8 + 2
