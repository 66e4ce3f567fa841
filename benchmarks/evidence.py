"""What the chain adds to a run, and what `verify` costs as the database grows.

    python -m benchmarks.evidence [--predictions 100000] [--db URL]

The run is of a logistic pipeline on German credit. Times are this process's CPU time,
so a Postgres server's own work is not counted.
"""

import argparse
import os
import resource
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path
from typing import Any
from unittest.mock import patch

import auditor
from auditor.store import chain, models, predictions, runs
from auditor.store.database import open_database

AUDITED_ROWS = 100
ROWS_IN_A_RUN = 1000


@contextmanager
def timing(*names: str) -> Iterator[list[float]]:
    """Collects the seconds that these functions of `chain` take."""
    spent: list[float] = []

    def timed(function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            started = time.process_time()
            result = function(*arguments)
            spent.append(time.process_time() - started)
            return result

        return call

    with patch.multiple(chain, **{name: timed(getattr(chain, name)) for name in names}):
        yield spent


def measure_a_run(db: str) -> None:
    from benchmarks.workloads import german

    credit = german()
    auditor.add_model("lender", credit.train("logistic"), credit.inputs, adverse=1, db=db)
    auditor.run("lender", credit.inputs, sample=2, stock=0, db=db)  # Imports are not the run's.
    # Batches last a second. By CPU time, they are as large on a busy machine as on an idle one.
    with timing("seal", "next_id") as spent, patch("time.monotonic", time.process_time):
        started = time.process_time()
        auditor.run("lender", credit.inputs, sample=AUDITED_ROWS, stock=0, db=db)
        whole, sealing = time.process_time() - started, sum(spent)
    print(
        f"run: {1000 * whole / AUDITED_ROWS:.1f} ms a row; the chain takes "
        f"{1000 * sealing / AUDITED_ROWS:.2f} ms of it, adding {sealing / (whole - sealing):.1%}"
    )


def grow(db: str, count: int) -> None:
    """Store the last run's predictions again and again, in runs of their own."""
    with open_database(db) as database:
        with database.reading() as connection:
            run = runs.list_runs(connection, models.find_model(connection, "lender"))[1]
            ids = predictions.run_predictions(connection, run).index.tolist()
            audits = [predictions.get_prediction(connection, each) for each in ids]
        batch = [
            replace(each, row_number=number)
            for number, each in enumerate(audits * (ROWS_IN_A_RUN // len(audits)))
        ]
        for _ in range(count // ROWS_IN_A_RUN):
            with database.writing() as connection:
                predictions.insert_predictions(connection, runs.insert_run(connection, run), batch)


def measure_verify(db: str) -> None:
    verify, started = auditor.verify, time.process_time()
    found = verify(db=db)
    seconds, count = time.process_time() - started, found.records["prediction"]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"verify: {count:,} predictions, ok={found.ok}, {seconds:.1f} s, peak {peak:.0f} MB")


def apart(function: Callable[..., None], *arguments: object) -> None:
    """In a process of its own, so that peak memory is its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        pool.submit(function, *arguments).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--predictions", type=int, default=100_000)
    parser.add_argument("--db", help="An empty database; by default a temporary SQLite file.")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["AUDITOR_CONFIG_DIR"] = folder
        db = given.db or str(Path(folder, "auditor.db"))
        apart(measure_a_run, db)
        for more in (ROWS_IN_A_RUN, given.predictions - ROWS_IN_A_RUN):
            apart(grow, db, more)
            apart(measure_verify, db)


if __name__ == "__main__":
    main()
