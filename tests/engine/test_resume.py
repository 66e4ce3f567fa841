"""However a run is disturbed, the next call ends with what an undisturbed one stores."""

import pytest

import auditor
from auditor.errors import BusyError
from tests.lender import applications, results, sql
from tests.scheduling.jobs import QUICK, add_lender, exit_status, kill, paused, start

OPTIONS = {"sample": 10, **QUICK}
FLAGS = [f"--{name.replace('_', '-')}={value}" for name, value in OPTIONS.items()]


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    path = tmp_path_factory.mktemp("table") / "today.csv"
    applications(60, seed=1).to_csv(path, index=False)
    return path


@pytest.fixture(scope="module")
def undisturbed(table):
    db = f"sqlite:///{table.parent / 'undisturbed.db'}"
    add_lender(db)
    return results(db, auditor.run("lender", table, db=db, **OPTIONS).run_id)


def command(table, db, model="lender"):
    return "run", model, table, "--db", db, *FLAGS


def stored(db):
    return sql(db, "SELECT id, record_id, audited_at FROM predictions ORDER BY id")


def test_a_killed_run_is_stuck_until_the_next_call_finishes_it(lender, table, undisturbed):
    kill(*command(table, lender), after_rows=4)
    kept = stored(lender)
    assert len(kept) == 4
    assert auditor.status(db=lender)["problem"].tolist() == ["stuck"]

    result = auditor.run("lender", table, db=lender, **OPTIONS)

    assert results(lender, result.run_id) == undisturbed
    assert stored(lender).head(4).equals(kept)
    assert auditor.status(db=lender)["problem"].tolist() == [""]


def test_a_second_copy_leaves_the_work_to_the_first(lender, table, undisturbed):
    with paused(*command(table, lender), after_rows=2) as first:
        with pytest.raises(BusyError):
            auditor.run("lender", table, db=lender, **OPTIONS)
        assert auditor.status(db=lender)[["status", "problem"]].values.tolist() == [["running", ""]]
    assert exit_status(first) == 0
    before = stored(lender)

    again = auditor.run("lender", table, db=lender, **OPTIONS)

    assert stored(lender).equals(before)
    assert results(lender, again.run_id) == undisturbed


@pytest.mark.slow
def test_copies_and_other_models_write_at_once_while_someone_reads(lender, table, undisturbed):
    add_lender(lender, "other")
    writers = [start(*command(table, lender, model)) for model in ("lender", "lender", "other")]
    scores_for_each = set()
    while any(writer.is_alive() for writer in writers):
        counts = sql(lender, "SELECT count(*) AS n FROM score_history GROUP BY run_id, record_id")
        scores_for_each |= set(counts["n"])
        writers[0].join(0.05)

    assert sorted(map(exit_status, writers)) in ([0, 0, 0], [0, 0, 4])
    assert len(scores_for_each) == 1  # No reader saw half a prediction.
    runs = sql(lender, "SELECT id FROM runs")["id"].tolist()
    assert [results(lender, run) for run in runs] == [undisturbed] * 2


def test_a_full_disk_loses_nothing(sqlite, table, undisturbed):
    add_lender(sqlite)
    assert exit_status(start(*command(table, sqlite), file_limit=500_000)) == 2
    assert 0 < len(stored(sqlite)) < 10
    assert results(sqlite, auditor.run("lender", table, db=sqlite, **OPTIONS).run_id) == undisturbed


@pytest.mark.slow
def test_a_run_outlives_a_restart_of_postgres_and_the_loss_of_its_lock(
    postgres, table, undisturbed
):
    db = postgres.new_database()
    add_lender(db)
    with paused(*command(table, db), after_rows=3) as first:
        postgres.control("restart")
    assert exit_status(first) == 0
    assert results(db, 1) == undisturbed

    add_lender(db, "other")
    with paused(*command(table, db, "other"), after_rows=3) as first:
        postgres.control("restart")
        second = auditor.run("other", table, db=db, **OPTIONS)
    assert exit_status(first) == 4
    assert results(db, second.run_id) == undisturbed


@pytest.mark.parametrize("budget", [{"max_model_rows": 1}, {"max_seconds": 1e-6}])
def test_a_budget_ends_a_run_as_incomplete(sqlite, table, undisturbed, budget):
    add_lender(sqlite)
    short = auditor.run("lender", table, db=sqlite, **OPTIONS, **budget)
    assert (short.status, short.audited, short.exit_status) == ("incomplete", 1, 4)
    assert auditor.run("lender", table, db=sqlite, **OPTIONS).run_id == short.run_id
    assert results(sqlite, short.run_id) == undisturbed
