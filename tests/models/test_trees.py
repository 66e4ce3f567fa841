"""The tree evaluator against each library's own answers, on synthetic tables."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import (
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier, XGBRFClassifier

import auditor
from auditor.data.codebook import Codebook
from auditor.data.features import FeatureSpec
from auditor.data.readers import describe, read_table
from auditor.models import Decider, Policy, capture, load
from auditor.models.adapters.objects import adapt
from auditor.models.evaluators import choose_evaluator
from auditor.models.evaluators.base import UnsupportedError, WholeModel
from auditor.models.evaluators.last_step import LastStep
from auditor.models.evaluators.trees.evaluator import Trees
from auditor.models.evaluators.trees.masks import Masks
from auditor.models.evaluators.trees.walks import Walks

NUMBERS, TEXT = ["real", "count", "gappy", "large"], ["few", "many"]


def table(seed=0, rows=400, classes=2):
    rng = np.random.default_rng(seed)
    real, count, gappy = rng.normal(size=rows), rng.integers(-1, 4, rows), rng.normal(size=rows)
    few, many, absent = rng.integers(3, size=rows), rng.integers(40, size=rows), rng.random(rows)
    large = 2**24 + rng.integers(40, size=rows)  # Singles cannot tell all of these apart.
    points = real + (count == 0) + gappy + (absent < 0.15) + few + np.sin(many * 5)
    points += large % 40 / 20 + rng.normal(size=rows)
    inputs = pd.DataFrame(
        {
            "real": real,
            "count": count,
            "gappy": np.where(absent < 0.15, np.nan, gappy),
            "large": large,
            "few": pd.Series(list("abc")).take(few).where(lambda _: absent < 0.9).to_numpy(),
            "many": [f"level {each}" for each in many],
        }
    )
    return inputs, pd.qcut(points, classes, labels=False)


def as_categories(inputs):
    return inputs.astype(dict.fromkeys(TEXT, "category"))


def encoded(classifier, sparse=0, impute=True):
    return make_pipeline(
        make_column_transformer(
            (SimpleImputer() if impute else "passthrough", NUMBERS),
            (OneHotEncoder(handle_unknown="ignore"), TEXT),
            sparse_threshold=sparse,
        ),
        classifier,
    )


def prepared(model, inputs, policy=None):
    """The model's decider, and a codebook that also holds values which it never saw."""
    model = adapt(model) if not hasattr(model, "labels") else model
    unseen = inputs.head(60).copy()
    for name in unseen.select_dtypes("number"):
        unseen[name] = unseen[name] * (-2 if unseen[name].dtype.kind == "i" else 1.5)
    columns = describe(read_table(inputs))
    columns = [
        column.model_copy(
            update={"dtype": "category", "categories": tuple(inputs[column.name].cat.categories)}
        )
        if inputs[column.name].dtype == "category"
        else column
        for column in columns
    ]
    features = [FeatureSpec(name=name, columns=(name,)) for name in inputs]
    codebook = Codebook.of(read_table(inputs, columns), columns, features)
    codebook, _ = codebook.including(read_table(unseen, columns))
    return Decider(model, policy or Policy(), model.classes), codebook


def any_rows(codebook, count=3000):
    sizes = [feature.size for feature in codebook.space.features]
    return np.random.default_rng(7).integers(sizes, size=(count, len(sizes)), dtype=np.int32)


def assert_answers_alike(model, inputs, policy=None):
    decider, codebook = prepared(model, inputs, policy)
    evaluator, rows = choose_evaluator(decider, codebook), any_rows(codebook)
    assert evaluator.name == "trees"
    scores, decisions = (ask(codebook.decode(rows)) for ask in (decider.scores, decider.decide))
    assert np.array_equal(evaluator.score(rows), scores)
    assert np.abs(evaluator._scores(rows) - scores).max() <= evaluator.rounding / 2
    assert np.array_equal(evaluator.decide(rows), decisions)
    assert evaluator.decide(rows[:1]) == decisions[0]
    return evaluator


@pytest.fixture(params=[Masks, Walks])
def either_way(request, monkeypatch):
    cost = np.inf if request.param is Masks else 0
    monkeypatch.setattr(Walks, "cost", staticmethod(lambda _: cost))
    return request.param


def xgb(**settings):
    return XGBClassifier(**{"n_estimators": 12, "n_jobs": 1} | settings)


def lgb(**settings):
    small = {"min_child_samples": 3, "min_data_per_group": 3, "cat_smooth": 1}
    return LGBMClassifier(**{"n_estimators": 12, "n_jobs": 1, "verbose": -1} | small | settings)


def cat(**settings):
    quiet = {"verbose": 0, "thread_count": 1, "allow_writing_files": False}
    return CatBoostClassifier(**{"iterations": 12} | quiet | settings)


