"""What a public call gives back shows in a notebook as a table."""

import pytest
from jupyter_client.manager import run_kernel

import auditor
from auditor.display import MOST_ITEMS
from tests.lender import applications, lender_model


def test_results_show_as_short_tables(sqlite, tmp_path):
    db = {"db": sqlite}
    roles = {"id": "id", "subject": "customer"}
    model = auditor.add_model("<b>lender", lender_model(), applications(), **roles, **db)
    run = auditor.run(model.name, applications(2, seed=1), stock=0, **db)
    shown = {
        "&lt;b&gt;lender@1": model,
        "A principal reason for": run,
        "Every check passed": auditor.verify(**db),
        "Differences": auditor.replay(model.name, "A1-0000", **db),
        "approved": auditor.sign_off(model.name, "approved", reviewer="Model risk", **db),
        "out.zip": auditor.bundle(model.name, tmp_path / "out.zip", **db),
        "Out of reach": auditor.erase("C1-0000", **db),
        "Inspection": auditor.hold("Inspection", subject="C1-0000", **db),
        "<th>reason</th>": auditor.list_holds(**db),
        "Verification": auditor.copy_database(tmp_path / "copy.db", **db),
    }
    for words, result in shown.items():
        html = result._repr_html_()
        assert "<table" in html
        assert words in html
        assert "<b>lender" not in html
    assert len(repr(model)) < 1000


def test_only_the_best_rules_show():
    found = auditor.rules(applications(), target="outcome", id="id", only="A0-0007")
    assert "same_count" in found._repr_html_()
    assert found._repr_html_().count("<tr") < MOST_ITEMS + 10


SLOW_MODEL = """
import time
import auditor
from tests.lender import applications

def decide(rows):
    time.sleep(0.05)  # A bar is drawn only after a second.
    return (rows["income"] > rows["debt"] + 30).map({True: "approved", False: "declined"})

table = applications(100)[["income", "debt"]]
auditor.add_model("lender", decide, table)
"""


@pytest.fixture
def cell(sqlite, monkeypatch, pytestconfig):
    """Runs code in a real kernel, and gives each kind of output that it sent."""
    monkeypatch.setenv("AUDITOR_DB", sqlite)
    with run_kernel(cwd=pytestconfig.rootpath) as kernel:

        def outputs(code):
            sent = []
            kernel.execute_interactive(code, output_hook=sent.append, timeout=120)
            by_kind = {"stream": [], "error": [], "execute_result": []}
            for message in sent:
                by_kind.get(message["msg_type"], []).append(message["content"])
            return by_kind

        yield outputs


def test_a_kernel_shows_progress_results_and_plain_errors(cell):
    assert cell(SLOW_MODEL)["error"] == []
    ran = cell("result = auditor.run('lender', table, sample=6, stock=0); result")
    printed = "".join(each["text"] for each in ran["stream"])
    assert "/6 [" in printed and "Warning" not in printed
    assert "6 of 6 rows audited" in ran["execute_result"][0]["data"]["text/html"]
    assert "text/html" in cell("result.findings")["execute_result"][0]["data"]
    (error,) = cell("auditor.run('lender', table[['debt']])")["error"]
    assert error["traceback"] == [f"TableError: {error['evalue']}"]
