"""What the viewer answers, whom it refuses, and what it logs."""

import io
import logging
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager

import httpx
import pytest
from pypdf import PdfReader

import auditor
from auditor.errors import UsageError
from auditor.reports.letterhead import Letterhead
from auditor.store.database import open_database
from auditor.store.history.filters import Filters
from auditor.store.history.questions import QUESTIONS
from auditor.web.access import Access
from auditor.web.app import create_app
from auditor.web.pages.models import SECTIONS
from auditor.web.wording import FILTERS
from auditor.web.wording import QUESTIONS as WORDED
from tests.history_story import FORMULA, QUICK, decisions
from tests.lender import sql

TOKEN = "a-token-of-some-length"
PAGES = [
    "/",
    "/runs",
    "/findings",
    "/trends",
    "/search",
    "/decisions",
    "/features",
    "/model?model=lender",
]
OF_A_MODEL = ["/changes", "/model/outcomes", *(f"/model/{name}" for name in SECTIONS)]


@pytest.fixture(scope="module")
def http(served):
    with httpx.Client(base_url=served.url, trust_env=False, timeout=60) as client:
        yield client


@contextmanager
def visitor(db, *access):
    """The site without a socket."""
    with open_database(db, create=True) as database:
        rules = Access.at(*access)
        app = create_app(database, rules, Letterhead())
        app.config["APPLICATION_ROOT"] = rules.root or "/"
        yield app.test_client()


@pytest.fixture
def copy(story, sqlite):
    files = (url.removeprefix("sqlite:///") for url in (story, sqlite))
    with closing(sqlite3.connect(next(files))) as old, closing(sqlite3.connect(next(files))) as new:
        old.backup(new)
    return sqlite


@pytest.mark.parametrize(
    "path",
    [
        *PAGES,
        *OF_A_MODEL,
        *(f"/runs/{run}{part}" for run in (3, 4) for part in ("", "/report")),
        *(f"/search?question={name}" for name in QUESTIONS if name not in ("trend", "everything")),
        "/search?question=trend&feature=debt",
        "/search?page=99999999999999999999",
        "/trends?on=&since=2000-01-01&until=2000-01-02",
    ],
)
def test_every_page_answers_and_is_not_cached(http, path):
    response = http.get(path)
    assert (response.status_code, response.headers["Cache-Control"]) == (200, "no-store")


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("/runs/2/report.pdf", "Audit of lender"),
        ("/runs/3/rows/2.pdf?audience=subject", "your case"),
    ],
)
def test_a_pdf_is_the_report_without_the_site(http, path, words):
    text = PdfReader(io.BytesIO(http.get(path).content)).pages[0].extract_text()
    assert words in text
    assert "Skip to" not in text


def test_csv_is_the_whole_answer_and_inert(http):
    lines = http.get("/search.csv?question=scores").text.splitlines()
    assert len(lines) == 1 + 138
    assert f",'{FORMULA}," in "".join(lines)


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("/runs/99", 404, "no run 99"),
        (f"/runs/{10**30}", 404, "no such page"),
        ("/runs/3/rows/30", 404, "no prediction for row 30"),
        ("/runs/3/rows/2?audience=press", 400, "reviewer or subject"),
        ("/model?model=<b>", 404, "no model &#39;&lt;b&gt;"),
        ("/search?since=soon", 400, "“From” should be a date"),
        ("/search.csv?question=trend", 400, "one feature"),
    ],
)
def test_bad_input_is_explained(http, path, status, words):
    response = http.get(path)
    assert response.status_code == status
    assert words in response.text


@pytest.mark.parametrize(
    ("path", "name"),
    [
        (
            "/search.csv?question=not-replayed&model=lender@2&run=2",
            "lender-v2-not-replayed-run-2.csv",
        ),
        ("/search.csv?feature=debt&principal=on", "scores-feature-debt-principal.csv"),
        ("/search.csv?record=../a%0D%0A%22b", "predictions-record-.._a-b.csv"),
        ("/runs/3/rows/2.pdf", "record-A1-0002-run-3-for-the-reviewer.pdf"),
    ],
)
def test_a_download_is_named_for_what_it_holds(http, path, name):
    assert http.get(path).headers["Content-Disposition"] == f"attachment; filename={name}"


