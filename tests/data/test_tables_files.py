"""Files as they are really saved give the clean table, or a sentence that names the cause."""

import gzip
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pandas.testing import assert_frame_equal

from auditor.data.columns import Column
from auditor.data.readers import (
    EmptyTableError,
    describe,
    for_model,
    header,
    read_chunks,
    read_table,
)
from auditor.errors import TableError
from tests.real_data import real_table

CLEAN = (
    "name,amount,count,opened,active\n"
    "José Müller,1234.5,3,2024-01-31,true\n"
    '"Smith, Zoë",-0.25,,2024-02-01,false\n'
)
EUROPEAN = (
    "name;amount;count;opened;active\n"
    "José Müller;1.234,5;3;31.01.2024;TRUE\n"
    "Smith, Zoë;-0,25;;01.02.2024;FALSE\n"
)


@pytest.fixture
def save(tmp_path):
    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def assert_clean(frame):
    assert list(frame) == ["name", "amount", "count", "opened", "active"]
    assert list(frame.index) == [0, 1]
    assert frame["name"].tolist() == ["José Müller", "Smith, Zoë"]
    assert frame["amount"].tolist() == [1234.5, -0.25]
    assert frame["count"].tolist() == [3, pd.NA]
    assert frame["opened"].tolist() == [pd.Timestamp(2024, 1, 31), pd.Timestamp(2024, 2, 1)]
    assert frame["active"].tolist() == [True, False]
    assert frame.dtypes.astype(str).tolist()[1:] == ["float64", "Int64", "datetime64[us]", "bool"]


SAVED = {
    "clean": CLEAN,
    "semicolons": EUROPEAN,
    "tabs": EUROPEAN.replace(";", "\t"),
    "excel hint": "sep=;\n" + EUROPEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "windows": EUROPEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,,,\n\n  \n"),
    "title": "Loans\nExported,2024-03-01\n\n" + CLEAN,
    "padded title": "Loans;;;;\n;;;;\n" + EUROPEAN,
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "month first": CLEAN.replace("2024-01-31", "1/31/2024").replace("2024-02-01", "2/1/2024"),
    "month names": CLEAN.replace("2024-01-31", "31-Jan-2024").replace("2024-02-01", "1 Feb 2024"),
}


@pytest.mark.parametrize("way", SAVED)
def test_ways_of_saving_give_the_clean_table(save, way):
    assert_clean(read_table(save(SAVED[way])))


@pytest.mark.parametrize("ending", ["csv.gz", "csv.bz2", "csv.xz", "zip", "parquet", "xlsx"])
def test_formats_give_the_clean_table(save, tmp_path, ending):
    frame, path = read_table(save(CLEAN)), tmp_path / f"saved.{ending}"
    write = {"parquet": frame.to_parquet, "xlsx": frame.to_excel}.get(ending, frame.to_csv)
    write(path, index=False)
    assert header(path) == list(frame)
    assert_clean(read_table(path))


def test_a_sheet_may_have_a_title_and_a_margin(save, tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Loans": []}).to_excel(book, index=False, startcol=1)
        read_table(save(CLEAN)).to_excel(book, index=False, startrow=2, startcol=1)
    assert_clean(read_table(path))


REFUSED = {
    "short row": ("a,b,c\n\n1,2,3\n\n4,5\n6,7,8\n", "line 5 has 2 cells where the header has 3"),
    "long row": ("a,b\n1,2\n3,4\n5,6,7\n8,9\n", "line 4 has 3 cells"),
    "short header": ("a,b\n1,2,3,4\n5,6,7,8\n", "names every column"),
    "short header over text": ("a\nx,y\nx,z\n", "names every column"),
    "open quote": ('a,b\n1,x\n2,"y\n3,z\n', "quote is never closed"),
    "cut in a quote": ('a,b\n1,"x"\n2,"y', "quote is never closed"),
    "same name": ("a,b,a\n1,2,3\n", "2 columns are named 'a'"),
    "binary": (np.random.default_rng(0).bytes(2000), "not text"),
    "totals": ("id,kind,amount\na,x,1\nb,y,2\nTotal,,3\n", "totals"),
    "totals in every cell": ("id,count,amount\na,1,1\nb,1,2\nTotal,2,3\n", "totals"),
    "no header": ("51.2,a,4\n7.5,b,3\n", "give it a header"),
    "json": ('[\n{"a": 1, "b": 2}]', "is JSON"),
    "day or month": ("a,b\n1,01/01/2024\n2,01/02/2024\n", "'b', row 1 .* day or the month"),
    "point": ("a;b\n1;1.234\n2;5.678\n", "'b', row 0 .* decimals or thousands"),
    "comma": ('a,b\n1,"1,234"\n2,12\n', "'b', row 0 .* decimals or thousands"),
    "columns": (",".join(f"c{n}" for n in range(10_001)) + "\n", "limit of 10,000"),
    "cell": ("a,b\n1," + "x" * 100_001 + "\n", "'b', row 0 .* limit of 100,000"),
    "huge cell": ("a,b\n1," + "x" * 200_000 + "\n", "line 2 .* limit of 100,000"),
    "line": ("x" * 3_000_000, "first line is longer"),
}


@pytest.mark.parametrize("fault", REFUSED)
def test_a_fault_is_named(save, fault):
    content, message = REFUSED[fault]
    with pytest.raises(TableError, match=rf"^Cannot read .*table\.csv: .*{message}"):
        read_table(save(content))


@pytest.mark.parametrize("name", ["cut.csv.gz", "cut.parquet", "cut.xlsx", "cut.zip", "cut.csv.xz"])
def test_a_damaged_file_is_refused(save, name):
    with pytest.raises(TableError, match="cut short, damaged"):
        read_table(save(gzip.compress(CLEAN.encode())[:-12], name))


def test_what_is_not_one_file_is_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "two.zip", "w") as archive:
        archive.writestr("a.csv", CLEAN)
        archive.writestr("b.csv", CLEAN)
    for name, message in {"": "folder", "gone.csv": "no such file", "two.zip": "one file"}.items():
        with pytest.raises(TableError, match=message):
            read_table(tmp_path / name)


