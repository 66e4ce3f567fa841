import logging
from dataclasses import replace

import numpy as np
import pytest
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    Normalizer,
    OneHotEncoder,
    OrdinalEncoder,
    SplineTransformer,
    StandardScaler,
)
from sklearn.svm import LinearSVC
from xgboost import XGBClassifier

from auditor.data.codebook import Codebook
from auditor.data.feature_file import settle_features
from auditor.data.readers import describe, read_table
from auditor.models import Decider, Policy, capture, load
from auditor.models.evaluators import WholeModel, choice, choose_evaluator, pipelines
from auditor.models.evaluators.base import UnsupportedError
from auditor.models.evaluators.last_step import LastStep
from auditor.models.evaluators.linear import Linear
from tests.lender import FEATURES, applications
from tests.scorecard import POINTS, logbook, scorecard

TABLE = applications()


class Doubler(StandardScaler):
    """Mixes two columns on rare rows only, where probing would not notice."""

    def transform(self, rows):
        scaled = super().transform(rows)
        scaled[:, 0] += (scaled[:, 0] > 2.5) & (scaled[:, 1] > 1.6)
        return scaled


def built(numbers, classifier=None, text=None, output="default", sparse=0):
    encoder = make_column_transformer(
        (make_pipeline(*numbers), ["income", "debt", "years"]),
        (
            text or OneHotEncoder(handle_unknown="ignore", sparse_output=bool(sparse)),
            ["housing", "region"],
        ),
        remainder="passthrough",
        sparse_threshold=sparse,
    ).set_output(transform=output)
    model = make_pipeline(
        encoder, LogisticRegression(max_iter=1000) if classifier is None else classifier
    )
    model.fit(TABLE[FEATURES], TABLE["outcome"] == "declined")
    frame = read_table(TABLE[FEATURES])
    columns = describe(frame)
    codebook = Codebook.of(frame, columns, settle_features(frame, columns))
    codebook, _ = codebook.including(
        read_table(TABLE.head(2).assign(region="new", debt=99), columns)
    )
    loaded = load(capture(model))
    return Decider(loaded, Policy(), loaded.classes), codebook


ORDINAL = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
SOUND = {
    "forest": lambda: built([SimpleImputer()], RandomForestClassifier(20), sparse=1),
    "linear SVM": lambda: built([SimpleImputer(), StandardScaler()], LinearSVC(), sparse=1),
    "ridge": lambda: built([SimpleImputer()], RidgeClassifier()),
    "indicators": lambda: built([SimpleImputer(add_indicator=True), StandardScaler()]),
    "splines": lambda: built([SimpleImputer(), SplineTransformer()]),
    "frames": lambda: built([SimpleImputer(), FunctionTransformer(np.arcsinh)], output="pandas"),
    "gaps": lambda: built([StandardScaler()], HistGradientBoostingClassifier(max_iter=9), ORDINAL),
    "sparse XGBoost": lambda: built(
        [SimpleImputer()], XGBClassifier(n_estimators=9, n_jobs=1), sparse=1
    ),
}
TREES = ("forest", "gaps", "sparse XGBoost")


@pytest.mark.parametrize("for_trees", ["last step", "trees"])
@pytest.mark.parametrize("kind", SOUND)
def test_an_evaluator_gives_the_pipelines_own_answers(kind, for_trees, monkeypatch):
    if for_trees == "last step":
        monkeypatch.setattr(choice, "FASTEST_FIRST", (Linear, LastStep))
    decider, codebook = SOUND[kind]()
    evaluator = choose_evaluator(decider, codebook)
    assert evaluator.name == (for_trees if kind in TREES else "linear")
    sizes = [feature.size for feature in codebook.space.features]
    rows = np.random.default_rng(5).integers(sizes, size=(3000, 6)).astype(np.int32)
    assert (evaluator.decide(rows) == decider.decide(codebook.decode(rows))).all()
    assert evaluator.score(rows) == pytest.approx(decider.scores(codebook.decode(rows)))


@pytest.mark.parametrize(
    "step",
    [PCA(2), Normalizer(), KNNImputer(), Doubler(), FunctionTransformer(lambda x: x[:, :1] * x)],
)
def test_a_step_that_may_mix_columns_leaves_it_to_the_whole_model(step):
    decider, codebook = built([SimpleImputer(), step])
    assert choose_evaluator(decider, codebook).name == "whole model"


