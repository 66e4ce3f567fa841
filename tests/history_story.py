"""A month in the life of the small lender, for the tests of the history and the viewer."""

from dataclasses import replace
from functools import cache

import pandas as pd

import auditor
from auditor.store import runs
from auditor.store.database import open_database
from auditor.store.records import Summary
from tests.lender import FEATURES, applications, lender_model, sql

FORMULA, MARKUP = "=1+1", "<img src=x onerror=alert(1)>"
ROLES = {"target": "outcome", "id": "id", "subject": "customer", "adverse": "declined"}
QUICK = {"stock": 0, "precision": 0.1, "progress": False}


def decisions(start):
    """Forty rows, one every six hours. The log is wrong about the first."""
    table = applications(40, seed=1)
    table.loc[:1, "id"] = [FORMULA, MARKUP]
    table.loc[2, "customer"] = "C17"
    table["at"] = pd.date_range(start, periods=len(table), freq="6h")
    table["logged"] = lender_model().predict(table[FEATURES])
    table.loc[0, "logged"] = "declined" if table.loc[0, "logged"] == "approved" else "approved"
    return table


def tell(db):
    """Runs 1 and 2 are of versions 1 and 2. Run 3 looks into version 1 today. Run 4 is empty."""
    ids = list(decisions("2026-03-01")["id"])
    sent = pd.DataFrame({"id": ids, "reason_1": "income", "reason_2": "pets"})
    for version, start in (("1", "2026-03-01T23:59:59.9999Z"), ("2", "2026-03-25T00:00Z")):
        auditor.add_model("lender", lender_model(), applications(), version=version, **ROLES, db=db)
        logged = {"decided_at": "at", "logged_decision": "logged", "reasons": sent}
        auditor.run("lender", decisions(start), sample=10, **logged, **QUICK, db=db)
    auditor.run("lender@1", decisions("2026-03-01"), only=ids[:3], **QUICK, db=db)
    _store_empty_run(db)
    # No model can be loaded from now on, so every test also shows that nothing tries to.
    sql(db, "UPDATE models SET content = :nonsense", nonsense=b"no model")
    return db


@cache
def told_in_sqlite(folder):
    """Shared, so no test may change it."""
    return tell(f"sqlite:///{folder / 'history.db'}")


def _store_empty_run(db):
    with open_database(db) as database, database.writing() as connection:
        empty = replace(runs.get_run(connection, 2), planned=0, summary=Summary(0))
        runs.finish_run(connection, runs.insert_run(connection, empty), [], "empty")
