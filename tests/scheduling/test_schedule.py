"""Job files, their sources, and the status of it all."""

import json
import os
from datetime import date
from pathlib import Path

import pandas as pd
import pytest

import auditor
from auditor.data.readers import read_chunks
from auditor.errors import BusyError, TableError
from auditor.scheduling import queries, source
from auditor.scheduling.job import read_job
from tests.lender import applications, results, sql
from tests.scheduling.jobs import Nightly, add_lender, exit_status, kill, paused

ROWS = applications(12, seed=1)
IDS = ROWS["id"].tolist()


@pytest.fixture
def job(tmp_path, sqlite):
    add_lender(sqlite)
    return Nightly(tmp_path / "job", sqlite)


def test_late_and_repeated_rows_are_each_audited_once(tmp_path, lender):
    job = Nightly(tmp_path / "job", lender)
    job.deliver("tuesday", ROWS.iloc[[0, 1, 1, 2]])
    job()
    job.deliver("monday", ROWS.iloc[2:5].astype({"debt": float}))
    job.deliver("tuesday", ROWS.iloc[[0, 1, 2, 5]])
    job()
    again = job()

    assert job.audited() == IDS[:6]
    assert job.statuses() == ["complete", "complete"]
    assert [run.run_id for run in again.runs] == [2]


def test_a_record_that_is_decided_anew_is_audited_anew(job):
    job.deliver("first", ROWS.head(2))
    job()
    job.deliver("second", ROWS.head(2).assign(income=[ROWS["income"][0], 99.0]))
    job()
    assert job.audited() == [IDS[0], IDS[1], IDS[1]]


def test_after_a_kill_a_run_keeps_its_own_rows_whatever_arrived_since(tmp_path, lender):
    calm = Nightly(tmp_path / "calm", f"sqlite:///{tmp_path / 'calm.db'}")
    add_lender(calm.db)
    job = Nightly(tmp_path / "job", lender)
    for each in (calm, job):
        each.deliver("b", ROWS.head(8))
    calm()
    kill("run", "--config", job.path, after_rows=2)
    for each in (calm, job):
        each.deliver("a", ROWS.tail(6).astype({"debt": float}))
    calm()

    assert [run.run_id for run in job().runs] == [1, 2]
    assert [results(lender, n) for n in (1, 2)] == [results(calm.db, n) for n in (1, 2)]


@pytest.mark.parametrize("change", ["settings", "rows"])
def test_a_run_that_cannot_go_on_gives_back_the_rows_it_did_not_audit(job, cli, change):
    job.deliver("yesterday", ROWS.head(1))
    job()
    job.deliver("today", ROWS.iloc[1:4])
    assert job(max_model_rows=1).exit_status == 4
    if change == "settings":
        job.change(run={"locality": 0.5})
    else:
        job.deliver("today", ROWS.iloc[1:4].assign(outcome=None))

    assert [each.check_name for each in job().open_findings] == ["abandoned"]
    job(day=date(2030, 1, 1))
    assert job.statuses() == ["complete", "abandoned", "complete", "empty"]
    assert job.audited() == IDS[:4]
    cli("verify", "--db", job.db)


def test_two_copies_of_a_job_do_not_both_work(job):
    job.deliver("today", ROWS.head(3))
    with paused("run", "--config", job.path, after_rows=1) as first, pytest.raises(BusyError):
        job()
    assert exit_status(first) == 0
    assert job.audited() == IDS[:3]


def test_each_day_with_no_rows_is_recorded_once(job):
    """A second day on which the job has never had rows is a finding."""
    statuses = [job(day=date(2030, 1, day)).exit_status for day in (1, 1, 2)]
    job.deliver("header only", ROWS.head(0))
    job(day=date(2030, 1, 2))
    assert (statuses, job.statuses()) == ([0, 0, 3], ["empty"] * 3)


def test_a_missing_folder_is_no_empty_day(job):
    job.change(source={"files": "unmounted/**/*.csv"})
    with pytest.raises(TableError, match="unmounted cannot be read"):
        job()
    assert auditor.status(db=job.db)["problem"].tolist() == ["failing"]


def test_a_file_that_cannot_be_read_fails_the_job_and_holds_up_no_other(job):
    job.change(reports={"model": "{run}.html"})
    job.deliver("a", ROWS.head(2).drop(columns="income"))
    job.deliver("b", ROWS.iloc[2:4])
    for day in (1, 2):
        with pytest.raises(TableError, match=r"a\.csv"):
            job(day=date(2030, 1, day))
    assert (job.audited(), job.statuses()) == (IDS[2:4], ["complete"])
    assert (job.folder / "1.html").exists()
    status = auditor.status(db=job.db).squeeze()
    assert status["problem"] == "failing, unread files" and "a.csv" in status["unread_files"]
    job.deliver("a", ROWS.head(2))
    job()
    assert job.audited() == IDS[:4]


