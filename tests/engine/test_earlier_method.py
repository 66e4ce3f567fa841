"""What becomes of the records that version 0.1.0 made by method 1."""

import gzip

import pytest

import auditor
from tests.cases import slow
from tests.formats import make
from tests.lender import applications, sql
from tests.scheduling.jobs import Nightly

RECORD = "A1-0002"


@pytest.fixture
def old(tmp_path):
    """Run 1, of the job `nightly` and the model lender@1, holds RECORD."""
    path = tmp_path / "old.db"
    path.write_bytes(gzip.decompress((make.FOLDER / "0002.db.gz").read_bytes()))
    auditor.upgrade_database(db=path)
    return f"sqlite:///{path}"


def test_their_scores_are_held_to_their_intervals(old, cli):
    found = auditor.replay("lender", RECORD, trust=True, db=old)
    assert (found.method, found.exact, found.differences) == (1, False, [])
    assert found.compared == 2 + 3 * 6
    said = cli("replay", "lender", RECORD, "--db", old).stdout
    assert "method 1" in said and "held to their intervals" in said


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_other_draws_alone_make_no_difference(old, seed):
    sql(old, "UPDATE runs SET settings = json_set(settings, '$.seed', :seed)", seed=seed)
    assert auditor.replay("lender", RECORD, trust=True, db=old).differences == []


def test_a_score_or_decision_that_does_not_hold_is_named(old):
    moved = "necessity = 0.9, necessity_low = 0.85, necessity_high = 0.95"
    sql(old, f"UPDATE scores SET {moved} WHERE feature = 'pets'")
    sql(old, "UPDATE predictions SET decision = 'referred'")
    found = auditor.replay("lender", RECORD, trust=True, db=old).differences
    assert [(each.where, each.then) for each in found] == [
        ("decision", "referred"),
        ("scores[pets].necessity", 0.9),
    ]


def test_history_keeps_the_methods_apart_and_says_what_it_leaves_out(old, cli):
    new = auditor.run("lender", applications(2, seed=3), trust=True, **make.QUICK, db=old).run_id

    trend = auditor.history("trend", feature="income", by="version", db=old)
    assert trend["method"].tolist() == [1, 2]
    assert trend["influence"].isna().tolist() == [True, False]
    assert set(auditor.history("agreement", db=old)["run_id"]) == {new}
    assert "leaves out runs 1, 2 and 3" in cli("history", "agreement", "--db", old).stderr
    assert "leaves out" not in cli("history", "agreement", "--run", new, "--db", old).stderr
    assert len(auditor.history("agreement", against="sufficiency", run=1, db=old))


@pytest.mark.parametrize("baseline", ["first", *slow(1, "lender@1")])
def test_a_job_starts_a_new_baseline_and_finds_no_change(old, tmp_path, baseline):
    job = Nightly(tmp_path / "job", old, checks={"baseline": baseline})
    job.change(run={"decided_at": "at", "precision": make.QUICK["precision"]})
    job(trust=True)  # It holds back what its source has now, since 0.1.0 erased someone.
    found = []
    for night in (3, 4):
        job.deliver(f"night {night}", applications(6, seed=night).assign(at=f"2026-04-0{night}"))
        found += job(trust=True).runs

    first, second = ({each.check_name: each for each in run.findings} for run in found)
    assert first["new_baseline"].severity == "note"
    assert "new_baseline" not in second
    settings = auditor.history("runs", limit=2, db=old)["settings"]
    assert [each["baseline"] for each in settings] == [str(found[0].run_id), None]
    assert not any("baseline" in each.figures for each in (*first.values(), *second.values()))
