"""A job does not take an erased decision again, and still takes the new ones."""

import pandas as pd
import pytest
from sklearn.base import clone

import auditor
from auditor.errors import UsageError
from tests.lender import FEATURES, applications, lender_model, sql
from tests.scheduling.jobs import ROLES, Nightly, add_lender

ROWS = applications(12, seed=1).assign(
    customer=lambda table: "C" + table["id"],
    at=pd.date_range("2020-03-01 10:00:07", periods=12, freq="min"),
    serial=range(12),
)
IDS = ROWS["id"].tolist()

timed_or_not = pytest.mark.parametrize("timed", [True, False], ids=["timed", "untimed"])


@pytest.fixture
def job(tmp_path, sqlite, timed):
    """It audits one row of a run, and takes them all."""
    add_lender(sqlite)
    return Nightly(
        tmp_path / "job", sqlite, run={"sample": 1} | ({"decided_at": "at"} if timed else {})
    )


def erase(job, row):
    assert auditor.erase(ROWS["customer"][row], yes=True, db=job.db).counts["seen row"]


def taken(job):
    """By their numbers in ROWS."""
    found = sql(job.db, "SELECT record_id FROM seen_rows WHERE job IS NOT NULL")["record_id"]
    return sorted(map(IDS.index, found))


def held_back(result):
    return [each.headline for each in result.open_findings if each.check_name == "held_back"]


@timed_or_not
@pytest.mark.parametrize("erased", [0, 2, 3])
def test_a_file_may_be_touched_copied_and_added_to(job, erased):
    job.deliver("log", ROWS[:4])
    job()
    erase(job, erased)
    for name, end in ("log", 4), ("copy", 4), ("log", 6), ("rolling", 8):
        job.deliver(name, ROWS[:end])
        assert held_back(job()) == []
        assert taken(job) == [row for row in range(end) if row != erased]


@timed_or_not
def test_a_later_decision_about_the_person_is_audited(job):
    job.deliver("log", ROWS[:3])
    job()
    erase(job, 1)
    again = ROWS[1:2].assign(income=99.0, at=pd.Timestamp("2020-04-01"))
    job.deliver("log", pd.concat([ROWS[:3], again]))
    job()
    own = sql(job.db, "SELECT inputs FROM predictions WHERE record_id = :id", id=IDS[1])["inputs"]
    assert ['"income":99' in each for each in own] == [True]


@pytest.mark.parametrize("timed", [False])
def test_removal_at_the_source_and_a_name_that_is_used_again_lose_no_row(job):
    job.deliver("today", ROWS[:3])
    job()
    erase(job, 1)
    job.deliver("today", ROWS.iloc[[0, 2, 3]])
    job()
    job.deliver("today", ROWS[4:7])
    job()
    assert taken(job) == [0, 2, 3, 4, 5, 6]


@timed_or_not
def test_purged_rows_stay_away(job):
    job.deliver("log", ROWS[:3])
    job()
    auditor.purge(0, yes=True, db=job.db)
    (job.folder / "in/log.csv").rename(job.folder / "in/renamed.csv")
    assert (held_back(job()), taken(job)) == ([], [])
    job.deliver("renamed", ROWS[:0])  # As its writer begins it again.
    job()
    later = ROWS[3:5].assign(at=pd.Timestamp("2020-04-01"))
    job.deliver("renamed", pd.concat([ROWS[:3], later]))
    job()
    assert taken(job) == [3, 4]


@timed_or_not
def test_rows_that_cannot_be_told_from_an_erased_one_are_a_finding_once(job, cli):
    job.deliver("log", ROWS[:4])
    job()
    erase(job, 1)
    job.deliver("log", ROWS.iloc[[3, 4, 2, 1, 0]])
    said = cli("run", "--config", job.path, status=3).stdout
    assert "2 rows could not be told from erased ones" in said
    job.deliver("log", ROWS.iloc[[3, 4, 2, 1, 0]])
    assert (job().exit_status, taken(job)) == (0, [0, 2, 3])
    assert auditor.verify(db=job.db).problems == []


@timed_or_not
def test_an_interrupted_run_gives_back_every_row_but_the_erased_one(job):
    job.change(run={"sample": 4})
    job.deliver("log", ROWS[:4])
    assert job(max_model_rows=1).exit_status == 4
    erase(job, 2)
    for _ in range(2):
        job()
        assert job.audited() == [IDS[0], IDS[1], IDS[3]]
        job.deliver("log", ROWS[:4])


