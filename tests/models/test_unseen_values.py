"""An evaluator takes in values that it was not built for, and still answers as the model does."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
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


@pytest.mark.parametrize("dtype", ["float64", "float32", "int64", "Int64"])
def test_a_few_rows_get_the_codes_that_they_get_among_many(dtype):
    reference = pd.DataFrame({"n": pd.array([3, 1, 20, None if dtype != "int64" else 8], dtype)})
    feature = FeatureSpec(name="n", columns=("n",), kind="number")
    known = Codebook.of(reference, describe(reference), [feature])
    for cells in ([1, 7, 7, 25], [0.1, 3.0, -0.0, 0.1], [np.nan, 2], [np.inf], [2**60, 2**60 + 1]):
        few = pd.DataFrame({"n": cells})
        (quick, codes), (slow, expected) = map(known.including, (few, pd.concat([few] * 101)))
        assert np.array_equal(codes, expected[: len(few)])
        (own,), (other,) = quick.domains, slow.domains
        assert np.array_equal(own.numbers, other.numbers, equal_nan=True)
        assert list(map(own.text, range(own.size))) == list(map(other.text, range(other.size)))
        pd.testing.assert_frame_equal(own.values, other.values)
