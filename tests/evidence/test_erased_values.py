"""No figure over a table holds one person's value, and erasure reaches those of version 0.1.0."""

import gzip
import json
import struct

import numpy as np
import pandas as pd
import pytest
from sqlalchemy import update

import auditor
from auditor.store import chain
from auditor.store.database import Database, open_database
from auditor.store.documents import PREDICTION
from auditor.store.tables.results import predictions
from tests.cases import slow
from tests.evidence.test_erase import count, everything
from tests.formats.make import QUICK
from tests.formats.quartiles.make import FOLDER, LAST_DECIDED
from tests.lender import FEATURES, applications, lender_model, sql

OLD_HEAD = (FOLDER / "0002.head").read_text()
OLD_MARKS = (b"7654.321", b"C-rich", b"A-rich", LAST_DECIDED[11:].encode())


def distinctive_log(rng):
    """A log in which one person has values that nobody else has, and their rows."""
    size = int(rng.choice([14, 60, 300]))
    table = applications(size, seed=int(rng.integers(10, 99)))
    table = table.assign(
        savings=rng.lognormal(8, 1, size).round(),
        town=rng.choice(["Ayr", "Ely"], size),
        at=pd.date_range("2026-03-01", periods=size, freq="7min"),
    )
    rows = rng.choice(size, rng.choice([1, 6]), replace=False)
    for column, digits in (("income", 0.0123457), ("savings", 0.0765431)):
        quantile = rng.choice([0, 0.25, 0.5, 0.75, 1])
        beyond = {0: -9, 1: 9}.get(quantile, 0)
        table.loc[rows, column] = round(table[column].quantile(quantile) + beyond) + digits
    table.loc[rows, "id"] = [f" Record-Zyxwv-{n}" for n in range(len(rows))]
    table.loc[rows, ["customer", "region", "town"]] = ["Subject-Zyxwv ", "Zyxwvland", "Zyxwvham"]
    table.loc[rows, "at"] = pd.Timestamp(f"{rng.choice([2025, 2026])}-12-24T17:41:53.271828")
    table["logged"] = lender_model().predict(table[FEATURES])
    table.loc[rows[0], "logged"] = rng.choice(["approved", "declined"])
    return table, rows


@pytest.mark.parametrize("seed", [0, *slow(1, 2)])
def test_after_an_erasure_none_of_the_persons_values_is_left(lender, seed, tmp_path):
    db, rng = lender, np.random.default_rng([seed, len(lender.partition(":")[0])])
    table, rows = distinctive_log(rng)
    extras = {
        "logged_decision": "logged",
        "decided_at": "at",
        "reasons": pd.DataFrame({"id": table["id"], "reason": "income"}),
    }
    heads = []
    for chosen in (
        {"sample": int(rng.choice([3, 22]))},
        {"only": table["id"][[rows[0], 2, 3]].unique()},
    ):
        options = {name: value for name, value in extras.items() if rng.random() < 0.7}
        segments = [n for n in ("income", "savings", "region", "town") if rng.random() < 0.8]
        options |= QUICK | {"segment": segments, "precision": 0.5}
        options |= {"output": rng.choice(["decision", "score"]), "seed": int(rng.integers(9))}
        audit = auditor.study if chosen.get("sample") == 3 else auditor.run
        heads.append(audit("lender", table, **chosen, **options, db=db).head)
    numbers = [f"{table[column][rows[0]]:.7f}"[:-1] for column in ("income", "savings")]
    packed = struct.pack(">d", table["income"][rows[0]])  # As a decision holds it.
    assert packed in everything(db)
    assert b"Zyxwv" in everything(db) and numbers[0].encode() in everything(db)

    auditor.erase("Subject-Zyxwv", yes=True, db=db)
    again = auditor.run("lender", table[::-1], sample=1, **QUICK, db=db)
    assert again.rows_offered.suppressed == len(rows)
    report = auditor.report_model("lender", tmp_path / "model.html", run=1, db=db).read_bytes()
    left = everything(db) + report
    assert [each for each in ("Zyxwv", "41:53.271", *numbers) if each.encode() in left] == []
    assert packed not in left
    assert [auditor.verify(head=head, db=db).problems for head in heads] == [[], []]


@pytest.fixture
def old(db, tmp_path):
    """What version 0.1.0 wrote, upgraded."""
    file = Database(db).file or tmp_path / "old.db"
    file.write_bytes(gzip.decompress((FOLDER / "0002.db.gz").read_bytes()))
    auditor.upgrade_database(db=file)
    for backup in tmp_path.glob("*.backup"):
        backup.unlink()
    if not Database(db).file:
        auditor.copy_database(db, db=file)
    return db


def marks_left(db):
    stored = everything(db)
    return [mark for mark in OLD_MARKS if mark in stored]


