"""Adds a small synthetic database of today's format: `python -m tests.formats.make`.

Run it for each new format. Of the earlier files, only those of released formats stay.
"""

import gzip
import os
import sqlite3
import tempfile
from contextlib import closing
from datetime import date
from pathlib import Path
from unittest.mock import patch

import pandas as pd

import auditor
from auditor.engine.kept_figures import keep_figures
from auditor.store import curves, decisions, letters, runs, schedule, seen
from auditor.store.database import open_database
from auditor.store.migration import known_revisions
from auditor.store.results import SentReason
from auditor.store.rows import insert_rows
from auditor.store.tables.schedule import seen_rows
from tests.lender import FEATURES, applications, lender_model

FOLDER = Path(__file__).parent
RELEASED = {"0002"}
ROLES = {"target": "outcome", "id": "id", "subject": "customer", "adverse": "declined"}
QUICK = {"stock": 0, "precision": 0.2, "progress": False}


def log():
    """Six decisions about three customers. One was not the model's, and one has an unseen value."""
    table = applications(6, seed=1)
    table.loc[1, "region"] = "offshore"
    table["logged"] = lender_model().predict(table[FEATURES])
    table.loc[0, "logged"] = {"approved": "declined", "declined": "approved"}[table["logged"][0]]
    return table.assign(at=pd.date_range("2026-03-01", periods=6, tz="UTC"))


def with_a_gap(table):
    return table.assign(sex=table["income"].lt(50).map({True: "f", False: "m"}))


def run_on_a_crowd(db, **budget):
    """Only the first of them, who is not sampled, was sent a letter."""
    crowd = with_a_gap(applications(130, seed=2))
    reasons = crowd[["id"]].head(1).assign(reason="income")
    return auditor.run("lender", crowd, sample=3, reasons=reasons, **budget, **QUICK, db=db)


def populate(db):
    """Put a row in every table, and give the chain's head."""
    protected = {"features": {"sex": {"protected": True}}}
    reference = with_a_gap(applications())
    auditor.add_model("lender", lender_model(), reference, features=protected, **ROLES, db=db)
    auditor.add_model("unused", lender_model(), applications(), **ROLES, db=db)
    auditor.describe_model("lender", {"model": {"owner": "Credit risk"}}, db=db)
    table = log()
    reasons = pd.DataFrame({"id": table["id"], "reason": "income"})
    logged = {"logged_decision": "logged", "decided_at": "at", "segment": "region"}
    curve = curves.ResponseCurve("income", [20.0, 80.0], [0.4, -0.4], [0.5, 0.4], [])
    with patch("auditor.engine.run._curves", return_value=[curve]):  # Four rows are too few.
        first = auditor.study("lender", table[:4], reasons=reasons, **logged, **QUICK, db=db)
    second = auditor.run("lender", table[4:], **QUICK, db=db)
    unfinished = run_on_a_crowd(db, max_model_rows=1)
    remember_as_a_job(db, first.run_id, table[:4])
    remember_as_a_job(db, second.run_id, table[4:])
    with open_database(db) as database, database.writing() as connection:
        decisions.add_outcomes(connection, {1: "repaid"})
        sent = [SentReason(1, "income", "income", "supported")]
        letter = letters.JudgedLetter(0, 7, "declined", None, sent, ["income"])
        letters.add(connection, unfinished.run_id, [letter])
    signer = {"run": first.run_id, "reviewer": "Model risk", "db": db}
    auditor.sign_off("lender", "approved", comment="Annual review.", **signer)
    auditor.sign_off("lender", "rejected", finding=first.findings[0].id, **signer)
    auditor.release(auditor.hold("Inspection", model="unused", db=db).id, db=db)
    auditor.erase(record=table["id"][5], yes=True, db=db)
    with patch("auditor.engine.kept_figures.MANY_ROWS", 1), open_database(db) as database:
        keep_figures(database, "lender")
    return auditor.verify(db=db).head


def remember_as_a_job(db, run_id, table):
    """With the rows that version 0.1.0 noted."""
    rows = [
        dict(zip(seen_rows.c.keys(), (run_id, n, "nightly", own, "file", own, whose), strict=True))
        for n, (own, whose) in enumerate(table[["id", "customer"]].to_numpy())
    ]
    with open_database(db) as database, database.writing() as connection:
        run = runs.get_run(connection, run_id)
        schedule.save_job(connection, "nightly", model="lender", every_hours=24)
        schedule.add_job_run(connection, "nightly", run, date(2026, 3, 5))
        seen.save_files(connection, "nightly", [seen.SeenFile("log.csv", 100, 1)], run_id)
        insert_rows(connection, seen_rows, rows)
        schedule.announce(connection, run, [schedule.Alert(run_id, "risk", "Run", "Found")])


def main():
    revisions = known_revisions()
    for file in FOLDER.glob("[0-9]*"):
        if file.name.partition(".")[0] not in RELEASED:
            file.unlink()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["AUDITOR_CONFIG_DIR"] = folder
        database = Path(folder, "auditor.db")
        head = populate(database)
        with closing(sqlite3.connect(database)) as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        (FOLDER / f"{revisions[-1]}.db.gz").write_bytes(gzip.compress(database.read_bytes()))
    (FOLDER / f"{revisions[-1]}.head").write_text(f"{head}\n")


if __name__ == "__main__":
    main()
