"""Which stored run a request goes on with, after the settings or the method have grown."""

import gzip

import pandas as pd
import pytest
import sqlalchemy as sa

import auditor
from auditor.errors import NotFoundError, UsageError
from auditor.method import VERSION
from auditor.settings import Settings
from tests.formats import make
from tests.lender import applications, sql
from tests.scheduling.jobs import QUICK, Nightly, add_lender

TABLE = applications(6, seed=1)


class LaterSettings(Settings, frozen=True):
    shuffle: bool = False


@pytest.fixture
def db(sqlite):
    add_lender(sqlite)
    return sqlite


def as_by_another_method(db):
    with sa.create_engine(db, poolclass=sa.NullPool).begin() as connection:
        connection.exec_driver_sql(f"UPDATE runs SET method = {VERSION + 1}")


def test_a_run_stores_its_method_and_evaluator(db):
    auditor.run("lender", TABLE, sample=1, **QUICK, db=db)
    assert sql(db, "SELECT method, evaluator FROM runs").values.tolist() == [[VERSION, "linear"]]


def test_a_repeat_with_nothing_left_to_do_builds_no_evaluator(db, monkeypatch):
    first = auditor.run("lender", TABLE, sample=1, **QUICK, db=db)
    monkeypatch.delattr("auditor.engine.worker.choose_evaluator")
    assert auditor.run("lender", TABLE, sample=1, **QUICK, db=db).run_id == first.run_id


def test_a_new_setting_is_in_a_key_only_when_it_is_used():
    assert LaterSettings().keyed() == Settings().keyed()
    assert LaterSettings(shuffle=True).keyed() == Settings().keyed() | {"shuffle": True}


def test_a_new_setting_abandons_no_job_and_begins_no_run(tmp_path, db, monkeypatch):
    job = Nightly(tmp_path / "job", db)
    job.deliver("first", TABLE)
    job(max_model_rows=1)
    plain = auditor.run("lender", TABLE, sample=1, **QUICK, db=db)
    for module in ("engine.request", "scheduling.job", "scheduling.intake"):
        monkeypatch.setattr(f"auditor.{module}.Settings", LaterSettings)

    job()

    assert auditor.run("lender", TABLE, sample=1, **QUICK, db=db).run_id == plain.run_id
    assert job.statuses() == ["complete", "complete"]


def test_a_run_by_another_method_is_not_repeated_compared_or_a_baseline(db):
    options = {"sample": 2, **QUICK, "db": db}
    first = auditor.run("lender", TABLE, **options).run_id
    as_by_another_method(db)
    with pytest.raises(UsageError, match=f"its method is version {VERSION + 1}"):
        auditor.run("lender", TABLE, baseline=first, **options)
    with pytest.raises(NotFoundError, match=f"by method {VERSION}"):
        auditor.run("lender", TABLE, baseline="lender@1", **options)

    second = auditor.run("lender", TABLE, **options).run_id

    assert second != first
    with pytest.raises(UsageError, match="different versions of the method"):
        auditor.compare("lender", "lender", runs=[first, second], db=db)


def test_a_job_does_not_finish_a_run_that_another_method_began(tmp_path, db):
    job = Nightly(tmp_path / "job", db)
    job.deliver("first", TABLE)
    job(max_model_rows=1)
    as_by_another_method(db)
    job()
    assert job.statuses() == ["abandoned", "complete"]
    assert job.audited() == sorted(TABLE["id"])


def test_runs_of_the_first_release_go_on_only_under_its_method(tmp_path):
    db = tmp_path / "old.db"
    db.write_bytes(gzip.decompress((make.FOLDER / "0002.db.gz").read_bytes()))
    auditor.upgrade_database(db=db)
    options, log = {**make.QUICK, "trust": True, "db": db}, make.log()
    reasons = pd.DataFrame({"id": log["id"], "reason": "income"})
    logged = {"logged_decision": "logged", "decided_at": "at", "segment": "region"}

    interrupted = auditor.run("lender", applications(3, seed=2), **options)
    finished = auditor.run("lender", log[:4], reasons=reasons, **logged, **options)

    assert (interrupted.status, interrupted.audited) == ("complete", 3)
    assert (interrupted.run_id, finished.run_id) == ((3, 1) if VERSION == 1 else (4, 5))
