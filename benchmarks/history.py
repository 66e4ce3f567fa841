"""How fast the history answers, and what it weighs, with 100,000 predictions of German Credit.

Usage: python -m benchmarks.history [--db URL]... [--predictions N] [--data FOLDER]

Without --db it measures a temporary SQLite file and a temporary Postgres server. A database that
is named must be empty, or else one that this script filled before. A few hundred rows are really
audited, and their runs are copied under new ids and dates to fill a year.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import sqlalchemy as sa
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import auditor
from auditor.api.history import ask
from auditor.store import predictions, runs
from auditor.store.database import open_database
from auditor.store.records import Period
from auditor.store.tables import catalogue, results

ROOT = Path(__file__).parents[1]
START = datetime(2025, 1, 1, tzinfo=UTC)
ROWS_A_RUN, REPEATS = 200, 5
MONTH = {"since": "2025-06-01", "until": "2025-06-30"}
PAGE = {"limit": 50}

# `checking` is the feature that most reasons and rules name, and `dependents` one that few do.
QUERIES = [
    ("predictions", {"record": "R100-7"}),
    ("everything", {"record": "R100-7"}),
    ("everything", {"subject": "S100-3"}),
    ("predictions", PAGE),
    ("predictions", {"model": "credit@1", **PAGE}),
    ("predictions", MONTH),
    ("scores", {"feature": "checking", "principal": True, **MONTH}),
    ("scores", {"feature": "checking", "min_necessity": 0.5, **MONTH}),
    ("scores", {"feature": "dependents", "principal": True, **PAGE}),
    ("scores", {"model": "credit", **PAGE}),
    ("trend", {"feature": "checking"}),
    ("trend", {"feature": "checking", "by": "version", "model": "credit"}),
    ("agreement", PAGE),
    ("agreement", {"model": "credit@2", "explainer": "shap", "against": "necessity", **PAGE}),
    ("explanations", {"model": "credit", **PAGE}),
    ("reasons", {"verdict": "contradicted", **MONTH}),
    ("reasons", {"verdict": "contradicted", "model": "credit", **PAGE}),
    ("rules", {"feature": "checking"}),
    ("rules", {"feature": "duration_months", "value": 48, "model": "credit"}),
    ("rules", {"feature": "checking", "unreliable": True}),
    ("in-force", {"on": "2025-06-15"}),
    ("findings", PAGE),
    ("not-replayed", MONTH),
    ("runs", {}),
]


def audit_german(db, folder):
    """Two versions, each with one real run. Returns the runs' ids."""
    table = pd.read_csv(folder / "german.csv")
    inputs = table.drop(columns=["risk", "application_id"])
    numbers = list(inputs.select_dtypes("number"))
    encoder = make_column_transformer(
        (StandardScaler(), numbers), remainder=OneHotEncoder(handle_unknown="ignore")
    )
    ids = []
    for strength, start in ((0.1, 600), (1, 800)):
        model = make_pipeline(encoder, LogisticRegression(C=strength))
        model.fit(inputs[:600], table["risk"][:600])
        roles = {"target": "risk", "id": "application_id", "adverse": "bad"}
        auditor.add_model("credit", model, table[:600], **roles, db=db)
        day = table[start : start + ROWS_A_RUN].assign(logged=lambda rows: rows["risk"])
        sent = day[["application_id"]].assign(reason=np.resize(inputs.columns, len(day)))
        ids.append(auditor.run("credit", day, reasons=sent, logged_decision="logged", db=db).run_id)
    return ids


