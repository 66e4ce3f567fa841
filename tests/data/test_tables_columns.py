"""What the model and the reference know decides how a column is read."""

from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from auditor.data.columns import Column
from auditor.data.readers import describe, for_model, read_chunks, read_table
from auditor.errors import TableError


def values_of(series):
    return [None if pd.isna(value) else value for value in series]


@pytest.fixture
def read(tmp_path):
    def read(cells, **known):
        path = tmp_path / "table.csv"
        path.write_text("n,x\n" + "".join(f"1,{cell}\n" for cell in cells), encoding="utf-8")
        return read_table(path, [Column(name="x", **known)])["x"]

    return read


@pytest.mark.parametrize(
    ("cells", "known", "expected"),
    [
        (["007", "NA", "None"], {"levels": ("007", "NA")}, ["007", "NA", None]),
        (["007", "NA", ""], {"kind": "text", "verbatim": True}, ["007", "NA", None]),
        (["2024-01-31", "1.50"], {"kind": "text"}, ["2024-01-31", "1.50"]),
        (["?", "a", "NA"], {}, ["?", "a", None]),
        (["?", " 3", "NA", "+4"], {}, [None, 3, None, 4]),
        (["?", ""], {"kind": "number"}, [None, None]),
        (["MALE ", "e\u0301", "new"], {"levels": ("Male", "é")}, ["Male", "é", "new"]),
        (["a", "A", " a"], {"levels": ("a", "A")}, ["a", "A", " a"]),
        (["Private"], {"levels": (" Private",)}, [" Private"]),
        (["yes", "no"], {}, ["yes", "no"]),
        (["Yes", "0", ""], {"kind": "boolean"}, [True, False, None]),
        (["9007199254740993", ""], {}, [9007199254740993, None]),
        (["1e-9", "0.30000000000000004"], {}, [1e-9, 0.1 + 0.2]),
        (["0x1F", "2"], {}, ["0x1F", "2"]),
        (["2024-02-30"], {}, ["2024-02-30"]),
        (["1/31/2024 1:05 PM"], {}, [pd.Timestamp("2024-01-31 13:05")]),
        (["01.02.2024"], {}, [pd.Timestamp("2024-02-01")]),
    ],
)
def test_cells_are_read_as_the_column_is_known(read, cells, known, expected):
    assert values_of(read(cells, **known)) == expected


def test_integers_stay_integers_however_they_are_written(read):
    assert read(["12.0", "1e3", ""], kind="number", dtype="int64").dtype == "Int64"
    assert read(["12.5"], kind="number", dtype="int64").tolist() == [12.5]


@pytest.mark.parametrize(
    ("kind", "good"), [("number", "1"), ("boolean", "true"), ("timestamp", "2024-01-31")]
)
def test_junk_is_located_but_not_quoted(read, kind, good):
    with pytest.raises(TableError, match="column 'x', row 30 ") as raised:
        read([good] * 30 + ["secret", good], kind=kind)
    assert "secret" not in str(raised.value)


def test_a_zone_is_kept_and_mixed_zones_become_utc(read):
    summer, winter = "2024-07-01T12:00+02:00", "2024-01-01T12:00+01:00"
    assert read([summer, ""])[0].isoformat() == "2024-07-01T12:00:00+02:00"
    assert read([summer, winter])[1].isoformat() == "2024-01-01T11:00:00+00:00"
    with pytest.raises(TableError, match="row 1"):
        read([summer, "2024-01-01 12:00"], kind="timestamp")


def test_times_with_and_without_offsets_meet_only_in_a_named_zone(read):
    cells, naive = ["2024-07-01T10:00Z"], {"kind": "timestamp", "dtype": "datetime64[us]"}
    assert read(cells, zone="Europe/Paris", **naive)[0] == pd.Timestamp("2024-07-01 12:00")
    with pytest.raises(TableError, match="'x' has offsets either here or in the reference"):
        read(cells, **naive)


def test_names_match_whatever_their_case_and_outer_spaces():
    frame = pd.DataFrame({" AGE": [1], "x": [2], "X": [3], "incomes": [4]})
    asked = [Column(name="age"), Column(name="X"), Column(name="outcome")]
    read = read_table(frame, asked, optional=["outcome"], rest=False)
    assert read.to_dict("list") == {"age": [1], "X": [3]}
    with pytest.raises(TableError, match=r"no column 'income' \(the nearest is 'incomes'\)"):
        read_table(frame, [Column(name="income")])
    with pytest.raises(TableError, match="2 columns are named 'x '"):
        read_table(frame, [Column(name="x ")])