def test_every_question_and_filter_has_words():
    assert set(WORDED) == set(QUESTIONS)
    assert set(FILTERS) == set(Filters.model_fields) - {"limit", "offset"} | {"on"}


@pytest.mark.parametrize(("most", "count"), [(138, "138 scores"), (137, "More than 137 scores")])
def test_a_count_that_is_cut_short_says_so(story, monkeypatch, most, count):
    monkeypatch.setattr("auditor.store.history.questions.MOST_COUNTED", most)
    with visitor(story, "127.0.0.1", None) as client:
        assert f"<b>{count}</b>" in client.get("/search?question=scores").text


@pytest.mark.parametrize("question", [name for name in QUESTIONS if name != "everything"])
def test_a_count_is_that_of_the_whole_answer(story, question):
    filters = {"feature": "debt"} if question == "trend" else {}
    count = len(auditor.history(question, **filters, db=story))
    with visitor(story, "127.0.0.1", None) as client:
        beyond = client.get("/search", query_string={"question": question, "page": 99, **filters})
    assert f"<b>{count:,} {WORDED[question].noun}" in beyond.text


def test_it_starts_without_pandas(story):
    program = f"import auditor, sys; auditor.Viewer(port=0, db={story!r}); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "waitress" in loaded
    assert not {"pandas", "sklearn"} & set(loaded)


def test_nothing_can_be_sent_to_it(http):
    assert {http.request(verb, "/runs/1").status_code for verb in ("POST", "PUT", "DELETE")} == {
        405
    }


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:1", 200), ("[::1]:1", 200), ("other.test", 400), ("localhost.other.test", 400)],
)
def test_it_answers_only_to_its_own_names(http, host, status):
    assert http.get("/", headers={"Host": host}).status_code == status


def test_by_default_only_the_printed_address_lets_anyone_in(http, served):
    site, secret = served.url.rstrip("/").rsplit("/", 1)
    for root in ("", f"/{secret[:-1]}", f"/{secret}0"):
        for path in (*PAGES, "/runs/2/report.pdf", "/search.csv", "/nowhere", "//runs"):
            response = http.get(site + root + path)
            assert response.status_code == 403
            assert secret not in response.text + str(response.headers)
    assert http.get(f"{site}/{secret}", follow_redirects=True).status_code == 200
    assert secret not in served.log.read_text()
    assert Access.at("127.0.0.1", None).root != Access.at("127.0.0.1", None).root


def test_the_log_names_no_record(http, served):
    http.get("/search?record=A1-0002")
    http.get("/A1-0002")
    log = served.log.read_text()
    assert "302 search" in log
    assert "A1-0002" not in log


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.1", "127.0.0.1.other.test"])
def test_any_other_address_needs_a_token(host):
    with pytest.raises(UsageError, match="set a token"):
        Access.at(host, None)
    assert Access.at(host, TOKEN).token == TOKEN


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--host", "0.0.0.0"], "set a token"),
        (["--allow-host", "audits.test"], "set a token"),
        (["--token", "short"], "at least 16"),
        ([], "no audits"),
    ],
)
def test_the_command_refuses_to_start(cli, arguments, cause):
    # There is no database here, so not even a broken guard would get as far as listening.
    assert cause in cli("serve", *arguments, status=2).stderr


def test_a_port_that_is_taken_is_named(cli, story):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port}" in cli("serve", "--port", port, "--db", story, status=2).stderr


def test_a_port_out_of_range_is_named(story):
    with pytest.raises(UsageError, match="not 80000"):
        auditor.Viewer(port=80000, db=story)


