"""A job notices silence and a broken feed, and its report agrees with its exit status."""

from datetime import date, timedelta

import pytest

import auditor
from auditor.analysis.volume import on_day
from tests.lender import FEATURES, applications, lender_model
from tests.scheduling.jobs import Nightly, Receiver, add_lender

MONDAY = date(2030, 1, 7)


def day(number):
    return MONDAY + timedelta(days=number)


def alarms(rows):
    """The days, from a Monday, that have a finding above a note."""
    found = {
        last: list(on_day(day(last), {day(n): rows[n] for n in range(last + 1)}))
        for last in range(len(rows))
    }
    return {n: own[0].check_name for n, own in found.items() if own and own[0].severity != "note"}


WEEK = [900, 1000, 1100, 950, 1000, 0, 0]


def test_a_weekend_may_lack_rows_unless_it_usually_has_them():
    assert alarms(WEEK * 4) == {}
    assert set(alarms([1000] * 12 + [0, 0])) == {12, 13}
    assert set(alarms([1000] * 4 + [0] * 3)) == {4, 6}
    assert alarms([1000] * 5 + [30, 20]) == {}
    assert not list(on_day(day(12), {day(5): 9000, day(6): 0, day(11): 1000, day(12): 0}))
    assert set(alarms([*WEEK * 2, 900, 0, *WEEK[2:]])) == {15}
    assert alarms([900, 1000, 1100, 950, 1000, 300, 250] * 4) == {}


def test_a_long_silence_never_becomes_usual():
    assert set(alarms([1000] * 7 + [0] * 60)) == set(range(7, 67))
    assert set(alarms([0] * 4)) == {1, 2, 3}
    monthly = ([1000] + [0] * 29) * 6
    assert max(alarms(monthly)) < 70 and 199 in alarms(monthly + [0] * 20)


def test_far_fewer_rows_than_usual_are_a_finding_unless_rows_are_always_few():
    assert alarms([90_000] + [1000] * 14 + [400, 5000]) == {15: "row_count"}
    assert alarms([20] * 8 + [3]) == {}


@pytest.fixture
def job(tmp_path, sqlite):
    add_lender(sqlite)
    with Receiver() as receiver:
        nightly = Nightly(tmp_path / "job", sqlite, run={"sample": 2}, alerts={"a": receiver.url})
        nightly.change(reports={"model": "{day}.html"})
        nightly.messages = receiver.messages
        yield nightly


def page(job, number):
    return " ".join((job.folder / f"{day(number)}.html").read_text().split())


def test_silence_is_told_once_and_status_names_the_file_that_lies_unread(job, cli):
    (job.folder / "in" / "README.txt").write_text("The exports.")
    job.deliver("first", applications(30, seed=1))
    assert job(day=day(0)).exit_status == 0
    assert auditor.status(db=job.db)[["problem", "unread_files"]].iloc[0].tolist() == ["", ""]

    misnamed = job.folder / "in" / "second.CSV"
    applications(30, seed=2).to_csv(misnamed, index=False)
    assert [job(day=day(n)).exit_status for n in (1, 2)] == [3, 3]
    assert [each["title"] for each in job.messages] == ["nightly: No rows have arrived for 1 day"]
    shown = cli("status", "--db", job.db, status=3).stdout
    assert "silent, unread files" in shown and "in/second.CSV" in shown and "README" not in shown

    misnamed.rename(misnamed.with_suffix(".csv"))
    assert job(day=day(3)).exit_status == 0
    cli("status", "--db", job.db, status=0)
    assert job(day=day(4)).exit_status == 3 and len(job.messages) == 2


def test_a_job_that_is_called_hourly_waits_for_the_day_to_end(job):
    job.change(every_hours=1)
    job.deliver("first", applications(30, seed=1))
    assert [job(day=day(n)).exit_status for n in range(3)] == [0, 0, 3]


def test_a_broken_feed_fails_each_night_until_it_is_mended_and_is_told_once(job):
    statuses = []
    for night in range(5):
        table = applications(500, seed=night + 1)
        job.deliver(night, table.assign(housing="Zyxwv") if night in (2, 3) else table)
        statuses.append(job(day=day(night)).exit_status)

    assert statuses == [0, 0, 3, 3, 0]
    (message,) = job.messages
    assert message["title"].startswith("nightly: The input housing holds the same value throughout")
    assert "Rows decided" not in message["message"]
    assert "auditor history affected --run 3" in message["message"] and "Zyxwv" not in str(message)
    assert ["attention.</b> The input housing" in page(job, n) for n in (1, 2)] == [False, True]
    assert "Day by day" not in page(job, 0) and "housing: stability index" in page(job, 4)
    rows_chart = page(job, 4).partition('aria-label="Rows"')[2].partition("</svg>")[0]
    assert (rows_chart.count("<circle"), rows_chart.count("h5.4v5.4")) == (3, 2)


def test_a_weekly_mix_of_people_is_told_once_but_a_lasting_or_broken_one_stays_open(job):
    def status(night, change=lambda table: table):
        job.deliver(night, change(applications(500, seed=night + 1)))
        return job(day=day(night)).exit_status

    def poorer(table):
        return table.assign(income=table["income"] - 8)

    assert [status(0), status(5, poorer), status(7), status(12, poorer)] == [0, 3, 0, 0]
    assert len(job.messages) == 1
    assert [status(14, poorer), status(19, poorer)] == [3, 3]
    assert [status(21), status(26, lambda table: table.assign(income=50))] == [0, 3]


def test_a_fault_that_was_there_all_along_stands_in_the_report_too(job):
    for night in range(2):
        job.deliver(night, applications(500, seed=night + 1).assign(debt=0))
    first = job(day=day(0))
    job.deliver("later", applications(500, seed=9).assign(debt=0))
    second = job(day=day(1))

    assert (first.exit_status, second.exit_status, second.runs[0].exit_status) == (3, 0, 0)
    assert [f.quiet for f in second.runs[0].findings if f.topic == "debt"] == ["standing"]
    assert "1 finding needs attention" in page(job, 0)
    assert "Nothing new needs attention.</b> 1 finding below is standing" in page(job, 1)
    assert auditor.status(db=job.db)["findings"].tolist() == [0]


def test_a_reason_that_begins_to_be_wrong_is_open(job):
    job.change(run={"sample": 40}, source={"files": "in/*.csv", "reasons": ["reason"]})
    found = []
    for night, wrong in enumerate([False, False, True]):
        table = applications(300, seed=night + 1)
        declined = lender_model().predict(table[FEATURES]) == "declined"
        true = (table["income"] - 50 < 0.8 * (20 - table["debt"])).map(
            {True: "income", False: "debt"}
        )
        job.deliver(night, table.assign(reason=true.mask(declined & wrong, "pets").where(declined)))
        found.append({(each.check_name, each.topic) for each in job(day=day(night)).open_findings})

    assert found[:2] == [set(), set()]
    assert ("more_contradicted_reasons", "pets up") in found[2]
    for check in ("more_contradicted_reasons", "more_reasons_left_out"):
        assert [name for name, _ in found[2]].count(check) == 1
