"""Erasure, purging and legal holds."""

from pathlib import Path

import pytest
import sqlalchemy as sa

import auditor
from auditor.errors import BusyError, StoreError, UsageError
from auditor.store.database import open_database
from auditor.store.scrubbing import scrub
from auditor.store.tables import metadata
from tests.formats.make import QUICK, ROLES, remember_as_a_job, run_on_a_crowd
from tests.lender import FEATURES, applications, lender_model, sql
from tests.store.stocked import stock

MARKS = ("Subject-Zyxwv", "Record-Zyxwv", "Region-Zyxwv", "7654.321")


def marked_log(rows):
    table = applications(rows, seed=5).assign(logged="approved")
    table.loc[0, ["customer", "id", "region", "income"]] = [*MARKS[:3], float(MARKS[3])]
    table.loc[0, "logged"] = "declined"
    return table


def everything(db):
    """Of SQLite, the bytes of its files. Of Postgres, every live value."""
    with open_database(db) as database, database.reading() as connection:
        if database.file:
            files = database.file.parent.glob(f"{database.file.name}*")
            return b"".join(file.read_bytes() for file in files if file.is_file())
        cells = (
            c for t in metadata.sorted_tables for r in connection.execute(sa.select(t)) for c in r
        )
        return b" ".join(c if isinstance(c, bytes) else repr(c).encode() for c in cells)


def count(db, rows):
    return sql(db, f"SELECT count(*) FROM {rows}").iloc[0, 0]


@pytest.fixture
def stocked(db):
    stock(db)
    return db


def test_erasure_leaves_no_trace_and_the_chain_still_verifies(lender, cli):
    db, table = lender, marked_log(4)
    with open_database(db):  # While it is open, SQLite does not delete its log.
        run = auditor.run(
            "lender", table, logged_decision="logged", segment="region", **QUICK, db=db
        )
        remember_as_a_job(db, run.run_id, table)
        auditor.sign_off("lender", "rejected", comment="The one who earns 7654.321.", db=db)
        auditor.release(auditor.hold("Complaint", subject=MARKS[0], db=db).id, db=db)
        digests = sql(
            db, "SELECT work_key, fingerprint FROM runs JOIN datasets d ON d.id = dataset_id"
        )
        salts = sql(db, "SELECT salt FROM chain")["salt"]

        assert "Add --yes" in cli("erase", "--subject", MARKS[0], "--db", db).stdout
        assert all(mark.encode() in everything(db) for mark in MARKS)
        said = cli("erase", "--subject", MARKS[0], "--yes", "--db", db).stdout
        left = everything(db)

    erased_salts = set(salts) - set(sql(db, "SELECT salt FROM chain")["salt"])
    assert len(erased_salts) >= 7
    assert [
        each for each in (*MARKS, *digests.iloc[0], *erased_salts) if each.encode() in left
    ] == []
    assert all(word in said for word in ("1 prediction", "backups", "the model", "reference"))
    assert auditor.verify(head=run.head, db=db).problems == []
    assert [count(db, each) for each in ("predictions", "decision_history", "alerts")] == [3, 3, 0]

    report = auditor.report_model("lender", "model.html", db=db).read_text()
    assert "What the checks found has been erased" in report
    assert "The comment has been erased" in report and "Rows in the table<b>4<" in report
    assert "Nothing is stored" in cli("erase", "--subject", MARKS[0], "--db", db).stdout


def test_erasure_leaves_no_dead_row_in_the_files_of_postgres(postgres):
    def marks_on_disk():
        sql(db, "CHECKPOINT")
        number = sql(db, "SELECT oid FROM pg_database WHERE datname = current_database()")["oid"][0]
        files = (postgres.folder / f"data/base/{number}").iterdir()
        stored = b"".join(file.read_bytes() for file in files)
        return [mark for mark in MARKS if mark.encode() in stored]

    db = postgres.new_database()
    auditor.add_model("lender", lender_model(), applications(), **ROLES, db=db)
    auditor.run("lender", marked_log(3), **QUICK, db=db)
    assert marks_on_disk() == list(MARKS)
    auditor.erase(MARKS[0], yes=True, db=db)
    assert marks_on_disk() == []


def test_a_purge_that_empties_a_table_leaves_no_value_in_the_statistics_of_postgres(postgres):
    def marks_in_statistics():
        query = "SELECT concat(most_common_vals, histogram_bounds) AS said FROM pg_stats"
        said = "".join(sql(db, query)["said"])
        return [mark for mark in MARKS if mark in said]

    db = postgres.new_database()
    auditor.add_model("lender", lender_model(), applications(), **ROLES, db=db)
    auditor.run("lender", marked_log(3), **QUICK, db=db)
    sql(db, "ANALYZE")
    assert marks_in_statistics()
    auditor.purge(0, yes=True, db=db)
    assert marks_in_statistics() == []
    assert auditor.verify(db=db).ok


