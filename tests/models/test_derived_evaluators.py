"""Evaluators on the results of formulas, most of which the reference never held."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    FunctionTransformer,
    MinMaxScaler,
    RobustScaler,
    SplineTransformer,
    StandardScaler,
)
from xgboost import XGBClassifier

from auditor.data.codebook import Codebook
from auditor.data.features import FeatureSpec
from auditor.data.readers import describe, read_table
from auditor.errors import RowsRejectedError
from auditor.method.draws import IndependentDraws
from auditor.models import Decider, Policy
from auditor.models.adapters.objects import adapt
from auditor.models.evaluators import WholeModel, choose_evaluator

FORMULAS = {"payment": "amount / term", "left": "income - payment"}


def fitted(*steps, dtype="float64"):
    rng = np.random.default_rng(0)
    amount, term = rng.integers(500, 900, 400).astype(float), rng.integers(5, 20, 400)
    amount[::9] = np.nan
    payment = (amount / term).round(1)
    income = (np.nan_to_num(payment) + rng.integers(1, 90, 400)).round()
    inputs = pd.DataFrame({"payment": payment, "amount": amount, "term": term, "income": income})
    inputs = inputs.assign(left=(income - payment).round(1)).astype(dtype)
    declined = ~(inputs["left"] - payment / 3 + rng.normal(0, 15, 400) > 15)
    model = adapt(make_pipeline(*steps).fit(inputs, declined))
    frame = read_table(inputs)
    features = [
        FeatureSpec(name=n, columns=(n,), kind="number", formula=FORMULAS.get(n)) for n in inputs
    ]
    codebook = Codebook.of(frame, describe(frame), features)
    rows = IndependentDraws(codebook.space).sample(4000, rng)
    rows[::5, 0] = codebook.reference[rng.integers(400, size=800), 0]  # Set directly.
    return Decider(model, Policy(), model.classes), codebook, rows


def filled(*steps):
    return [SimpleImputer(add_indicator=True), *steps]


def xgb():
    return XGBClassifier(n_estimators=12, n_jobs=1)


ARITHMETIC = [
    ("trees", [xgb()]),
    ("trees", [StandardScaler(), LGBMClassifier(n_estimators=12, n_jobs=1, verbose=-1)]),
    ("trees", [MinMaxScaler(), HistGradientBoostingClassifier(max_iter=12)]),
    ("trees", filled(RandomForestClassifier(8, random_state=0))),
    ("trees", [RobustScaler(), CalibratedClassifierCV(xgb(), cv=2)]),
    ("linear", filled(FunctionTransformer(np.arcsinh), StandardScaler(), LogisticRegression())),
    ("last step", filled(StandardScaler(), GaussianNB())),
]
OTHERS = [
    ("trees", filled(SplineTransformer(), xgb())),
    ("linear", filled(SplineTransformer(), LogisticRegression())),
    ("last step", filled(SplineTransformer(), GaussianNB())),
]


def assert_answers_alike(evaluator, decider, given, rows):
    assert np.array_equal(evaluator.decide(rows), decider.decide(given))
    slack = 1e-12 if evaluator.name == "linear" else 0
    assert np.abs(evaluator.score(rows) - decider.scores(given)).max() <= slack


@pytest.mark.parametrize(("name", "steps"), ARITHMETIC + OTHERS)
def test_an_evaluator_gives_the_models_answers_on_recomputed_values(name, steps):
    decider, codebook, rows = fitted(*steps)
    evaluator, given = choose_evaluator(decider, codebook), codebook.decode(rows)
    assert evaluator.name == name
    assert (~given["left"].isin(codebook.domains[4].numbers)).mean() > 0.3
    assert_answers_alike(evaluator, decider, given, rows)

    if (name, steps) == OTHERS[0]:
        return  # Splines cut a number into so many bins that a new one is like no other.
    later = codebook.decode(codebook.reference[:40]) + 0.25
    codebook, own = codebook.including(read_table(later))
    rows = np.concatenate([own, codebook.space.recomputing(own), rows[:200]])
    wider = evaluator.including(WholeModel(decider, codebook.decode), codebook.space)
    assert_answers_alike(wider, decider, codebook.decode(rows), rows)


@pytest.mark.parametrize("dtype", ["float64", "float32"])
def test_plain_arithmetic_is_done_without_the_encoder(dtype, monkeypatch):
    decider, codebook, rows = fitted(*filled(StandardScaler(), GaussianNB()), dtype=dtype)
    evaluator, expected = choose_evaluator(decider, codebook), decider.scores(codebook.decode(rows))
    monkeypatch.delattr(StandardScaler, "transform")
    assert np.array_equal(evaluator.score(rows), expected)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("classifier", [LogisticRegression(), xgb(), GaussianNB()])
def test_a_result_that_the_model_refuses_is_refused(classifier):
    decider, codebook, _ = fitted(SimpleImputer(), FunctionTransformer(np.reciprocal), classifier)
    codebook, row = codebook.including(
        codebook.decode(codebook.reference[1:2]).assign(income=1, amount=7, term=7)
    )
    evaluator, row = choose_evaluator(decider, codebook), codebook.space.recomputing(row)
    assert evaluator.name != "whole model"
    with pytest.raises(RowsRejectedError):
        evaluator.decide(row)