@pytest.mark.parametrize(
    ("values", "known", "expected"),
    [
        ([12.0, np.nan, 1e15], {"kind": "text"}, ["12", None, "1000000000000000"]),
        ([12, "a", None], {}, ["12", "a", None]),
        (["007", "12"], {}, ["007", "12"]),
        (["NA", "2024-01-31"], {}, ["NA", "2024-01-31"]),
        (["3", "?"], {}, [3, None]),
        (["3", "4.5"], {"kind": "number"}, [3, 4.5]),
        ([True, False], {"kind": "number"}, [1, 0]),
        ([1.0, 0.0, np.nan], {"kind": "boolean"}, [True, False, None]),
        ([Decimal("0.30"), None], {}, [0.3, None]),
        ([date(2024, 1, 31), None], {}, [pd.Timestamp(2024, 1, 31), None]),
        (["1", "2"], {"categories": (2, 1)}, [1, 2]),
        (pd.cut([1, 5], [0, 2, 6]), {}, ["(0, 2]", "(2, 6]"]),
        (pd.arrays.SparseArray([0, 1]), {}, [0, 1]),
        ([[1, 2], None], {}, ["[1, 2]", None]),
        ([2**64 - 1, 1], {}, [str(2**64 - 1), "1"]),
    ],
)
def test_a_dataframe_keeps_its_types_unless_the_column_is_known(values, known, expected):
    read = read_table(pd.DataFrame({"x": values}), [Column(name="x", **known)])
    assert values_of(read["x"]) == expected


def test_an_array_and_a_named_index_have_columns():
    assert read_table(np.eye(2)).to_dict("list") == {"x0": [1, 0], "x1": [0, 1]}
    indexed = pd.DataFrame({"a": [1]}, index=pd.Index(["A7"], name="id"))
    assert read_table(indexed).to_dict("index") == {0: {"a": 1, "id": "A7"}}


@pytest.fixture
def training():
    times = pd.to_datetime(["2024-01-31 12:00", "2024-07-01 12:00", None])
    return pd.DataFrame(
        {
            "grade": pd.Categorical(["NA", "b", None], ["c", "b", "NA"], ordered=True),
            "band": pd.Categorical([3, None, 1], [3, 2, 1]),
            "code": pd.Series(["007", "None", np.nan], dtype=object),
            "ratio": np.array([0.1, 1e-9, np.nan], dtype="float32"),
            "count": [1, 2, 3],
            "flag": [True, False, True],
            "maybe": [True, np.nan, False],
            "blank": np.nan,
            "when": times.as_unit("us"),
            "zoned": times.as_unit("ns").tz_localize("Europe/Paris"),
        }
    )


def test_a_later_csv_reaches_the_model_as_its_training_frame_did(training, tmp_path):
    described = describe(read_table(training))
    columns = [Column.model_validate_json(column.model_dump_json()) for column in described]
    training.to_csv(tmp_path / "later.csv", index=False)
    for table in (training, tmp_path / "later.csv"):
        given = for_model(read_table(table, columns), columns)
        assert_frame_equal(given, training, check_exact=True)


def test_a_reference_comes_back_from_parquet(training, tmp_path):
    reference = read_table(training)
    reference.to_parquet(tmp_path / "reference.parquet")
    assert_frame_equal(read_table(tmp_path / "reference.parquet", describe(reference)), reference)
    assert_frame_equal(pd.concat(read_chunks(training, rows=2)), reference)


def test_the_callers_frame_is_neither_changed_nor_shared(training):
    before = training.copy(deep=True)
    read = read_table(training)
    read.loc[0, ["count", "ratio"]] = 9
    assert_frame_equal(training, before)


def test_a_model_gets_floats_where_integers_cannot_hold_the_values():
    frame = read_table(
        pd.DataFrame(
            {"missing": pd.array([1, None]), "half": [1.5, 2], "big": [300, 1], "fits": [1, 2]}
        )
    )
    given = for_model(frame, [Column(name=name, dtype="int8") for name in frame])
    assert given.dtypes.astype(str).tolist() == ["float64", "float64", "int64", "int8"]
    assert given.iloc[0].tolist() == [1, 1.5, 300, 1]


def test_of_many_levels_only_those_that_look_missing_are_kept():
    frame = read_table(pd.DataFrame({"x": ["NA", *(f"v{n}" for n in range(100_000))]}))
    assert describe(frame)[0].levels == ("NA",)
    with pytest.raises(TableError, match="more levels than the limit"):
        describe(frame, [Column(name="x")])
