"""A small loan table and models trained on it."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import auditor
from auditor.engine.registered import RegisteredModel
from auditor.models import Decider, Policy, capture, examine, load
from auditor.store.database import open_database

_random = np.random.default_rng(0)
LOANS = pd.DataFrame(
    {
        "loan amount": _random.normal(size=300).round(2),
        "branch": pd.Series(_random.choice(["007", "NA", "north"], 300), dtype=object),
        "age": _random.integers(18, 80, 300),
    }
)
NUMBERS = LOANS[["loan amount", "age"]]
_risk = LOANS["loan amount"] + (LOANS["branch"] == "NA") + _random.normal(size=300) / 2
DEFAULTED = (_risk > 0.5).to_numpy().astype(int)
OUTCOME = np.array(["good", "bad"])[DEFAULTED]
GRADE = np.digitize(_risk, [-0.3, 0.8])


@pytest.fixture(autouse=True)
def own_configuration(tmp_path, monkeypatch):
    monkeypatch.setenv("AUDITOR_CONFIG_DIR", str(tmp_path / "configuration"))
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")


def pipeline(classifier=None, target=OUTCOME):
    encode = make_column_transformer(
        (OneHotEncoder(), ["branch"]),
        (make_pipeline(SimpleImputer(), StandardScaler()), ["loan amount", "age"]),
    )
    last = LogisticRegression() if classifier is None else classifier
    return make_pipeline(encode, last).fit(LOANS, target)


def decider_for(source, frame=LOANS, **policy):
    model = load(capture(source, trust=True))
    examination = examine(model, frame, Policy(**policy))
    return Decider(model, examination.policy, examination.classes)


def decided(decider, frame=LOANS):
    return [decider.classes[index] for index in decider.decide(frame)]


def assert_same_answers(source, original, frame=LOANS, tolerance=1e-12):
    decider = decider_for(source, frame)
    assert decided(decider, frame) == list(map(str, original.predict(frame)))
    assert np.abs(decider.scores(frame) - original.predict_proba(frame)).max() <= tolerance
    return decider


def assert_added_as(source, table, expected, folder, **options):
    """The stored model, loaded again, decides each row of its reference as expected."""
    stored = auditor.add_model("m", source, table, trust=True, db=folder / "a.db", **options)
    with open_database(folder / "a.db") as database:
        registered = RegisteredModel.read(database, stored)
    decider = registered.decider(trust=False)
    rows = registered.codebook.decode(registered.codebook.reference)
    assert decided(decider, rows) == list(map(str, expected))
    return decider.scores(rows)
