"""What a booster's file leaves unsaid is settled by the reference, or asked for."""

from itertools import combinations

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline

import auditor
from auditor.errors import ModelError, UsageError
from auditor.models.adapters.lightgbm_categories import _only
from tests.lender import sql

ROWS = 400
QUICK = {"stock": 0, "precision": 0.2}


def drawn(values, seed):
    return np.random.default_rng(seed).choice(values, ROWS)


def light(frame, **options):
    target = (frame["grade"].cat.codes == 1) ^ (frame["branch"] == frame["branch"].max())
    model = lightgbm.LGBMClassifier(n_estimators=20, n_jobs=1, verbose=-1, min_data_per_group=5)
    return model.fit(frame, target * 1, **options)


def assert_decides_as(stored, model, frame):
    assert stored.profile.decisions == np.bincount(model.predict(frame)).tolist()
    categories = [each.name for each in stored.inputs if each.dtype == "category"]
    assert categories == list(frame.select_dtypes("category"))


@pytest.mark.parametrize(
    ("branches", "grades", "ordered", "declared"),
    [
        ([1, 2, 3, 4], [1, 2, 3], True, ["branch"]),
        ([0, 1, 2], [1, 2, 3], True, ["branch"]),
        ([0, 1, 2], [1, 2, 3], False, ["branch", "grade"]),
        ([0, 1, 2], ["007", "NA", "b"], False, ["branch"]),
        ([0, 1], [10, 20, 30], True, "auto"),
        ([0, 1], [0, 1], False, "auto"),
    ],
)
def test_lightgbm_categories_go_to_their_own_column(
    branches, grades, ordered, declared, sqlite, tmp_path
):
    grade = pd.Categorical(drawn(grades, 1), grades, ordered)
    frame = pd.DataFrame({"branch": drawn(branches, 0), "grade": grade, "has car": drawn(2, 2)})
    model = light(frame, categorical_feature=declared)
    model.booster_.save_model(path := tmp_path / "m.txt")
    frame.to_csv(table := tmp_path / "t.csv", index=False)
    for form, reference in [(model, frame), (path, table)]:
        assert_decides_as(auditor.add_model("m", form, reference, db=sqlite), model, frame)


def test_lightgbm_categories_behind_another_step(sqlite, tmp_path):
    frame = pd.DataFrame({"grade": pd.Categorical(drawn([1, 2, 3], 1)), "branch": drawn(3, 0)})
    turn = make_column_transformer(
        ("passthrough", ["branch", "grade"]), verbose_feature_names_out=False
    ).set_output(transform="pandas")
    model = make_pipeline(turn, light(turn.fit_transform(frame), categorical_feature=["branch"]))
    frame.to_csv(table := tmp_path / "t.csv", index=False)
    assert_decides_as(auditor.add_model("m", model, table, db=sqlite), model, frame)


def test_lightgbm_categories_that_two_columns_could_hold_are_asked_for(sqlite, tmp_path):
    frame = pd.DataFrame({"branch": drawn(3, 0), "grade": pd.Categorical(drawn(3, 1), [2, 0, 1])})
    model = light(frame, categorical_feature=["branch"])
    frame.to_csv(table := tmp_path / "t.csv", index=False)
    with pytest.raises(ModelError, match=r"which of 'branch', 'grade'.*levels in the feature file"):
        auditor.add_model("m", model, table, db=sqlite)
    listed = {"features": {"grade": {"kind": "category", "levels": [2, 0, 1]}}}
    for reference, features in [(table, listed), (frame, None)]:
        stored = auditor.add_model("m", model, reference, features=features, db=sqlite)
        assert_decides_as(stored, model, frame)


def test_a_choice_of_places_is_the_only_one_as_enumeration_has_it():
    rng = np.random.default_rng(0)
    for _ in range(500):
        fits, needed = rng.random((6, 3)) < 0.5, rng.random(6) < 0.15
        choices = [
            list(places)
            for places in combinations(range(6), 3)
            if fits[places, range(3)].all() and set(np.flatnonzero(needed)) <= set(places)
        ]
        assert _only(fits, needed) == (choices[0] if len(choices) == 1 else None)


def with_sentinel(sentinel):
    months = drawn(60, 0).astype(float)
    months[::4], months[1::40] = sentinel, np.nan
    frame = pd.DataFrame({"months": months, "income": drawn(90, 1)})
    return frame, frame["months"].between(*((0, 12) if sentinel < 0 else (48, 60))) * 1


@pytest.mark.parametrize("sentinel", [-999, -1, 9999])
def test_a_sentinel_is_asked_about(sentinel, sqlite, tmp_path):
    frame, target = with_sentinel(sentinel)
    for trained_with, answer in [(sentinel, sentinel), (np.nan, "none")]:
        model = xgboost.XGBClassifier(n_estimators=9, n_jobs=1, missing=trained_with)
        model.fit(frame, target).save_model(path := tmp_path / "m.json")
        for form in (path, model.get_booster()):
            with pytest.raises(UsageError, match=f"--missing {sentinel} if.*--missing none"):
                auditor.add_model("m", form, frame, db=sqlite)
            stored = auditor.add_model("m", form, frame, missing=answer, db=sqlite)
            assert_decides_as(stored, model, frame)


def test_the_sentinel_reaches_workers_and_replay(sqlite, tmp_path):
    frame, target = with_sentinel(-999)
    model = xgboost.XGBClassifier(n_estimators=9, n_jobs=1, missing=-999).fit(frame, target)
    model.save_model(path := tmp_path / "m.json")
    auditor.add_model("m", path, frame, missing=-999, db=sqlite)
    auditor.run("m", frame.head(5), jobs=2, db=sqlite, **QUICK)
    scores = sql(sqlite, "SELECT score FROM predictions ORDER BY row_number")["score"]
    np.testing.assert_allclose(scores, model.predict_proba(frame.head(5)).max(axis=1), atol=1e-6)
    assert not auditor.replay("m", 0, db=sqlite).differences


def test_a_wrapper_keeps_its_own_sentinel(sqlite):
    frame, target = with_sentinel(-999)
    model = xgboost.XGBClassifier(n_estimators=9, n_jobs=1, missing=-999).fit(frame, target)
    assert_decides_as(auditor.add_model("m", model, frame, db=sqlite), model, frame)
    with pytest.raises(ModelError, match="--missing is for XGBoost's own files"):
        auditor.add_model("m", model, frame, missing=-1, db=sqlite)
    with pytest.raises(UsageError, match="a number or the word none"):
        auditor.add_model("m", model.get_booster(), frame, missing="blank", db=sqlite)


def test_log_odds_are_decided_by_the_threshold_given(sqlite, tmp_path):
    frame = pd.DataFrame({"a": drawn(60, 0), "b": drawn(60, 1)})
    model = xgboost.XGBClassifier(n_estimators=3, n_jobs=1, objective="binary:logitraw")
    model.fit(frame, frame["a"] + drawn(60, 2) > 60).save_model(path := tmp_path / "m.json")
    with pytest.raises(ModelError, match=r"log-odds.*--threshold 0 "):
        auditor.add_model("m", path, frame, db=sqlite)
    even = auditor.add_model("m", path, frame, positive=1, threshold=0, db=sqlite)
    assert even.profile.decisions[1] == (model.predict(frame, output_margin=True) >= 0).sum()
    as_wrapper = auditor.add_model("m", path, frame, positive=1, threshold=0.5, db=sqlite)
    assert_decides_as(as_wrapper, model, frame)
    assert even.profile.decisions != as_wrapper.profile.decisions
