"""What the tests of unattended runs share: job files, a receiver of alerts, and other processes."""

import json
import multiprocessing
import os
import resource
import signal
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import count

import tomli_w
from sklearn.base import clone

import auditor
from auditor.cli import main
from auditor.engine import run
from auditor.engine.worker import Worker
from tests.lender import FEATURES, applications, lender_model, pipeline, sql

QUICK = {"stock": 0, "precision": 0.2, "max_strength": 2}
ROLES = {"target": "outcome", "id": "id", "subject": "customer", "adverse": "declined"}

processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload([__name__, "auditor.scheduling", "lime.lime_base"])


def add_lender(db, name="lender"):
    auditor.add_model(name, lender_model(), applications(), **ROLES, db=db)


def add_version_that_leans_on_region(db):
    table = applications()
    table.loc[table["region"] == "north", "outcome"] = "declined"
    model = pipeline(type(lender_model()[-1])()).fit(table[FEATURES], table["outcome"])
    auditor.add_model("lender", model, applications(), **ROLES, db=db)


def add_version_without_pets(db):
    table = applications()
    model = clone(lender_model()).fit(table[FEATURES[:-1]], table["outcome"])
    auditor.add_model("lender", model, table, **ROLES, db=db)


def check_names(run):
    return {each.check_name for each in run.findings}


class Nightly:
    """A job file in a folder of its own, and the files that arrive for it."""

    def __init__(self, folder, db, **sections):
        self.folder, self.db, self.path = folder, db, folder / "nightly.toml"
        (folder / "in").mkdir(parents=True)
        self.values = {"name": "nightly", "model": "lender", "db": db}
        self.values |= {"source": {"files": "in/*.csv"}, "run": {"sample": 6, **QUICK}}
        self.change(**sections)

    def change(self, run=None, **sections):
        self.values |= sections | {"run": self.values["run"] | (run or {})}
        self.path.write_text(tomli_w.dumps(self.values))

    def deliver(self, name, table):
        table.to_csv(self.folder / "in" / f"{name}.csv", index=False)

    def __call__(self, **options):
        return auditor.run_job(self.path, **options)

    def statuses(self):
        return sql(self.db, "SELECT status FROM runs ORDER BY id")["status"].tolist()

    def kept(self):
        return sorted(sql(self.db, "SELECT record_id FROM decision_history")["record_id"])

    def audited(self):
        return sorted(sql(self.db, "SELECT record_id FROM predictions")["record_id"])


class Receiver(HTTPServer):
    """Takes Apprise's json:// messages on the loopback address."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.messages, self.answer = [], 200
        self.url = f"json://robot:hunter2@127.0.0.1:{self.server_port}/s3cret"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.answer == 200:
            self.server.messages.append(message)
        self.send_response(self.server.answer)
        self.end_headers()

    def log_message(self, *_):
        pass


def start(*arguments, pause=None, file_limit=None):
    """Runs a command in another process."""
    process = processes.Process(target=_command, args=([*map(str, arguments)], pause, file_limit))
    process.start()
    return process


def exit_status(process):
    process.join(120)
    return process.exitcode


@contextmanager
def paused(*arguments, after_rows):
    """Another process, which has stored so many rows and goes on when the block ends."""
    ours, theirs = processes.Pipe()
    process = start(*arguments, pause=(after_rows, theirs))
    theirs.close()
    ours.recv()
    with ours:
        yield process


def kill(*arguments, after_rows):
    with paused(*arguments, after_rows=after_rows) as process:
        os.kill(process.pid, signal.SIGKILL)
        assert exit_status(process) == -signal.SIGKILL


def _command(arguments, pause, file_limit):
    run.COMMIT_SECONDS = 0  # So that a short run has many commits to be stopped between.
    if file_limit:
        resource.setrlimit(resource.RLIMIT_FSIZE, (file_limit, file_limit))
    if pause:
        _pause(*pause)
    main(arguments)


def _pause(after_rows, pipe):
    audit_row, rows = Worker.audit_row, count()

    def audit_row_or_wait(*arguments):
        if next(rows) == after_rows:
            pipe.send("waiting")
            pipe.poll(None)
        return audit_row(*arguments)

    Worker.audit_row = audit_row_or_wait
