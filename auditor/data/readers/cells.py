"""Cells that arrive with a type of their own."""

from collections.abc import Iterable
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from auditor.data.columns import ColumnKind

MIXED_OFFSETS = "+00:00"
"""The zone of times whose offsets differ. It is not `UTC`, which a table would have named."""


def to_arrow(values: "pd.Series[Any] | list[Any]") -> pa.Array:
    """Values of several types, or of one that Arrow lacks, become text."""
    if isinstance(values, pd.Series):
        values = _ordinary(values)
    try:
        cells = pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):
        return _written(values)
    if isinstance(cells, pa.ChunkedArray):
        cells = cells.combine_chunks()
    if isinstance(cells.type, pa.BaseExtensionType):
        return _written(values)
    if kind_of(cells.type) == "timestamp" and _has_many_zones(values):
        return _zoned_or_written(values)
    return cells


def kind_of(arrow_type: pa.DataType) -> ColumnKind:
    types = pa.types
    if types.is_boolean(arrow_type):
        return "boolean"
    if types.is_integer(arrow_type) or types.is_floating(arrow_type):
        return "number"
    if types.is_decimal(arrow_type):
        return "number"
    if types.is_timestamp(arrow_type) or types.is_date(arrow_type):
        return "timestamp"
    return "text"


def widened(cells: pa.Array) -> pa.Array:
    """Numbers, booleans or timestamps, in the few types that the rest of the program meets."""
    types = pa.types
    if types.is_decimal(cells.type):
        # Arrow's direct cast does not always give the nearest float.
        return cells.cast(pa.string()).cast(pa.float64() if cells.type.scale else pa.int64())
    if types.is_integer(cells.type):
        return cells.cast(pa.int64())
    if types.is_float16(cells.type):
        return cells.cast(pa.float32())
    if kind_of(cells.type) == "timestamp" and getattr(cells.type, "unit", None) != "ns":
        return cells.cast(pa.timestamp("us", getattr(cells.type, "tz", None)))
    return cells


def text_cells(cells: pa.Array) -> pa.Array:
    types = pa.types
    if types.is_string(cells.type):
        return cells
    if types.is_large_string(cells.type) or types.is_integer(cells.type):
        return cells.cast(pa.string())
    return _written(cells.to_pylist())


def cell_text(value: object) -> str | None:
    """One value as a person would write it, so that the id 12.0 is `12`."""
    if pd.isna(value) is True:
        return None
    if isinstance(value, float) and value.is_integer() and abs(value) <= 2**53:
        return str(int(value))
    return str(value)


def matches(text: pa.Array, pattern: str) -> bool:
    """Whether every cell that is not missing is written so."""
    return bool(pc.all(pc.match_substring_regex(text, f"^(?:{pattern})$"), min_count=0).as_py())


def _ordinary(values: "pd.Series[Any]") -> "pd.Series[Any]":
    """Sparse columns made dense, and the bands of `pandas.cut` as their names."""
    if isinstance(values.dtype, pd.SparseDtype):
        return pd.Series(values.to_numpy())
    if isinstance(getattr(values.dtype, "categories", None), pd.IntervalIndex | pd.PeriodIndex):
        return values.cat.rename_categories(str)
    return values


def _written(values: Iterable[object]) -> pa.Array:
    return pa.array([cell_text(value) for value in values], pa.string())


def _has_many_zones(values: "pd.Series[Any] | list[Any]") -> bool:
    """Arrow would give all of them the zone of the first."""
    if isinstance(values, pd.Series) and values.dtype != object:
        return False
    return len({str(getattr(value, "tzinfo", None)) for value in values if pd.notna(value)}) > 1


def _zoned_or_written(values: "pd.Series[Any] | list[Any]") -> pa.Array:
    if all(getattr(value, "tzinfo", None) for value in values if pd.notna(value)):
        return pa.array(values, pa.timestamp("us", MIXED_OFFSETS), from_pandas=True)
    return _written(values)
