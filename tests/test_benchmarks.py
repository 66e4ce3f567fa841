"""The benchmarks are too long to run here, but each must still load and read its options."""

import runpy
import sys
from pathlib import Path

import pytest

NEEDS_ITS_OWN_ENVIRONMENT = {"drift_evidently"}
SCRIPTS = [
    path.stem
    for path in sorted((Path(__file__).parents[1] / "benchmarks").glob("*.py"))
    if "__main__" in path.read_text() and path.stem not in NEEDS_ITS_OWN_ENVIRONMENT
]


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_benchmark_prints_its_options(name, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [name, "--help"])
    with pytest.raises(SystemExit, match="0"):
        runpy.run_module(f"benchmarks.{name}", run_name="__main__")
    assert capsys.readouterr().out.startswith("usage:")
