"""For each kind of awkward column, a model in which that column alone decides."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import auditor
from tests.cases import slow
from tests.lender import sql
from tests.real_data import real_table

ROWS = 300
RNG = np.random.default_rng(0)
STEPS = RNG.permutation(ROWS)
MARKUP = "<script>alert('收入')</script> & دخل"
START = pd.Timestamp("2024-03-01 08:00")

# The column's values, what decides, and a value for the audited row.
KINDS = {
    "timestamp": (
        START + pd.to_timedelta(STEPS, "min"),
        lambda v: v > START + pd.Timedelta("3h"),
        None,
    ),
    "epoch seconds": (1_700_000_000 + STEPS, lambda v: v > 1_700_000_200, None),
    "near 1e-9": (1e-9 + STEPS * 1e-13, lambda v: v > 1.02e-9, None),
    "sentinel": (np.where(STEPS < 60, -1, STEPS % 7), lambda v: v == -1, None),
    "boolean": (STEPS < 100, lambda v: v.astype(bool), None),
    "gaps": (np.where(STEPS < 60, np.nan, STEPS), lambda v: v.isna(), None),
    "one in a hundred": (STEPS, lambda v: v >= 297, None),
    "unseen level": (np.array(list("abc"))[STEPS % 3], lambda v: ~v.isin(["a", "b"]), "new"),
    "zero-led level": (np.array(["007", "7", "x"])[STEPS % 3], lambda v: v == "007", None),
    MARKUP: (np.array([MARKUP, "b"])[STEPS % 2], lambda v: v == MARKUP, None),
}


@pytest.mark.parametrize("name", KINDS)
def test_the_deciding_column_comes_first(name, sqlite, tmp_path):
    values, decides, own = KINDS[name]
    noise = np.random.default_rng(1)
    table = pd.DataFrame(
        {
            "noise": noise.normal(size=ROWS),
            "constant": 5,
            name: values,
            "colour": noise.choice(["red", "blue"], ROWS),
        }
    )
    audited = table[decides(table[name])].head(1)
    table.to_csv(tmp_path / "reference.csv", index=False)
    (audited.assign(**{name: own}) if own else audited).to_csv(tmp_path / "new.csv", index=False)
    auditor.add_model("m", lambda rows: decides(rows[name]), tmp_path / "reference.csv", db=sqlite)
    auditor.run("m", tmp_path / "new.csv", db=sqlite)

    scores = sql(sqlite, "SELECT * FROM score_history").set_index("feature")
    assert scores["sufficiency"].fillna(-1).to_dict() == {
        name: 1,
        "noise": 0,
        "colour": 0,
        "constant": -1,
    }
    assert scores["reason_rank"].dropna().to_dict() == {name: 1}
    shap = sql(
        sqlite,
        "SELECT * FROM explanation_history WHERE explainer = 'shap' AND abs(importance) > 1e-9",
    )
    assert sorted(zip(shap["neighbourhood"], shap["feature"], strict=True)) == [
        ("perturb_outside", name),
        ("standard", name),
    ]
    assert sql(sqlite, "SELECT * FROM explanations WHERE failure LIKE '%raised%'").empty

    auditor.describe_model("m", {"classes": {True: "granted", False: "refused"}}, db=sqlite)
    pages = [
        auditor.report_prediction("m", 0, tmp_path / "p.html", db=sqlite),
        auditor.report_prediction("m", 0, tmp_path / "s.html", audience="subject", db=sqlite),
        auditor.report_model("m", tmp_path / "m.html", db=sqlite),
    ]
    for page in pages:
        assert not any(word in page.read_text() for word in ("<script", ">nan", " nan", ">None<"))


def test_levels_that_look_like_gaps_stay_levels(sqlite, tmp_path):
    table = pd.DataFrame(
        {"region": np.array(["NA", "None", "007", "EU"])[STEPS % 4], "size": STEPS}
    )
    encoder = make_column_transformer((OneHotEncoder(), ["region"]))
    model = make_pipeline(encoder, LogisticRegression()).fit(table, table["region"] == "NA")
    table.to_csv(tmp_path / "t.csv", index=False)
    auditor.add_model("m", model, tmp_path / "t.csv", db=sqlite)
    auditor.run("m", tmp_path / "t.csv", only=range(8), stock=0, db=sqlite)
    stored = sql(
        sqlite, "SELECT value FROM score_history WHERE feature = 'region' ORDER BY record_id"
    )
    assert stored["value"].tolist() == table["region"].head(8).tolist()


@pytest.mark.parametrize(
    ("name", "target", "record_id", "gaps"),
    [
        ("german", "risk", "application_id", None),
        ("heart", "Target", "Unnamed: 0", "?"),
        ("zoo", "type", "animal", None),
        *slow(
            ("adult", "income", None, None),
            ("diabetes", "Outcome", None, None),
            ("cervical", "Biopsy", None, "?"),
        ),
    ],
)
def test_each_public_table_is_audited_as_it_stands(name, target, record_id, gaps, sqlite, tmp_path):
    table = pd.read_csv(real_table(name), na_values=gaps)
    inputs = table.drop(columns=[target, *filter(None, [record_id])])
    encoder = make_column_transformer(
        (OneHotEncoder(), inputs.select_dtypes(exclude="number").columns),
        remainder=make_pipeline(SimpleImputer(), StandardScaler()),
    )
    model = make_pipeline(encoder, LogisticRegression(max_iter=500)).fit(inputs, table[target])
    auditor.add_model(name, model, real_table(name), target=target, id=record_id, db=sqlite)
    result = auditor.run(name, real_table(name), sample=7, stock=0, db=sqlite)
    assert (result.audited, result.exit_status) == (7, 0)
    stored = sql(sqlite, "SELECT row_number, decision FROM predictions")
    deployed = model.predict(inputs.iloc[stored["row_number"]])
    assert stored["decision"].tolist() == list(map(str, deployed))
    assert "Conclusion" in auditor.report_model(name, tmp_path / "m.html", db=sqlite).read_text()
