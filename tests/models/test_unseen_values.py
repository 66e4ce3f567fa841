"""An evaluator takes in values that it was not built for, and still answers as the model does."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    QuantileTransformer,
    StandardScaler,
)
from xgboost import XGBClassifier

from auditor.data.codebook import Codebook
from auditor.data.features import FeatureSpec
from auditor.data.readers import describe, read_table
from auditor.models import Decider, Policy
from auditor.models.adapters.scikit import ScikitModel
from auditor.models.evaluators import WholeModel, choose_evaluator
from auditor.models.evaluators.base import UnsupportedError

RNG = np.random.default_rng(0)
TRAIN = pd.DataFrame(
    {
        "balance": RNG.normal(size=400),
        "single": RNG.normal(size=400).astype("float32"),
        "count": RNG.integers(5, size=400),
        "kind": RNG.choice(list("abc"), 400),
    }
)
POINTS = TRAIN["balance"] + TRAIN["single"] + TRAIN["count"] % 2 + RNG.normal(size=400)
REFERENCE = TRAIN[:60]
ORDINARY = [{"balance": 0.123}, {"single": 0.321}, {"balance": -0.77, "single": 0.05}]
ODD = [
    *({"balance": each} for each in (0.0, -1.0, 99.0, -99.0, np.nan)),
    *({"count": each} for each in (2.5, 7)),
    {"kind": "z"},
]


def piped(classifier, numbers=None, count="passthrough", **options):
    encoder = make_column_transformer(
        (numbers or StandardScaler(), ["balance", "single"]),
        (count, ["count"]),
        (OneHotEncoder(handle_unknown="ignore"), ["kind"]),
        **options,
    )
    return make_pipeline(encoder, classifier)


def xgb(**settings):
    return XGBClassifier(n_estimators=15, n_jobs=1, **settings)


def filled(**settings):
    return make_pipeline(SimpleImputer(add_indicator=True, **settings), StandardScaler())


BY_ARITHMETIC = {
    "linear": lambda: piped(LogisticRegression()),
    "last step": lambda: piped(GaussianNB()),
    "forest": lambda: piped(RandomForestClassifier(8, random_state=0)),
    "lightgbm": lambda: piped(LGBMClassifier(n_estimators=15, n_jobs=1, verbose=-1), filled()),
    "calibrated": lambda: CalibratedClassifierCV(piped(xgb()), cv=2),
    "clipped": lambda: piped(LogisticRegression(), MinMaxScaler(clip=True)),
    "sparse": lambda: piped(xgb(), "passthrough", sparse_threshold=1),
    "counts as levels": lambda: piped(
        HistGradientBoostingClassifier(max_iter=15),
        count=OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1),
    ),
}
BY_ENCODER = {
    "quantiles": lambda: piped(xgb(), QuantileTransformer(n_quantiles=50)),
    "imputes -1": lambda: piped(LogisticRegression(), filled(missing_values=-1)),
    "misses -1": lambda: piped(xgb(missing=-1), "passthrough"),
}


@pytest.mark.parametrize("name", BY_ARITHMETIC | BY_ENCODER)
def test_it_answers_as_the_model_does_on_values_that_come_later(name):
    model = ScikitModel((BY_ARITHMETIC | BY_ENCODER)[name]().fit(TRAIN, POINTS > 0.4))
    decider, columns = Decider(model, Policy(), model.classes), describe(read_table(REFERENCE))
    features = [
        FeatureSpec(name=each, columns=(each,), kind="category" if each == "kind" else "number")
        for each in TRAIN
    ]
    known = Codebook.of(read_table(REFERENCE, columns), columns, features)
    evaluator = choose_evaluator(decider, known)
    assert evaluator.name != WholeModel.name

    refused = 0
    for table in [*(REFERENCE.assign(**each) for each in ORDINARY + ODD), TRAIN]:
        codebook, rows = known.including(read_table(table, columns))
        whole = WholeModel(decider, codebook.decode)
        is_ordinary = any(table.equals(REFERENCE.assign(**each)) for each in ORDINARY)
        try:
            wider = evaluator.including(whole, codebook.space)
        except UnsupportedError:
            assert table is not TRAIN and not is_ordinary
            refused += 1
            continue
        if is_ordinary:
            assert ("_for_model" in vars(codebook)) == (name in BY_ENCODER)
        assert np.abs(wider.score(rows) - whole.score(rows)).max() <= evaluator.rounding
        assert np.array_equal(wider.decide(rows), whole.decide(rows))
        assert np.array_equal(wider.score(wider.alike(rows)), wider.score(rows))
    assert refused <= (3 if name == "sparse" else 2)


def scores_on(later, estimator, reference, features):
    """Those of an evaluator that was built for the reference, and those of the model."""
    model = ScikitModel(estimator)
    decider, columns = Decider(model, Policy(), model.classes), describe(read_table(reference))
    known = Codebook.of(read_table(reference, columns), columns, features)
    codebook, rows = known.including(read_table(later, columns))
    whole = WholeModel(decider, codebook.decode)
    return choose_evaluator(decider, known).including(whole, codebook.space).score(
        rows
    ), whole.score(rows)


@pytest.mark.parametrize("classifier", [LogisticRegression(), GaussianNB(), xgb()], ids=type)
def test_a_row_that_breaks_a_tie_is_encoded_by_all_its_columns(classifier):
    train = pd.DataFrame({"monthly": TRAIN["balance"], "twice": 2 * TRAIN["balance"]})
    estimator = make_pipeline(StandardScaler(), classifier).fit(train, POINTS > 0.4)
    tied = FeatureSpec(name="monthly", columns=("monthly", "twice"), kind="number")
    later = pd.DataFrame({"monthly": [0.123, -0.5], "twice": [-3.0, 2.5]})
    np.testing.assert_allclose(*scores_on(later, estimator, train, [tied]), atol=1e-6)


def test_a_number_may_move_a_column_that_none_of_the_reference_does():
    train = TRAIN[["balance", "count"]]
    encoder = make_column_transformer((OneHotEncoder(), ["count"]), remainder=StandardScaler())
    estimator = make_pipeline(encoder, SelectKBest(k=2), LogisticRegression())
    estimator.fit(train, (train["count"] == 2) | (train["balance"] > 0.5))
    features = [FeatureSpec(name=each, columns=(each,), kind="number") for each in train]
    with pytest.raises(UnsupportedError, match="moves a column"):
        scores_on(train.query("count == 2"), estimator, train.query("count != 2"), features)
