import io
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from xgboost import XGBClassifier

import auditor
from auditor.errors import NotFoundError, TableError, UsageError
from tests.lender import FEATURES, applications, lender_model, pipeline, sql

TRAIN, NEW = applications(), applications(60, seed=1)
COLUMNS = [
    "record_id",
    "decision",
    "rank",
    "feature",
    "value",
    "influence",
    "side",
    "reason_code",
    "reason_text",
]
WORDING = """
[features.income]
reason_code = "R1"
reason_text = "Income too low"
worse = "low"
[features.debt]
reason_code = "R2"
reason_text = "Debt too low"
worse = "low"
[features.years]
reason_text = "Too few years"
[features.housing]
reason_text = "=Type of housing"
"""


def add(db, model=None, train=TRAIN, **options):
    options = {"id": "id", "adverse": "declined"} | options
    auditor.add_model("lender", model or lender_model(), train, db=db, **options)


def fitted(classifier, labels=TRAIN["outcome"]):
    return pipeline(classifier).fit(TRAIN[FEATURES], labels)


def by_rule(table):
    return np.where((table["income"] < 40) | (table["debt"] > 30), "declined", "approved")


def picky(table):
    if (table["income"] > 1000).any():
        raise ValueError("too much")
    return by_rule(table)


def by_ratio(table):
    return np.where(table["ratio"] > 0.5, "declined", "approved")


def with_ratio(table):
    table = table.assign(income=table["income"].clip(10))
    return table.assign(ratio=(table["debt"] / table["income"]).round(4))


BANDS = pd.cut(TRAIN["income"] - TRAIN["debt"], [-99, 20, 40, 999], labels=["declined", "b", "c"])
MODELS = {
    "linear": lender_model,
    "boosted": lambda: fitted(HistGradientBoostingClassifier(max_iter=30)),
    "calibrated": lambda: CalibratedClassifierCV(
        pipeline(HistGradientBoostingClassifier(max_iter=10)), cv=2
    ).fit(TRAIN[FEATURES], TRAIN["outcome"]),
    "three classes": lambda: fitted(LogisticRegression(), BANDS.astype(str)),
    "labels only": lambda: by_rule,
}


@pytest.mark.parametrize("kind", MODELS)
def test_a_row_gets_the_same_reasons_alone_in_a_batch_and_from_any_thread(sqlite, kind):
    add(sqlite, MODELS[kind](), TRAIN[["id", *FEATURES]])
    table = NEW.head(24).copy()
    table.loc[1, "housing"], table.loc[2, "income"], table.loc[3, "debt"] = "boat", 900.5, -7
    together = auditor.explain("lender", table, db=sqlite)
    explainer = auditor.Explainer("lender", db=sqlite)
    Path(sqlite.removeprefix("sqlite:///")).unlink()
    with ThreadPoolExecutor(4) as threads:
        alone = list(threads.map(explainer.explain, (table[i : i + 1] for i in range(11, -1, -1))))
    assert list(together) == COLUMNS
    first = together[together["record_id"].isin(table["id"][:12])]
    pd.testing.assert_frame_equal(pd.concat(alone[::-1], ignore_index=True), first)
    pd.testing.assert_frame_equal(explainer.explain(table), together)


def awkward(table):
    """With a tie, a formula, and dtypes that need care."""
    return with_ratio(table)[["id", "income", "debt", "ratio", "housing"]].assign(
        rent=(rent := np.random.default_rng(len(table)).normal(size=len(table)).round(1)),
        twice_rent=2 * rent,
        single=(table["years"] / 7).astype("float32"),
        pets=table["pets"].astype("Int64").where(table.index % 9 > 0),
        northern=table["region"] == "north",
    )


