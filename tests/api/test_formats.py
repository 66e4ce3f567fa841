"""What is stored is what the deployed model decides, however it and its tables arrive."""

import sqlite3
import threading
from contextlib import closing
from http.server import ThreadingHTTPServer
from pathlib import Path

import joblib
import lightgbm
import numpy as np
import pandas as pd
import pytest
import skops.io
import xgboost
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import auditor
from auditor.data.readers import Query
from auditor.errors import ModelError, TableError
from tests.lender import sql
from tests.models.model_examples import DEFAULTED, LOANS, pipeline
from tests.models.test_endpoints import TOKEN, Handler
from tests.models.test_formats import CATEGORIES, boosted, save_onnx

pytestmark = pytest.mark.filterwarnings("ignore:.*eval_set")

QUICK = {"sample": 4, "stock": 0, "precision": 0.2}
STEPS = np.arange(200) % 4
NOISE = np.random.default_rng(0).normal(size=200).round(3)


def saved(frame, kind, path):
    path = path.with_suffix(f".{kind}")
    if kind == "frame":
        return frame
    if kind == "db":
        with closing(sqlite3.connect(path)) as connection:
            frame.to_sql("t", connection, index=False)
        return Query(f"sqlite:///{path}", "SELECT * FROM t")
    {"csv": frame.to_csv, "parquet": frame.to_parquet, "xlsx": frame.to_excel}[kind](
        path, index=False
    )
    return path


def audited(name, model, reference, table, db, **options):
    """The decisions and the scores that were stored for the first rows."""
    auditor.add_model(name, model, reference, trust=True, db=db, **options)
    auditor.run(name, table, db=db, **QUICK)
    latest = "run_id = (SELECT max(id) FROM runs) ORDER BY row_number"
    scores = (
        "SELECT sufficiency, necessity FROM score_history WHERE run_id = (SELECT max(id) FROM runs)"
    )
    return (
        sql(db, f"SELECT decision, score FROM predictions WHERE {latest}"),
        sql(db, f"{scores} ORDER BY record_id, feature"),
    )


def assert_deployed(decisions, model, rows):
    assert decisions["decision"].tolist() == list(map(str, model.predict(rows)))
    np.testing.assert_allclose(decisions["score"], model.predict_proba(rows).max(1), atol=1e-6)


@pytest.fixture
def served(monkeypatch):
    monkeypatch.setenv("AUDITOR_ENDPOINT_TOKEN", TOKEN)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    model = pipeline(target=DEFAULTED)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.statuses = [], []
        server.url = f"http://127.0.0.1:{server.server_port}/invocations"
        server.predict = lambda body: {
            "predictions": model.predict_proba(pd.DataFrame(**body["dataframe_split"])).tolist()
        }
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def test_a_pipeline_through_every_format(sqlite, served, tmp_path):
    model, rows = pipeline(target=DEFAULTED), LOANS.head(4)
    joblib.dump(model, tmp_path / "m.joblib")
    skops.io.dump(model, tmp_path / "m.skops")
    example = LOANS[:1].astype({"loan amount": "float32", "age": "float32"})
    forms = [
        (model, "frame", "frame"),
        (tmp_path / "m.joblib", "csv", "parquet"),
        (tmp_path / "m.skops", "db", "xlsx"),
        (save_onnx(model, example, tmp_path / "m.onnx"), "xlsx", "db"),
        (lambda given: model.predict_proba(given), "csv", "csv"),
        (served.url, "parquet", "csv"),
    ]
    found, as_written = [], {"features": {"branch": {"kind": "text"}}}
    for at, (form, first, second) in enumerate(forms):
        reference = saved(LOANS, first, tmp_path / f"reference{at}")
        table = saved(rows, second, tmp_path / f"table{at}")
        decisions, scores = audited(f"m{at}", form, reference, table, sqlite, features=as_written)
        assert_deployed(decisions, model, rows)
        found.append(scores)
    assert all(scores.equals(found[0]) for scores in found)
    files = filter(Path.is_file, tmp_path.rglob("*"))
    assert served.requests[-1][0] == f"Bearer {TOKEN}"
    assert not any(TOKEN.encode() in file.read_bytes() for file in files)


