"""What is written comes back the same from both databases, whole or not at all."""

import math
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pytest

import auditor
from auditor.errors import StoreError
from auditor.store import predictions, runs
from auditor.store.database import open_database
from auditor.store.results import Change, Prediction
from tests.lender import sql
from tests.store.stocked import stock

UNFINISHED_RUN = 3


@pytest.fixture
def database(db):
    stock(db)
    with open_database(db) as opened:
        yield opened


def prediction(row_number, **fields):
    return Prediction(
        **{"record_id": "R", "inputs": {}, "weight": 1} | fields, row_number=row_number
    )


def write(database, *batch):
    with database.writing() as connection:
        predictions.insert_predictions(connection, runs.get_run(connection, UNFINISHED_RUN), batch)


def test_awkward_values_come_back_and_verify(db, database):
    inputs = {"z": 1e22, "a": 0.1 + 0.2, "é": "\0😀", "big": 2**70}
    moment = datetime(2026, 3, 1, 9, 0, 0, 5, timezone(timedelta(hours=9)))
    write(
        database,
        prediction(
            np.int64(2**62),
            record_id="nul\0",
            inputs=inputs,
            score=math.nan,
            logged_score=-0.0,
            locality=np.float32(0.5),
            ceiling_necessity=math.inf,
            decided_at=moment,
            replays=False,
        ),
    )
    with database.reading() as connection:
        found = predictions.find_prediction(connection, "lender", "nul\0", None)
        stored = predictions.get_prediction(connection, found)
    assert list(stored.inputs.items()) == list(inputs.items())
    assert (stored.row_number, stored.record_id) == (2**62, "nul\ufffd")
    assert (stored.score, stored.locality, str(stored.logged_score)) == (None, 0.5, "0.0")
    assert (stored.decided_at, stored.decided_at.tzinfo) == (moment, UTC)
    assert sql(db, "SELECT id FROM predictions WHERE score > 1").empty
    assert auditor.verify(db=db).problems == []


def test_a_prediction_is_stored_whole_or_not_at_all(db, database):
    head = auditor.verify(db=db).head
    change = Change(1, "debt", "private", "approved")
    with pytest.raises(StoreError) as failure:
        write(database, prediction(10), prediction(11, changes=[change, change]))
    assert "private" not in str(failure.value)
    assert sql(db, "SELECT id FROM predictions WHERE record_id = 'R'").empty
    found = auditor.verify(db=db)
    assert (found.problems, found.head) == ([], head)


def test_foreign_keys_hold(database):
    with pytest.raises(StoreError, match=r"(?i)foreign key"), database.writing() as connection:
        connection.exec_driver_sql("DELETE FROM runs")


def test_several_writers_make_one_chain(db, database):
    def writer(number):
        with open_database(db) as own:
            for row in range(5):
                write(own, prediction(100 * number + row))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(writer, range(1, 5)))
    found = auditor.verify(db=db)
    assert (found.problems, found.records["prediction"]) == ([], 6 + 20)
