"""Every row that a job is offered is accounted for, and none holds up another."""

import json
from datetime import date

import pandas as pd
import pytest
from sklearn.base import clone

import auditor
from auditor.engine import keeping
from auditor.errors import TableError, UsageError
from auditor.scheduling import intake
from auditor.store import runs
from auditor.store.intakes import RowCounts
from tests.lender import FEATURES, applications, lender_model, sql
from tests.scheduling.jobs import QUICK, ROLES, Nightly, add_lender, check_names

ROWS = applications(40, seed=1).assign(at="2020-03-01")
ROWS["logged"] = lender_model().predict(ROWS[FEATURES])
IDS = ROWS["id"].tolist()
OPTIONS = {"sample": 2, "decided_at": "at", "logged_decision": "logged"}


@pytest.fixture
def job(tmp_path, sqlite):
    add_lender(sqlite)
    return Nightly(tmp_path / "job", sqlite, run=OPTIONS)


def flipped(rows):
    return rows.assign(logged=rows["logged"].map({"approved": "declined", "declined": "approved"}))


def test_a_row_that_differs_from_a_kept_one_is_kept_too_with_a_finding(job, cli):
    job.deliver("log", ROWS[:4])
    job()
    job.deliver("log", pd.concat([flipped(ROWS[:2]), ROWS[2:5], ROWS[4:5]]))
    said = cli("run", "--config", job.path, status=3).stdout
    assert "1 new, 3 already kept, 2 conflicting" in said
    assert "2 rows gave another account" in said
    assert job.kept() == sorted(IDS[:5] + IDS[:2])


def test_a_file_of_rows_that_were_all_taken_is_counted_in_an_empty_run(job, cli):
    job.deliver("log", ROWS[:4])
    job()
    job.deliver("copy", ROWS[:4])
    [run] = json.loads(cli("run", "--config", job.path, "--json").stdout)["runs"]
    assert (run["status"], run["rows_offered"]["already_kept"]) == ("empty", 4)


def test_what_a_repeated_row_adds_is_kept(job):
    bare = ROWS.drop(columns="outcome")
    job.deliver("a", bare[:2])
    job()
    job.deliver("b", bare[2:4])
    job.deliver("c", ROWS[:4])
    assert job().runs[0].rows_offered == RowCounts(new=2, already_kept=4)
    found = sql(job.db, "SELECT outcome FROM decision_history ORDER BY record_id")
    assert found["outcome"].tolist() == ROWS["outcome"][:4].tolist()


def test_a_plain_run_of_some_rows_does_not_take_them_from_the_job(job):
    auditor.run("lender", ROWS[:2], **OPTIONS, **QUICK, db=job.db)
    job.deliver("log", ROWS[:3])
    [run] = job().runs
    assert run.rows_offered == RowCounts(new=1, already_kept=2)
    assert sql(job.db, "SELECT row_count FROM run_history ORDER BY run_id").iloc[-1, 0] == 3


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"housing": "houseboat"}, "unknown categories"),
        ({"logged": "ACCEPT"}, "No logged decision"),
        ({"why": "luck"}, "No reason"),
        ({"id": None}, "has no id"),
    ],
)
def test_a_file_that_no_run_could_take_holds_up_no_other(tmp_path, sqlite, fault, cause):
    strict = clone(lender_model()).set_params(
        columntransformer__onehotencoder__handle_unknown="error"
    )
    strict.fit(applications()[FEATURES], applications()["outcome"])
    auditor.add_model("lender", strict, applications(), **ROLES, db=sqlite)
    job = Nightly(tmp_path, sqlite, run=OPTIONS, source={"files": "in/*.csv", "reasons": "why"})
    rows = ROWS.assign(why="income")
    job.deliver("bad", rows[:20].assign(**fault))
    with pytest.raises(TableError, match=rf"bad\.csv.*{cause}"):
        job()
    job.deliver("good", rows[20:24])
    with pytest.raises(TableError, match=r"bad\.csv"):
        job()
    counts = sql(sqlite, 'SELECT offered, "new", rejected FROM intake_history')
    assert (job.kept(), counts.to_numpy().tolist()) == (IDS[20:24], [[24, 4, 20]])
    assert auditor.status(db=sqlite)["unread_files"].str.contains("bad.csv").all()

    job.deliver("bad", rows[:20])
    job()
    assert job.kept() == IDS[:24]