@pytest.mark.parametrize(
    "classifier", [LogisticRegression(), HistGradientBoostingClassifier(max_iter=20)], ids=type
)
def test_odd_rows_get_the_same_lines_alone_as_in_a_large_batch(sqlite, classifier):
    train, table = awkward(TRAIN), awkward(applications(120, seed=3))
    numbers = list(train.columns.drop(["id", "housing"]))
    encoder = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), numbers),
        (OneHotEncoder(handle_unknown="ignore"), ["housing"]),
    )
    labels = TRAIN["outcome"].where(train["rent"] < 0.5, "declined")
    model = make_pipeline(encoder, classifier).fit(train.drop(columns="id"), labels)
    add(sqlite, model, train)
    odd = [
        *({"rent": 0.15, "twice_rent": 5.0}, {"twice_rent": -4.0}, {"rent": np.nan}),
        *({"ratio": 0.31415}, {"income": 44.44}, {"income": 1e6}, {"debt": -7}),
        *({"single": np.float32(0.1)}, {"single": -0.0}, {"pets": 2**60}, {"housing": "boat"}),
    ]
    table.iloc[: len(odd), 1:] = train.iloc[: len(odd), 1:]  # So that nothing else is new.
    for place, cells in enumerate(odd):
        table.loc[place, list(cells)] = list(cells.values())
    explainer, first = auditor.Explainer("lender", db=sqlite), table.head(len(odd) + 4)
    alone = pd.concat([explainer.explain(first[i : i + 1]) for i in first.index], ignore_index=True)
    pd.testing.assert_frame_equal(alone, explainer.explain(table).head(len(alone)))
    decided = alone.drop_duplicates("record_id")["decision"]
    assert decided.tolist() == model.predict(first).tolist()


def test_values_that_the_trees_cannot_tell_apart_keep_their_own_decision(sqlite):
    model = fitted(XGBClassifier(n_estimators=30, n_jobs=1), TRAIN["outcome"] == "declined")
    add(sqlite, model, adverse="1")
    table = applications(400, seed=5).assign(income=lambda t: t["income"] + 0.03)
    decided = auditor.explain("lender", table, db=sqlite).drop_duplicates("record_id")
    assert decided["decision"].astype(int).tolist() == model.predict(table).tolist()


@pytest.mark.parametrize("kind", ["boosted", "labels only"])
def test_an_audit_with_another_seed_bears_the_reasons_out(sqlite, kind):
    add(sqlite, MODELS[kind](), TRAIN[["id", *FEATURES]])
    reasons = auditor.explain("lender", NEW.head(20), db=sqlite)
    assert sql(sqlite, "SELECT count(*) n FROM runs")["n"][0] == 0
    auditor.run("lender", NEW.head(20), reasons=reasons, seed=7, stock=0, db=sqlite)
    both = reasons.merge(sql(sqlite, "SELECT * FROM score_history"), on=["record_id", "feature"])
    assert len(both) >= 20
    assert (both["influence_low"] > 0).mean() >= 0.95
    assert (both["influence_x"] - both["influence_y"]).abs().mean() < 0.03
    assert (both["side_x"].fillna("") == both["side_y"].fillna("")).mean() >= 0.95
    judged = sql(sqlite, "SELECT verdict FROM reason_history WHERE reason IS NOT NULL")["verdict"]
    assert len(judged) == len(both) and set(judged) <= {"supported", "inconclusive"}
    assert "pets" not in set(reasons["feature"])


def test_the_firms_text_is_given_only_where_it_is_true_as_worded(sqlite, tmp_path, cli):
    (tmp_path / "features.toml").write_text(WORDING)
    add(sqlite, features=tmp_path / "features.toml")
    NEW.to_csv("new.csv", index=False)
    lines = pd.read_csv(io.StringIO(cli("explain", "lender", "new.csv", "--db", sqlite).stdout))
    declined = lines[lines["decision"] == "declined"].fillna("")
    assert set(declined[["feature", "side", "reason_code", "reason_text"]].itertuples(False)) >= {
        ("income", "low", "R1", "Income too low"),
        ("debt", "high", "", ""),
        ("years", "low", "", ""),
        ("housing", "", "", "'=Type of housing"),
    }
    assert set(declined["reason_text"]) == {"Income too low", "'=Type of housing", ""}
    assert lines[lines["decision"] == "approved"]["reason_text"].isna().all()