def test_a_server_gives_reasons_and_has_a_budget_for_letters(sqlite, served, monkeypatch):
    served.predict = lambda body: {
        "predictions": [int(row[1] == "NA") for row in body["dataframe_split"]["data"]]
    }
    auditor.add_model("m", served.url, CATEGORIES, columns="reference", db=sqlite)
    reasons = auditor.explain("m", LOANS.head(12), db=sqlite)
    assert reasons["feature"].tolist() == ["branch"] * 12
    monkeypatch.setattr("auditor.engine.all_letters.MOST_FOR_A_SERVER", 5)
    auditor.run("m", LOANS.head(12), reasons=reasons, db=sqlite, **QUICK | {"sample": 1})
    verdicts = sql(sqlite, "SELECT verdict FROM reason_history")["verdict"]
    assert verdicts.fillna("none").value_counts().to_dict() == {"supported": 6, "none": 6}


def test_one_row_takes_few_requests_and_an_unseen_level_is_sent(sqlite, served):
    served.predict = lambda body: {
        "predictions": [int(row[1] in ("NA", "new")) for row in body["dataframe_split"]["data"]]
    }
    auditor.add_model("m", served.url, CATEGORIES, columns="reference", db=sqlite)
    served.requests.clear()
    auditor.run("m", LOANS.head(1).assign(branch="new"), stock=0, db=sqlite)
    assert sql(sqlite, "SELECT decision FROM predictions")["decision"].tolist() == ["1"]
    assert len(served.requests) < 50


@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_a_booster_as_an_object_and_as_its_own_file(library, sqlite, tmp_path):
    model, path = boosted(library), tmp_path / "model.json"
    getattr(model, "booster_", model).save_model(path)
    rows = LOANS.head(4).assign(branch=["NA", None, "unseen", "007"])
    own = rows.assign(branch=["NA", None, None, "007"]).astype(CATEGORIES.dtypes)
    _, expected = audited("object", model, CATEGORIES, rows, sqlite)
    files = saved(LOANS, "csv", tmp_path / "reference"), saved(rows, "csv", tmp_path / "table")
    decisions, scores = audited("file", path, *files, sqlite)
    assert_deployed(decisions, model, own)
    assert scores.equals(expected)


def encoding(*steps):
    encoder = make_pipeline(*steps, OneHotEncoder(handle_unknown="ignore"))
    columns = make_column_transformer((encoder, [0]), remainder="passthrough")
    return make_pipeline(columns, LogisticRegression())


def levels(*values, dtype=object):
    return pd.Series(np.array(values, object)[STEPS], dtype=dtype)


FLAGS = levels(False, True, None, False, dtype="boolean")
COLUMNS = {
    "bands": (encoding(), pd.cut(STEPS, [-np.inf, 0.5, 1, 2, 3])),
    "None for gaps": (encoding(), levels("a", None, "b", "c")),
    "flags in xgboost": (xgboost.XGBClassifier(n_estimators=3, n_jobs=1), FLAGS),
    "flags in lightgbm": (lightgbm.LGBMClassifier(n_estimators=9, n_jobs=1, verbose=-1), FLAGS),
    "flags as a category": (HistGradientBoostingClassifier(max_iter=9), pd.Categorical(STEPS == 1)),
}


@pytest.mark.parametrize("name", COLUMNS)
def test_a_csv_file_reaches_the_model_as_its_training_frame_did(name, sqlite, tmp_path):
    model, values = COLUMNS[name]
    frame = pd.DataFrame({"own": values, "noise": NOISE})
    model.fit(frame, (STEPS == 1) * 1)
    table = saved(frame.head(4), "csv", tmp_path / "table")
    decisions, _ = audited("m", model, saved(frame, "csv", tmp_path / "reference"), table, sqlite)
    assert_deployed(decisions, model, frame.head(4))


def test_a_model_fitted_on_an_array_knows_its_levels(sqlite, tmp_path):
    frame = pd.DataFrame({"own": levels("007", "NA", "7", "None"), "noise": NOISE})
    model = encoding().fit(frame.to_numpy(), STEPS == 1)
    reference = saved(frame, "csv", tmp_path / "t")
    decisions, _ = audited("m", model, reference, frame.head(4), sqlite, columns="reference")
    assert_deployed(decisions, model, frame.head(4).to_numpy())