def hist(**settings):
    return HistGradientBoostingClassifier(**{"max_iter": 12, "min_samples_leaf": 3} | settings)


def forest(**settings):
    return RandomForestClassifier(**{"n_estimators": 12, "random_state": 0} | settings)


def boosting(**settings):
    return GradientBoostingClassifier(**{"n_estimators": 12, "random_state": 0} | settings)


ON_NUMBERS = {
    "tree": lambda: DecisionTreeClassifier(min_samples_leaf=2, random_state=0),
    "forest": forest,
    "weighted forest": lambda: forest(min_samples_leaf=4, class_weight="balanced"),
    "extra trees": lambda: ExtraTreesClassifier(12, random_state=0),
    "histogram": hist,
    "histogram, stopped": lambda: hist(max_iter=60, early_stopping=True, n_iter_no_change=1),
    "xgboost": lambda: xgb(max_depth=10, min_child_weight=0),
    "xgboost, 0 is missing": lambda: xgb(missing=0),
    "xgboost, pruned": lambda: xgb(tree_method="exact", gamma=3),
    "xgboost, no splits": lambda: xgb(gamma=1e9),
    "xgboost, parallel": lambda: xgb(num_parallel_tree=3, subsample=0.6, base_score=0.3),
    "xgboost forest": lambda: XGBRFClassifier(n_estimators=6, n_jobs=1),
    "lightgbm": lambda: lgb(num_leaves=100, sigmoid=0.7),
    "lightgbm, 0 is missing": lambda: lgb(zero_as_missing=True),
    "lightgbm, none is missing": lambda: lgb(use_missing=False),
    "lightgbm, no splits": lambda: lgb(min_child_samples=999),
    "lightgbm forest": lambda: lgb(boosting_type="rf", subsample=0.6, subsample_freq=1),
    "lightgbm dart": lambda: lgb(boosting_type="dart"),
    "catboost": cat,
    "catboost, missing is high": lambda: cat(nan_mode="Max", depth=7),
}
ON_CATEGORIES = {
    "histogram": lambda: hist(categorical_features="from_dtype"),
    "xgboost": lambda: xgb(enable_categorical=True),
    "xgboost, one at a time": lambda: xgb(enable_categorical=True, max_cat_to_onehot=99),
    "lightgbm": lgb,
}
ENCODED = {
    "boosting": lambda: encoded(boosting()),
    "boosting from zero": lambda: encoded(boosting(init="zero", max_depth=8), sparse=1),
    "boosting, stopped": lambda: encoded(boosting(n_estimators=50, n_iter_no_change=1)),
    "sparse forest": lambda: encoded(forest(), sparse=1),
    "sparse xgboost": lambda: encoded(xgb(), sparse=1, impute=False),
    "sparse lightgbm": lambda: encoded(lgb(), sparse=1, impute=False),
    "sparse catboost": lambda: encoded(cat(), sparse=1),
    "softmax": lambda: encoded(xgb(objective="multi:softmax", num_class=3)),
    "one against all": lambda: encoded(lgb(objective="multiclassova", num_class=3)),
}


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("kind", ON_NUMBERS)
def test_trees_on_numbers_and_missing_values(kind, classes, either_way):
    inputs, target = table(len(kind), classes=classes)
    model = ON_NUMBERS[kind]().fit(inputs[NUMBERS], target)
    evaluator = assert_answers_alike(model, inputs[NUMBERS])
    assert isinstance(evaluator.proxy.groups[0].leaves, either_way)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("kind", ON_CATEGORIES)
def test_trees_that_split_categories_themselves(kind, classes, either_way):
    inputs, target = table(len(kind), classes=classes)
    inputs = as_categories(inputs)
    assert_answers_alike(ON_CATEGORIES[kind]().fit(inputs, target), inputs)


@pytest.mark.parametrize("kind", ["histogram", "lightgbm"])
def test_categories_that_training_never_saw(kind):
    inputs, target = table()
    seen = ~inputs["many"].isin(["level 0", "level 17"])
    model = ON_CATEGORIES[kind]().fit(as_categories(inputs[seen]), target[seen])
    assert_answers_alike(model, as_categories(inputs))


@pytest.mark.parametrize(
    "model",
    [
        lgb(categorical_feature=[1]),
        hist(categorical_features=[1]),
        xgb(enable_categorical=True, feature_types=["q", "c", "q", "q"]),
    ],
    ids=["lightgbm", "histogram", "xgboost"],
)
@pytest.mark.filterwarnings("ignore:categorical_feature")
def test_numbers_as_categories_even_negative_or_broken_ones(model):
    inputs, target = table()
    inputs = inputs[NUMBERS].assign(count=inputs["count"] + 1.0)
    model.fit(inputs.to_numpy(), target)
    inputs.loc[:4, "count"] = [-0.5, -1, np.nan, 2.7, 1000]
    assert_answers_alike(model, inputs)


