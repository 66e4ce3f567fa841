"""Writes a synthetic database with three jobs from which version 0.1.0 erased someone.

Run this file with a checkout of that version as PYTHONPATH.
"""

import gzip
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pandas as pd
import tomli_w

import auditor
from tests.lender import applications, lender_model

FOLDER = Path(__file__).parent
ROWS = applications(16, seed=1).assign(
    customer=lambda table: "C" + table["id"],
    at=pd.date_range("2020-03-01 10:00:07.25", periods=16, freq="h"),
    serial=range(16),
)
TAKEN, ERASED = 8, 3
"""Each job took so many rows, and this one was erased."""
JOBS = ("timed", "untimed", "query")
"""Each has a model of its own, with its name."""


def job_file(folder, name):
    source = {"files": f"{name}*.csv"}
    if name == "query":
        query = "SELECT * FROM log WHERE serial >= :watermark"
        source = {"url": f"sqlite:///{folder}/log.db", "query": query, "watermark": "serial"}
        source["start"] = 0
    run = {"sample": 2, "stock": 0, "precision": 0.5, "max_strength": 1, "trust": True}
    run |= {"decided_at": "at"} if name == "timed" else {}
    values = {"name": name, "model": name, "db": "auditor.db", "source": source, "run": run}
    (path := folder / f"{name}.toml").write_text(tomli_w.dumps(values))
    return path


def deliver(folder, name, rows, file=""):
    if name == "query":
        with closing(sqlite3.connect(folder / "log.db")) as connection:
            rows.to_sql("log", connection, if_exists="replace", index=False)
    else:
        rows.to_csv(folder / f"{name}{file}.csv", index=False)


def populate(folder):
    roles = {"target": "outcome", "id": "id", "subject": "customer", "adverse": "declined"}
    db = folder / "auditor.db"
    for name in JOBS:
        auditor.add_model(name, lender_model(), applications(), **roles, db=db)
        deliver(folder, name, ROWS[:TAKEN])
        auditor.run_job(job_file(folder, name))
    auditor.erase(ROWS["customer"][ERASED], yes=True, db=db)
    return auditor.verify(db=db).head


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        head = populate(Path(scratch))
        with closing(sqlite3.connect(database := Path(scratch, "auditor.db"))) as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        (FOLDER / "0002.db.gz").write_bytes(gzip.compress(database.read_bytes()))
    (FOLDER / "0002.head").write_text(f"{head}\n")
