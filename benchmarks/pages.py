"""How long each page of the viewer takes among a million decisions.

    python -m benchmarks.pages --db URL [--rows 1000000]

An empty database is filled first, and one that is filled is used again. It holds a year of the
demo's synthetic lender as one run, with the reasons that were sent, and every outcome added later.
"""

import argparse
import re
import time

import numpy as np
import pandas as pd

import auditor
from auditor.api.demo import lender
from auditor.reports.letterhead import Letterhead
from auditor.store.database import Database
from auditor.store.history.questions import QUESTIONS
from auditor.web.access import Access
from auditor.web.app import create_app
from auditor.web.pages.models import SECTIONS


def fill(db: str, rows: int) -> None:
    demo, rng = lender.synthetic_lender(), np.random.default_rng(1)
    first, second = demo.versions
    points = lender.scaled(lender.POINTS, "years_employed", -1)
    log = lender.with_outcomes(rng, lender.applicants(rng, rows, "A", proxy=True), points)
    log["decided_at"] = pd.date_range("2026-01-01", "2026-12-31", rows).floor("s")
    stale = pd.Series(rng.random(rows) < 0.1)
    log = lender.decided(log, second).mask(stale, lender.decided(log, first), axis=0)
    letters = lender.letters(log, second, lender.REASON_CODES | {"debt_ratio": "R05"})

    roles = {"target": "outcome", "id": "application", "adverse": "declined"}
    for model in demo.versions:
        auditor.add_model("loans", model, demo.past, features=lender.FEATURE_FILE, db=db, **roles)
    baseline = auditor.run("loans@1", demo.past, stock=0, db=db)
    logged = {"logged_decision": "decision", "logged_score": "score", "decided_at": "decided_at"}
    given = {"baseline": str(baseline.run_id), "reasons": letters, "stock": 5, **logged}
    auditor.run("loans@2", log.drop(columns="outcome"), db=db, **given)
    auditor.outcomes("loans", log[["application", "outcome"]], db=db)


SEARCHES = [
    *(f"question={name}" for name in QUESTIONS if name not in ("trend", "everything")),
    "question=everything&record=A0077",
    "question=reasons&verdict=untrue",
    "question=reasons&verdict=backwards&since=2026-03-01&until=2026-03-31",
    "question=reasons&reason=R02",
    "question=performance&by=week",
]
DECISIONS = [
    "model=loans@2",
    "model=loans@1",
    "decision=declined",
    "run=2",
    "since=2026-03-01&until=2026-03-31",
    "model=loans@2&decision=declined&since=2026-02-01",
    "page=10000",
]


def addresses(database: Database) -> list[str]:
    with database.reading() as connection:
        findings = connection.exec_driver_sql("SELECT id FROM findings ORDER BY id").scalars().all()
        last = "SELECT max(row_number) FROM predictions WHERE run_id = 2"
        row = connection.exec_driver_sql(last).scalar_one()
    return [
        *("/", "/model", "/changes", "/features", "/trends", "/findings", "/decisions", "/runs"),
        *(f"/model/{name}" for name in (*SECTIONS, "outcomes")),
        *(f"/runs/{run}{part}" for run in (1, 2, 3) for part in ("", "/report")),
        *(f"/runs/2/rows/{row}", f"/record?record=A{row:04}"),
        *(f"/findings/{number}" for number in findings),
        *(f"/decisions?{each}" for each in DECISIONS),
        *(f"/search?{each}" for each in SEARCHES),
    ]


def seconds(database: Database, address: str) -> tuple[float, float]:
    """By the clock and of CPU, from a viewer that has shown nothing yet."""
    client = create_app(database, Access(None, None, ""), Letterhead()).test_client()
    clock, cpu = time.perf_counter(), time.process_time()
    assert client.get(address).status_code == 200, address
    return time.perf_counter() - clock, time.process_time() - cpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--db", required=True)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--only", default="", help="A pattern that the addresses must hold.")
    given = parser.parse_args()
    with Database(given.db) as database:
        if database.revision() is None:
            fill(given.db, given.rows)
        for address in filter(re.compile(given.only).search, addresses(database)):
            clock, cpu = min(seconds(database, address) for _ in range(2))
            print(f"{clock:5.2f} s, {cpu:5.2f} s of CPU  {address}", flush=True)


if __name__ == "__main__":
    main()