def copy_run(connection, source, number, day):
    """A run like `source`, decided on `day`. The details are copied within the database."""
    run = runs.get_run(connection, source)
    end = day + timedelta(minutes=ROWS_A_RUN)
    new = replace(run, summary=replace(run.summary, period=Period(day, end)))
    flagged = runs.run_flagged_rows(connection, run, "not_replayed", ROWS_A_RUN)
    copy = runs.insert_run(
        connection, new, origins=runs.run_origins(connection, run), flagged=flagged
    )
    old, new = results.predictions, results.predictions.alias()
    batch = [
        replace(
            each,
            record_id=f"R{number}-{n}",
            subject=f"S{number}-{n // 2}",
            decided_at=day + timedelta(minutes=n),
        )
        for n, each in enumerate(predictions.decided_rows(connection, run))
    ]
    predictions.insert_predictions(connection, copy, batch)
    twins = old.join(new, (new.c.row_number == old.c.row_number) & (new.c.run_id == copy.id))
    for table in results.DETAILS.values():
        rest = list(table.c)[1:]
        rows = sa.select(new.c.id, *rest).join_from(twins, table, table.c.prediction_id == old.c.id)
        rows = rows.where(old.c.run_id == source).order_by(new.c.id)
        connection.execute(table.insert().from_select(list(table.c), rows))
    runs.finish_run(connection, copy, runs.run_findings(connection, run))


def fill(db, count, folder):
    sources, copies = audit_german(db, folder), count // ROWS_A_RUN - 2
    with open_database(db) as database:
        for number in range(copies):
            with database.writing() as connection:
                day = START + timedelta(days=365) * number / copies
                copy_run(connection, sources[2 * number // copies], number, day)
        if not database.file:  # What autovacuum does soon enough. SQLite gets no such help.
            with database.engine.execution_options(isolation_level="AUTOCOMMIT").connect() as own:
                own.exec_driver_sql("VACUUM ANALYZE")


def median_seconds(work):
    seconds = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds), result


def print_size(database):
    with database.reading() as connection:
        count = connection.scalar(sa.select(sa.func.count()).select_from(results.predictions))
        postgres_size = sa.select(sa.func.pg_database_size(sa.func.current_database()))
        size = database.file.stat().st_size if database.file else connection.scalar(postgres_size)
    print(f"\n{database.engine.name}: {count:,} predictions, {size / count / 1000:.1f} KB each")


def print_insert_time(database):
    """Through the store's own writer, with every index in place; then undone."""
    with database.writing() as connection:
        batch = [predictions.get_prediction(connection, n + 1) for n in range(ROWS_A_RUN)]
        batch = [replace(each, row_number=each.row_number + 10**6) for each in batch]
        last = connection.scalar(sa.select(sa.func.max(catalogue.runs.c.id)))
        start = time.perf_counter()
        predictions.insert_predictions(connection, runs.get_run(connection, last), batch)
        print(f"{(time.perf_counter() - start) / len(batch) * 1000:8.1f} ms  to store a prediction")
        connection.rollback()


def print_query_times(database):
    for question, filters in QUERIES:

        def count_rows(question=question, filters=filters):
            with database.reading() as connection:
                return len(list(ask(connection, question, filters).rows))

        seconds, rows = median_seconds(count_rows)
        over = seconds > (0.05 if "record" in filters else 1)
        mark = "  OVER" if over else ""
        print(f"{seconds * 1000:8.1f} ms  {rows:6,} rows  {question} {json.dumps(filters)}{mark}")


def print_command_times(db):
    for arguments in ("--record R100-7", "trend --feature checking", "rules --feature checking"):
        command = [sys.executable, "-m", "auditor", "history", "--db", db, *arguments.split()]
        seconds, _ = median_seconds(
            lambda c=command: subprocess.check_output(c, stderr=subprocess.DEVNULL)
        )
        print(f"{seconds * 1000:8.1f} ms  auditor history {arguments}")


def temporary_databases(stack):
    sys.path.insert(0, str(ROOT))
    from tests.conftest import Postgres

    server = Postgres()
    stack.callback(server.remove)
    return [f"{stack.enter_context(tempfile.TemporaryDirectory())}/audits.db", server.url()]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--db", action="append")
    parser.add_argument("--predictions", type=int, default=100_000)
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared" / "data")
    options = parser.parse_args()
    with ExitStack() as stack:
        for db in options.db or temporary_databases(stack):
            with open_database(db, create=True) as database:
                if auditor.history("runs", db=db, limit=1).empty:
                    fill(db, options.predictions, options.data)
                print_size(database)
                print_insert_time(database)
                print_query_times(database)
            print_command_times(db)


if __name__ == "__main__":
    main()
