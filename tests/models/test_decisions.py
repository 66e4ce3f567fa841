"""The stored decision is the deployed one, and a model that does not fit says why."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_matrix
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder
from sklearn.svm import LinearSVC

import auditor
from auditor.errors import AuditorError, ModelError, RowsRejectedError
from auditor.models import Policy, capture, examine, fingerprint, load
from auditor.models import validation as examination
from tests.models.model_examples import (
    DEFAULTED,
    GRADE,
    LOANS,
    NUMBERS,
    OUTCOME,
    assert_same_answers,
    decided,
    decider_for,
    own_configuration,  # noqa: F401
    pipeline,
)

LEVELS = ("007", "NA", "north")


def risk(rows):
    return 1 / (1 + np.exp(-rows["loan amount"]))


def test_the_reference_is_decided_in_chunks(monkeypatch):
    monkeypatch.setattr(examination, "CHUNK_ROWS", 70)
    model = pipeline()
    found = examine(load(capture(model)), LOANS, Policy(adverse="BAD"))
    assert np.array_equal(np.array(found.classes)[found.decisions], model.predict(LOANS))
    assert found.policy == Policy(adverse="bad")


@pytest.mark.parametrize(
    ("target", "typed", "classes"),
    [(DEFAULTED * 1.0, "1.0", ("0", "1")), (DEFAULTED == 1, "true", ("False", "True"))],
)
def test_class_names_are_text(target, typed, classes):
    decider = decider_for(pipeline(target=target), positive=typed)
    assert (decider.classes, decider.policy.positive) == (classes, classes[1])


def test_a_score_at_the_threshold_is_positive():
    model = pipeline()
    bad = model.predict_proba(LOANS)[:, 0]
    decider = decider_for(model, positive="bad", threshold=bad[0])
    assert decided(decider) == list(np.where(bad >= bad[0], "bad", "good"))


def test_below_the_threshold_the_best_other_class_wins():
    model = pipeline(target=GRADE)
    scores = model.predict_proba(LOANS)
    expected = np.where(scores[:, 1] >= 0.3, 1, np.where(scores[:, 0] > scores[:, 2], 0, 2))
    assert np.array_equal(decider_for(model, positive="1", threshold=0.3).decide(LOANS), expected)


def test_a_threshold_is_compared_in_the_models_precision():
    def single(rows):
        return np.where(rows["age"] > 40, 0.7, 0.1).astype("float32")

    decider = decider_for(single, positive="1", threshold=0.7)
    assert np.array_equal(decider.decide(LOANS), LOANS["age"] > 40)


def test_a_threshold_held_inside_is_shown_and_never_overridden():
    model = pipeline(FixedThresholdClassifier(LogisticRegression(), threshold=0.2, pos_label="bad"))
    held = Policy(positive="bad", threshold=0.2, built_in=True)
    assert assert_same_answers(model, model).policy == held
    assert decider_for(model, positive="bad", threshold=0.2).policy == held
    for conflict in ({"positive": "bad", "threshold": 0.5}, {"positive": "good", "threshold": 0.2}):
        with pytest.raises(ModelError, match=r"its own threshold, 0\.2 on class 'bad'"):
            decider_for(model, **conflict)


@pytest.mark.parametrize("method", ["predict_proba", "decision_function"])
def test_a_tuned_threshold_is_on_the_scale_of_the_scores(method):
    model = TunedThresholdClassifierCV(pipeline(), cv=2, response_method=method).fit(LOANS, OUTCOME)
    decider = decider_for(model)
    assert (decider.policy.positive, decider.policy.threshold) == ("good", model.best_threshold_)
    assert np.array_equal(
        decider.scores(LOANS)[:, 1] >= model.best_threshold_, decider.decide(LOANS)
    )


def test_the_decision_function_stands_in_for_probabilities():
    model = pipeline(LinearSVC())
    margin = model.decision_function(LOANS)
    assert np.array_equal(decider_for(model).scores(LOANS), np.column_stack([-margin, margin]))


@pytest.mark.parametrize("policy", [{}, {"positive": "bad", "threshold": 0.2}])
def test_the_last_step_alone_decides_the_same(policy):
    decider = decider_for(pipeline(), **policy)
    steps = decider.model.estimator
    encoded = steps[:-1].transform(LOANS)
    for rows in (encoded, csr_matrix(encoded), pd.DataFrame(encoded)):
        assert np.array_equal(decider.on(steps[-1]).decide(rows), decider.decide(LOANS))


@pytest.mark.parametrize(
    ("function", "classes"),
    [
        (risk, ("0", "1")),
        (lambda rows: np.column_stack([1 - risk(rows), risk(rows)]), ("0", "1")),
        (lambda rows: pd.DataFrame({"good": 1 - risk(rows), "bad": risk(rows)}), ("good", "bad")),
    ],
)
def test_functions_that_give_probabilities(function, classes):
    decider = decider_for(function)
    assert decider.classes == classes
    assert np.array_equal(decider.scores(LOANS)[:, 1], risk(LOANS))
    assert np.array_equal(decider.decide(LOANS), risk(LOANS) > 0.5)


def test_labels_only_and_a_class_not_seen_before():
    decider = decider_for(lambda rows: pd.cut(rows["age"], [0, 40, 99, 200], labels=list("abc")))
    assert (decider.classes, decider.has_scores, decider.scores(LOANS)) == (("a", "b"), False, None)
    assert list(decider.decide(LOANS[:3].assign(age=[50, 150, 20]))) == [1, 2, 0]


def test_rejected_rows_come_with_the_reason():
    with pytest.raises(RowsRejectedError, match="unknown categories"):
        decider_for(pipeline()).decide(LOANS.assign(branch="south"))
    with pytest.raises(RowsRejectedError, match="not a finite number"):
        decider_for(risk).decide(LOANS.assign(**{"loan amount": np.nan}))


def test_a_rejection_quotes_no_cell_of_its_batch():
    def picky(rows):
        raise ValueError(f"3 of 365 in x12: {rows.iloc[-1].tolist()}, {rows.to_numpy()[-1, 1]:.3f}")

    rows = pd.DataFrame({"name": ["Bo", "Ann\nSmith"], "pay": [1, 1234.56789], "age": [7, -41]})
    with pytest.raises(RowsRejectedError) as caught:
        examine(load(capture(picky)), rows, Policy())
    assert "3 of 365 in x12: ['…', " in str(caught.value)
    assert not any(cell in str(caught.value) for cell in ("Ann", "1234", "41"))


@pytest.mark.parametrize(
    ("model", "frame", "policy", "message"),
    [
        (make_pipeline(LogisticRegression()), LOANS, {}, "not been fitted"),
        (pipeline(LinearRegression(), GRADE), LOANS, {}, "is a regressor"),
        (pipeline(), LOANS, {"adverse": "no"}, "--adverse 'no' .* 'bad', 'good'"),
        (pipeline(), LOANS, {"threshold": 0.3}, "needs --positive"),
        (pipeline(), LOANS, {"positive": "bad", "threshold": 30}, "'good' for every row"),
        (lambda rows: rows.age > 40, LOANS, {"positive": "True", "threshold": 0.3}, "labels only"),
        (lambda rows: rows.age > 0, LOANS, {}, "'True' for every row"),
        (lambda rows: np.random.random(len(rows)), LOANS, {}, "between calls"),
        (lambda rows: rows.age > rows.age.median(), LOANS, {}, "its batch"),
        (lambda rows: rows.age / 7, LOANS, {}, "neither labels nor probabilities"),
        (lambda rows: np.c_[rows.age > 40, risk(rows)], LOANS, {}, "adding up to 1"),
        (lambda rows: [0, 1], LOANS, {}, "one answer per row"),
    ],
)
def test_what_is_wrong_is_said(model, frame, policy, message):
    with pytest.raises(ModelError, match=message):
        decider_for(model, frame, **policy)


@pytest.mark.parametrize(
    ("model", "frame", "message"),
    [
        (pipeline(), NUMBERS, "no column 'branch'"),
        (LogisticRegression().fit(NUMBERS.to_numpy(), OUTCOME), LOANS, "takes 2 columns"),
    ],
)
def test_a_reference_with_other_columns_is_refused(model, frame, message, sqlite):
    with pytest.raises(AuditorError, match=message):
        auditor.add_model("m", model, frame, db=sqlite)


def test_the_fingerprint_ignores_noise_but_not_change():
    def of(function):
        return fingerprint(decider_for(function, positive="1", threshold=0.6), LOANS)

    assert of(risk) == of(lambda rows: risk(rows).astype("float32"))
    assert of(risk) != of(lambda rows: risk(rows) * 0.999)


def nested():
    fill = SimpleImputer(strategy="most_frequent")
    first = make_column_transformer((fill, [1]), remainder="passthrough")
    second = make_column_transformer((OneHotEncoder(), [0]), (OrdinalEncoder(), [2]))
    return make_pipeline(first, second, LogisticRegression(max_iter=500))


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: model,
        lambda model: GridSearchCV(model, {}, cv=[(np.arange(300), np.arange(300))]),
        lambda model: CalibratedClassifierCV(FrozenEstimator(model.fit(LOANS, OUTCOME))),
    ],
)
def test_levels_are_found_in_nested_encoders(wrap):
    amount, branch, age = load(capture(wrap(nested()).fit(LOANS, OUTCOME))).columns
    assert (amount.kind, branch.kind, age.kind) == (None, "text", "number")
    assert branch.levels == LEVELS


def test_bands_made_by_an_opaque_step_are_not_levels_of_the_input():
    band = FunctionTransformer(lambda rows: rows.assign(age=np.where(rows.age > 40, "old", "new")))
    encode = make_column_transformer((OneHotEncoder(), ["branch", "age"]))
    model = make_pipeline(band, encode, LogisticRegression()).fit(LOANS, OUTCOME)
    _, branch, age = load(capture(model)).columns
    assert (branch.levels, age.kind, age.levels) == (LEVELS, None, ())


def test_levels_of_histogram_boosting():
    model = HistGradientBoostingClassifier(max_iter=3)
    model.fit(LOANS.astype({"branch": "category"}), OUTCOME)
    assert assert_same_answers(model, model).model.columns[1].levels == LEVELS


def test_one_thread_without_touching_the_callers_model():
    model = pipeline(CalibratedClassifierCV(RandomForestClassifier(3, n_jobs=2), cv=2))
    loaded = load(capture(model)).estimator
    assert loaded[-1].calibrated_classifiers_[0].estimator.n_jobs == 1
    assert model[-1].calibrated_classifiers_[0].estimator.n_jobs == 2


def test_deciding_is_silent(capfd, recwarn):
    model = pipeline(lightgbm.LGBMClassifier(n_estimators=9, min_data_in_leaf=5, n_jobs=1))
    capfd.readouterr()
    recwarn.clear()
    decider_for(model).decide(LOANS)
    assert (tuple(capfd.readouterr()), recwarn.list) == (("", ""), [])


def test_labels_written_as_floats_are_not_scores():
    model = pipeline(target=DEFAULTED * 1.0)
    decider = decider_for(model.predict)
    assert (decider.classes, decider.has_scores) == (("0", "1"), False)
    assert np.array_equal(decider.decide(LOANS), model.predict(LOANS))
    for function in (model.predict, lambda rows: np.eye(2)[(rows["age"] > 40) * 1]):
        with pytest.raises(ModelError, match="--threshold"):
            decider_for(function, positive="1", threshold=0.1)


def test_a_rare_answer_tells_float_labels_from_probabilities():
    frame = pd.DataFrame({"n": range(3000)})

    def with_rare(value):
        return lambda rows: np.where(rows["n"] == 1, value, rows["n"] % 2)

    assert decider_for(with_rare(2.0), frame).classes == ("0", "1", "2")
    decider = decider_for(with_rare(0.3), frame, positive="1", threshold=0.2)
    assert decided(decider, frame.head(3)) == ["0", "1", "0"]