def test_a_token_guards_every_page(story):
    with visitor(story, "127.0.0.1", TOKEN, ["Audits.test"]) as client:
        for path in (*PAGES, "/runs/2/report.pdf", "/search.csv", "/nowhere", f"/?token={TOKEN}"):
            assert client.get(path).status_code == 401
        assert client.get("/").headers["WWW-Authenticate"].startswith("Basic")
        assert client.get("/", auth=("me", "é" + TOKEN)).status_code == 401
        assert client.get("/", auth=("me", TOKEN)).status_code == 200
        bearer = {"Authorization": f"Bearer {TOKEN}"}
        assert client.get("/", headers=bearer | {"Host": "audits.test"}).status_code == 200
        assert client.get("/", headers=bearer | {"Host": "other.test"}).status_code == 400


def test_a_damaged_value_is_named_as_that(copy):
    sql(copy, "UPDATE predictions SET audited_at = 'A1-0002'")
    with visitor(copy, "127.0.0.1", None) as client:
        response = client.get("/search")
    assert (response.status_code, "damaged value" in response.text) == (503, True)


def test_a_fault_is_logged_without_its_message(copy, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("auditor"), "handlers", [caplog.handler])
    sql(copy, "UPDATE scores SET value = 'A1-0002'")
    first = sql(copy, "SELECT run_id, row_number FROM predictions WHERE failure IS NULL").iloc[0]
    with visitor(copy, "127.0.0.1", None) as client:
        response = client.get(f"/runs/{first.run_id}/rows/{first.row_number}")
    assert response.status_code == 500
    assert "ValueError at" in caplog.text
    assert "A1-0002" not in response.text + caplog.text


def test_an_empty_database_has_pages_too(sqlite):
    with visitor(sqlite, "127.0.0.1", None) as client:
        assert {client.get(path).status_code for path in PAGES[:-1]} == {200}


def test_an_unfinished_run_and_an_erased_record(lender):
    auditor.run("lender", decisions("2026-03-01"), only=FORMULA, **QUICK, db=lender)
    auditor.run("lender", decisions("2026-03-01"), max_model_rows=1, **QUICK, db=lender)
    with visitor(lender, "127.0.0.1", None) as client:
        assert "has not finished" in client.get("/runs/2").text
        assert client.get("/runs/1/rows/0").status_code == 200
        auditor.erase(subject="C1-0000", yes=True, db=lender)
        assert client.get("/runs/1/rows/0").status_code == 404
        assert client.get("/record", query_string={"record": FORMULA}).status_code == 404
        assert "has been erased:</b> 1 audited record" in client.get("/runs/1").text
        paths = (*PAGES, *OF_A_MODEL, "/runs/1", "/runs/1/report", "/runs/2/report")
        assert {client.get(path).status_code for path in paths} == {200}


def test_outcomes_are_measured_again_once_more_are_stored(lender):
    table = decisions("2026-03-01")
    auditor.run("lender", table.drop(columns="outcome"), sample=2, **QUICK, db=lender)
    with visitor(lender, "127.0.0.1", None) as client:
        assert "has an outcome yet" in client.get("/model/outcomes").text
        auditor.outcomes("lender", table[["id", "outcome"]], db=lender)
        assert "With an outcome" in client.get("/model/outcomes").text


@pytest.mark.parametrize(
    ("question", "filters"),
    [
        ("decisions", {"decision": "declined"}),
        ("decisions", {"run": 2}),
        ("decisions", {"run": 2, "model": "loans@2", "since": "2026-03-10"}),
        ("reasons", {"verdict": "untrue"}),
        ("reasons", {"since": "2026-03-10", "until": "2026-03-20"}),
    ],
)
def test_a_narrowed_count_is_true_on_every_page(lending_copy, question, filters):
    count = len(auditor.history(question, **filters, db=lending_copy))
    assert count > 101
    with visitor(lending_copy, "127.0.0.1", None) as client:
        for page in (1, 2, 99):
            asked = {"question": question, "page": page, **filters}
            assert (
                f"<b>{count:,} {WORDED[question].noun}"
                in client.get("/search", query_string=asked).text
            )
