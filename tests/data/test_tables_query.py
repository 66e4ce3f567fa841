"""A SQL query as a table."""

import sqlite3
import sys
from contextlib import closing

import pandas as pd
import pytest

from auditor.data.columns import Column
from auditor.data.readers import EmptyTableError, Query, header, read_chunks, read_table
from auditor.errors import TableError


@pytest.fixture
def url(tmp_path):
    with closing(sqlite3.connect(tmp_path / "loans.db")) as database:
        database.executescript(
            "CREATE TABLE loans (id TEXT, age INTEGER, opened TEXT);"
            "INSERT INTO loans VALUES ('007', 30, '2024-01-31'), ('008', NULL, NULL),"
            " ('009', 50, '2024-02-01');"
        )
    return f"sqlite:///{tmp_path / 'loans.db'}"


def test_a_query_is_read_with_its_parameters(url):
    query = Query(url, "SELECT * FROM loans WHERE id < :last", {"last": "009"})
    assert header(query) == ["id", "age", "opened"]
    frame = read_table(query, [Column(name="opened", kind="timestamp")])
    assert frame["id"].tolist() == ["007", "008"]
    assert frame["age"].tolist() == [30, pd.NA]
    assert frame["opened"][0] == pd.Timestamp(2024, 1, 31)


def test_chunks_are_numbered_on(url):
    chunks = read_chunks(Query(url, "SELECT age FROM loans"), rows=2)
    assert [list(chunk.index) for chunk in chunks] == [[0, 1], [2]]


def test_a_query_cannot_write(url):
    for sql in ("DELETE FROM loans RETURNING id", "DROP TABLE loans"):
        with pytest.raises(TableError, match="readonly"):
            read_table(Query(url, sql))
    assert len(read_table(Query(url, "SELECT * FROM loans"))) == 3


def test_faults_are_named(url, tmp_path):
    with pytest.raises(EmptyTableError):
        read_table(Query(url, "SELECT * FROM loans WHERE 0"))
    with pytest.raises(TableError, match="no such table: lones"):
        read_table(Query(url, "SELECT * FROM lones"))
    with pytest.raises(TableError, match="no database file"):
        read_table(Query(url + "x", "SELECT 1"))
    assert not (tmp_path / "loans.dbx").exists()


def test_a_missing_driver_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "MySQLdb", None)
    with pytest.raises(TableError, match="pip install mysqlclient"):
        read_table(Query("mysql:///loans", "SELECT 1"))


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://ann:hunter2@/loans?host={folder}",
        "postgresql:///loans?host={folder}&password=hunter2",
        "unknown://ann:x@hunter2@/loans",
        "unknown://ann:hunter2@/loans",
        "ann:hunter2",
    ],
)
def test_a_password_is_never_shown(address, tmp_path):
    query = Query(address.format(folder=tmp_path), "SELECT 1")
    with pytest.raises(TableError) as raised:
        read_table(query)
    assert "hunter2" not in f"{query!r} {raised.value}"


def test_a_value_that_the_database_fails_on_is_not_quoted(postgres):
    query = Query(postgres.url(), "SELECT CAST(name AS int) FROM (VALUES ('Ann Smith')) t(name)")
    with pytest.raises(TableError, match="invalid input syntax for type integer: …"):
        read_table(query)
