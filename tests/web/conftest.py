"""A real `auditor serve` on loopback, a real browser, and the lending example to look at."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
from selenium import webdriver

import auditor
from auditor.api.demo.lender import FEATURE_FILE, synthetic_lender
from tests.history_story import QUICK, told_in_sqlite
from tests.lender import sql
from tests.web.visitor import Visitor

QUIET_BROWSER = (
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--window-size=1280,1000",
)


@dataclass(frozen=True)
class Served:
    url: str
    log: Path


@contextmanager
def serving(db, log, *options, token=None):
    command = [sys.executable, "-m", "auditor", "serve", "--port", "0", "--db", db, *options]
    environment = os.environ | ({"AUDITOR_TOKEN": token} if token else {})
    with (
        log.open("w") as errors,
        subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=errors, text=True, env=environment
        ) as process,
    ):
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+/(\w+/)?", process.stdout.readline())
            assert address, log.read_text()
            yield Served(address[0], log)
        finally:
            process.terminate()


@pytest.fixture(scope="session")
def story(tmp_path_factory):
    return told_in_sqlite(tmp_path_factory.getbasetemp())


@pytest.fixture(scope="session")
def served(story, tmp_path_factory):
    with serving(story, tmp_path_factory.mktemp("served") / "log") as running:
        yield running


@pytest.fixture(scope="session")
def lending(tmp_path_factory):
    """Two whole runs, of which the first lacks times, and then two runs of one record."""
    db, lender = f"sqlite:///{tmp_path_factory.mktemp('lending') / 'audits.db'}", synthetic_lender()
    roles = {"target": "outcome", "id": "application", "adverse": "declined"}
    for model in lender.versions:
        auditor.add_model("loans", model, lender.past, features=FEATURE_FILE, **roles, db=db)
    log = {"logged_decision": "decision", "logged_score": "score", "decided_at": "decided_at"}
    auditor.run("loans@1", lender.log, sample=40, **QUICK, db=db)
    auditor.run("loans@2", lender.log, sample=40, reasons=lender.letters, **log, **QUICK, db=db)
    for version in ("loans@2", "loans@1"):
        auditor.run(version, only="A0052", **QUICK, db=db)
    auditor.sign_off("loans@2", "rejected", reviewer="A reviewer", comment="Mend R05.", db=db)
    return db


@pytest.fixture(scope="session", params=["sqlite", "postgres"])
def lending_copy(request, lending, tmp_path_factory):
    """In each kind of database. Its models cannot be loaded, which shows that no page tries to."""
    db = f"sqlite:///{tmp_path_factory.mktemp('copy') / 'lending.db'}"
    if request.param == "postgres":
        db = request.getfixturevalue("postgres").new_database()
    auditor.copy_database(db, db=lending)
    sql(db, "UPDATE models SET content = :nonsense", nonsense=b"no model")
    return db


@pytest.fixture(scope="session")
def lending_site(lending_copy, tmp_path_factory):
    with serving(lending_copy, tmp_path_factory.mktemp("served") / "log") as running:
        yield running


@pytest.fixture
def visit(browser):
    """Opens an address. No page may make the browser complain of anything but its status."""
    yield lambda url: Visitor(browser, url)
    assert [each for each in browser.get_log("browser") if each["source"] != "network"] == []


@pytest.fixture(scope="session")
def browser():
    """Naming the driver keeps Selenium from downloading one, and from reporting its use."""
    driver = shutil.which("chromedriver")
    if not driver:
        pytest.fail("The tests need `apt-get install chromium chromium-driver`.", pytrace=False)
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or ""
    options.accept_insecure_certs = True  # The proxy's is made for the test.
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in (*QUIET_BROWSER, *(["--no-sandbox"] if os.geteuid() == 0 else [])):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chromium:
        yield chromium
