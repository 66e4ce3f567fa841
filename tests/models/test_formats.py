"""One trained model gives the same answers through every format that can hold it."""

import os
import pickle
import sys

import joblib
import lightgbm
import numpy as np
import pandas as pd
import pytest
import skops.io
import xgboost
from sklearn.compose import ColumnTransformer, make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from auditor.errors import ModelError, RowsRejectedError
from auditor.models import Artifact, capture, load
from auditor.models.adapters.scikit_columns import input_places
from tests.models.model_examples import (
    DEFAULTED,
    GRADE,
    LOANS,
    NUMBERS,
    OUTCOME,
    assert_added_as,
    assert_same_answers,
    decided,
    decider_for,
    own_configuration,  # noqa: F401
    pipeline,
)

pytestmark = pytest.mark.filterwarnings("ignore:.*(eval_set|type hints|input example)")

BRANCHES = ("north", "NA", "007")
CATEGORIES = LOANS.astype({"branch": pd.CategoricalDtype(BRANCHES)})
WRITERS = {
    "joblib": joblib.dump,
    "zlib": lambda model, path: joblib.dump(model, path, compress=3),
    "xz": lambda model, path: joblib.dump(model, path, compress=("xz", 1)),
    "pickle": lambda model, path: path.write_bytes(pickle.dumps(model)),
    "skops": skops.io.dump,
}


def boosted(library, target=DEFAULTED, frame=CATEGORIES):
    """Stopped early, so that the last trees must be left out."""
    train, held_out = (frame[:200], target[:200]), [(frame[200:], target[200:])]
    options = {"n_estimators": 50, "learning_rate": 0.9, "n_jobs": 1, "early_stopping_rounds": 5}
    if library == "xgboost":
        model = xgboost.XGBClassifier(enable_categorical=True, **options)
        return model.fit(*train, eval_set=held_out, verbose=False)
    model = lightgbm.LGBMClassifier(verbose=-1, min_data_per_group=5, **options)
    return model.fit(*train, eval_set=held_out)


@pytest.mark.parametrize("writer", WRITERS)
def test_pipeline_in_a_file(writer, tmp_path):
    WRITERS[writer](model := pipeline(), tmp_path / "model.bin")
    assert_same_answers(tmp_path / "model.bin", model)


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
@pytest.mark.parametrize("writer", ["joblib", "skops"])
def test_boosting_wrappers(library, writer, tmp_path):
    WRITERS[writer](model := boosted(library), tmp_path / "model")
    loaded = assert_same_answers(tmp_path / "model", model, CATEGORIES).model
    assert (loaded.columns[1].dtype, loaded.columns[1].categories) == ("category", BRANCHES)
    assert library in loaded.libraries


@pytest.mark.parametrize("target", [DEFAULTED, GRADE], ids=["two", "three"])
@pytest.mark.parametrize("suffix", ["json", "ubj", "txt"])
def test_native_files_stop_early_and_keep_categories(suffix, target, tmp_path):
    path = tmp_path / f"model.{suffix}"
    model = boosted("lightgbm" if suffix == "txt" else "xgboost", target)
    (model.booster_ if suffix == "txt" else model).save_model(path)
    loaded = assert_same_answers(path, model, CATEGORIES).model
    assert loaded.columns[1].categories == BRANCHES
    assert [column.name for column in loaded.columns_among(LOANS)] == list(LOANS)
    places = model.predict_proba(CATEGORIES).argmax(axis=1)
    assert_added_as(path, CATEGORIES.iloc[:, ::-1], places, tmp_path)


def test_a_bare_xgboost_booster_uses_every_tree_as_its_own_predict_does():
    wrapper = boosted("xgboost")
    expected = wrapper.get_booster().inplace_predict(CATEGORIES)
    scores = decider_for(wrapper.get_booster(), CATEGORIES).scores(CATEGORIES)
    assert np.array_equal(scores[:, 1], expected)
    assert not np.allclose(scores, wrapper.predict_proba(CATEGORIES))


def test_categories_that_xgboost_garbles_are_left_to_the_reference():
    frame = LOANS.replace({"NA": "é", "north": "北京"}).astype({"branch": "category"})
    model = boosted("xgboost", frame=frame)
    branch = assert_same_answers(model, model, frame).model.columns[1]
    assert (branch.dtype, branch.categories) == ("category", ())


