"""A model without input names is never given its columns in an order that nobody confirmed."""

import re
import shlex

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from click.testing import CliRunner
from sklearn.linear_model import LogisticRegression

import auditor
from auditor.cli.model import add
from auditor.errors import ModelError, UsageError
from tests.lender import sql

RNG = np.random.default_rng(0)
NAMES = ["income", "debt", "age"]
TABLE = pd.DataFrame(RNG.normal(size=(300, 3)), columns=NAMES)
GOOD = (TABLE["income"] - TABLE["debt"] + TABLE["age"] / 3 > 0.4) * 1
SWAPPED = TABLE[["debt", "income", "age"]]
LINEAR = LogisticRegression().fit(TABLE.to_numpy(), GOOD)


def positional(kind):
    if kind == "lightgbm":
        model = lightgbm.LGBMClassifier(n_estimators=9, n_jobs=1, verbose=-1)
        return model.fit(TABLE.to_numpy(), GOOD).booster_, model
    if kind == "xgboost":
        model = xgboost.XGBClassifier(n_estimators=5, n_jobs=1)
        return model.fit(TABLE.to_numpy(), GOOD), model
    return LINEAR if kind == "linear" else lambda rows: LINEAR.predict(rows.to_numpy()), LINEAR


@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
@pytest.mark.parametrize("kind", ["linear", "function", "xgboost", "lightgbm"])
def test_the_order_is_asked_for_once_and_then_kept(kind, sqlite):
    form, model = positional(kind)
    with pytest.raises(UsageError, match=r"debt,income,age in that order.*--columns reference"):
        auditor.add_model("m", form, SWAPPED, db=sqlite)
    stored = auditor.add_model("m", form, SWAPPED.assign(unused=1), columns=NAMES, db=sqlite)
    expected = model.predict(TABLE.to_numpy())
    assert stored.profile.decisions == np.bincount(expected).tolist()
    assert auditor.add_model("m", form, TABLE, columns="reference", db=sqlite).version == "1"
    auditor.run("m", SWAPPED.head(5), stock=0, precision=0.2, db=sqlite)
    decided = sql(sqlite, "SELECT decision FROM predictions ORDER BY row_number")["decision"]
    assert decided.tolist() == list(map(str, expected[:5]))


def test_the_order_in_the_refusal_can_be_copied_to_the_command(sqlite, tmp_path):
    names = ["pay, net", "debt's size", "age"]
    TABLE.set_axis(names, axis=1).assign(y=GOOD).to_csv(table := tmp_path / "t.csv", index=False)
    positional("xgboost")[0].save_model(path := tmp_path / "m.json")
    words = ["m", str(path), "--reference", str(table), "--target", "y", "--db", sqlite]
    shown = re.search("trained on (.*) in that", str(CliRunner().invoke(add, words).exception))
    result = CliRunner().invoke(add, [*words, "--columns", *shlex.split(shown[1])])
    assert "stored, with 3 features" in result.output


@pytest.mark.parametrize(
    ("model", "table"),
    [
        (lambda rows: rows["age"] > 0, SWAPPED),
        (lambda rows: rows.iloc[:, 0] > 0, TABLE[["age"]]),
        (LINEAR, TABLE.to_numpy()),
        (LINEAR, pd.DataFrame(TABLE.to_numpy())),
    ],
    ids=["by name", "one column", "array", "numbered"],
)
def test_nothing_is_asked_where_there_is_no_doubt(model, table, sqlite):
    assert auditor.add_model("m", model, table, db=sqlite).version == "1"


def test_a_rare_decision_shows_a_function_to_go_by_position(sqlite):
    table = pd.DataFrame({"a": np.arange(3000) == 1, "b": False})
    with pytest.raises(UsageError, match="--columns reference"):
        auditor.add_model("m", lambda rows: rows.iloc[:, 0], table, db=sqlite)


@pytest.mark.parametrize(
    ("model", "columns", "message"),
    [
        (LINEAR, "income,debt", "takes 3 columns by position, but was given 2"),
        (LINEAR, "income,debt,debt", "each of the model's inputs once"),
        (LINEAR, "income,debt,height", "'height', which is not in the reference"),
        (LINEAR, "income,debt,y", "cannot be the --target"),
        (LogisticRegression().fit(TABLE, GOOD), "debt,income,age", "its own inputs, income,debt"),
    ],
)
def test_columns_that_cannot_be_right(model, columns, message, sqlite):
    with pytest.raises(UsageError, match=message):
        auditor.add_model("m", model, TABLE.assign(y=GOOD), target="y", columns=columns, db=sqlite)


@pytest.mark.parametrize("form", [LINEAR, positional("function")[0]], ids=["scores", "labels"])
def test_a_model_no_better_than_chance_is_refused_unless_one_insists(form, sqlite):
    def adding(table, target, **options):
        given = {"target": "y", "columns": "reference", "db": sqlite, **options}
        return auditor.add_model("m", form, table.assign(y=target), **given)

    words = GOOD.map({0: "bad", 1: "good"})
    for table, target in [(SWAPPED, GOOD), (TABLE, np.random.default_rng(1).permutation(words))]:
        with pytest.raises(ModelError, match=r"no better than chance.*--allow-chance"):
            adding(table, target)
    assert adding(SWAPPED, GOOD, allow_chance=True).version == "1"
    noisy = GOOD ^ (np.random.default_rng(2).random(300) < 0.3)
    for target in (words, noisy, 2 - GOOD, words.where(TABLE.index < 15)):
        assert adding(TABLE, target).profile.rows == 300