def test_a_derived_feature_can_be_a_reason_beside_its_parts(sqlite):
    add(sqlite, by_ratio, with_ratio(TRAIN)[["id", "income", "debt", "pets", "ratio"]])
    table = with_ratio(NEW)
    lines = auditor.explain("lender", table, db=sqlite).query("decision == 'declined'")
    assert set(lines["record_id"]) == set(table["id"][table["ratio"] > 0.5])
    assert set(lines[["feature", "side"]].itertuples(False)) == {
        ("ratio", "high"),
        ("debt", "high"),
        ("income", "low"),
    }


def test_a_rejected_row_keeps_a_line_and_changes_no_other(sqlite, caplog):
    add(sqlite, picky, TRAIN[["id", *FEATURES]])
    table = NEW.head(6).assign(income=[30, 5000, 60, 35, 70, 20])
    lines = auditor.explain("lender", table, db=sqlite)
    rejected = lines["record_id"] == table["id"][1]
    assert lines[rejected].notna().to_numpy().tolist() == [[True] + [False] * 8]
    assert "rejects 1 row" in caplog.text
    others = auditor.explain("lender", table.drop(1), db=sqlite)
    pd.testing.assert_frame_equal(lines[~rejected].reset_index(drop=True), others)


def test_a_row_without_a_reason_keeps_a_line(sqlite, caplog):
    def by_region(table):
        return np.where(table["region"] == "abroad", "declined", "approved")

    train = TRAIN[["id", "region", "debt"]].assign(region=["abroad"] * 4 + ["home"] * 396)
    add(sqlite, by_region, train)
    lines = auditor.explain("lender", train[3:5], db=sqlite)
    assert lines["decision"].tolist() == ["declined", "approved"]
    assert lines["feature"][0] == "region"
    assert lines["rank"].isna().sum() == caplog.text.count("No reason was found for 1 row")


def test_files_workers_and_chosen_records_give_the_same(sqlite, cli):
    from distributed import LocalCluster

    add(sqlite)
    table = applications(1100, seed=2)
    table.to_csv("new.csv", index=False)
    expected = auditor.explain("lender", table, db=sqlite)
    cli("explain", "lender", "new.csv", "-o", "out.parquet", "--jobs", 2, "--db", sqlite)
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet"), expected)
    with LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None) as c:
        auditor.explain("lender", table, output="out.csv", scheduler=c.scheduler_address, db=sqlite)
    written = pd.read_csv("out.csv", dtype=expected.dtypes.to_dict())
    pd.testing.assert_frame_equal(written, expected)
    one = auditor.explain("lender", "new.csv", only="A2-0700", db=sqlite)
    pd.testing.assert_frame_equal(
        one, expected.query("record_id == 'A2-0700'").reset_index(drop=True)
    )


def test_bad_input_is_named_and_leaves_no_file(sqlite, tmp_path):
    add(sqlite)
    with pytest.raises(NotFoundError, match="no record with that id"):
        auditor.explain("lender", NEW, only="nobody", output=tmp_path / "out.csv", db=sqlite)
    with pytest.raises(TableError, match="no column 'debt'"):
        auditor.explain("lender", NEW.drop(columns="debt"), db=sqlite)
    with pytest.raises(UsageError, match="sample is not a known name"):
        auditor.explain("lender", NEW, sample=3, db=sqlite)
    with pytest.raises(UsageError, match=r"\.csv or \.parquet"):
        auditor.explain("lender", NEW, output=tmp_path / "out.txt", db=sqlite)
    assert not list(tmp_path.glob("*out*")) + list(tmp_path.glob(".*partial"))