@pytest.mark.parametrize("kind", ENCODED)
def test_trees_in_a_pipeline(kind):
    inputs, target = table(len(kind), classes=3)
    assert_answers_alike(ENCODED[kind]().fit(inputs, target), inputs)


WRAPPED = {
    "sigmoid": lambda: CalibratedClassifierCV(encoded(boosting()), cv=2),
    "isotonic": lambda: encoded(CalibratedClassifierCV(xgb(), method="isotonic", cv=2)),
    "isotonic forest": lambda: encoded(CalibratedClassifierCV(forest(), method="isotonic", cv=2)),
    "temperature": lambda: encoded(CalibratedClassifierCV(lgb(), method="temperature", cv=2)),
    "frozen": lambda: CalibratedClassifierCV(FrozenEstimator(encoded(hist()).fit(*table(1)))),
    "searched": lambda: encoded(GridSearchCV(forest(), {"max_depth": [2, 6]}, cv=2)),
    "fixed": lambda: FixedThresholdClassifier(encoded(forest()), threshold=0.25, pos_label=0),
    "fixed margin": lambda: FixedThresholdClassifier(
        encoded(boosting()), threshold=0.3, pos_label=0, response_method="decision_function"
    ),
    "tuned": lambda: encoded(TunedThresholdClassifierCV(CalibratedClassifierCV(xgb(), cv=2), cv=2)),
}


@pytest.mark.parametrize("kind", WRAPPED)
def test_trees_under_a_calibrator_or_a_threshold(kind):
    inputs, target = table()
    assert_answers_alike(WRAPPED[kind]().fit(inputs, target), inputs)


def test_several_classes_under_a_calibrator_and_a_policy():
    inputs, target = table(classes=3)
    model = CalibratedClassifierCV(encoded(xgb()), method="isotonic", cv=2).fit(inputs, target)
    assert_answers_alike(model, inputs, Policy(positive="1", threshold=0.4))


@pytest.mark.parametrize("form", ["wrapper", "booster", "file"])
@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_early_stopping_in_each_form(library, form, tmp_path):
    (inputs, target), (held, truth) = table(), table(1)
    inputs, held = as_categories(inputs), as_categories(held)
    if library == "xgboost":
        model = xgb(n_estimators=99, early_stopping_rounds=4, enable_categorical=True)
        booster = model.fit(inputs, target, eval_set=[(held, truth)], verbose=False).get_booster()
        assert booster.best_iteration + 1 < booster.num_boosted_rounds()
    else:
        model = lgb(n_estimators=99, learning_rate=0.4, early_stopping_round=4)
        booster = model.fit(inputs, target, eval_X=held, eval_y=truth).booster_
        assert 0 < booster.best_iteration < 90
    booster.save_model(path := tmp_path / ("model.json" if library == "xgboost" else "model.txt"))
    forms = {"wrapper": model, "booster": booster, "file": load(capture(path))}
    assert_answers_alike(forms[form], inputs)


def test_a_thousand_trees_on_a_hundred_features(either_way):
    rng = np.random.default_rng(0)
    inputs = pd.DataFrame(rng.normal(size=(100, 100))).add_prefix("x")
    model = xgb(n_estimators=1000, learning_rate=0.005, max_bin=16, colsample_bytree=0.1)
    assert_answers_alike(model.fit(inputs, inputs.sum(axis=1) > 0), inputs)


@pytest.mark.parametrize("make", [xgb, lgb, cat, forest])
def test_a_threshold_that_equals_a_score(make):
    inputs, target = table()
    model = make(max_depth=2).fit(inputs[NUMBERS], target)
    commonest = float(pd.Series(model.predict_proba(inputs[NUMBERS])[:, 1]).mode()[0])
    for threshold in (commonest, np.nextafter(commonest, 1), commonest + 1e-7):
        assert_answers_alike(model, inputs[NUMBERS], Policy(positive="1", threshold=threshold))


def test_rows_near_the_threshold_are_the_models_even_if_it_rounds_otherwise(monkeypatch):
    inputs, target = table()
    model = lgb(n_estimators=1, num_leaves=3).fit(inputs[NUMBERS], target)
    on_it = float(model.predict_proba(inputs[NUMBERS])[:, 1].max())
    decider, codebook = prepared(model, inputs[NUMBERS], Policy(positive="1", threshold=on_it))
    evaluator, rows = choose_evaluator(decider, codebook), any_rows(codebook)
    exact = evaluator._scores
    monkeypatch.setattr(evaluator, "_scores", lambda rows: exact(rows) - 1e-12)
    assert evaluator.decide(rows).any()
    assert np.array_equal(evaluator.decide(rows), decider.decide(codebook.decode(rows)))


