"""A row's code stands for its values, whichever way it was found."""

import numpy as np
import pandas as pd
import pytest

from auditor.data.domain import FEW_ROWS, Domain
from auditor.data.features import FeatureSpec, plain
from auditor.data.readers import describe, read_table

DAYS = pd.to_datetime(["2024-01-31 00:00", "2024-10-27 00:30", "2024-10-27 01:30", None], utc=True)
FLOATS = [0.1, 3.0, 0.0, -0.0, -2.5, 1e30, 7.0, np.nan, np.inf, -np.inf]
CELLS = {
    "float64": pd.Series(FLOATS),
    "float32": pd.Series(FLOATS, dtype="float32"),
    "int64": pd.Series([3, 0, 7, -1, 2**24 + 1, 20]),
    "Int64": pd.Series([3, 0, 7, None], dtype="Int64"),
    "huge": pd.Series([3, 2**53, 2**53 + 1, 2**60, 2**60 + 1, None], dtype="Int64"),
    "flag": pd.Series([True, False, None], dtype="boolean"),
    "text": pd.Series(["a", "b", "7", None]),
    "time": pd.Series(DAYS.tz_convert("Europe/Paris")),
}
NUMBERS = ["float64", "float32", "int64", "Int64", "huge"]
KINDS = {"flag": "category", "text": "category", "time": "timestamp"}


def table(kinds, rows, rng):
    return pd.DataFrame(
        {
            f"c{j}": CELLS[kind].sample(rows, replace=True, random_state=rng).array
            for j, kind in enumerate(kinds)
        }
    ).assign(anchor=1)


@pytest.mark.parametrize("tied", [None, "float32", "Int64", "text"])
@pytest.mark.parametrize("first", CELLS)
def test_a_few_rows_get_the_codes_that_they_get_among_many(first, tied):
    rng, kinds = np.random.default_rng(0), list(filter(None, [first, tied]))
    for _ in range(8):
        reference = read_table(table(kinds, 6, rng))
        names = tuple(reference.columns[:-1])
        feature = FeatureSpec(name="x", columns=names, kind=KINDS.get(first, "number"))
        known, _ = Domain.of(reference, feature)
        later = [rng.choice(NUMBERS) if each in NUMBERS else each for each in kinds]
        few = read_table(table(later, rng.integers(1, 4), rng), describe(reference))
        many = few.iloc[np.tile(few.index, FEW_ROWS + 1)]
        (quick, codes), (joined, expected) = known.including(few), known.including(many)

        assert np.array_equal(codes, expected[: len(few)]) and quick.size == joined.size
        np.testing.assert_array_equal(quick.numbers, joined.numbers)
        assert list(map(quick.text, codes)) == list(map(joined.text, codes))
        pd.testing.assert_frame_equal(quick.values, joined.values)
        for held, given in (
            (quick.values[: known.size], known.values),
            (quick.values.iloc[codes], few),
        ):
            for name in names:
                assert list(map(plain, held[name])) == pytest.approx(list(map(plain, given[name])))


def test_integers_that_are_equal_as_floats_keep_their_codes_beside_a_fraction():
    feature = FeatureSpec(name="n", columns=("n",), kind="number")
    known, _ = Domain.of(pd.DataFrame({"n": [2**60, 2**60 + 1, 2**61]}), feature)
    wider, codes = known.including(pd.DataFrame({"n": [0.5, 2.0**61]}))
    assert codes.tolist() == [3, 2]
    assert wider.values["n"].tolist() == [2.0**60, 2.0**60, 2.0**61, 0.5]