@pytest.mark.parametrize("content", ["", "\n\n", "a,b", "a,b\n", "a,b\n,\n\n"])
def test_an_empty_table_has_its_own_error(save, content):
    with pytest.raises(EmptyTableError, match="no rows"):
        read_table(save(content))


def test_a_level_named_total_is_a_record(save):
    assert len(read_table(save("loss,amount\nTotal,9\nPartial,2\nTotal,7\n"))) == 3


def test_a_folder_of_parquet_parts_is_one_table(save, tmp_path):
    frame, folder = read_table(save(CLEAN)), tmp_path / "parts"
    folder.mkdir()
    (folder / "_SUCCESS").touch()
    for row in (0, 1):
        frame.iloc[[row]].to_parquet(folder / f"part-{row}.parquet", index=False)
    assert_clean(read_table(folder))
    frame.drop(columns="count").to_parquet(folder / "part-2.parquet")
    with pytest.raises(TableError, match=r"part-2\.parquet has no column 'count'"):
        read_table(folder)
    (folder / "_delta_log").mkdir()
    with pytest.raises(TableError, match="folder of folders"):
        read_table(folder)


def test_an_arrow_table_may_hold_text_as_polars_does(save):
    table = pa.table(read_table(save(CLEAN)))
    names = table["name"].combine_chunks().cast(pa.string_view())
    for cells in (names, pa.DictionaryArray.from_arrays([0, 1], names)):
        assert_clean(read_table(table.set_column(0, "name", cells)))


@pytest.mark.parametrize("title", ["", "Letters, March\n\n"])
@pytest.mark.parametrize(
    ("separator", "inner"), [(",", "; "), (",", "|"), (";", ", "), ("\t", ";")]
)
def test_a_mark_that_the_header_lacks_separates_no_cells(save, title, separator, inner):
    reasons = [inner.join(f"R0{code}" for code in range(row, row + 4)) for row in range(6)]
    rows = "".join(f"A{row}{separator}{cell}\n" for row, cell in enumerate(reasons))
    title = title.replace(",", "") if separator == "," else title
    assert read_table(save(f"{title}id{separator}reason\n{rows}"))["reason"].tolist() == reasons


def test_copies_of_a_column_are_one_column_only_if_they_agree(save, tmp_path):
    path = tmp_path / "joined.parquet"
    pq.write_table(pa.table([[1, 2], [3, 4], [1, 2], [3, 5]], names=[*"abab"]), path)
    for table in (path, save("a,b,a,b\n1,3,1,3\n2,4,2,5\n")):
        assert read_table(table, [Column(name="a")], rest=False).to_dict("list") == {"a": [1, 2]}
        with pytest.raises(TableError, match="2 columns are named 'b', and their cells differ"):
            read_table(table)


def test_unread_columns_cannot_fail(save):
    path = save("a,b,b,c\n1,01/02/2024,x,y\n2,02/01/2024,x," + "y" * 100_001 + "\n")
    assert read_table(path, [Column(name="a")], rest=False).to_dict("list") == {"a": [1, 2]}


def test_cells_may_hold_line_ends_quotes_and_markup(save):
    frame = pd.DataFrame({"<b>名前</b>": ['say "a;b"\nthen', "x|y"], "n": ["it's", "\0"]})
    assert read_table(save(frame.to_csv(index=False))).to_dict("list") == frame.to_dict("list")


def test_a_late_cell_decides_for_the_whole_column(save):
    row = f"007,1,01/02/2024,5,{'x' * 1000}\n"
    path = save("code,size,day,count,note\n" + row * 2500 + "é1,1.5,01/13/2024,,x\n")
    frame = read_table(path)
    assert frame.iloc[0].tolist()[:4] == ["007", 1.0, pd.Timestamp(2024, 1, 2), 5]
    assert frame["code"].iloc[-1] == "é1"
    chunks = list(read_chunks(path, rows=1000))
    assert [len(chunk) for chunk in chunks] == [1000, 1000, 501]
    assert all(chunk.dtypes.equals(frame.dtypes) for chunk in chunks)
    assert_frame_equal(pd.concat(chunks), frame)


@pytest.mark.parametrize("name", ["adult", "cervical", "diabetes", "german", "heart", "zoo"])
def test_public_tables_reach_a_model_as_pandas_reads_them(name):
    path = real_table(name)
    frame = read_table(path)
    expected = pd.read_csv(path, na_values=[] if name == "adult" else ["?"])
    text = expected.select_dtypes(exclude="number")
    assert_frame_equal(
        for_model(frame, describe(frame)), expected.astype(dict.fromkeys(text, object))
    )
