"""A real `auditor serve` on loopback, and a real browser."""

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

from tests.history_story import told_in_sqlite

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
def serving(db, log):
    command = [sys.executable, "-m", "auditor", "serve", "--port", "0", "--db", db]
    with (
        log.open("w") as errors,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True) as process,
    ):
        try:
            address = re.search(r"http://127\.0\.0\.1:\d+/\w+/", process.stdout.readline())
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


@pytest.fixture(scope="module")
def browser():
    """Naming the driver keeps Selenium from downloading one, and from reporting its use."""
    driver = shutil.which("chromedriver")
    if not driver:
        pytest.fail("The tests need `apt-get install chromium chromium-driver`.", pytrace=False)
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium") or ""
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in (*QUIET_BROWSER, *(["--no-sandbox"] if os.geteuid() == 0 else [])):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chromium:
        yield chromium
