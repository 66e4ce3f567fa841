"""What it costs to keep decisions, to verify them, and to find one person among many.

    python -m benchmarks.decisions [--rows 1000000] [--among 10000000] [--db URL]

The table is synthetic: 16 numbers at full precision and 4 categories, with ids and subjects in
random order, times, logged decisions and scores. It is read from a Parquet file by `auditor.run`.
CPU time is this process's, so it leaves out a Postgres server's work. There, use a superuser.
"""

import argparse
import os
import resource
import statistics
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder

import auditor
from auditor.store import people
from auditor.store.database import Database, open_database
from benchmarks.evidence import apart

NUMBERS, CATEGORIES = [f"number_{n}" for n in range(16)], [f"category_{n}" for n in range(4)]
NIGHT_ROWS = 1500
OPTIONS = {"sample": 2, "stock": 0, "progress": False, "decided_at": "at"}
LOGGED = {"logged_decision": "logged", "logged_score": "logged_score"}

# Copies of the stored decisions, under other ids.
FILL = """
INSERT INTO kept_decisions
    (id, run_id, record_id, numbered, model_id, subject, decided_at, salt, inputs)
SELECT id - {offset}, run_id, '{copy}' || record_id, numbered, model_id, '{copy}' || subject,
       decided_at, salt, substr(inputs, 1, 1)
FROM kept_decisions WHERE id BETWEEN 1 AND {rows}
"""


def inputs(rows: int, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    levels = ["owned outright", "rented", "mortgaged", "other"]
    table = pd.DataFrame(rng.normal(size=(rows, len(NUMBERS))), columns=NUMBERS)
    return table.assign(**{name: rng.choice(levels, rows) for name in CATEGORIES})


def fitted() -> Pipeline:
    reference = inputs(2000, 0)
    encoder = make_column_transformer((OneHotEncoder(), CATEGORIES), remainder="passthrough")
    outcome = np.where(reference[NUMBERS].sum(axis=1) > 0, "approved", "declined")
    return make_pipeline(encoder, LogisticRegression(C=0.01)).fit(reference, outcome)


def log(rows: int, day: int) -> pd.DataFrame:
    table, model, rng = inputs(rows, day), fitted(), np.random.default_rng(day)
    start = pd.Timestamp("2024-01-01") + pd.Timedelta(days=day)
    return table.assign(
        id=[f"A{day}-{n:07}" for n in rng.permutation(rows)],
        customer=[f"C{day}-{n:07}" for n in rng.permutation(rows)],
        at=pd.date_range(start, start + pd.Timedelta("23h"), rows, unit="ms"),
        logged=model.predict(table),
        logged_score=model.predict_proba(table)[:, 1],
    )


def prepare(db: str, file: Path, rows: int) -> None:
    reference = log(2000, 0).drop(columns=["at", "logged", "logged_score"])
    auditor.add_model("lender", fitted(), reference, id="id", subject="customer", db=db)
    log(rows, 1).to_parquet(file, row_group_size=50_000)


def size(database: Database) -> int:
    with database.reading() as connection:
        if database.file:
            pages = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        else:
            pages = "SELECT pg_database_size(current_database())"
        return int(connection.exec_driver_sql(pages).scalar_one())


@contextmanager
def timed(title: str) -> Iterator[None]:
    started, cpu = time.monotonic(), time.process_time()
    yield
    seconds, cpu = time.monotonic() - started, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{title}: {seconds:.1f} s, {cpu:.1f} s of CPU, peak {peak:.0f} MB", flush=True)


@contextmanager
def another_writer(database: Database) -> Iterator[list[float]]:
    """Collects how long it waits for each turn."""
    waits, done = [0.0], threading.Event()

    def write() -> None:
        while not done.wait(0.25):
            started = time.monotonic()
            with database.writing():
                waits.append(time.monotonic() - started)

    thread = threading.Thread(target=write)
    thread.start()
    try:
        yield waits
    finally:
        done.set()
        thread.join()


def keep(db: str, file: Path) -> None:
    run = auditor.run
    with timed("a run that keeps them all"):
        run("lender", file, **OPTIONS, **LOGGED, db=db)  # type: ignore[arg-type]


def measure_keeping(db: str, file: Path, rows: int) -> None:
    with open_database(db) as database:
        before = size(database)
        with another_writer(database) as waits:
            apart(keep, db, file)
        each = (size(database) - before) / rows
    print(f"{each:.0f} bytes each; another writer waited {max(waits):.2f} s at most", flush=True)


def measure_verify(db: str) -> None:
    with timed("verify"):
        assert auditor.verify(db=db).ok


def measure_nights(db: str, title: str, first_day: int) -> None:
    seconds = []
    for day in range(first_day, first_day + 4):
        table, started = log(NIGHT_ROWS, day), time.process_time()
        auditor.run("lender", table, **OPTIONS, **LOGGED, db=db)  # type: ignore[arg-type]
        seconds.append(time.process_time() - started)
    print(f"a night {title}: {statistics.median(seconds[1:]):.2f} s of CPU", flush=True)


def fill(db: str, copies: int, rows: int) -> None:
    """These are sealed by nothing, and have no inputs: they are there to be searched past."""
    with open_database(db) as database:
        for copy in range(1, copies + 1):
            with database.writing() as connection:
                if not database.file:  # Checking foreign keys would take most of the time.
                    connection.exec_driver_sql("SET LOCAL session_replication_role = replica")
                copied = FILL.format(copy=f"K{copy}", offset=2 * copy * rows, rows=rows)
                connection.exec_driver_sql(copied)


def measure_finding(db: str, rows: int) -> None:
    seconds = []
    with open_database(db) as database, database.reading() as connection:
        total = connection.exec_driver_sql("SELECT count(*) FROM kept_decisions").scalar_one()
        for number in np.random.default_rng(0).integers(rows, size=21):
            started = time.monotonic()
            assert people.rows_of(connection, people.Scope(subject=f"C1-{number:07}"))
            seconds.append(1000 * (time.monotonic() - started))
    typical, longest = statistics.median(seconds), max(seconds[1:])
    print(f"one person among {total:,}: {typical:.0f} ms, and {longest:.0f} ms at most", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--among", type=int, default=10_000_000)
    parser.add_argument("--db", help="An empty database; by default a temporary SQLite file.")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["AUDITOR_CONFIG_DIR"] = folder
        db, file = given.db or str(Path(folder, "auditor.db")), Path(folder, "log.parquet")
        step = partial(apart, measure_nights, db)
        apart(prepare, db, file, given.rows)
        step("at the start", 2)
        measure_keeping(db, file, given.rows)
        apart(measure_verify, db)
        fill(db, given.among // given.rows - 1, given.rows)
        measure_finding(db, given.rows)
        step("among them all", 1000)


if __name__ == "__main__":
    main()
