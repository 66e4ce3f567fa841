"""From whatever was given as a table to a source, with every failure as one sentence."""

import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from python_calamine import CalamineError

from auditor.data.readers.delimited import open_delimited
from auditor.data.readers.excel import EXCEL_SUFFIXES, open_excel
from auditor.data.readers.frames import ArrowStream, open_arrow, open_frame
from auditor.data.readers.parquet import PARQUET_SUFFIXES, open_parquet, open_parquet_folder
from auditor.data.readers.query import Query, open_query
from auditor.data.readers.source import MAX_COLUMNS, TableSource
from auditor.errors import TableError
from auditor.files import with_home
from auditor.notation import UNSTATED, Notation

Table: TypeAlias = str | PathLike[str] | pd.DataFrame | NDArray[Any] | ArrowStream | Query

_DAMAGE = (
    *(OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError),
    *(CalamineError, pa.ArrowException),
)


@contextmanager
def opened(table: Table, notation: Notation = UNSTATED) -> Iterator[TableSource]:
    try:
        with ExitStack() as stack:
            source = _open(table, notation, stack)
            if len(source.names) > MAX_COLUMNS:
                raise TableError(f"it has more columns than the limit of {MAX_COLUMNS:,}")
            "".join(source.names).encode()  # A lone surrogate could not be stored.
            yield source
    except UnicodeError:
        fault = "its text is not in one known encoding; save it as UTF-8"
        raise TableError(f"Cannot read {_label(table)}: {fault}.") from None
    except TableError as error:
        raise type(error)(f"Cannot read {_label(table)}: {error}.") from None


def _label(table: Table) -> str:
    if isinstance(table, str | PathLike):
        return "that URL" if "://" in str(table) else str(table)  # It may hold a password.
    return "the query's result" if isinstance(table, Query) else "the table"


def _open(table: Table, notation: Notation, stack: ExitStack) -> TableSource:
    if isinstance(table, pd.DataFrame):
        return open_frame(table)
    if isinstance(table, np.ndarray) and table.ndim == 2:
        return open_frame(pd.DataFrame(table).add_prefix("x"))
    if isinstance(table, ArrowStream):
        return open_arrow(table)
    scratch = Path(stack.enter_context(TemporaryDirectory(prefix="auditor-")))
    if isinstance(table, Query):
        return open_query(table, scratch, stack)
    if isinstance(table, str | PathLike):
        if "://" in str(table):
            raise TableError("download it first, or for a database give a query too")
        stack.enter_context(_file_errors())
        return _open_file(with_home(table), notation, scratch)
    raise TableError("it is not a path, a DataFrame, an Arrow table, a matrix or a Query")


@contextmanager
def _file_errors() -> Iterator[None]:
    try:
        yield
    except PermissionError:
        raise TableError("permission is denied") from None
    except _DAMAGE as error:
        if getattr(error, "errno", None):
            raise TableError(getattr(error, "strerror", None) or str(error)) from None
        raise TableError(
            "it is cut short, damaged, or not in the format that it is named for"
        ) from None


def _open_file(path: Path, notation: Notation, scratch: Path) -> TableSource:
    if path.is_dir():
        return open_parquet_folder(path)
    if not path.is_file():
        raise TableError("it is not a regular file" if path.exists() else "there is no such file")
    if path.suffix.lower() in PARQUET_SUFFIXES:
        return open_parquet([path])
    if path.suffix.lower() in EXCEL_SUFFIXES:
        return open_excel(path, notation.decimal or ".")
    return open_delimited(path, scratch)
