"""Nothing that runs code or calls a URL loads without this user's trust."""

import sys

import joblib
import pytest
import skops.io
from sklearn.tree import DecisionTreeClassifier

from auditor.errors import ModelError
from auditor.models import Artifact, capture, load
from tests.models.model_examples import (
    LOANS,
    decided,
    decider_for,
    own_configuration,  # noqa: F401
    pipeline,
)

RULE = "def decide(rows):\n    return rows['age'] > 40\n"


@pytest.fixture
def package(tmp_path, monkeypatch):
    """A package in the working folder that leaves a mark when it is imported."""
    (folder := tmp_path / "lending").mkdir()
    (folder / "__init__.py").write_text("open('imported', 'w').close()\n")
    (folder / "rules.py").write_text("import lending\n" + RULE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield folder
    for name in ("lending", "lending.rules", "rules"):
        sys.modules.pop(name, None)


def test_trust_is_kept_by_digest_for_one_user(tmp_path, monkeypatch):
    joblib.dump(pipeline(), tmp_path / "model.joblib")
    artifact = capture(tmp_path / "model.joblib", trust=False)
    with pytest.raises(ModelError, match="--trust"):
        load(artifact)
    load(artifact, trust=True)
    assert load(Artifact(artifact.format, artifact.content)).classes == ("bad", "good")
    with pytest.raises(ModelError, match="--trust"):
        load(Artifact(artifact.format, artifact.content + b" "))
    monkeypatch.setenv("AUDITOR_CONFIG_DIR", str(tmp_path / "colleague"))
    with pytest.raises(ModelError, match="--trust"):
        load(artifact)


@pytest.mark.parametrize("label", ["skops", "xgboost", "lightgbm", "onnx", "function", "os"])
def test_a_pickle_under_another_label_is_not_run(label, tmp_path):
    marker = tmp_path / "ran"
    with pytest.raises(ModelError):
        load(Artifact(label, f"cbuiltins\nopen\n(V{marker}\nVw\ntR.".encode()))
    assert not marker.exists()


def test_skops_needs_trust_only_beyond_the_safe_list(tmp_path):
    skops.io.dump(pipeline(), tmp_path / "linear.skops")
    skops.io.dump(pipeline(DecisionTreeClassifier()), tmp_path / "tree.skops")
    assert load(capture(tmp_path / "linear.skops")).width == 3
    with pytest.raises(ModelError, match=r"Tree.*--trust"):
        load(capture(tmp_path / "tree.skops"))


def test_an_object_in_memory_is_trusted_and_keeps_its_digest():
    model = pipeline()
    first = capture(model, trust=False)
    model.predict(LOANS)
    assert capture(model, trust=False).digest == first.digest
    assert load(first).width == 3


def test_a_function_runs_only_once_trusted(package):
    artifact = capture("lending.rules:decide")
    with pytest.raises(ModelError, match="--trust"):
        load(artifact)
    assert not (package.parent / "imported").exists()
    assert decided(decider_for("lending.rules:decide")) == list(map(str, LOANS["age"] > 40))


def test_a_changed_function_is_noticed(package):
    before = capture("lending.rules:decide", trust=True)
    load(before)
    (package / "rules.py").write_text(RULE.replace("40", "60"))
    with pytest.raises(ModelError, match="has changed"):
        load(before)
    for source in ("lending.rules:decide", "lending/rules.py:decide"):
        assert decided(decider_for(source)) == list(map(str, LOANS["age"] > 60))


@pytest.mark.parametrize(
    ("source", "message"),
    [("lending.other:decide", "No Python module"), ("lending.rules:other", "nothing called")],
)
def test_an_unknown_function(package, source, message):
    with pytest.raises(ModelError, match=message):
        decider_for(source)