def test_a_group_of_a_few_people_is_not_named_in_a_summary(sqlite):
    auditor.add_model("lender", lender_model(), applications(), **ROLES, db=sqlite)
    table = applications(40, seed=5).assign(town=["Bigtown"] * 36 + ["Lonelyham"] * 4)
    auditor.run("lender", table, sample=1, segment=["town", "customer"], **QUICK, db=sqlite)
    summary = sql(sqlite, "SELECT name FROM segment_groups").to_csv()
    assert [name in summary for name in ("Bigtown", "Lonelyham", "C5-")] == [True, False, False]


def test_figures_over_a_crowd_stay(sqlite):
    auditor.add_model("lender", lender_model(), applications(), **ROLES, db=sqlite)
    auditor.run("lender", applications(60, seed=5), sample=20, **QUICK, db=sqlite)
    sampled = sql(sqlite, "SELECT record_id FROM predictions")["record_id"]
    gone = auditor.erase(record=sampled[0], db=sqlite).counts
    assert set(gone) - {"flagged row"} == {
        "decision",
        "prediction",
        "fingerprint",
        "work key",
        "input counts",
    }


def test_no_digest_stays_of_a_table_that_may_have_held_the_person_unsampled(sqlite, cli):
    auditor.add_model("lender", lender_model(), applications(), **ROLES, db=sqlite)
    auditor.run("lender", applications(2, seed=4), **QUICK, db=sqlite)
    auditor.run("lender", applications(5, seed=5), sample=2, keep="sample", **QUICK, db=sqlite)
    assert "Nothing is stored" in cli("erase", "--subject", "unsampled", "--db", sqlite).stdout
    assert auditor.erase("unsampled", unsampled=True, db=sqlite).counts["summary"] == 1
    assert not auditor.erase("mistyped", yes=True, db=sqlite).counts
    assert auditor.erase("C4-0000", yes=True, db=sqlite).runs == [1, 2]
    assert count(sqlite, "datasets WHERE role = 'audited' AND fingerprint IS NOT NULL") == 0
    assert auditor.verify(db=sqlite).problems == []


def test_a_run_that_kept_only_other_people_loses_nothing(sqlite):
    auditor.add_model("lender", lender_model(), applications(), **ROLES, db=sqlite)
    for table in (applications(8, seed=5), applications(2, seed=4)):
        auditor.run("lender", table, sample=2, **QUICK, db=sqlite)
    assert auditor.erase("C4-0000", yes=True, db=sqlite).runs == [2]
    assert auditor.run("lender", applications(8, seed=5), sample=2, **QUICK, db=sqlite).run_id == 1


def test_someone_who_was_only_flagged_stays_out_or_without_ids_the_table_is_refused(sqlite):
    auditor.add_model("lender", lender_model(), applications(), **ROLES, db=sqlite)
    auditor.add_model("unnamed", lender_model(), applications(), db=sqlite)
    table = applications(12, seed=5).assign(logged="approved")
    options = {"sample": 1, "keep": "sample", "logged_decision": "logged", **QUICK, "db": sqlite}
    flagged = "SELECT record_id FROM flagged_rows EXCEPT SELECT record_id FROM kept_decisions"
    for name in ("lender", "unnamed"):
        auditor.run(name, table, **options)
        auditor.erase(record=sql(sqlite, flagged)["record_id"][0], yes=True, db=sqlite)
    assert auditor.run("lender", table, **options).rows_offered.suppressed == 1
    with pytest.raises(UsageError, match="erased from run 2"):
        auditor.run("unnamed", table, **options)


def test_work_goes_on_after_an_erasure_from_an_unfinished_run(stocked):
    highest = sql(stocked, "SELECT id, subject FROM predictions WHERE run_id = 3").iloc[0]
    assert auditor.erase(highest["subject"], yes=True, db=stocked).runs == [3]
    others = applications(3, seed=2).query(f"customer != '{highest['subject']}'")
    again = auditor.run("lender", others, **QUICK, db=stocked)
    assert (again.status, again.audited) == ("complete", len(others))
    assert count(stocked, f"predictions WHERE id = {highest['id']}") == 0
    assert auditor.verify(head=again.head, db=stocked).problems == []


def test_an_unfinished_run_of_other_people_still_resumes(sqlite):
    stock(sqlite)
    auditor.erase("C1-0000", yes=True, db=sqlite)
    resumed = run_on_a_crowd(sqlite)
    assert (resumed.run_id, resumed.status, resumed.audited) == (3, "complete", 3)


def test_erasure_waits_for_a_run_in_progress(stocked):
    with (
        open_database(stocked) as database,
        database.exclusive("run 3"),
        pytest.raises(BusyError, match="Run 3 is in progress"),
    ):
        auditor.erase("C1-0000", yes=True, db=stocked)


