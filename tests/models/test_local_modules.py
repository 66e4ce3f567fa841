"""A pickle is stored with the firm's own modules that it needs."""

import shutil
import subprocess
import sys

import joblib
import pytest

import auditor
from auditor.errors import ModelError
from auditor.models import Artifact, capture, load
from tests.lender import sql
from tests.models.model_examples import (
    LOANS,
    assert_added_as,
    decided,
    decider_for,
    own_configuration,  # noqa: F401
    pipeline,
)

RULE = """
import os, pathlib
if "IMPORT_MARK" in os.environ:  # A worker may be left from an earlier test.
    pathlib.Path(os.environ["IMPORT_MARK"]).touch()

class Rule:
    def predict(self, rows):
        from .limits import AGE
        return rows["age"] > AGE
"""
WRITERS = {
    "pickle": "pickle.dump(Rule(), open(path, 'wb'))",
    "protocol 2": "pickle.dump(Rule(), open(path, 'wb'), protocol=2)",
    "compressed": "import joblib; joblib.dump(Rule(), path, compress=3)",
}


@pytest.fixture(autouse=True)
def mark(tmp_path, monkeypatch):
    monkeypatch.setenv("IMPORT_MARK", str(tmp_path / "imported"))
    return tmp_path / "imported"


def project(folder, age=40, writer="pickle"):
    """A package without __init__.py, whose rule imports its limit late and by way of a module."""
    (folder / "firm").mkdir(parents=True)
    (folder / "firm/rules.py").write_text(RULE)
    (folder / "firm/limits.py").write_text("from cut_offs import AGE\n")
    (folder / "cut_offs.py").write_text(f"AGE = {age}\n")
    (folder / "unrelated.py").write_text("PASSWORD = 'hunter2'\n")
    script = f"import pickle; from firm.rules import Rule; path = 'model.pkl'; {WRITERS[writer]}"
    subprocess.run([sys.executable, "-c", script], cwd=folder, check=True)
    return folder / "model.pkl"


def older_than(age):
    return list(map(str, LOANS["age"] > age))


@pytest.mark.parametrize("writer", WRITERS)
def test_it_loads_once_its_folder_is_gone_and_only_under_trust(writer, tmp_path, mark):
    path = project(tmp_path / "project", writer=writer)
    mark.unlink()
    artifact = capture(path)
    shutil.rmtree(path.parent)
    with pytest.raises(ModelError, match=r"'cut_offs', 'firm', 'firm.limits', 'firm.rules', which"):
        load(artifact)
    assert not mark.exists()
    model = load(Artifact(artifact.format, artifact.content), trust=True)
    assert list(map(str, model.labels(LOANS))) == older_than(40)


def test_trust_does_not_pass_to_changed_code(tmp_path):
    path = project(tmp_path / "project")
    capture(path, trust=True)
    (path.parent / "cut_offs.py").write_text("AGE = 60\n")
    with pytest.raises(ModelError, match="--trust"):
        load(capture(path))


def test_two_versions_keep_their_own_modules(tmp_path):
    deciders = {age: decider_for(project(tmp_path / str(age), age)) for age in (30, 60)}
    for age, decider in deciders.items():
        assert decided(decider) == older_than(age)
    assert not {"firm", "firm.rules", "cut_offs"} & sys.modules.keys()


def test_modules_are_found_in_the_working_folder_or_else_named(tmp_path, monkeypatch):
    path = project(tmp_path / "project").rename(tmp_path / "model.pkl")
    with pytest.raises(ModelError, match=r"needs the module 'firm'.*beside the file"):
        decider_for(path)
    monkeypatch.chdir(tmp_path / "project")
    assert decided(decider_for(path)) == older_than(40)


def test_a_module_that_only_shares_a_column_s_name_is_left_out(tmp_path):
    joblib.dump(pipeline(), tmp_path / "model.joblib")
    (tmp_path / "branch.py").write_text("def connect(): ...\n")
    assert capture(tmp_path / "model.joblib").format == "joblib"


def test_a_part_of_the_pickled_object_can_be_named(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    joblib.dump(model := pipeline(), "model.joblib")
    assert (
        decider_for("model.joblib:predict_proba").scores(LOANS) == model.predict_proba(LOANS)
    ).all()
    with pytest.raises(ModelError, match="nothing called 'points'"):
        decider_for(f"{tmp_path}/model.joblib:points")


def test_workers_load_it_from_the_database(tmp_path):
    path = project(tmp_path / "project")
    assert_added_as(path, LOANS[["age"]], older_than(40), tmp_path)
    shutil.rmtree(path.parent)
    rows = LOANS[:6].assign(logged=older_than(40)[:6])
    options = {"stock": 0, "precision": 0.2, "logged_decision": "logged", "jobs": 2}
    auditor.run("m", rows, db=tmp_path / "a.db", **options)
    stored = sql(f"sqlite:///{tmp_path}/a.db", "SELECT decision FROM predictions")
    assert sorted(stored["decision"]) == sorted(rows["logged"])