def test_a_file_that_grows_while_it_is_read_is_not_taken(job, monkeypatch):
    def read_as_it_grows(*arguments, **options):
        chunks = list(read_chunks(*arguments, **options))
        job.deliver("today", ROWS.head(3))
        yield from chunks

    job.deliver("today", ROWS.head(2))
    monkeypatch.setattr(source, "read_chunks", read_as_it_grows)
    with pytest.raises(BusyError, match="changed while it was read"):
        job()
    assert job.statuses() == []


def test_a_file_is_left_until_it_has_settled(job):
    job.deliver("today", ROWS.head(2))
    job.change(source={"files": "in/*.csv", "settle_seconds": 3600})
    job()
    job.change(source={"files": "in/*.csv"})
    job()
    assert job.statuses() == ["empty", "complete"]


@pytest.mark.parametrize(("cut", "taken_meanwhile"), [(3, IDS[:2]), (15, [])])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_row_in_which_the_writer_paused_waits(job, cli, cut, taken_meanwhile, encoding):
    rows = ROWS.head(3).drop(columns="debt").assign(debt=[10, 20, 12345])
    text, file = rows.to_csv(index=False), job.folder / "in/today.csv"
    file.write_text(text[:-cut], encoding)
    assert "no line end" in cli("run", "--config", job.path, status=4).stderr
    assert job.audited() == taken_meanwhile

    file.write_text(text, encoding)
    job()
    debts = sql(job.db, "SELECT value FROM scores WHERE feature = 'debt'")["value"]
    assert sorted(debts.str.replace(",", "").astype(float)) == [10, 20, 12345]


def test_an_interrupted_run_waits_for_its_file_to_be_whole_again(job):
    job.deliver("log", ROWS.head(3))
    assert job(max_model_rows=1).exit_status == 4
    (job.folder / "in/log.csv").write_text(ROWS.head(4).to_csv(index=False)[:-20])
    with pytest.raises(BusyError):
        job()
    job.deliver("log", ROWS.head(4))
    job()
    assert (job.statuses(), job.audited()) == (["complete", "complete"], IDS[:4])


def test_a_last_row_that_is_never_ended_is_taken_only_on_request(job):
    file = job.folder / "in/today.csv"
    file.write_text(ROWS.head(2).to_csv(index=False).rstrip())
    os.utime(file, (0, 0))
    with pytest.raises(TableError, match="set settle_seconds"):
        job()
    assert job.audited() == IDS[:1]
    job.change(source={"files": "in/*.csv", "settle_seconds": 60})
    job()
    assert job.audited() == IDS[:2]


def test_a_query_finds_a_row_however_late_and_reads_little_else(
    tmp_path, lender, monkeypatch, caplog
):
    def night(rows, *times):
        logged = ROWS.iloc[rows].assign(LoggedAt=pd.to_datetime(times))
        logged.to_sql("log", lender, if_exists="append", index=False)
        caplog.clear()
        job()
        [line] = [each for each in caplog.records if hasattr(each, "new_rows")]
        return line.new_rows, line.repeated_rows

    caplog.set_level("INFO")
    monkeypatch.setattr(queries, "MOST_SPANS", 3)
    monkeypatch.setenv("WAREHOUSE", lender)
    query = 'SELECT * FROM log WHERE "LoggedAt" >= :watermark; '
    source = {"url": "${WAREHOUSE}", "query": query, "watermark": "loggedat", "overlap": 3}
    job = Nightly(tmp_path / "job", lender, source=source | {"start": date(2020, 1, 5)})
    before_the_start, far_ahead = "2020-01-01", "2199-01-01"

    assert night([0, 1, 2], before_the_start, "2020-01-20", far_ahead) == (2, 0)
    assert night([3, 1], "2020-02-20", "2020-02-21") == (1, 3)
    for month in (3, 4, 5):
        night([month + 1], f"2020-0{month}-20")
    night([])
    assert night([]) == (0, 2)  # Those of May and of 2199.
    assert night([7], "2020-01-06") == (1, 5)  # And the three in its span, but none later.
    assert night([]) == (0, 2)
    assert job.audited() == IDS[1:8]


@pytest.mark.parametrize(("recount", "audited"), [(True, IDS[:4]), (False, IDS[:3])])
def test_a_watermark_can_be_a_serial_number(job, recount, audited):
    query = "SELECT * FROM log WHERE serial >= :watermark -- Loaded in order."
    source = {"url": job.db, "query": query, "watermark": "serial", "start": 0, "overlap": 500}
    job.change(source=source | {"recount": recount})
    for rows, serials in ([0, 1], [1000, 2017]), ([], []), ([2, 3], [1600, 1400]):
        logged = ROWS.iloc[rows].assign(serial=serials)
        logged.to_sql("log", job.db, if_exists="append", index=False)
        job()
    assert job.audited() == audited
    assert "17" not in sql(job.db, "SELECT watermark FROM jobs").iloc[0, 0]


