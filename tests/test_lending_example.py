"""Runs the commands of the example's walk-through, as they are written there."""

import re
import runpy
import shlex
import sys
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner
from pypdf import PdfReader

from auditor.cli import main
from tests.lender import sql

EXAMPLE = Path(__file__).parents[1] / "examples" / "lending"
WALK_THROUGH = (EXAMPLE / "README.md").read_text()
QUOTED = re.findall(r"^> (.*)", WALK_THROUGH, re.MULTILINE)


def commands():
    blocks = "".join(re.findall(r"```sh\n(.*?)```", WALK_THROUGH, re.DOTALL))
    return [shlex.split(line) for line in blocks.replace("\\\n", "").splitlines()]


@pytest.fixture
def walk(tmp_path, monkeypatch):
    def follow(*building):
        monkeypatch.chdir(tmp_path)
        results = []
        for program, *arguments in commands():
            if program == "python":
                monkeypatch.setattr(sys, "argv", [*arguments, *building])
                runpy.run_path(str(EXAMPLE / arguments[0]), run_name="__main__")
            elif program == "cd":
                monkeypatch.chdir(*arguments)
            else:
                results.append(CliRunner().invoke(main, arguments, catch_exceptions=False))
        first_page = " ".join(PdfReader("review.pdf").pages[0].extract_text().split())
        printed = "".join(result.stdout for result in results)
        return [result.exit_code for result in results], printed, first_page

    return follow


def test_the_walk_through_finds_each_planted_fault(walk):
    statuses, printed, first_page = walk()
    assert statuses == [0, 0, 3, 3, 0, 0]
    assert len(QUOTED) == 7
    assert [quote for quote in QUOTED if quote not in printed] == []
    assert [quote for quote in QUOTED[:4] + QUOTED[5:] if quote not in first_page] == []
    assert "Debt payments is a principal reason and was not sent" in printed
    assert re.search(r"By Sex\. .* a gap of [\d.]+ points \(.*?\)\. [^.]*Store cards", first_page)

    findings = sql("sqlite:///auditor.db", "SELECT * FROM findings WHERE severity != 'note'")
    topics = findings.groupby("check_name")["topic"].agg(set)
    assert topics["contradicted_reasons"] == {"R04", "R05"}
    assert "reasons_left_out" not in topics  # The finding on R05 holds it.
    assert "Debt payments is left out of the reasons" in printed
    assert topics["against_worse"] == {"years_employed"}
    assert topics["stand_in"] == {"store_cards for sex"}
    ids = "|".join(pd.read_csv("march.csv")["application"])
    assert not (findings["headline"] + findings["evidence"]).str.contains(ids).any()


def test_the_faultless_twin_raises_nothing(walk):
    statuses, printed, first_page = walk("--faultless")
    assert statuses == [0] * 6
    assert [quote for quote in QUOTED if quote in printed] == []
    assert "No check found anything that needs attention" in first_page
    assert "Asked again about 1,500 logged rows, it answers as the log does" in first_page
    assert re.search(
        r"By Sex. No clear gap .* up to \d\.\d points .* could have been missed", first_page
    )
    assert "No rule was gained or lost" in printed