def test_erasure_reaches_the_labels_of_the_first_release(old, cli, tmp_path):
    untouched = "SELECT segments FROM predictions WHERE run_id = 4 ORDER BY id"
    before = sql(old, untouched)
    preview = auditor.erase("C-rich", db=old)
    assert marks_left(old) == list(OLD_MARKS)
    done = auditor.erase("C-rich", yes=True, db=old)
    assert marks_left(old) == []
    assert done.amended == preview.amended and done.amended["prediction"] == 19 + 2 + 23
    assert count(old, "predictions") == 46 and sql(old, untouched).equals(before)

    found = auditor.verify(head=OLD_HEAD, db=old)
    assert found.problems == []
    assert (found.amended, found.erased) == (done.amended.total(), done.counts.total())
    assert f"sealed again {found.amended} records" in cli("verify", "--db", old).stdout
    assert not auditor.erase("C-rich", yes=True, db=old).amended

    report = auditor.report_model("lender", tmp_path / "model.html", run=1, db=old).read_text()
    assert "“band 4 of 4”" in report and "7654" not in report
    assert "erased:</b> 1 audited record." in report
    other = sql(old, "SELECT record_id FROM predictions WHERE run_id = 2")["record_id"][0]
    page = auditor.report_prediction("lender", other, tmp_path / "one.html", run=2, db=old)
    assert "It matched its digest" in page.read_text()
    assert auditor.replay("lender", other, run=2, trust=True, db=old).record_id == other
    bundle = auditor.bundle("lender", tmp_path / "run.zip", run=2, db=old)
    checked = auditor.verify(bundle.path, head=OLD_HEAD)
    assert (checked.problems, checked.amended) == ([], 5)

    auditor.erase(record=other, yes=True, db=old)
    assert auditor.verify(head=OLD_HEAD, db=old).problems == []


def test_a_purge_reaches_them_too(old):
    auditor.purge(0, yes=True, db=old)
    assert marks_left(old) == []
    assert auditor.verify(head=OLD_HEAD, db=old).problems == []


def test_a_held_run_keeps_its_labels_until_a_later_erasure(old):
    placed = auditor.hold("Inspection", run=2, db=old)
    assert auditor.erase("C-rich", yes=True, db=old).held_runs == [2]
    assert marks_left(old) == [b"7654.321"]
    auditor.release(placed.id, db=old)
    auditor.erase("C-rich", unsampled=True, run=2, yes=True, db=old)
    assert marks_left(old) == []


def test_labels_that_outlived_an_erasure_by_the_first_release_go_with_the_next(old, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("auditor.store.amendments.old_runs", lambda _: {})
        auditor.erase("C-rich", unsampled=True, yes=True, db=old)
    assert b"7654.321" in marks_left(old)
    auditor.erase("C-rich", yes=True, db=old)
    assert marks_left(old) == []
    assert auditor.verify(head=OLD_HEAD, db=old).problems == []


def test_an_erasure_hides_no_alteration(old):
    sql(old, "UPDATE predictions SET score = 0.5 WHERE run_id = 2")
    auditor.erase("C-rich", yes=True, db=old)
    assert marks_left(old) == []
    assert [each.fault for each in auditor.verify(db=old).problems] == ["changed"] * 2


def test_only_a_record_of_the_first_release_can_be_sealed_again_and_only_once(old):
    def faults_after_amending(run_id):
        number = sql(old, f"SELECT min(id) FROM predictions WHERE run_id = {run_id}").iloc[0, 0]
        with open_database(old) as database, database.writing() as connection:
            chain.amend(
                connection,
                PREDICTION,
                {int(number): update(predictions).filter_by(id=int(number)).values(score=0.5)},
                run_id,
            )
        return auditor.verify(db=old).problem_count

    new = auditor.run("lender", applications(1, seed=7), trust=True, **QUICK, db=old).run_id
    assert [faults_after_amending(run_id) for run_id in (4, 4, new)] == [0, 1, 2]


def test_every_row_that_breaks_a_rule_is_listed_or_said_to_be_missing(old, cli):
    def ask(run):
        return cli("history", "breaks-rule", "--run", run, "--format", "json", "--db", old)

    assert "some are missing from run 4" in ask(4).stderr and not ask(1).stderr
    table = applications(300, seed=6).eval("debt = debt + 30")
    run_id = auditor.run("lender", table, sample=1, trust=True, **QUICK, db=old).run_id
    summary = json.loads(sql(old, f"SELECT summary FROM runs WHERE id = {run_id}").iloc[0, 0])
    broken = {rule["conditions"]: rule["broken"] for rule in summary["rules_broken"]}
    listed = pd.DataFrame(json.loads(ask(run_id).stdout))
    assert max(broken.values()) > 20 and not ask(run_id).stderr
    assert listed["rule"].value_counts().to_dict() == broken
