"""The manual names everything there is, its links lead somewhere, and its examples run.

Its SQL is run by test_history.py and test_roles.py, the walk-through by its own test.
"""

import re
import shlex
import sqlite3
import sys
import tomllib
from contextlib import closing
from fnmatch import fnmatchcase
from pathlib import Path
from textwrap import dedent

import click
import joblib
import pandas as pd
import pytest
from click.testing import CliRunner

import auditor
from auditor.analysis.checks import ALARMS
from auditor.cli import main
from auditor.data.feature_file import read_description, read_feature_file
from auditor.reports.letterhead import read_letterhead
from tests.lender import applications, lender_model

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
REFERENCE = ROOT / "docs" / "reference.md"
LINK = re.compile(r"\]\((?!http)([^)#]*)#?([^)]*)\)")

NEEDS_A_SERVER = re.compile(r"https://|\bserve\b|Viewer|postgresql")
STAND_INS = {
    "--run 12": "--run 1",
    "--runs 12 40": "--runs 2 3",
    "--finding 4": "--finding 1",
    " --key '~/.ssh/id_ed25519'": "",
}
"""What an example takes from its reader's own database and home."""


def commands(group=main, path=()):
    for name, command in group.commands.items():
        if isinstance(command, click.Group):
            yield from commands(command, (*path, name))
        else:
            yield " ".join((*path, name)), command


def blocks(page):
    found = re.findall(r"^ *```(\w*)\n(.*?)^ *```", page.read_text(), re.DOTALL | re.MULTILINE)
    return [(language, dedent(block)) for language, block in found]


def command_lines(block):
    """Without synopses, which put what is optional in brackets."""
    lines = re.findall(r"\bauditor ([a-z-].*)", block.replace("\\\n", ""))
    return [shlex.split(line, comments=True) for line in lines if "[" not in line]


def sections(page):
    """Each heading's anchor, with the text up to the next heading."""
    found, anchor = {}, ""
    for part in re.findall(r"^```.*?^```|^[^\n]+", page.read_text(), re.DOTALL | re.MULTILINE):
        if heading := re.match(r"#+ (.*)", part):
            anchor = re.sub(r"[^\w -]", "", heading[1].lower()).replace(" ", "-")
        found[anchor] = f"{found.get(anchor, '')}{part}\n"
    return found


def text_about(name):
    """The command's line and section in the reference, and what the line links to.

    Of a whole page, only the sections that name the command count.
    """
    own = sections(REFERENCE)
    named = re.compile(rf"(`|\bauditor ){name}(?![\w-])")
    rows = list(filter(named.search, re.findall(r"\|.*", own["commands-and-python-calls"])))
    assert rows, f"The reference's table of commands lacks {name}."
    slug = name.replace(" ", "-")
    texts = rows + [text for anchor, text in own.items() if slug in anchor.split("-and-")]
    for target, anchor in LINK.findall("".join(rows)):
        linked = sections(REFERENCE.parent / target) if target else own
        texts += [linked[anchor]] if anchor else filter(named.search, linked.values())
    return "\n".join(texts)


def flags(text):
    return set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", text))


@pytest.mark.parametrize(("name", "command"), dict(commands()).items(), ids=dict(commands()))
def test_each_option_is_described_under_its_own_command(name, command):
    described = flags(text_about(name) + sections(REFERENCE)["shared-options"])
    options = [each for each in command.params if isinstance(each, click.Option)]
    assert [each.opts for each in options if not described & set(each.opts)] == []


def test_every_call_and_variable_is_in_the_reference():
    names = set(auditor.__all__)
    for source in (ROOT / "auditor").rglob("*.py"):
        names |= set(re.findall(r"AUDITOR_[A-Z_]+", source.read_text()))
    patterns = re.findall(r"`(\w+\*?)`", REFERENCE.read_text())
    assert {name for name in names if not any(fnmatchcase(name, p) for p in patterns)} == set()