def test_a_reader_that_keeps_the_log_is_reported(sqlite, monkeypatch):
    stock(sqlite)
    monkeypatch.setattr("auditor.store.engine.BUSY_SECONDS", 0)
    with open_database(sqlite) as database:
        with database.reading() as reader, pytest.raises(BusyError, match="stay in SQLite's log"):
            reader.exec_driver_sql("SELECT 1 FROM runs").all()
            auditor.erase("C1-0000", yes=True, db=sqlite)
        auditor.erase("C1-0000", yes=True, db=sqlite)
        assert b"C1-0000" not in everything(sqlite)


def test_a_file_that_cannot_be_rewritten_is_reported(sqlite, monkeypatch):
    stock(sqlite)
    monkeypatch.setattr("auditor.store.engine.BUSY_SECONDS", 0)
    with (
        open_database(sqlite) as database,
        database.writing(),
        pytest.raises(StoreError, match="erased, but may stay in the file"),
    ):
        scrub(database)


def test_a_record_is_found_where_a_run_had_no_subject_column(sqlite):
    table = applications(2, seed=5)
    auditor.add_model("m", lender_model(), applications()[["id", *FEATURES]], id="id", db=sqlite)
    auditor.run("m", table, subject="customer", **QUICK, db=sqlite)
    auditor.run("m", table, **QUICK, db=sqlite)
    assert auditor.erase("C5-0000", db=sqlite).counts["prediction"] == 4


def test_a_row_number_names_nobody_across_runs(sqlite):
    auditor.add_model("m", lender_model(), applications()[FEATURES], db=sqlite)
    for seed in (5, 6):
        auditor.run("m", applications(1, seed), **QUICK, db=sqlite)
    with pytest.raises(UsageError, match="choose with --run"):
        auditor.erase(record=0, yes=True, db=sqlite)
    assert auditor.erase(record=0, run=2, yes=True, db=sqlite).runs == [2]
    assert sql(sqlite, "SELECT run_id FROM predictions")["run_id"].tolist() == [1]


def test_every_kind_of_hold_blocks_erasure_until_it_is_released(sqlite):
    stock(sqlite)
    for scope in (
        {"subject": "C1-0000"},
        {"record": "A1-0001"},
        {"model": "lender"},
        {"run": 1},
        {},
    ):
        placed = auditor.hold("Complaint", **scope, db=sqlite)
        with pytest.raises(UsageError, match=f"Legal hold {placed.id} "):
            auditor.erase("C1-0000", yes=True, db=sqlite)
        auditor.release(placed.id, db=sqlite)
    auditor.hold("Another's complaint", subject="C1-0001", db=sqlite)
    assert auditor.erase("C1-0000", yes=True, db=sqlite).counts["prediction"] == 2


def test_purge_takes_what_is_old_and_not_held(stocked, cli):
    def purge(days, *more):
        return cli("purge", "--older-than", days, *more, "--db", stocked).stdout

    cli("hold", "--subject", "C1-0000", "--reason", "Complaint", "--db", stocked)
    cli("hold", "--run", 2, "--reason", "Inspection", "--db", stocked)
    assert auditor.list_holds(db=stocked)["reason"].tolist() == ["Complaint", "Inspection"]
    assert "subject C1-0000" in cli("hold", "--list", "--db", stocked).stdout
    assert "nothing to purge" in purge(30, "--yes")
    assert "nothing to purge" in purge(0, "--model", "unused", "--yes")
    assert "Would erase from runs 1 and 3" in purge(0) and count(stocked, "predictions") == 6
    assert "by a hold: 1 and 2" in purge(0, "--yes")
    kept = sql(stocked, "SELECT record_id FROM predictions UNION SELECT record_id FROM seen_rows")
    assert sorted(kept["record_id"]) == ["A1-0000", "A1-0001", "A1-0004"]

    for number in (2, 3):
        cli("release", number, "--db", stocked)
    purge(0, "--yes")
    assert b"C1-000" not in everything(stocked) and b"A1-000" not in everything(stocked)
    assert "nothing to purge" in purge(0)
    assert auditor.verify(db=stocked).problems == []
    cli("report", "model", "lender", "--run", 1, "-o", "model.html", "--db", stocked)
    assert "4 audited records" in Path("model.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["erase", "--yes"], "Name the person"),
        (["erase", "--subject", "", "--yes"], "cannot be blank"),
        (["erase", "--subject", "C", "--record", "A"], "not both"),
        (["erase", "--subject", "C", "--model", "lendr"], "no model 'lendr'"),
        (["purge", "--older-than", -1], "retention period"),
        (["hold", "--reason", " "], "needs a reason"),
        (["hold", "--reason", "Complaint", "--run", 9], "no run 9"),
        (["release", 1], "No hold 1 is in force"),
    ],
)
def test_bad_input_is_named(sqlite, cli, arguments, cause):
    stock(sqlite)
    assert cause in cli(*arguments, "--db", sqlite, status=2).stderr
