"""A job does not take an erased decision again, and still takes the new ones."""

import pandas as pd
import pytest

import auditor
from auditor.store.intakes import RowCounts
from auditor.store.suppression import KEY_VARIABLE
from tests.lender import applications
from tests.scheduling.jobs import QUICK, Nightly, add_lender, add_version_without_pets, check_names

ROWS = applications(12, seed=1).assign(
    customer=lambda table: "C" + table["id"],
    at=pd.date_range("2020-03-01 10:00:07", periods=12, freq="min"),
    serial=range(12),
)
IDS = ROWS["id"].tolist()

timed_or_not = pytest.mark.parametrize("timed", [True, False], ids=["timed", "untimed"])


@pytest.fixture
def job(tmp_path, sqlite, timed):
    """It has taken four rows, and the second of them has been erased."""
    add_lender(sqlite)
    run = {"sample": 1} | ({"decided_at": "at"} if timed else {})
    job = Nightly(tmp_path / "job", sqlite, run=run)
    job.deliver("log", ROWS[:4])
    job()
    auditor.erase(ROWS["customer"][1], yes=True, db=sqlite)
    return job


@timed_or_not
def test_the_erased_decision_stays_out_and_a_later_one_about_the_person_comes_in(job):
    later = ROWS[1:2].assign(income=99.0, at=pd.Timestamp("2020-04-01"))
    job.deliver("elsewhere", pd.concat([ROWS[4:6], later, ROWS[:2]]))
    [run] = job().runs
    assert run.rows_offered == RowCounts(new=3, already_kept=1, suppressed=1)
    assert ("held_back" not in check_names(run), job.kept()) == (True, IDS[:6])


@timed_or_not
def test_after_a_purge_old_rows_stay_away_and_new_ones_under_the_old_name_come_in(job):
    auditor.purge(0, yes=True, db=job.db)
    job.deliver("log", ROWS[4:8])
    job.deliver("history", ROWS[:4])
    assert job().runs[0].rows_offered == RowCounts(new=4, suppressed=4)
    assert job.kept() == IDS[4:8]


@pytest.mark.parametrize("timed", [True])
def test_a_job_with_a_new_name_audits_the_kept_rows_but_not_the_erased_one(job):
    job.change(name="afresh")
    [run] = job().runs
    assert (run.status, run.rows_offered) == ("complete", RowCounts(already_kept=3, suppressed=1))


@pytest.mark.parametrize("timed", [False])
def test_a_row_with_nothing_but_its_id_to_go_by_is_held_back_with_a_finding(job):
    add_version_without_pets(job.db)
    job.deliver("log", ROWS[:5].drop(columns="pets"))
    [run] = job().runs
    assert run.rows_offered == RowCounts(new=1, already_kept=3, suppressed=1, doubtful=1)
    assert "held_back" in check_names(run)


@pytest.mark.parametrize("timed", [True])
@pytest.mark.parametrize("key", ["", "another key, of thirty-two characters or more"])
def test_without_the_key_a_job_refuses_to_run(job, cli, monkeypatch, tmp_path, key):
    monkeypatch.setenv("AUDITOR_CONFIG_DIR", str(tmp_path / "new pod"))
    monkeypatch.setenv(KEY_VARIABLE, key)
    assert KEY_VARIABLE in cli("run", "--config", job.path, "--trust", status=2).stderr
    assert job.statuses() == ["complete"]
    assert not (tmp_path / "new pod" / "suppression.key").exists()


@timed_or_not
def test_an_interrupted_run_gives_back_every_row_but_the_erased_one(job):
    job.change(run={"sample": 4})
    job.deliver("more", ROWS[4:8])
    assert job(max_model_rows=1).exit_status == 4
    auditor.erase(ROWS["customer"][6], yes=True, db=job.db)
    job()
    assert [each for each in job.audited() if each >= IDS[4]] == [IDS[4], IDS[5], IDS[7]]


def test_a_job_that_keeps_only_its_sample_takes_each_row_once_and_nobody_who_was_erased(
    tmp_path, lender
):
    job = Nightly(tmp_path / "job", lender, run={"sample": 2, "keep": "sample", "decided_at": "at"})
    job.deliver("first", ROWS[:6].assign(at=ROWS["at"] + pd.Timedelta("0.6s")))
    assert job(max_model_rows=1).exit_status == 4
    assert job().runs[0].rows_offered == RowCounts(new=2, unsampled=4)
    erased, other, *_ = ROWS[:6].index[~ROWS["id"][:6].isin(job.kept())]
    assert auditor.erase(ROWS["customer"][erased], yes=True, db=lender).matched == 1

    a_minute_later = ROWS.loc[[other]].assign(at=ROWS["at"] + pd.Timedelta("1min"))
    job.deliver("again", pd.concat([ROWS[:7], a_minute_later]))

    counts = RowCounts(new=2, already_kept=2, unsampled=3, suppressed=1)
    assert (job().runs[0].rows_offered, job.statuses()) == (counts, ["complete"] * 2)
    plain = auditor.run("lender", ROWS[:6], decided_at="at", sample=1, **QUICK, db=lender)
    assert (plain.rows_offered.suppressed, IDS[erased] in job.kept()) == (1, False)
    assert auditor.verify(db=lender).problems == []