def test_every_check_that_a_job_can_mute_is_described():
    page = (ROOT / "docs" / "findings.md").read_text()
    assert [name for name in ALARMS if f"`{name}`" not in page] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in LINK.findall(page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        assert not anchor or anchor in sections(path), anchor


def parse(arguments):
    """As the real command line would, without doing anything."""
    command, context = main, None
    while isinstance(command, click.Group):
        context = click.Context(command, parent=context)
        _, command, arguments = command.resolve_command(context, arguments)
    command.make_context(command.name, arguments, parent=context)


def write_tables():
    """One small lender, under the names that the pages give its files and columns."""
    model, train, new = lender_model(), applications(150), applications(8, seed=1)
    log = new.assign(
        id=[f"A{number:04}" for number in range(41, 49)],
        application=[f"A{number:04}" for number in range(51, 59)],
        customer=[f"C{number:04}" for number in range(41, 49)],
        branch=new["region"],
        decision=model.predict(new),
        score=model.predict_proba(new)[:, 1],
        decided_at=["2026-02-10", "2026-03-10"] * 4,
    )
    tables = {
        "new": new,
        "train past loans reference": train.assign(application=train["id"], branch="north"),
        "march applications defaults decisions/today": log,
        "attributions": new[["id", "income", "debt"]],
        "letters": log[["application"]].assign(reason="R01"),
    }
    Path("decisions").mkdir()
    for names, table in tables.items():
        for name in names.split():
            table.to_csv(f"{name}.csv", index=False)
    with closing(sqlite3.connect("loans.db")) as connection:
        train.assign(application="A", branch="north", day="2024-01-31").to_sql("loans", connection)
    Path("logo.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg"/>')
    Path("templates").mkdir()
    joblib.dump(model, "model.joblib")
    return {"auditor": auditor, "model": model, "train": train, "new": new}


def add_models(page, names):
    """The models and runs that a page takes for granted."""
    model, train = names["model"], names["train"]
    if page in ("explain.md", "features.md", "study.md", "reference.md", "history.md"):
        auditor.add_model("lender", model, train, id="id")
    if page == "history.md":
        auditor.run("lender", names["new"], sample=2, stock=0)
    if page in ("evidence.md", "erasure.md", "monitoring.md", "scheduling.md"):
        auditor.add_model("credit", model, train, id="id", subject="customer")
        log = pd.read_csv("march.csv")
        log.loc[0, "decision"] = {"approved": "declined", "declined": "approved"}[log.decision[0]]
        names["head"] = auditor.run("credit", log, stock=0, logged_decision="decision").head
    if page in ("compare.md", "reports.md"):
        auditor.add_model("loans", model, "past.csv", id="application")
        auditor.run("loans", "march.csv", stock=0, decided_at="decided_at")
    if page == "compare.md":
        auditor.add_model("loans", model, "past.csv", id="application", adverse="declined")
        for seed in (0, 1):
            auditor.run("loans@2", "march.csv", stock=0, decided_at="decided_at", seed=seed)
    if page == "outcomes.md":
        auditor.add_model("credit", model, train, id="id", target="outcome")
        auditor.run("credit", pd.read_csv("march.csv").drop(columns="outcome"), stock=0)
    if page == "monitoring.md":
        auditor.add_model("credit", model, train.head(100), id="id", subject="customer")


def run_command(arguments, names):
    line = shlex.join(arguments)
    for given, ours in (STAND_INS | {"HEAD": names.get("head", "")}).items():
        line = line.replace(given, ours)
    if arguments[:2] == ["features", "init"]:
        Path("features.toml").rename("edited.toml")
    # The stock libraries and PDFs are slow, and have tests of their own.
    if arguments[0] == "run" and not re.search("--stock|--config", line):
        line += " --stock 0"
    result = CliRunner().invoke(
        main, shlex.split(line.replace(".pdf", ".html")), catch_exceptions=False
    )
    assert result.exit_code in (0, 3), f"{line}\n{result.output}"
    if Path("edited.toml").exists():
        Path("edited.toml").replace("features.toml")


def write_settings(block):
    settings = tomllib.loads(block)
    if "features" in settings:
        read_feature_file(settings)
        Path("features.toml").write_text(block)
    elif "classes" in settings:
        assert read_description(settings).classes
    elif "source" in settings:
        # Without its alerts, which would be sent.
        quiet = block.partition("[alerts]")[0].replace("[run]", "[run]\nstock = 0")
        Path("nightly.toml").write_text(quiet.replace(".pdf", ".html"))
    else:
        Path("firm.toml").write_text(block)
        read_letterhead("firm.toml")


def run_python(block, names):
    code = compile(block, "example", "exec")
    if named := re.match(r"# (\w+\.py)", block):
        Path(named[1]).write_text(block)
    elif not NEEDS_A_SERVER.search(block):
        exec(code, names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "rules", raising=False)
    names = write_tables()
    add_models(page.name, names)
    for language, block in reversed(blocks(page)):  # The first of each kind is the one kept.
        if language == "toml":
            write_settings(block)
    for language, block in blocks(page):
        if language == "python":
            run_python(block, names)
        for arguments in command_lines(block):
            parse(list(arguments))
            if not NEEDS_A_SERVER.search(" ".join(arguments)):
                run_command(arguments, names)
    if Path("auditor.db").exists():
        assert auditor.verify().ok
