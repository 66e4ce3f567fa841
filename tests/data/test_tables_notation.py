"""A column is read from its own cells and the file's separator, or else as an option says."""

import numpy as np
import pandas as pd
import pytest

from auditor.data.columns import Column
from auditor.data.readers import read_chunks, read_table
from auditor.errors import TableError, UsageError
from auditor.notation import Notation, notation_of

FEBRUARY, JANUARY = pd.Timestamp(2024, 2, 1), pd.Timestamp(2024, 1, 2)
POINT, COMMA = {"decimal": "."}, {"decimal": ","}
DAY_FIRST, MONTH_FIRST = {"date_format": "%d/%m/%Y"}, {"date_format": "%m/%d/%Y"}


@pytest.fixture
def read(tmp_path):
    def read(separator, cells, stated, others="a"):
        path, notation = tmp_path / "table.csv", Notation(**stated)
        pd.DataFrame({"x": cells, "other": others}).to_csv(path, sep=separator, index=False)
        (chunk,) = read_chunks(path, notation=notation)
        assert chunk.equals(read_table(path, notation=notation))
        return chunk["x"].tolist()

    return read


@pytest.mark.parametrize(
    ("separator", "cells", "stated", "expected"),
    [
        (",", ["4.250", "3"], {}, [4.25, 3]),
        (",", ["4,250", "0,5"], {}, [4.25, 0.5]),
        (",", ["4,250", "0.5"], {}, [4250, 0.5]),
        (";", ["4.250", "0,5"], {}, [4250, 0.5]),
        (";", ["4.250", "0.5"], {}, [4.25, 0.5]),
        (";", ["4.250", "3"], POINT, [4.25, 3]),
        (";", ["4.250", "3"], COMMA, [4250, 3]),
        (",", ["4.250", "3"], COMMA, [4250, 3]),
        (",", ["4,250", "3"], POINT, [4250, 3]),
        (",", ["4,250", "3"], COMMA, [4.25, 3]),
        (",", ["4.250", "0.5"], COMMA, [4.25, 0.5]),
        (",", ["01/02/2024"], DAY_FIRST, [FEBRUARY]),
        (",", ["01/02/2024"], MONTH_FIRST, [JANUARY]),
        (",", ["01/02/2024 00:00"], MONTH_FIRST, [JANUARY]),
        (",", ["2024-02-01"], MONTH_FIRST, [FEBRUARY]),
        (",", ["01.02.24"], {"date_format": "%d.%m.%y"}, [FEBRUARY]),
        (",", ["today"], DAY_FIRST, ["today"]),
    ],
)
def test_cells_have_their_value_whatever_stands_beside_them(
    read, separator, cells, stated, expected
):
    for others in ("a", "1,2", "1.2", "1.234,5", "13/02/2024", "02/13/2024"):
        if stated and others != "a":  # These would contradict the option.
            others = f"see {others}"
        assert read(separator, cells, stated, others) == expected


@pytest.mark.parametrize(
    ("separator", "cells", "stated", "message"),
    [
        (";", ["4.250", "3"], {}, "thousands.* --decimal"),
        ("\t", ["4.250", "3"], {}, "thousands.* --decimal"),
        (",", ["4,250", "3"], {}, "thousands.* --decimal"),
        (",", ["4.250", "1,2"], {}, "thousands.* --decimal"),
        (",", ["4.250", "1,2"], POINT, "another decimal mark than --decimal"),
        (";", ["4.250", "0.5"], COMMA, "another decimal mark than --decimal"),
        (",", ["01/02/2024"], {}, "day or the month first.* --date-format"),
        (",", ["01/02/2024", "01/13/2024"], DAY_FIRST, "another order than --date-format"),
    ],
)
def test_two_readings_or_a_contradiction_are_refused(read, separator, cells, stated, message):
    with pytest.raises(TableError, match=f"column 'x'.*{message}"):
        read(separator, cells, stated)


@pytest.mark.parametrize("seed", range(10))
def test_numbers_come_back_in_the_notation_that_they_were_written_in(read, seed):
    random = np.random.default_rng(seed)
    places, mark = random.integers(4), random.choice([".", ","])
    numbers = (random.normal(size=3) * 10 ** random.integers(7)).round(places)
    marks = str.maketrans(".,", ".," if mark == "." else ",.")
    cells = [f"{number:,.{places}f}".translate(marks) for number in numbers]
    assert read(random.choice([*",;\t|"]), cells, {"decimal": mark}) == numbers.tolist()


@pytest.mark.parametrize(("decimal", "typed"), [(None, "0.5"), (".", "0.5"), (",", "0,5")])
def test_a_workbooks_numbers_keep_their_values(tmp_path, decimal, typed):
    path = tmp_path / "book.xlsx"
    pd.DataFrame({"true": [4.125, 3], "mixed": [4.125, typed]}).to_excel(path, index=False)
    frame = read_table(path, notation=Notation(decimal=decimal))
    assert frame.to_dict("list") == {"true": [4.125, 3], "mixed": [4.125, 0.5]}


def test_a_typed_comma_does_not_multiply_a_workbooks_numbers(tmp_path):
    path = tmp_path / "book.xlsx"
    pd.DataFrame({"x": [4.125, "0,5"]}).to_excel(path, index=False)
    with pytest.raises(TableError, match=r"column 'x'.* --decimal"):
        read_table(path, [Column(name="x", kind="number")])


@pytest.mark.parametrize("pattern", ["DD/MM/YYYY", "%d/%m", "%d/%M/%Y", "%d%d", "%Q", ""])
def test_a_date_format_must_name_a_day(pattern):
    with pytest.raises(UsageError, match="date_format needs a day, a month and a year"):
        notation_of(None, pattern)
