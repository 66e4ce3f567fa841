"""Jobs that version 0.1.0 ran go on, take nothing twice, and bring back nobody whom it erased."""

import gzip

import pandas as pd
import pytest

import auditor
from auditor.errors import TableError, UsageError
from auditor.store.intakes import RowCounts
from tests.formats.jobs.make import ERASED, FOLDER, JOBS, ROWS, TAKEN, deliver, job_file
from tests.lender import sql
from tests.scheduling.jobs import QUICK, check_names

IDS = ROWS["id"].tolist()
UNSAMPLED = 5
"""A row that no job audited."""


class Upgraded:
    def __init__(self, folder, name):
        self.folder, self.name, self.db = folder, name, f"sqlite:///{folder}/auditor.db"
        (folder / "auditor.db").write_bytes(gzip.decompress((FOLDER / "0002.db.gz").read_bytes()))
        auditor.upgrade_database(db=self.db)
        self.path, self.sampled = job_file(folder, name), self.kept()
        assert UNSAMPLED not in self.sampled

    def night(self, rows, file=""):
        deliver(self.folder, self.name, rows, file)
        return auditor.run_job(self.path).runs[-1]

    def kept(self):
        query = "SELECT record_id FROM decision_history WHERE model = :name"
        return sorted(map(IDS.index, sql(self.db, query, name=self.name)["record_id"]))


@pytest.mark.parametrize("name", JOBS)
def test_the_erased_row_is_held_back_once_and_only_new_rows_are_audited(tmp_path, name):
    job = Upgraded(tmp_path, name)
    first = job.night(ROWS[:TAKEN])
    old = RowCounts(already_kept=len(job.sampled), unsampled=TAKEN - 1 - len(job.sampled))
    assert first.rows_offered == old + RowCounts(suppressed=1, doubtful=1)
    assert (first.status, "held_back" in check_names(first)) == ("empty", True)

    second = job.night(ROWS[:12][::-1], file=" renamed")

    assert second.rows_offered == old + RowCounts(new=4, suppressed=1)
    assert "held_back" not in check_names(second)
    assert job.kept() == [*job.sampled, *range(TAKEN, 12)]
    assert auditor.verify(head=(FOLDER / "0002.head").read_text(), db=job.db).problems == []


def test_with_times_later_rows_are_audited_at_once_and_the_erased_one_never(tmp_path):
    job = Upgraded(tmp_path, "timed")
    assert job.night(ROWS[TAKEN:12]).rows_offered == RowCounts(new=4)
    without_fractions = ROWS[:TAKEN].assign(at=ROWS["at"].dt.floor("s"))
    assert job.night(without_fractions).status == "empty"
    assert job.kept() == [*job.sampled, *range(TAKEN, 12)]
    job.path.write_text(job.path.read_text().replace('decided_at = "at"', ""))
    with pytest.raises(UsageError, match="needs its decided_at"):
        job.night(ROWS)


def test_without_times_a_new_row_that_was_held_back_can_be_kept_by_a_plain_run(tmp_path):
    job = Upgraded(tmp_path, "untimed")
    assert job.night(ROWS[: TAKEN + 1]).rows_offered.doubtful == 2
    auditor.run("untimed", ROWS[TAKEN : TAKEN + 1], trust=True, **QUICK, db=job.db)
    assert job.kept() == [*job.sampled, TAKEN]


def test_an_old_file_that_cannot_be_read_at_first_brings_nobody_back(tmp_path):
    job = Upgraded(tmp_path, "untimed")
    with pytest.raises(TableError):
        job.night(ROWS[:TAKEN].drop(columns="income"))
    job.night(ROWS[:TAKEN])
    assert ERASED not in job.kept()


@pytest.mark.parametrize("name", ["timed", "untimed"])
def test_an_unsampled_row_that_is_erased_or_purged_now_stays_out_of_every_run(tmp_path, name):
    job = Upgraded(tmp_path, name)
    options = {"trust": True, "db": job.db, "decided_at": "at" if name == "timed" else None}
    job.night(ROWS[:TAKEN])
    auditor.erase(ROWS["customer"][UNSAMPLED], yes=True, db=job.db)
    later = ROWS.iloc[[UNSAMPLED]].assign(income=99.0, at=pd.Timestamp("2021-01-01"))
    plain = auditor.run(name, pd.concat([ROWS.iloc[[UNSAMPLED]], later]), **QUICK, **options)
    assert plain.rows_offered == RowCounts(new=1, suppressed=1)

    auditor.purge(0, yes=True, db=job.db)

    assert job.night(ROWS[:10]).rows_offered == RowCounts(new=2, suppressed=TAKEN)
    assert sql(job.db, "SELECT * FROM seen_rows").empty
    assert auditor.verify(db=job.db).problems == []


def test_once_the_erasure_is_repeated_a_row_that_was_absent_at_first_stays_out(tmp_path):
    job = Upgraded(tmp_path, "untimed")
    auditor.erase(ROWS["customer"][ERASED], yes=True, db=job.db)
    job.night(ROWS[:TAKEN].drop(ERASED))
    assert job.night(ROWS[: TAKEN + 1]).rows_offered.new == 1
    assert ERASED not in job.kept()
