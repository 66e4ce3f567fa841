"""Real databases, and a small audited lender that many tests share."""

import gc
import logging
import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from uuid import uuid4

import hypothesis
import pytest
import sqlalchemy as sa
from click.testing import CliRunner

import auditor
from auditor.cli import main
from tests.lender import applications, lender_model

# The same examples every time, however busy the machine is.
hypothesis.settings.register_profile(
    "repeatable", derandomize=True, deadline=None, suppress_health_check=["too_slow"]
)
hypothesis.settings.load_profile("repeatable")


def pytest_collection_finish():
    """As the command does, spare the collector from walking every library again and again."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session", autouse=True)
def own_configuration(tmp_path_factory):
    """Tests neither read nor write the trust, keys and settings of whoever runs them."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AUDITOR_")]:
            patch.delenv(name)
        patch.setenv("AUDITOR_CONFIG_DIR", str(tmp_path_factory.mktemp("configuration")))
        yield


@pytest.fixture(autouse=True)
def plain_logging():
    """Undoes what an earlier test's command, run in this process, did to the package's logger."""
    log = logging.getLogger("auditor")
    log.handlers, log.propagate = [], True
    log.setLevel(logging.NOTSET)


class Postgres:
    """A server of our own, on a Unix socket."""

    def __init__(self):
        found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), shutil.which("initdb")]
        if not any(found):
            pytest.fail("The tests need Postgres: `apt-get install postgresql`.", pytrace=False)
        self.programs = Path(next(filter(None, found))).parent
        self.folder = Path(tempfile.mkdtemp(prefix="auditor-pg-"))
        self.user = "nobody" if os.geteuid() == 0 else None  # Postgres refuses to run as root.
        if self.user:
            shutil.chown(self.folder, self.user)
        self.call(
            "initdb", "--no-sync", "-U", "auditor", "-A", "trust", "-E", "UTF8", "--no-locale"
        )
        self.control("start")

    def call(self, program, *arguments):
        command = [self.programs / program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True, capture_output=True)

    def control(self, action):
        options = f"-k {self.folder} -c listen_addresses='' -c fsync=off -c timezone=Asia/Tokyo"
        self.call("pg_ctl", "-w", "-m", "fast", "-l", self.folder / "log", "-o", options, action)

    def url(self, name="postgres"):
        return f"postgresql+psycopg://auditor@/{name}?host={self.folder}"

    def new_database(self):
        name = f"test_{uuid4().hex}"
        engine = sa.create_engine(self.url(), isolation_level="AUTOCOMMIT", poolclass=sa.NullPool)
        with engine.connect() as connection:
            connection.exec_driver_sql(f"CREATE DATABASE {name}")
        return self.url(name)

    def remove(self):
        self.control("stop")
        shutil.rmtree(self.folder)


@pytest.fixture(scope="session")
def postgres():
    server = Postgres()
    yield server
    server.remove()


@pytest.fixture
def sqlite(tmp_path):
    return f"sqlite:///{tmp_path / 'audits.db'}"


@pytest.fixture(params=["sqlite", "postgres"])
def db(request, sqlite):
    """The URL of an empty database of each kind."""
    if request.param == "sqlite":
        return sqlite
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def lender(db):
    """That database, holding the model `lender@1` of tests/lender.py."""
    roles = {"target": "outcome", "id": "id", "subject": "customer", "adverse": "declined"}
    auditor.add_model("lender", lender_model(), applications(), **roles, db=db)
    return db


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs a command in this process, in an empty folder, and checks its exit status."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return call