def random_rows(codebook, count=3000):
    sizes = [feature.size for feature in codebook.space.features]
    return np.random.default_rng(5).integers(sizes, size=(count, 6)).astype(np.int32)


@pytest.mark.parametrize("text", [OneHotEncoder(handle_unknown="ignore"), ORDINAL])
def test_xgboost_inside_an_ensemble_still_sees_absent_entries(text):
    voting = VotingClassifier([("trees", XGBClassifier(n_estimators=9, n_jobs=1))], voting="soft")
    decider, codebook = built([SimpleImputer()], voting, text, sparse=1)
    evaluator, rows = choose_evaluator(decider, codebook), random_rows(codebook)
    assert evaluator.name == "last step"
    assert type(evaluator.prepare(rows)) is type(
        decider.model.estimator[:-1].transform(codebook.decode(rows))
    )
    assert (evaluator.score(rows) == decider.scores(codebook.decode(rows))).all()


def test_a_stored_zero_is_not_taken_for_an_absent_entry():
    splines = SplineTransformer(sparse_output=True)
    decider, codebook = built([SimpleImputer(), splines], XGBClassifier(n_estimators=9), sparse=1)
    assert not decider.model.estimator[:-1].transform(TABLE[FEATURES]).data.all()
    with pytest.raises(UnsupportedError, match="absent entry"):
        LastStep(WholeModel(decider, codebook.decode), codebook.space)
    evaluator, rows = choose_evaluator(decider, codebook), random_rows(codebook)
    assert evaluator.name == "trees"
    assert evaluator.score(rows) == pytest.approx(decider.scores(codebook.decode(rows)))


@pytest.mark.parametrize("positive", ["False", "True"])
@pytest.mark.parametrize("classifier", [LogisticRegression(max_iter=1000), LinearSVC()])
def test_a_row_on_the_threshold_is_decided_by_the_model(classifier, positive):
    decider, codebook = built([SimpleImputer(), StandardScaler()], classifier, sparse=1)
    rows = random_rows(codebook, 12)
    given = codebook.decode(rows)
    for score in decider.scores(given)[:, decider.classes.index(positive)]:
        deployed = replace(decider, policy=Policy(positive=positive, threshold=score))
        evaluator = choose_evaluator(deployed, codebook)
        assert evaluator.name == "linear"
        assert (evaluator.decide(rows) == deployed.decide(given)).all()


def test_a_scorecard_with_exact_ties_keeps_its_evaluator():
    for seed in range(20):
        table, loaded = logbook(100 + 37 * seed, seed)[list(POINTS)], load(capture(scorecard()))
        columns = describe(table)
        codebook = Codebook.of(table, columns, settle_features(table, columns))
        policy = Policy(positive="granted", threshold=0.5)
        decider = Decider(loaded, policy, loaded.classes)
        assert choose_evaluator(decider, codebook).name == "linear"


def test_a_model_that_no_evaluator_covers_is_no_cause_for_a_warning(caplog):
    choose_evaluator(*built([SimpleImputer(), PCA(2)]))
    assert not warnings_in(caplog)


def test_an_evaluator_that_fails_its_spot_check_is_logged_and_passed_over(caplog, monkeypatch):
    monkeypatch.setattr(Linear, "decide", lambda _, rows: np.zeros(len(rows), int))
    assert choose_evaluator(*built([SimpleImputer(), StandardScaler()])).name == "last step"
    [said] = warnings_in(caplog)
    assert said.startswith("The linear evaluator failed its spot check")


def test_an_evaluator_that_cannot_be_built_is_logged_without_any_value(caplog, monkeypatch):
    def refuse(*_):
        raise ValueError("Unknown level 'a private value'")

    monkeypatch.setattr(pipelines, "tabulate", refuse)
    assert choose_evaluator(*built([SimpleImputer(), StandardScaler()])).name == "whole model"
    assert warnings_in(caplog)[0].startswith("The linear evaluator could not be built (ValueError)")
    assert "private" not in caplog.text


@pytest.fixture(autouse=True)
def propagated_logs(monkeypatch):
    """A command run by an earlier test may have taken the log for itself."""
    monkeypatch.setattr(logging.getLogger("auditor"), "propagate", True)


def warnings_in(caplog):
    return [each.getMessage() for each in caplog.records if each.levelno >= logging.WARNING]