def test_lightgbm_ordered_categories():
    frame = LOANS.astype({"branch": pd.CategoricalDtype(BRANCHES, ordered=True)})
    model = boosted("lightgbm", frame=frame)
    loaded = assert_same_answers(model.booster_, model, CATEGORIES).model
    assert loaded.columns[1].categories == BRANCHES


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_boosters_without_names(library):
    model = boosted(library, frame=NUMBERS.to_numpy())
    decider = decider_for(model, NUMBERS)
    assert (decider.model.columns, decider.model.width) == (None, 2)
    assert np.array_equal(decider.decide(NUMBERS), model.predict(NUMBERS.to_numpy()))


def test_native_regressors_are_refused(tmp_path):
    xgboost.XGBRegressor(n_estimators=1).fit(NUMBERS, GRADE).save_model(tmp_path / "x.json")
    light = lightgbm.LGBMRegressor(n_estimators=1, verbose=-1).fit(NUMBERS, GRADE)
    light.booster_.save_model(tmp_path / "l.txt")
    for name in ("x.json", "l.txt"):
        with pytest.raises(ModelError, match="only classifiers"):
            load(capture(tmp_path / name))


def save_onnx(model, example, path, **options):
    # skl2onnx 1.20 cannot be imported beside scikit-learn 1.10.
    to_onnx = pytest.importorskip("skl2onnx", exc_type=ImportError).to_onnx
    path.write_bytes(to_onnx(model, example, options=options).SerializeToString())
    return path


@pytest.mark.parametrize("zipmap", [True, False])
def test_onnx_with_an_input_for_each_column(zipmap, tmp_path):
    example = LOANS[:1].astype({"loan amount": "float32", "age": "float32"})
    path = save_onnx(model := pipeline(), example, tmp_path / "model.onnx", zipmap=zipmap)
    decider = assert_same_answers(path, model, tolerance=1e-6)
    assert decider.classes == ("bad", "good")
    assert decider.model.columns[1].kind == "text"


def onnx_by_name(names, path):
    frame = NUMBERS.astype("float32").set_axis(names, axis=1)
    steps = make_column_transformer((StandardScaler(), names)), LogisticRegression()
    model = make_pipeline(*steps).fit(frame, OUTCOME)
    return save_onnx(model, frame[:1], path), model, frame


@pytest.mark.parametrize("names", [["30d late", "age+1"], ["收入 (元)", "2nd-âge"]])
def test_onnx_inputs_that_the_converter_renamed(names, tmp_path):
    path, model, frame = onnx_by_name(names, tmp_path / "model.onnx")
    assert_same_answers(path, model, frame, tolerance=1e-6)
    assert_added_as(path, frame.iloc[:, ::-1], model.predict(frame), tmp_path)


@pytest.mark.parametrize("names", [["a b", "a-b"], ["a b", "a_b"]])
def test_onnx_inputs_whose_names_came_out_alike_are_not_guessed(names, tmp_path):
    path, model, frame = onnx_by_name(names, tmp_path / "model.onnx")
    with pytest.raises(ModelError, match=f"'a_b' could be 'a b' or '{names[1]}'"):
        assert_added_as(path, frame, model.predict(frame), tmp_path)
    renamed = frame.set_axis(["a_b", "a_b1"], axis=1)
    assert_added_as(path, renamed, model.predict(frame), tmp_path)


def test_onnx_with_one_tensor(tmp_path):
    model = LogisticRegression(max_iter=500).fit(NUMBERS, GRADE * 5)
    path = save_onnx(model, NUMBERS.to_numpy("float32"), tmp_path / "model.onnx", zipmap=False)
    decider = assert_same_answers(path, model, NUMBERS, tolerance=1e-6)
    assert (decider.model.columns, decider.model.width) == (None, 2)


def test_onnx_for_one_row_at_a_time_is_refused(tmp_path):
    import onnx

    model = LogisticRegression().fit(NUMBERS, OUTCOME)
    path = save_onnx(model, NUMBERS.to_numpy("float32"), tmp_path / "model.onnx")
    graph = onnx.load(path)
    graph.graph.input[0].type.tensor_type.shape.dim[0].dim_value = 1
    onnx.save(graph, path)
    with pytest.raises(ModelError, match="dynamic first axis"):
        load(capture(path))


