"""A run keeps to its limits, and rows that the model rejects do not stop it."""

import logging
import re

import pytest

import auditor
from auditor.models.metered import MeteredDecider
from tests.lender import FEATURES, applications
from tests.scheduling.jobs import QUICK, add_lender

TABLE = applications(60, seed=1)


@pytest.mark.parametrize("jobs", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_shared_draws_count_towards_the_model_rows(sqlite, jobs):
    add_lender(sqlite)
    add_lender(sqlite, "again")
    options = {"sample": 3, "db": sqlite, **QUICK}
    own_rows = auditor.run("lender", TABLE, **options).model_rows
    short = auditor.run("again", TABLE, max_model_rows=own_rows + 1, jobs=jobs, **options)
    assert short.status == "incomplete"


@pytest.mark.slow
def test_a_run_stops_at_its_time_limit_when_every_dask_worker_is_dead(sqlite):
    from distributed import LocalCluster

    add_lender(sqlite)
    with LocalCluster(
        n_workers=0, host="127.0.0.1", dashboard_address=None, processes=True
    ) as cluster:
        options = {"sample": 2, "db": sqlite, **QUICK}
        short = auditor.run(
            "lender", TABLE, scheduler=cluster.scheduler_address, max_seconds=1, **options
        )
    assert (short.status, short.audited, short.exit_status) == ("incomplete", 0, 4)
    finished = auditor.run("lender", TABLE, **options)
    assert (finished.run_id, finished.status) == (short.run_id, "complete")


def test_any_number_of_rejected_rows_are_recorded(sqlite):
    def strict(rows):
        if (rows["debt"].to_numpy() > 90).any():
            raise ValueError("out of range")
        return (rows["income"] - rows["debt"] > 30).to_numpy()

    auditor.add_model("strict", strict, applications()[["income", "debt"]], db=sqlite)
    table = applications(1500, seed=1)[["income", "debt"]]
    table.loc[:1099, "debt"] = 99
    result = auditor.run("strict", table, sample=2, db=sqlite, **QUICK)
    assert (result.status, result.audited, result.failed) == ("complete", 2, 1100)


def test_a_run_says_about_how_many_rows_a_closed_model_will_get(sqlite, caplog, monkeypatch):
    def closed(rows):
        return ((rows["income"].fillna(0) - rows["debt"] > 30) | (rows["years"] > 20)).to_numpy()

    auditor.add_model("closed", closed, applications()[FEATURES], db=sqlite)
    count, sent = MeteredDecider.take_row_count, []
    monkeypatch.setattr(MeteredDecider, "take_row_count", lambda d: sent.append(count(d)) or 0)
    with caplog.at_level(logging.INFO, "auditor"):
        auditor.run("closed", TABLE, sample=30, stock=0, db=sqlite)
    [said] = re.findall(r"about ([\d,]+) rows", caplog.text)
    assert 0.4 < sum(sent) / int(said.replace(",", "")) < 2
