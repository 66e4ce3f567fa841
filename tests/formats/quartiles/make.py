"""Writes a synthetic database whose labels hold people's values.

Only version 0.1.0 does that, so run this file with a checkout of it as PYTHONPATH.
"""

import gzip
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pandas as pd

import auditor
from tests.lender import applications, lender_model

FOLDER = Path(__file__).parent
RICHEST = {"id": " A-rich ", "customer": "\xa0C-rich", "income": 7654.321}
LAST_DECIDED = "2026-03-09T17:41:53.271828"


def table():
    """The first row has the greatest income, and was decided last."""
    rows = applications(200, seed=5).assign(at=pd.Timestamp("2026-03-01").isoformat())
    rows.loc[0, [*RICHEST, "at"]] = [*RICHEST.values(), LAST_DECIDED]
    return rows


def populate(db):
    """Runs 1 and 3 audit the richest, 2 leaves them out of its sample, and 4 is of others."""
    roles = {"target": "outcome", "id": "id", "subject": "customer", "adverse": "declined"}
    auditor.add_model("lender", lender_model(), applications(), **roles, db=db)
    options = {"segment": ["income", "region"], "stock": 0, "precision": 0.5, "db": db}
    auditor.run("lender", table(), sample=20, decided_at="at", **options)
    auditor.run("lender", table()[:150], sample=2, **options)
    auditor.run("lender", table(), only=table()["id"][:24], decided_at="at", **options)
    auditor.run("lender", applications(2000, seed=6).eval("debt = debt + 30"), sample=2, **options)
    auditor.sign_off("lender", "approved", run=1, reviewer="Model risk", db=db)
    auditor.hold("Complaint", subject="c5-0001 ", model="lender", run=4, db=db)
    return auditor.verify(db=db).head


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        head = populate(database := Path(folder, "auditor.db"))
        with closing(sqlite3.connect(database)) as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        (FOLDER / "0002.db.gz").write_bytes(gzip.compress(database.read_bytes()))
    (FOLDER / "0002.head").write_text(f"{head}\n")
