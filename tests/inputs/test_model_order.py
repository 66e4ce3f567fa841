"""A model without input names is not given its columns in another order unnoticed."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler

import auditor
from auditor.errors import ModelError

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "income": RNG.normal(40_000, 9000, 400),
        "age": RNG.integers(18, 80, 400),
        "ratio": RNG.random(400),
    }
)
GOOD = (TABLE["income"] / 9000 + TABLE["age"] / 20 - 3 * TABLE["ratio"] > 5.4) * 1
RECORDING = {
    "scaler": make_pipeline(StandardScaler(), LogisticRegression()),
    "ranges": make_pipeline(MinMaxScaler(), LogisticRegression()),
    "forest": RandomForestClassifier(5, random_state=0),
    "histograms": HistGradientBoostingClassifier(max_iter=5),
    "xgboost": xgboost.XGBClassifier(n_estimators=5, n_jobs=1),
    "lightgbm": lightgbm.LGBMClassifier(n_estimators=5, n_jobs=1, verbose=-1),
}


@pytest.mark.parametrize("name", RECORDING)
def test_what_training_recorded_tells_another_order_from_drift(name, sqlite, caplog):
    model = RECORDING[name].fit(TABLE.to_numpy(), GOOD)
    model = getattr(model, "booster_", model)
    with pytest.raises(ModelError, match="recorded in training fits 'income' in place of 'age'"):
        auditor.add_model("m", model, TABLE[["age", "income", "ratio"]], db=sqlite)
    auditor.add_model("m", model, TABLE[TABLE["age"] > 60], db=sqlite)
    assert "in this order: income, age, ratio." in caplog.text


def test_an_encoders_levels_tell_another_order(sqlite):
    table = pd.DataFrame({"home": ["own", "rent"] * 60, "job": ["a", "a", "b", "c"] * 30})
    model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), LogisticRegression())
    model.fit(table.to_numpy(), table["home"])
    with pytest.raises(ModelError, match="'home' in place of 'job'"):
        auditor.add_model("m", model, table[["job", "home"]], db=sqlite)


def test_a_target_tells_another_order_from_a_useless_model(sqlite):
    table = (TABLE - TABLE.mean()) / TABLE.std()
    model = LogisticRegression().fit(table.to_numpy(), GOOD)
    swapped = table[["ratio", "age", "income"]].assign(outcome=GOOD.map({0: "bad", 1: "good"}))
    for form in (model, lambda rows: model.predict(rows.to_numpy())):
        with pytest.raises(ModelError, match="target clearly better with 'income' in place of"):
            auditor.add_model("m", form, swapped, target="outcome", db=sqlite)
    unrelated = table.assign(outcome=np.random.default_rng(1).permutation(GOOD))
    assert auditor.add_model("m", model, unrelated, target="outcome", db=sqlite).version == "1"


def test_a_weak_model_is_not_refused_for_doing_better_by_luck(sqlite):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(1000, 3)), columns=["a", "b", "c"])
    noisy = table["b"] + rng.normal(0, 1.5, 1000) > 0
    model = LogisticRegression().fit(table.to_numpy(), noisy)
    model.coef_[0] = [1, 0, 0]  # It reads a, where only b would tell.
    added = auditor.add_model("m", model, table.assign(y=noisy), target="y", db=sqlite)
    assert added.version == "1"


def test_no_order_is_assumed_for_a_function_that_goes_by_names(sqlite, caplog):
    auditor.add_model("m", lambda rows: rows["age"] > 40, TABLE, db=sqlite)
    assert "order" not in caplog.text