@timed_or_not
def test_the_overlap_of_a_query_brings_nobody_back(tmp_path, lender, timed):
    def night(rows):
        rows.to_sql("decisions", lender, if_exists="append", index=False)
        return held_back(job())

    query = "SELECT * FROM decisions WHERE serial >= :watermark ORDER BY random()"
    source = {"url": lender, "query": query, "watermark": "serial", "start": 0}
    options = {"sample": 1} | ({"decided_at": "at"} if timed else {})
    job = Nightly(tmp_path / "job", lender, source=source, run=options)
    night(ROWS[:4])
    erase(job, 1)
    erase(job, 3)
    assert night(ROWS[4:6]) == []
    assert taken(job) == [0, 2, 4, 5]
    auditor.purge(0, yes=True, db=lender)
    assert night(ROWS[6:8].assign(at=pd.Timestamp("2020-04-01")))  # No known row vouches for them.
    assert taken(job) == [6, 7]


@pytest.mark.parametrize("timed", [True])
def test_only_the_run_the_row_number_and_the_hour_stay(job):
    job.deliver("log", ROWS[:3])
    job()
    digest = sql(job.db, "SELECT digest FROM seen_rows WHERE row_number = 1").iloc[0, 0]
    erase(job, 1)
    job.deliver("log", ROWS[:3])
    job()
    assert sql(job.db, "SELECT * FROM gaps").to_numpy().tolist() == [[1, 1, "2020-03-01 10h"]]
    files = [each for each in job.folder.parent.glob("audits.db*") if each.is_file()]
    stored = b"".join(each.read_bytes() for each in files)
    assert [each for each in (digest, IDS[1], "10:01:07") if each.encode() in stored] == []


@timed_or_not
def test_a_version_with_other_inputs_takes_no_old_row_again(job):
    job.deliver("log", ROWS[:4])
    job()
    erase(job, 2)
    inputs = FEATURES[:-1]  # Without pets.
    model = clone(lender_model()).fit(applications()[inputs], applications()["outcome"])
    auditor.add_model("lender", model, applications(), **ROLES, db=job.db)
    job.deliver("log", ROWS[:6])
    job.deliver("narrow", ROWS[6:8].drop(columns="pets").assign(at=pd.Timestamp("2020-04-01")))
    job()
    assert taken(job) == [0, 1, 3, 4, 5, 6, 7]


@timed_or_not
def test_a_job_cannot_come_to_know_its_rows_in_another_way(job, timed):
    job.deliver("log", ROWS[:2])
    job()
    job.values["run"].pop("decided_at", None)
    job.change(run={} if timed else {"decided_at": "at"})
    with pytest.raises(UsageError, match="take its old rows again"):
        job()


@pytest.mark.parametrize("timed", [True])
def test_another_files_row_in_the_hour_of_an_erased_one_is_a_finding(job):
    job.deliver("north", ROWS[:1])
    job()
    erase(job, 0)
    job.deliver("south", ROWS[1:2])
    assert held_back(job()) == ["1 row could not be told from erased ones, and went unaudited"]


@timed_or_not
def test_a_late_row_does_not_change_places_with_an_erased_one(tmp_path, lender, timed):
    query = "SELECT * FROM late WHERE at >= :watermark"
    source = {"url": lender, "query": query, "watermark": "at", "start": "2020-01-01"}
    options = {"sample": 1} | ({"decided_at": "at"} if timed else {})
    job = Nightly(tmp_path / "job", lender, source=source, run=options)
    ROWS.iloc[[0, 1, 3]].to_sql("late", lender, index=False)
    job()
    erase(job, 3)
    ROWS[2:3].to_sql("late", lender, if_exists="append", index=False)
    assert held_back(job())
    assert taken(job) == [0, 1]


@pytest.mark.parametrize("timed", [False])
def test_a_file_may_have_its_newest_rows_on_top(job):
    for end in (2, 4, 6):
        job.deliver("log", ROWS[:end][::-1])
        job()
    erase(job, 0)
    erase(job, 1)
    job.deliver("log", ROWS[:8][::-1])
    assert (held_back(job()), taken(job)) == ([], [2, 3, 4, 5, 6, 7])