def test_an_unseen_level_is_not_imputed_because_the_reference_had_categories(sqlite):
    frame = pd.DataFrame({"own": levels("a", "b", "b", "c", dtype="category"), "noise": NOISE})
    model = encoding(SimpleImputer(strategy="most_frequent")).fit(frame, frame["own"] == "b")
    rows = frame.head(2).assign(own=["unseen", "a"])
    assert_deployed(audited("m", model, frame, rows, sqlite)[0], model, rows)


RULES = {
    "large integers with gaps": (
        levels(None, 2**60, 2**60 + 1, 2**60 + 2, dtype="Int64"),
        lambda own: (own % 2 == 0).fillna(False),
    ),
    "nullable booleans": (FLAGS, lambda own: (~own).fillna(True)),
    "bands": (
        pd.cut(STEPS, [-1, 0, 1, 2, 3]),
        lambda own: own.cat.codes.isin([pd.IntervalIndex(own.cat.categories).get_loc(1)]),
    ),
}


@pytest.mark.parametrize("name", RULES)
def test_a_function_is_given_the_dtypes_of_its_reference(name, sqlite, tmp_path):
    values, rule = RULES[name]
    frame = pd.DataFrame({"own": values, "noise": NOISE})
    table = saved(frame.head(4), "csv", tmp_path / "table")
    decisions, _ = audited("m", lambda rows: rule(rows["own"]).astype(bool), frame, table, sqlite)
    assert decisions["decision"].tolist() == list(map(str, rule(frame["own"].head(4))))
    assert not any(auditor.replay("m", row, db=sqlite).differences for row in (0, 2))


def test_a_function_sees_an_unseen_level_only_where_it_is(sqlite):
    def rule(rows):
        assert ("new" in rows["own"].cat.categories) == (rows["own"] == "new").any()
        return rows["own"].isin(["new", "a"])

    frame = pd.DataFrame({"own": levels("a", "b", "b", "c", dtype="category"), "noise": NOISE})
    rows = frame.head(3).assign(own=["new", None, "b"])
    decisions, scores = audited("m", rule, frame, rows, sqlite)
    assert decisions["decision"].tolist() == ["True", "False", "False"]
    assert len(scores) == 3 * 2


PARIS = pd.DataFrame(
    {"at": pd.date_range("2024-01-01", periods=200, freq="31h", tz="Europe/Paris"), "noise": NOISE}
)


@pytest.mark.parametrize("rows", [PARIS, PARIS.head(50)], ids=["all year", "winter"])
def test_a_model_that_reads_the_local_hour_needs_the_zone(rows, sqlite, tmp_path):
    def at_night(given):
        return given["at"].dt.hour < 6

    reference = saved(rows, "csv", tmp_path / "reference")
    with pytest.raises(ModelError, match="local hour or day of 'at'"):
        auditor.add_model("m", at_night, reference, db=sqlite)
    summer = pd.DataFrame({"at": ["2024-07-01T05:30+02:00", "2024-07-01T06:30+02:00"], "noise": 0})
    zone = {"features": {"at": {"zone": "Europe/Paris"}}}
    decisions, _ = audited("m", at_night, reference, summer, sqlite, features=zone)
    assert decisions["decision"].tolist() == ["True", "False"]


def test_a_model_that_converts_times_itself_needs_no_zone(sqlite, tmp_path):
    def at_night(given):
        return given["at"].dt.tz_convert("Europe/Paris").dt.hour < 6

    stored = auditor.add_model("m", at_night, saved(PARIS, "csv", tmp_path / "t"), db=sqlite)
    assert stored.profile.decisions[1] == at_night(PARIS).sum()


