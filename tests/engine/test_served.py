"""Whatever a server does for a while, only the registered model's answers are kept."""

import json
import random
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

import numpy as np
import pandas as pd
import pytest

import auditor
from auditor.errors import ModelError, UnavailableError
from tests.cases import slow
from tests.lender import applications, results, sql
from tests.scheduling.jobs import Nightly

INPUTS = ["income", "debt", "housing"]
QUICK = {"sample": 2, "stock": 0, "precision": 0.2, "max_strength": 1}
OPTIONS = QUICK | {"logged_decision": "decision"}
REFERENCE = applications(200)[["id", *INPUTS]]


def points(rows):
    return rows["income"] - 0.8 * rows["debt"] + 10 * (rows["housing"] == "own") - 33.99


TABLE = applications(300, seed=1)[["id", *INPUTS]]
TABLE["decision"] = (points(TABLE) > 0).astype(int)


class Handler(BaseHTTPRequestHandler):
    """`server.fault(number, rows)` gives a status, a shift of the cut-off as a float, or None."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        rows = pd.DataFrame(**body["dataframe_split"])
        self.server.sizes.append(len(rows))
        fault = self.server.fault(next(self.server.numbers), rows)
        if isinstance(fault, int):
            return self.reply(fault, {})
        if not rows["housing"].isin(["own", "rent", "family"]).all():
            return self.reply(500, {})
        margins = points(rows).astype(float) - (fault or 0)
        answers = (margins > 0).astype(int) if "labels" in self.path else 1 / (1 + 1.2**-margins)
        return self.reply(200, {"predictions": answers.tolist()})

    def reply(self, status, body):
        content = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    def behave(self, fault=lambda number, rows: None):
        self.fault, self.numbers, self.sizes = fault, count(1), []

    def add(self, db, kind="scores"):
        self.behave()
        url = f"http://127.0.0.1:{self.server_port}/{kind}/invocations"
        auditor.add_model("m", url, REFERENCE, id="id", adverse=0, db=db)
        self.behave()


@pytest.fixture(scope="module")
def server():
    with pytest.MonkeyPatch.context() as patch, Server(("127.0.0.1", 0), Handler) as server:
        patch.setenv("AUDITOR_ENDPOINT_BACKOFF", "0")
        patch.setenv("NO_PROXY", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def stored(db):
    flagged = sql(db, "SELECT record_id FROM flagged_history WHERE kind = 'not_replayed'")
    return results(db, 1), flagged["record_id"].tolist()


@pytest.fixture(scope="module")
def undisturbed(server, tmp_path_factory):
    found = {}
    for kind in ("scores", "labels"):
        db = f"sqlite:///{tmp_path_factory.mktemp(kind) / 'audits.db'}"
        server.add(db, kind)
        auditor.run("m", TABLE, db=db, **OPTIONS)
        found[kind] = stored(db)
        assert found[kind][1] == []
    return found


def between(first, last, fault):
    return lambda number, _: fault if first <= number <= last else None


def at_random(share, status):
    rng = random.Random(1)
    return lambda number, _: status if number > 2 and rng.random() < share else None


PASSING = {
    "a swap of one request": between(3, 3, 16.0),
    "a swap amid the audits": between(12, 14, 16.0),
    "a model that refuses everything": between(3, 8, 400),
    "a reload": between(12, 13, 404),
    "random 500s": at_random(0.2, 500),
    "one broken replica of two": lambda number, _: 500 if number % 2 == 0 else None,
    "500s on large requests": lambda _, rows: 500 if len(rows) > 600 else None,
}


@pytest.mark.parametrize(
    ("kind", "fault"),
    [
        ("labels", "a swap amid the audits"),
        *(("scores", fault) for fault in list(PASSING)[::2]),
        *slow(*(("scores", fault) for fault in list(PASSING)[1::2])),
    ],
)
def test_a_short_fault_leaves_no_trace(server, sqlite, undisturbed, kind, fault):
    server.add(sqlite, kind)
    server.behave(PASSING[fault])
    assert auditor.run("m", TABLE, db=sqlite, **OPTIONS).status == "complete"
    assert stored(sqlite) == undisturbed[kind]


@pytest.mark.parametrize("fault", [16.0, 500, *slow(400, 503)])
@pytest.mark.parametrize(("first", "statuses"), [(3, []), (12, ["incomplete"])])
def test_a_long_fault_leaves_the_work_to_the_next_call(
    server, sqlite, undisturbed, fault, first, statuses
):
    server.add(sqlite)
    server.behave(between(first, np.inf, fault))
    with pytest.raises(UnavailableError) as caught:
        auditor.run("m", TABLE, db=sqlite, **OPTIONS)
    assert caught.value.exit_status == 4
    assert sql(sqlite, "SELECT status FROM runs")["status"].tolist() == statuses
    assert len(sql(sqlite, "SELECT * FROM decision_history")) == len(TABLE) * len(statuses)

    server.behave()
    assert auditor.run("m", TABLE, db=sqlite, **OPTIONS).run_id == 1
    assert stored(sqlite) == undisturbed["scores"]


def test_a_model_that_changed_before_the_run_is_refused(server, sqlite):
    server.add(sqlite)
    server.behave(lambda *_: 16.0)
    with pytest.raises(ModelError, match="new version") as caught:
        auditor.run("m", TABLE, db=sqlite, **OPTIONS)
    assert caught.value.exit_status == 2


def test_a_swap_while_a_model_is_added_does_not_reach_its_reference(server, sqlite, monkeypatch):
    monkeypatch.setenv("AUDITOR_ENDPOINT_BATCH", "100")
    url = f"http://127.0.0.1:{server.server_port}/invocations"
    add = partial(auditor.add_model, model=url, reference=REFERENCE, id="id", db=sqlite)
    server.behave()
    first = add("calm")
    requests = len(server.sizes)
    for number in range(requests - 11, requests + 1):  # Those whose answers are stored.
        server.behave(between(number, number, 16.0))
        again = add(f"m{number}")
        assert (again.fingerprint, again.profile) == (first.fingerprint, first.profile)


def test_a_difference_from_the_log_is_kept_only_if_it_is_repeated(server, sqlite):
    server.add(sqlite, "labels")
    table = TABLE.copy()
    table.loc[0, [*INPUTS, "decision"]] = [34.0, 0, "rent", 1]
    table.loc[1, "decision"] = 1 - table.loc[1, "decision"]
    server.behave(between(2, 2, 0.02))  # Too slight to change any reference row's label.
    with pytest.raises(UnavailableError, match="changed its answers"):
        auditor.run("m", table, db=sqlite, **OPTIONS)
    auditor.run("m", table, db=sqlite, **OPTIONS)
    assert stored(sqlite)[1] == [table.loc[1, "id"]]


def test_only_the_rows_that_always_fail_are_stored_as_rejected(server, sqlite, monkeypatch):
    monkeypatch.setenv("AUDITOR_ENDPOINT_RETRIES", "20")
    server.add(sqlite)
    table = TABLE.assign(housing=TABLE["housing"].mask(TABLE.index.isin([7, 200]), "boat"))
    server.behave(at_random(0.1, 500))
    auditor.run("m", table, db=sqlite, **OPTIONS)
    failed = sql(sqlite, "SELECT record_id FROM predictions WHERE failure IS NOT NULL")
    assert sorted(failed["record_id"]) == table["id"][[7, 200]].tolist()


def test_a_job_takes_up_the_rows_that_a_swap_held_up(server, sqlite, undisturbed, tmp_path):
    server.add(sqlite)
    job = Nightly(tmp_path / "job", sqlite, model="m", run=OPTIONS)
    job.deliver("monday", TABLE)
    for first in (3, 12):
        server.behave(between(first, np.inf, 16.0))
        with pytest.raises(UnavailableError):
            job()
    server.behave()
    job()
    assert job.statuses() == ["complete"]
    assert stored(sqlite) == undisturbed["scores"]


@pytest.mark.slow
def test_workers_do_not_take_another_model_for_the_registered_one(server, sqlite, undisturbed):
    server.add(sqlite)
    server.behave(between(8, np.inf, 16.0))  # From the first request of a worker.
    with pytest.raises(UnavailableError, match="changed its answers"):
        auditor.run("m", TABLE, jobs=2, db=sqlite, **OPTIONS)
    server.behave(between(20, 21, 16.0))
    auditor.run("m", TABLE, jobs=2, db=sqlite, **OPTIONS)
    assert stored(sqlite) == undisturbed["scores"]


@pytest.mark.parametrize("table", [TABLE, None], ids=["on a table", "on a run's rows"])
def test_a_swap_is_no_difference_between_versions(server, sqlite, table):
    server.add(sqlite)
    auditor.run("m", TABLE, db=sqlite, **OPTIONS)
    server.add(sqlite, "copy")
    sample = None if table is None else 2
    compare = partial(auditor.compare, "m@1", "m@2", table, sample=sample, db=sqlite)
    server.behave(between(5, np.inf, 16.0))
    with pytest.raises(UnavailableError):
        compare()
    server.behave()
    calm = compare()
    server.behave(between(5, 7, 16.0))
    disturbed = compare()
    assert disturbed.decisions.equals(calm.decisions)
    assert disturbed.scores.equals(calm.scores)


@pytest.mark.parametrize(("spare", "audited"), [(0, 1), (1, 2)])
def test_the_budget_counts_each_row_that_the_server_receives(
    server, sqlite, tmp_path, monkeypatch, spare, audited
):
    monkeypatch.setattr("auditor.engine.run.COMMIT_SECONDS", np.inf)
    options, trial = OPTIONS | {"sample": 3}, f"sqlite:///{tmp_path / 'trial.db'}"
    server.add(trial)
    monkeypatch.setattr("auditor.engine.run._record", lambda *_: None)
    auditor.run("m", TABLE, max_model_rows=1, db=trial, **options)
    for_one_row = sum(server.sizes)
    assert max(server.sizes) == 1000

    batches = []
    monkeypatch.setattr("auditor.engine.run._record", lambda *given: batches.extend(given[-1]))
    server.add(sqlite)
    auditor.run("m", TABLE, max_model_rows=for_one_row + spare, db=sqlite, **options)
    assert len(batches) == audited
