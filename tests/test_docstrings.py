"""Each public name describes its parameters and its result, and has an example that runs."""

import doctest
import inspect
import re
import shutil
import sqlite3
from contextlib import chdir, closing
from pathlib import Path
from typing import Unpack, get_args, get_origin

import pandas as pd
import pytest

import auditor
from auditor.engine.request import RunOptions
from tests.lender import applications, lender_model

FUNCTIONS = [name for name in auditor.__all__ if name.islower()]
MADE_BY_USERS = ["Explainer", "Query", "Viewer"]
JOB = 'name = "nightly"\nmodel = "lender"\nsource.files = "new.csv"\nrun.stock = 0\n'


def section(owner, heading):
    found = re.search(rf"^{heading}\n-+\n(.*?)(\n\n|\Z)", inspect.getdoc(owner) or "", re.M | re.S)
    return found[1] if found else ""


def described(owner):
    """The parameters that have a description, here or in the place that this one points to."""
    sources = {"See `help(auditor)`.": auditor, "As for `run`.": auditor.run}
    names = set()
    for heading, text in re.findall(r"^(\S.*)\n +(\S.*)", section(owner, "Parameters"), re.M):
        own = set(heading.replace("*", "").split(", "))
        if text in sources:
            there = described(sources[text])
            options = there & set(RunOptions.__annotations__) if "options" in own else set()
            own = own & there | options
        names |= own
    return names


def parameters(owner):
    for name, parameter in inspect.signature(owner).parameters.items():
        if get_origin(parameter.annotation) is Unpack:
            yield from get_args(parameter.annotation)[0].__annotations__
        else:
            yield name


@pytest.mark.parametrize("name", FUNCTIONS + MADE_BY_USERS)
def test_the_parameters_and_the_result_are_described(name):
    public = getattr(auditor, name)
    assert described(public) == set(parameters(public))
    assert name in MADE_BY_USERS or section(public, "Returns")


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    """The folder and the names that the examples take for granted."""
    model, train, new = lender_model(), applications(150), applications(4, seed=1)
    with chdir(folder := tmp_path_factory.mktemp("examples")):
        auditor.add_model("lender", model, train, id="id", subject="customer", adverse="declined")
        result = auditor.run("lender", new, stock=0)
        new.to_csv("new.csv", index=False)
        Path("nightly.toml").write_text(JOB)
        with closing(sqlite3.connect("loans.db")) as connection:
            train.to_sql("loans", connection)
    return folder, {"model": model, "train": train, "new": new, "result": result}


@pytest.mark.parametrize(
    "name",
    [pytest.param(n, marks=[pytest.mark.slow] if n == "demo" else []) for n in auditor.__all__],
)
def test_the_example_runs(name, prepared, tmp_path, monkeypatch):
    folder, names = prepared
    monkeypatch.chdir(shutil.copytree(folder, tmp_path / "own"))
    text = section(getattr(auditor, name), "Examples")
    names = names | {"auditor": auditor, "pd": pd}
    example = doctest.DocTestParser().get_doctest(text, names, name, None, 0)
    assert any(each.want for each in example.examples), "It needs an example that shows a result."
    assert (
        not doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS).run(example).failed
    )
