"""A level that looks like a number or a missing value is known, declared, or asked about."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import auditor
from auditor.errors import TableError, UsageError
from auditor.models import capture, load
from auditor.models.reference import read_reference
from tests.real_data import real_table

NOISE = np.random.default_rng(0).normal(size=80).round(2)
TEXT = {"kind": "text"}
CODES, REGIONS = ("007", "7", "12", "NA"), ("NA", "EU", "", "EU")


@pytest.fixture
def saved(tmp_path):
    def saved(cells):
        path = tmp_path / "table.csv"
        pd.DataFrame({"own": np.resize(cells, 80), "noise": NOISE}).to_csv(path, index=False)
        return path

    return saved


WRITTEN = {
    "a code": (CODES, TEXT, lambda own: own.isin(["007", "NA"]), 40),
    "a listed code": (CODES, {"levels": ["007", "7", "12"]}, lambda own: own == "007", 20),
    "a padded number": (CODES, {"kind": "number"}, lambda own: own == 7, 40),
    "a listed number": (CODES, {"kind": "category", "levels": [7, 12]}, lambda own: own == 7, 40),
    "a level": (REGIONS, TEXT, lambda own: own == "NA", 20),
    "a missing level": (REGIONS, {"levels": ["EU"]}, lambda own: own.isna(), 40),
    "a missing number": (("1", "0.5", "NA", "0"), {}, lambda own: own.isna(), 20),
    "a day": (("2024-01-31", "2024-02-29"), TEXT, lambda own: own.str.endswith("29"), 40),
    "digits": (("1", "2", "3", "4"), TEXT, lambda own: own == "2", 20),
}


@pytest.mark.parametrize("name", WRITTEN)
def test_the_feature_file_says_how_a_function_takes_a_cell(name, saved, sqlite):
    cells, entry, rule, count = WRITTEN[name]
    table, features = saved(cells), {"features": {"own": entry}}
    stored = auditor.add_model("m", lambda r: rule(r["own"]), table, features=features, db=sqlite)
    assert stored.profile.decisions == [80 - count, count]
    assert stored.features[0].kind in ("number", "category")


@pytest.mark.parametrize(("cells", "cause"), [(CODES, "leading zeros"), (REGIONS, "such as NA")])
def test_what_nobody_has_said_is_asked_even_after_a_first_feature_file(
    cells, cause, saved, sqlite, tmp_path
):
    table = saved(cells)
    for features in (None, auditor.init_features(table, tmp_path / "features.toml")):
        with pytest.raises(TableError, match=f"""{cause} .*in 'own'.* kind = "text" """):
            auditor.add_model("m", lambda r: r["noise"] > 0, table, features=features, db=sqlite)


@pytest.mark.parametrize("cells", [("11", "12", "13", "14"), ("11", "12", "", "14")])
def test_digits_that_a_function_heeds_only_as_text_are_asked_about(cells, saved, sqlite, tmp_path):
    table = saved(cells)

    def add(rule, features=None):
        def model(rows):
            return rule(rows["own"]) | (rows["noise"] > 0)

        return auditor.add_model("m", model, table, features=features, db=sqlite).profile.decisions

    for features in (None, auditor.init_features(table, tmp_path / "features.toml")):
        with pytest.raises(TableError, match=r"""heeds 'own' only as text.* kind = "text"\."""):
            add(lambda own: own == "12", features)
    true = np.bincount((np.resize(cells, 80) == "12") | (NOISE > 0)).tolist()
    assert add(lambda own: own == "12", {"features": {"own": TEXT}}) == true
    assert add(lambda own: own == 12) == true
    assert add(lambda own: own.astype(float) == 12) == true
    assert add(lambda own: False) == np.bincount(NOISE > 0).tolist()


@pytest.mark.parametrize("written", ["2024-01-{}", "{}.01.2024"])
def test_dates_that_a_function_heeds_only_as_text_are_asked_about(written, saved, sqlite):
    cells = [written.format(day) for day in (21, 22, 23, 24)]
    table = saved(cells)

    def add(rule, features=None):
        def model(rows):
            return rule(rows["own"]) | (rows["noise"] > 0)

        return auditor.add_model("m", model, table, features=features, db=sqlite).profile.decisions

    def by_text(own):
        return own.astype(object) == cells[1]

    with pytest.raises(TableError, match=r"""heeds 'own' only as text.* times.* kind = "text"\."""):
        add(by_text)
    true = np.bincount((np.resize(cells, 80) == cells[1]) | (NOISE > 0)).tolist()
    assert add(by_text, {"features": {"own": TEXT}}) == true
    assert add(lambda own: own.dt.day == 22) == true
    assert add(lambda own: False) == np.bincount(NOISE > 0).tolist()


@pytest.mark.parametrize("name", ["adult", "cervical", "diabetes", "german", "heart", "zoo"])
def test_public_tables_raise_no_question(name):
    path = real_table(name)
    reference = read_reference(path, load(capture(lambda rows: rows, trust=True)), {}, ())
    assert list(reference.frame) == list(pd.read_csv(path))


@pytest.mark.parametrize("levels", [("01", "02", "NA"), ("north", "None", "NA")])
def test_a_categorical_feature_of_catboost_is_never_missing(levels, saved, sqlite):
    catboost = pytest.importorskip("catboost")
    table = saved(levels)
    frame = pd.read_csv(table, dtype={"own": object}, keep_default_na=False)
    model = catboost.CatBoostClassifier(
        iterations=10, verbose=0, thread_count=1, cat_features=["own"], allow_writing_files=False
    ).fit(frame, (frame["own"] == levels[0]).astype(int))
    stored = auditor.add_model("m", model, table, db=sqlite)
    assert stored.profile.rejected == 0
    assert stored.profile.decisions == np.bincount(model.predict(frame)).tolist()


def test_a_name_may_be_repeated_if_it_is_unused_or_its_copies_agree(sqlite, tmp_path):
    frame = pd.DataFrame({"id": range(80), "noise": NOISE, "note": 1})
    columns = make_column_transformer(("passthrough", ["noise"]))
    model = make_pipeline(columns, LogisticRegression()).fit(frame.drop(columns="id"), NOISE > 0)
    joined = pd.concat([frame, frame.assign(note=2)], axis=1)
    joined.to_csv(tmp_path / "joined.csv", index=False)
    for table in (joined, tmp_path / "joined.csv"):
        stored = auditor.add_model("m", model, table, id="id", db=sqlite)
        assert [feature.name for feature in stored.features] == ["noise"]
        assert stored.profile.decisions == np.bincount(model.predict(frame)).tolist()


def test_a_model_without_names_is_given_one_copy_of_a_repeated_column(sqlite):
    frame = pd.DataFrame({"noise": NOISE, "size": range(80)})
    model = LogisticRegression().fit(frame.to_numpy(), NOISE > 0)
    joined = frame[["noise", "size", "noise"]]
    stored = auditor.add_model("m", model, joined, columns="reference", db=sqlite)
    assert stored.profile.decisions == np.bincount(model.predict(frame.to_numpy())).tolist()


def test_too_many_features_are_refused_before_the_table_is_read(tmp_path):
    path = tmp_path / "wide.csv"
    pd.DataFrame(np.full((2, 1001), 2.5)).add_prefix("f").to_csv(path, index=False)
    path.write_text(path.read_text() + "Total" + "," * 1000)  # Reading to the end would find this.
    with pytest.raises(UsageError, match="1,001 features or more; the limit is 1,000"):
        auditor.init_features(path, tmp_path / "features.toml")