def test_onnx_integers_do_not_swallow_missing_values(tmp_path):
    whole = NUMBERS.round().astype("int64")
    model = LogisticRegression().fit(whole, OUTCOME)
    decider = decider_for(save_onnx(model, whole.to_numpy(), tmp_path / "model.onnx"), whole)
    with pytest.raises(RowsRejectedError, match="int64"):
        decider.decide(whole.assign(age=np.nan))


def test_mlflow_folder(tmp_path):
    import mlflow.sklearn

    folder = tmp_path / "model"
    mlflow.sklearn.save_model(
        model := pipeline(), folder, pip_requirements=[], serialization_format="cloudpickle"
    )
    artifact = capture(folder)
    with pytest.raises(ModelError, match="--trust"):
        load(artifact)
    os.utime(folder / "MLmodel", (1e9, 1e9))
    assert capture(folder).digest == artifact.digest
    assert assert_same_answers(folder, model).model.columns[1].levels == ("007", "NA", "north")


def test_mlflow_folder_of_custom_code_follows_its_signature(tmp_path):
    import mlflow.pyfunc

    def predict(model_input):
        return np.where(model_input["age"] > 40, "old", "young")

    signature = mlflow.models.infer_signature(LOANS.astype({"age": "float32"}))
    folder = tmp_path / "model"
    mlflow.pyfunc.save_model(folder, python_model=predict, signature=signature, pip_requirements=[])
    decider = decider_for(folder)
    assert decided(decider) == list(predict(LOANS))
    assert [column.name for column in decider.model.columns] == list(LOANS)


@pytest.mark.parametrize("columns", [["age"], ["loan amount", "age"]])
def test_an_optional_mlflow_column_is_an_input_where_the_table_has_it(columns, tmp_path):
    import mlflow.pyfunc
    from mlflow.types import ColSpec, Schema

    def predict(model_input):
        return model_input["age"] + 20 * model_input.get("loan amount", 0) > 40

    inputs = Schema([ColSpec("double", "age"), ColSpec("double", "loan amount", required=False)])
    signature, folder = mlflow.models.ModelSignature(inputs), tmp_path / "model"
    mlflow.pyfunc.save_model(folder, python_model=predict, signature=signature, pip_requirements=[])
    assert_added_as(folder, LOANS[["branch", *columns]], predict(LOANS[columns]), tmp_path)


@pytest.mark.parametrize("name", ["xgboost", "lightgbm"])
def test_a_cut_off_file_is_refused(name, tmp_path):
    model = boosted(name)
    getattr(model, "booster_", model).save_model(path := tmp_path / "model.json")
    path.write_bytes(path.read_bytes()[:1500])
    with pytest.raises(ModelError, match=r"cannot be loaded|cut short"):
        load(capture(path))


def test_what_is_not_a_model_is_named(tmp_path):
    LOANS.to_csv(tmp_path / "loans.csv")
    joblib.dump({"model": 1}, tmp_path / "dictionary")
    for name, message in {
        "loans.csv": "is not a joblib",
        "absent.pkl": "No such file",
        "dictionary": "is a dict",
        ".": "no MLmodel",
    }.items():
        with pytest.raises(ModelError, match=message):
            load(capture(tmp_path / name, trust=True))


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(ModelError, match=r"pip install onnxruntime$"):
        load(Artifact("onnx", b""))


@pytest.mark.parametrize(
    "chosen", [["c", "a"], "b", [2, -3], slice("a", "b"), slice(1, None), [True, False, True], []]
)
def test_the_inputs_of_each_transformer_are_those_that_it_is_given(chosen):
    own_place = pd.DataFrame([[0, 1, 2]] * 2, columns=["a", "b", "c"])
    as_matrix = FunctionTransformer(lambda given: np.reshape(np.asarray(given), (2, -1)))
    step = ColumnTransformer([("first", as_matrix, chosen)], remainder="passthrough")
    out, places = step.fit_transform(own_place)[0], input_places(step)
    assert places["first"] == out[step.output_indices_["first"]].tolist()
    assert places["remainder"] == sorted({0, 1, 2} - set(places["first"]))