def test_threads_share_an_evaluator(either_way):
    inputs, target = table()
    decider, codebook = prepared(encoded(xgb()).fit(inputs, target), inputs)
    evaluator, rows = choose_evaluator(decider, codebook), any_rows(codebook, 40_000)
    with ThreadPoolExecutor(4) as pool:
        together = np.concatenate(list(pool.map(evaluator.decide, np.split(rows, 20))))
    assert np.array_equal(together, decider.decide(codebook.decode(rows)))


@pytest.mark.parametrize("code", [-1, 10_000])
def test_a_code_outside_the_codebook_is_refused(code):
    inputs, target = table()
    evaluator = choose_evaluator(*prepared(xgb().fit(inputs[NUMBERS], target), inputs[NUMBERS]))
    with pytest.raises(IndexError):
        evaluator.decide(np.full((1, 4), code, np.int32))


class Contrary(RandomForestClassifier):
    def predict(self, rows):
        return 1 - super().predict(rows)


@pytest.mark.parametrize(
    "model",
    [
        Contrary(2),
        boosting(init=LogisticRegression()),
        xgb(booster="dart"),
        xgb(objective="binary:hinge"),
        lgb(linear_tree=True),
        lgb(pred_early_stop=True),
        cat(grow_policy="Lossguide"),
        cat(cat_features=[1]),
        make_pipeline(StandardScaler(), PCA(2), forest()),
    ],
    ids=lambda model: type(model).__name__,
)
def test_what_the_trees_cannot_stand_in_for_is_declined(model):
    inputs, target = table()
    inputs = inputs[["real", "count"]]
    decider, codebook = prepared(model.fit(inputs, target), inputs)
    with pytest.raises(UnsupportedError):
        Trees(WholeModel(decider, codebook.decode), codebook.space)


def test_a_row_gets_the_same_scores_from_the_last_step_and_from_trees(sqlite, monkeypatch):
    inputs, target = table()
    records = inputs.assign(id=[f"R{place}" for place in range(len(inputs))])
    auditor.add_model("m", encoded(xgb()).fit(inputs, target), inputs, db=sqlite)
    for count, kind in ((1, LastStep), (6, Trees)):
        monkeypatch.setattr("auditor.models.evaluators.choice.FASTEST_FIRST", [kind])
        auditor.run("m", records.head(count), id="id", seed=0, stock=0, db=sqlite)
    assert list(pd.read_sql("select evaluator from runs order by id", sqlite)["evaluator"]) == [
        "last step",
        "trees",
    ]
    alone, among_others = (
        pd.read_sql(
            "select feature, sufficiency, necessity from scores s join predictions p "
            f"on p.id = s.prediction_id where run_id = {run} and record_id = 'R0' order by 1",
            sqlite,
        )
        for run in (1, 2)
    )
    assert len(alone) == inputs.shape[1]
    assert alone.equals(among_others)


READ_ONLY = """
import numpy as np
from numba.core import caching
def refuse(_): raise PermissionError
caching._CacheLocator.ensure_cache_path = refuse
from auditor.models.evaluators.trees.links import softmax
print(softmax(np.zeros((1, 4))), softmax.stats.cache_path)
"""


def test_compiled_code_needs_nowhere_to_write():
    done = subprocess.run([sys.executable, "-c", READ_ONLY], capture_output=True, text=True)
    assert done.stdout == "[[0.25 0.25 0.25 0.25]] None\n", done.stderr


def test_probes_that_share_most_of_their_values_get_the_models_scores(either_way):
    rng = np.random.default_rng(3)
    inputs = pd.DataFrame(rng.normal(size=(300, 45))).add_prefix("x")
    decider, codebook = prepared(xgb().fit(inputs, inputs.sum(axis=1) > 0), inputs)
    contexts, runs = any_rows(codebook, 80), rng.integers(1, [2, 9, 300], (80, 3))
    probes = []
    for place, context in enumerate(contexts):
        features = rng.permutation(45)[: rng.integers(1, 12)].repeat(runs[place, place % 3])
        probes.append(np.tile(context, (len(features), 1)))
        probes[-1][np.arange(len(features)), features] = rng.integers(300, size=len(features))
    rows = np.concatenate([*probes[:40], contexts, *probes[40:]])
    evaluator = choose_evaluator(decider, codebook)
    assert isinstance(evaluator.proxy.groups[0].leaves, either_way)
    assert len(evaluator.proxy.groups[0].bins.of(rows).varies) > len(contexts)
    assert np.array_equal(evaluator.score(rows), decider.scores(codebook.decode(rows)))
