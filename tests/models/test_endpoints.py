"""Batches, retries, limits and secrets, against a scripted server on loopback."""

import json
import logging
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pandas as pd
import pytest

from auditor.errors import ModelError, RowsRejectedError, UnavailableError
from auditor.models import Artifact, Decider, Policy, capture, fingerprint, load
from tests.models.model_examples import LOANS, NUMBERS, decider_for, own_configuration  # noqa: F401

TOKEN = "s3cret-token"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.reply(200, self.server.metadata)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.headers["Authorization"], body))
        status = self.server.statuses.pop(0) if self.server.statuses else 200
        echo = {"error": [body, self.headers["Authorization"]]}
        self.reply(status, self.server.predict(body) if status == 200 else echo)

    def reply(self, status, body):
        content = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


def older_than(age):
    return lambda body: {"predictions": [row[2] > age for row in body["dataframe_split"]["data"]]}


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("AUDITOR_ENDPOINT_TOKEN", TOKEN)
    monkeypatch.setenv("AUDITOR_ENDPOINT_BACKOFF", "0")
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.statuses, server.predict = [], [], older_than(40)
        server.root = f"http://127.0.0.1:{server.server_port}"
        server.url = f"{server.root}/invocations"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def connect(server):
    return Decider(load(capture(server.url)), Policy(labels_only=True), ("False", "True"))


def test_rows_go_in_batches_at_the_rate_allowed(server, monkeypatch):
    monkeypatch.setenv("AUDITOR_ENDPOINT_BATCH", "70")
    monkeypatch.setenv("AUDITOR_ENDPOINT_RATE", "20")
    decider, start = connect(server), time.monotonic()
    assert np.array_equal(decider.decide(LOANS), LOANS["age"] > 40)
    assert time.monotonic() - start >= 4 / 20
    assert [len(body["dataframe_split"]["data"]) for _, body in server.requests] == [70] * 4 + [20]
    assert {header for header, _ in server.requests} == {f"Bearer {TOKEN}"}


def test_workers_share_the_rate_and_each_keeps_its_connection(server, monkeypatch):
    monkeypatch.setenv("AUDITOR_ENDPOINT_BATCH", "100")
    monkeypatch.setenv("AUDITOR_ENDPOINT_RATE", "20")
    connections = []
    server.verify_request = lambda _, address: connections.append(address) or True
    workers, start = [connect(server) for _ in range(3)], time.monotonic()
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda worker: worker.decide(LOANS), workers))
    assert time.monotonic() - start >= 8 / 20
    assert (len(server.requests), len(connections)) == (9, 3)


def test_values_arrive_whole(server):
    when = pd.to_datetime(["2024-01-02 03:04:05", None])
    rows = {"a": [1.2345678901234e-9, np.nan], "b": ["007", np.nan], "c": [2**60 + 1, 1], "d": when}
    connect(server).decide(pd.DataFrame(rows))
    assert server.requests[0][1]["dataframe_split"]["data"] == [
        [1.2345678901234e-9, "007", 2**60 + 1, "2024-01-02T03:04:05"],
        [None, None, 1, None],
    ]


def test_passing_failures_are_retried(server):
    server.statuses = [503, 429, 500]
    assert np.array_equal(connect(server).decide(LOANS), LOANS["age"] > 40)


@pytest.mark.parametrize(
    ("status", "attempts", "kind"),
    [
        (503, 4, UnavailableError),
        (500, 4, UnavailableError),
        (401, 1, ModelError),
        (307, 1, ModelError),
        (400, 1, RowsRejectedError),
    ],
)
def test_failures_are_bounded_and_repeat_no_secret(server, caplog, status, attempts, kind):
    caplog.set_level(logging.DEBUG)
    server.statuses = [status] * 9
    with pytest.raises(ModelError, match=str(status)) as caught:
        connect(server).decide(LOANS)
    assert (caught.type, len(server.requests)) == (kind, attempts)
    shown = "".join(traceback.format_exception(caught.value)) + caplog.text
    assert TOKEN not in shown
    assert "north" not in shown


@pytest.mark.parametrize("cycle", [[500, 200], [500, 500, 200], [400, 200], [200, 500, 500, 200]])
def test_a_broken_replica_is_not_taken_for_a_bad_row(server, monkeypatch, cycle):
    monkeypatch.setenv("AUDITOR_ENDPOINT_RETRIES", "9")
    decider, row = connect(server), LOANS[:1]
    expected = decider.decide(row)
    server.statuses = cycle * 50
    assert all(decider.decide(row) == expected for _ in range(5))


def test_a_slow_server_times_out(server, monkeypatch):
    monkeypatch.setenv("AUDITOR_ENDPOINT_TIMEOUT", "0.05")
    monkeypatch.setenv("AUDITOR_ENDPOINT_RETRIES", "0")
    server.predict = lambda _: time.sleep(0.3)
    server.handle_error = lambda *_: None
    with pytest.raises(ModelError, match=r"within 0\.05 s"):
        connect(server).decide(LOANS)


def test_a_stopped_server_is_not_blamed_on_the_rows(server):
    server.shutdown()
    server.server_close()
    with pytest.raises(ModelError, match="cannot be reached") as caught:
        connect(server).decide(LOANS)
    assert caught.type is UnavailableError


def test_an_answer_that_is_not_predictions(server):
    server.predict = lambda _: {"status": "ok"}
    with pytest.raises(ModelError, match="other than predictions"):
        connect(server).decide(LOANS)


def test_a_swapped_model_has_another_fingerprint(server):
    before = fingerprint(decider_for(server.url), LOANS)
    server.predict = older_than(42)
    assert fingerprint(decider_for(server.url), LOANS) != before


def test_a_url_from_the_database_is_not_called(server):
    with pytest.raises(ModelError, match=f"{server.url}.*--trust"):
        load(Artifact("endpoint", server.url.encode()))
    assert server.requests == []


def test_secrets_in_the_url_are_refused(server):
    for url in (server.url.replace("//", f"//me:{TOKEN}@"), f"{server.url}?key={TOKEN}"):
        with pytest.raises(ModelError, match="AUDITOR_ENDPOINT_TOKEN") as caught:
            capture(url)
        assert TOKEN not in str(caught.value)


@pytest.mark.parametrize(("name", "value"), [("BATCH", "0"), ("TOKEN", "two\nlines")])
def test_a_bad_setting_is_named(server, monkeypatch, name, value):
    monkeypatch.setenv(f"AUDITOR_ENDPOINT_{name}", value)
    with pytest.raises(ModelError, match=f"AUDITOR_ENDPOINT_{name}"):
        connect(server)


def test_one_declared_tensor_is_sent_row_by_row(server):
    def predict(body):
        [tensor] = body["inputs"]
        young = 1 - np.reshape(tensor["data"], tensor["shape"])[:, 1] / 100
        labels, scores = np.where(young > 0.5, "young", "old"), np.c_[young, 1 - young]
        outputs = {"BYTES": labels, "FP64": scores}.items()
        return {
            "outputs": [
                {"datatype": datatype, "shape": values.shape, "data": values.ravel().tolist()}
                for datatype, values in outputs
            ]
        }

    server.metadata = {"inputs": [{"name": "x", "datatype": "FP32", "shape": [-1, 2]}]}
    server.predict = predict
    decider = decider_for(f"{server.root}/v2/models/loans/infer", NUMBERS)
    assert (decider.classes, decider.model.width) == (("young", "old"), 2)
    assert np.allclose(decider.scores(NUMBERS)[:, 1], NUMBERS["age"] / 100)
