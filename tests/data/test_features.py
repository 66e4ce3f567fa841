import tomllib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

import auditor
from auditor.data.codebook import Codebook
from auditor.data.feature_file import read_feature_file, settle_features
from auditor.data.features import FeatureSpec, Term
from auditor.data.one_hot import one_hot_groups
from auditor.data.readers import describe, for_model, read_table
from auditor.errors import UsageError
from tests.lender import applications, sql

TABLE = applications()[["income", "debt", "housing", "region"]]


def settled(table, entries):
    frame = read_table(table)
    return settle_features(frame, describe(frame), read_feature_file({"features": entries}))


@pytest.mark.parametrize("drop_first", [False, True])
@pytest.mark.parametrize("dtype", [bool, int, float])
def test_one_hot_groups_are_found(drop_first, dtype):
    table = TABLE.rename(columns={"housing": "other_home", "region": "other_place"})
    groups = one_hot_groups(pd.get_dummies(table, drop_first=drop_first, dtype=dtype))
    assert {name: len(columns) + drop_first for name, columns in groups.items()} == {
        "other_home": 3,
        "other_place": 4,
    }


def test_one_hot_columns_without_a_prefix_are_found_and_mere_flags_are_not():
    flags = {
        "has_car": TABLE["debt"] < 5,
        "has_boat": TABLE["debt"] > 35,
        "x_a": TABLE["debt"] > 9,
        "x_b": TABLE["income"] > 50,
    }
    table = pd.get_dummies(TABLE["housing"]).assign(**flags)
    assert list(one_hot_groups(table).values()) == [("family", "own", "rent")]


def test_no_synthetic_row_has_two_levels_or_parts_columns_that_move_together(sqlite):
    table = pd.get_dummies(TABLE).assign(log_income=np.arcsinh(TABLE["income"]))
    fitted = LogisticRegression(max_iter=1000).fit(table, applications()["outcome"])

    def strict(rows):
        assert (rows.filter(like="housing").sum(axis=1) == 1).all()
        assert np.allclose(np.arcsinh(rows["income"]), rows["log_income"])
        return fitted.predict(rows)

    together = {"features": {"income": {"columns": ["income", "log_income"]}}}
    auditor.add_model("m", strict, table, columns="reference", features=together, db=sqlite)
    assert auditor.run("m", table, only=0, db=sqlite).failed == 0
    stored = dict(sql(sqlite, "SELECT feature, value FROM score_history").to_numpy())
    assert stored == TABLE.iloc[0].astype(str).to_dict()


def test_a_first_feature_file_is_accepted_and_never_overwritten(cli, tmp_path):
    pd.get_dummies(applications().drop(columns="customer"), columns=["region"]).to_csv(
        "t.csv", index=False
    )
    init = ["features", "init", "t.csv", "--id", "id", "--target", "outcome"]
    cli(*init)
    entries = tomllib.loads((tmp_path / "features.toml").read_text())["features"]
    assert list(entries) == ["income", "debt", "years", "housing", "pets", "region"]
    assert list(entries["region"]["wording"]) == ["east", "north", "south", "west"]
    table = pd.read_csv("t.csv").drop(columns=["id", "outcome"])
    assert [each.kind for each in settled(table, entries)] == [e["kind"] for e in entries.values()]
    assert "already exists" in cli(*init, status=2).stderr


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"housing": {"kind": "number"}}, "holds text"),
        ({"housing": {"direction": "up"}}, "levels in order"),
        ({"housing": {"levels": ["hut", "castle"]}}, "none of its levels"),
        ({"debt": {"range": [9, 1]}}, "low to high"),
        ({"debt": {"lable": "Debt"}}, "lable is not a known name"),
        ({"a": {"columns": ["debt", "height"]}}, "'height'"),
        ({"a": {"columns": ["debt", "income"]}, "debt": {}}, "two features"),
    ],
)
def test_a_faulty_feature_file_is_refused_with_its_cause(entry, cause):
    with pytest.raises(UsageError, match=cause):
        settled(TABLE, entry)


def test_values_and_conditions_are_said_in_the_files_words():
    amount = FeatureSpec(
        name="a", label="Amount", kind="number", unit="EUR", wording={"-1": "none"}
    )
    assert [amount.say(v) for v in ("12500", "-1", None, "1e-09")] == [
        "12,500 EUR",
        "none",
        "missing",
        "0.000000001 EUR",
    ]
    terms = [Term("a", None, 0, 5), Term("a", None, None, 0), Term("a")]
    assert list(map(amount.say_term, terms)) == [
        "Amount is 0 to 5 EUR",
        "Amount is at most 0 EUR",
        "Amount is missing",
    ]
    assert (
        FeatureSpec(name="t", kind="timestamp").say_term(Term("t", None, 86400.0))
        == "t is at least 1970-01-02"
    )


CELLS = st.tuples(
    st.none() | st.integers(-3, 3),
    st.none() | st.sampled_from([0.1, 1e-9, -2.5]),
    st.none() | st.sampled_from(["a", "é", "b c"]),
    st.booleans(),
)


@settings(max_examples=40)
@given(st.lists(CELLS, max_size=6), st.lists(CELLS, min_size=1, max_size=6))
def test_rows_come_back_from_their_codes(reference, audited):
    names = ["whole", "real", "text", "flag"]
    frame = read_table(pd.DataFrame([(1, 0.5, "z", True), *reference], columns=names))
    columns = describe(frame)
    new = read_table(pd.DataFrame(audited, columns=names), columns)
    codebook, codes = Codebook.of(frame, columns, settle_features(frame, columns)).including(new)
    for rows, expected in ((codebook.reference, frame), (codes, new)):
        pd.testing.assert_frame_equal(
            codebook.decode(rows), for_model(expected, columns), check_dtype=False
        )
    assert [tuple(codebook.cells(row).values()) for row in codes] == audited