def test_categories_that_xgboost_did_not_record_are_not_guessed(sqlite, tmp_path):
    frame = pd.DataFrame({"own": levels("a", "é", "öl", "z", dtype="category"), "noise": NOISE})
    model = xgboost.XGBClassifier(n_estimators=3, enable_categorical=True, n_jobs=1)
    model.fit(frame, STEPS % 2)
    rows = frame[STEPS > 0]
    table = saved(rows, "csv", tmp_path / "t")
    with pytest.raises(TableError, match="no usable record of the categories of 'own'"):
        auditor.add_model("m", model, table, db=sqlite)
    listed = {"features": {"own": {"levels": list(frame["own"].cat.categories)}}}
    decisions, _ = audited("m", model, table, rows.head(3), sqlite, features=listed)
    assert_deployed(decisions, model, rows.head(3))


def test_a_stray_word_does_not_make_a_category_of_numbers(sqlite, tmp_path):
    table = saved(pd.DataFrame({"own": [*NOISE, "#DIV/0!"]}), "csv", tmp_path / "t")
    with pytest.raises(TableError, match="'own' holds numbers, but not in row 200"):
        auditor.add_model("m", len, table, db=sqlite)


def test_a_column_that_reading_would_change_for_the_model_is_refused(sqlite):
    frame = pd.DataFrame({"own": levels(1, "a", 2, "b"), "noise": NOISE})
    with pytest.raises(ModelError, match="otherwise once column 'own'"):
        auditor.add_model("m", lambda r: (r["own"] == 1) | (r["noise"] > 1), frame, db=sqlite)


def test_the_feature_file_says_how_a_column_is_read_whatever_its_case(sqlite, tmp_path):
    days = levels("2024-01-31", "2024-02-29", "2024-03-31", "2024-04-30")
    frame = pd.DataFrame({"day": days, "code": levels("007", "7", "1", "2")})
    entries = {"DAY": {"kind": "category", "protected": True}, "code": {"levels": ["007", "7"]}}
    table = saved(frame, "csv", tmp_path / "table")
    model = auditor.add_model(
        "m",
        lambda rows: rows["day"].str.endswith("29") | (rows["code"] == "007"),
        table,
        features={"features": entries},
        db=sqlite,
    )
    assert model.profile.decisions == [100, 100]
    assert model.features[0].protected


def test_an_id_that_the_pipeline_drops_may_be_named_in_another_case(sqlite):
    frame = pd.DataFrame({"id": range(200), "noise": NOISE})
    columns = make_column_transformer(("passthrough", ["noise"]))
    model = make_pipeline(columns, LogisticRegression()).fit(frame, NOISE > 0)
    stored = auditor.add_model("m", model, frame, id="ID", db=sqlite)
    assert [feature.name for feature in stored.features] == ["noise"]


def test_boolean_classes_are_found_in_a_log_that_holds_them_as_numbers(sqlite, tmp_path):
    frame = pd.DataFrame({"noise": NOISE})
    auditor.add_model("m", lambda rows: rows["noise"] > 0, frame, db=sqlite)
    log = saved(frame.head(2).assign(logged=[True, True]), "db", tmp_path / "log")
    auditor.run("m", log, logged_decision="logged", db=sqlite, **QUICK)
    replays = sql(sqlite, "SELECT replays FROM predictions ORDER BY row_number")["replays"]
    assert replays.tolist() == (NOISE[:2] > 0).tolist()


def test_unique_text_as_a_feature_is_pointed_out(sqlite, caplog):
    frame = pd.DataFrame({"name": [f"person {n}" for n in range(200)], "noise": NOISE})
    auditor.add_model("m", lambda rows: rows["noise"] > 0, frame, db=sqlite)
    assert "Column 'name' has other text in every row" in caplog.text


def test_a_lone_surrogate_is_refused(sqlite):
    in_name = pd.DataFrame([[1]], columns=pd.Index(["\udc80"], dtype=object))
    for frame in (in_name, pd.DataFrame({"own": levels("a", "b", "c", "\udc80")})):
        with pytest.raises(TableError, match="encoding"):
            auditor.add_model("m", len, frame, db=sqlite)


def test_a_refusal_does_not_quote_the_record(sqlite):
    auditor.add_model("m", pipeline(), LOANS, db=sqlite)
    with pytest.raises(ModelError, match="unknown categories") as refusal:
        auditor.run("m", LOANS.assign(branch="Ann Smith"), db=sqlite)
    assert "Smith" not in str(refusal.value)