def test_a_row_of_a_query_whose_id_cannot_be_stored_holds_up_no_other(job):
    ROWS[:3].assign(id=[IDS[0], None, "x" * 501]).to_sql("log", job.db, index=False)
    query = "SELECT * FROM log WHERE at >= :watermark"
    job.change(source={"url": job.db, "query": query, "watermark": "at", "start": "2020-01-01"})
    with pytest.raises(TableError, match="Row 1 has no id"):
        job()
    assert job.kept() == IDS[:1]


def test_a_backlog_goes_into_several_runs(job, monkeypatch):
    monkeypatch.setattr(intake, "ROWS_IN_A_RUN", 4)
    for start in (0, 2, 4, 6):
        job.deliver(start, ROWS[start : start + 3])
    assert [run.rows_offered.offered for run in job().runs] == [6, 6]
    assert job.kept() == IDS[:9]


def test_a_run_that_was_killed_while_it_kept_its_rows_goes_on(job, monkeypatch):
    def keep_one_batch(self, database, run, batch, done):
        if done:
            raise KeyboardInterrupt
        keep(self, database, run, batch, done)

    keep = keeping.Keeping._keep
    job.deliver("a", ROWS[:5])
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(keeping, "BATCH_ROWS", 2)
        patch.setattr(keeping.Keeping, "_keep", keep_one_batch)
        job()
    assert job.kept() == IDS[:2]
    job.deliver("b", ROWS[5:7])
    assert [run.rows_offered for run in job().runs] == [RowCounts(new=5), RowCounts(new=2)]


def test_an_abandoned_run_still_reports_its_conflicts(job):
    job.deliver("log", pd.concat([ROWS[:3], flipped(ROWS[:1])]))
    job(max_model_rows=1)
    job.change(run={"locality": 0.5})
    assert check_names(job().runs[0]) == {"abandoned", "conflicting_rows"}


def test_each_decision_gets_a_letter_of_its_own_whatever_its_id(job):
    job.change(reports={"subjects": "letters/{id}.html"}, run={"sample": 4})
    long = "é/" * 200
    job.deliver("a", ROWS[:4].assign(id=["twice", "twice", f"{long}1", f"{long}2"]))
    job()
    for day in (2, 3):
        job.deliver(day, ROWS[4:5].assign(id="again", at=f"2020-03-0{day}"))
        job()
    names = sorted(path.stem for path in (job.folder / "letters").iterdir())
    assert (names[:4], len(names)) == (["again", "again run 3", "twice row 0", "twice row 1"], 6)


def test_a_name_that_no_font_draws_does_not_hold_up_a_job(job):
    job.change(reports={"model": "out/{run}.pdf"}, run={"sample": 2, "logged_decision": "logged"})
    table = ROWS[:2].assign(id=["a\U0010ff00", "b\U0010ff00"], income=99, logged="declined")
    job.deliver("a", table)
    assert [path.name for path in job().reports] == ["1.html"]
    assert job().reports == []


def test_a_report_that_cannot_be_written_holds_up_no_other(job):
    job.change(reports={"model": "blocked/{run}.html", "subjects": "{run}/{id}.html"})
    (job.folder / "blocked").write_text("in the way")
    for night in (0, 1):
        job.deliver(night, ROWS[night : night + 1])
        with pytest.raises(UsageError, match="cannot be written"):
            job()
        assert (job.folder / f"{night + 1}/{IDS[night]}.html").exists()


@pytest.mark.slow
def test_a_late_night_reads_no_more_runs_than_an_earlier_one(job, monkeypatch):
    def counting(shape, values):
        read.append(values["id"])
        return parse(shape, values)

    parse, read, distinct = runs.parse, [], []
    monkeypatch.setattr(runs, "parse", counting)
    monkeypatch.setattr("auditor.scheduling.running.RUNS_BEHIND_AN_ALERT", 3)
    monkeypatch.setattr("auditor.store.schedule.RUNS_REMEMBERED", 3)
    for night in range(1, 15):
        read.clear()
        job.deliver(night, ROWS[2 * night : 2 * night + 2])
        job(day=date(2030, 1, night))
        distinct.append(len(set(read)))
    assert distinct[-1] == distinct[-4] <= 9