def test_each_decision_is_judged_by_its_own_reasons_and_attributions(job):
    source = {"files": "in/*.csv", "reasons": "why", "explanations": {"firm": "shap_"}}
    job.change(source=source)
    rows = ROWS.head(2).assign(id="twice", why=["income", "debt"], shap_version="0.51")
    job.deliver("a", rows.assign(SHAP_income=[0.5, 0.25], shap_region_north=1, shap_region_west=2))
    job()

    own = "JOIN predictions p ON p.id = prediction_id WHERE {} ORDER BY row_number, 1"
    claimed = "SELECT feature, importance FROM importances " + own.format("explainer = 'firm'")
    assert sql(job.db, claimed).to_numpy().tolist() == [
        *(["income", 0.5], ["region", 3]),
        *(["income", 0.25], ["region", 3]),
    ]
    sent = sql(job.db, "SELECT reason FROM sent_reasons " + own.format("reason IS NOT NULL"))
    assert sent["reason"].tolist() == ["income", "debt"]

    job.deliver("b", ROWS.tail(2).assign(why="debt"))
    with pytest.raises(TableError, match="begins with 'shap_'"):
        job()


def test_reports_are_written_once_and_tried_again_if_they_fail(job, cli):
    reports = {"model": "out/{day}-{run}.html", "subjects": "out/letters/{id}.html"}
    job.change(reports=reports, source={"files": "in/*.csv", "reasons": "why"})
    job.deliver("today", ROWS.head(2).assign(why="income"))
    (job.folder / "out").write_text("in the way")
    assert (
        "cannot be written" in cli("run", "--config", job.path, "--day=2030-01-01", status=2).stderr
    )
    (job.folder / "out").unlink()

    names = [path.name for path in job().reports]

    assert sorted(names) == ["2030-01-01-1.html", f"{IDS[0]}.html", f"{IDS[1]}.html"]
    assert "Were the reasons that were sent true?" in (job.folder / "out" / names[0]).read_text()
    assert job().reports == []


def test_status_shows_what_is_overdue(job, cli):
    add_lender(job.db, "unused")
    job()
    assert "never run" in cli("status", "--db", job.db).stdout
    sql(job.db, "UPDATE jobs SET caught_up_at = datetime('now', '-31 hours')")
    lines = json.loads(cli("status", "--json", "--db", job.db, status=3).stdout)
    assert [(each["model"], each["status"], each["problem"]) for each in lines] == [
        ("lender", "empty", "overdue"),
        ("unused", "never run", ""),
    ]


def test_logs_can_be_json_and_name_no_record(job, cli):
    job.deliver("today", ROWS.head(2))
    done = cli("--log-format", "json", "run", "--config", job.path, "--json")
    lines = [json.loads(line) for line in done.stderr.splitlines()]
    assert lines[0]["new_rows"] == lines[-1]["audited"] == 2
    assert IDS[0] not in done.stderr
    assert json.loads(done.stdout)["runs"][0]["status"] == "complete"
    failed = cli("--log-format", "json", "run", "--config", "absent.toml", status=2)
    assert json.loads(failed.stderr)["level"] == "error"


@pytest.mark.parametrize(
    ("sections", "cause"),
    [
        ({"source": {}}, "needs either files"),
        ({"source": {"files": "*.csv", "url": "sqlite://"}}, "needs either files"),
        ({"source": {"url": "u", "query": "q", "watermark": "w", "start": 0}}, ":watermark"),
        ({"run": {"sampel": 5}}, "sampel is not a known name"),
        ({"run": {"keep": "sample"}}, "'sample' needs decided_at"),
        ({"run": {"only": "A"}}, "only cannot be set"),
        ({"checks": {"mute": "drift"}}, "which is none of"),
        ({"reports": {"model": "report.docx"}}, "must end in .pdf"),
        ({"reports": {"subjects": "letter.pdf"}}, "{id}"),
        ({"alerts": {"team": "${NOT_SET_ANYWHERE}"}}, "NOT_SET_ANYWHERE, which is not set"),
        ({"alerts": {"team": "nonsense://hunter2"}}, "'team' is not a URL"),
        ({"alerts": {"team": "http://127.0.0.1/hook"}}, "json:// in place of http://"),
    ],
)
def test_a_faulty_job_file_gets_one_sentence(tmp_path, sqlite, cli, sections, cause):
    said = cli("run", "--config", Nightly(tmp_path, sqlite, **sections).path, status=2).stderr
    assert cause in said
    assert said.count("\n") == 1
    assert "hunter2" not in said


@pytest.mark.parametrize("arguments", [["lender"], ["--config", "job.toml", "--sample", "5"]])
def test_run_takes_a_table_or_a_job_file(cli, arguments):
    assert "--config" in cli("run", *arguments, status=2).stderr


@pytest.mark.parametrize("name", ["nightly.toml", "warehouse.toml"])
def test_the_example_job_files_are_valid(name):
    assert read_job(Path(__file__).parents[2] / "examples/scheduling" / name, {}).model == "credit"
