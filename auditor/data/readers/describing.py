"""What a reference settles about its columns, so that later tables are read in the same way."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from pandas.api import types

from auditor.data.columns import Column, ColumnKind
from auditor.data.readers.column_reader import ColumnReader
from auditor.data.readers.dtypes import NULLABLE, Values, plain_dtype
from auditor.data.readers.source import MAX_LEVELS
from auditor.data.readers.spellings import MISSING_WORDS
from auditor.errors import TableError

_MOST_LEVELS_KEPT = 500
_NUMBERS_TO_A_STRAY = 20
_DECLARED = "auditor.declared"


def describe(frame: pd.DataFrame, known: Sequence[Column] = ()) -> tuple[Column, ...]:
    """A complete Column for each column of a frame from `read_table`; what is `known` is kept."""
    by_name = {column.name: column for column in known}
    for column in known:
        if column.name in frame:
            _check_levels(frame[column.name])
    declared = frame.attrs.get(_DECLARED, {})
    return tuple(
        _complete(by_name.get(name, Column(name=name)), frame[name], declared.get(name))
        for name in frame.columns
    )


def refuse_spoilt_numbers(values: Values) -> None:
    """One `#DIV/0!`, or a row of units, would make a category of every number in its column."""
    if _kind(values) != "text":
        return
    distinct = values.dropna().drop_duplicates()
    strays = distinct[~distinct.str.fullmatch(r"\s*[-+]?[\d.,]+([eE][-+]?\d+)?\s*")]
    if 0 < len(strays) * _NUMBERS_TO_A_STRAY <= len(distinct):
        raise TableError(
            f"Column {values.name!r} holds numbers, but not in row {strays.index[0]} (counting "
            'from 0); mend that, or if they are codes say kind = "category" in the feature file.'
        )


def remember(frame: pd.DataFrame, reader: ColumnReader) -> None:
    """A frame that was read holds plain values, so their dtype reaches `describe` beside it."""
    levels = list(reader.categories)
    if 0 < len(levels) <= MAX_LEVELS and all(isinstance(at, str | int | float) for at in levels):
        declared = {
            "dtype": "category",
            "categories": levels,
            "ordered": reader.ordered,
            "bands": reader.source_dtype.startswith(("interval[int", "interval[float")),
        }
    elif NULLABLE.fullmatch(reader.source_dtype):
        declared = {"dtype": reader.source_dtype}
    elif zone := getattr(reader.type, "tz", None):
        declared = {"zone": reader.column.zone or zone}
    else:
        return
    frame.attrs.setdefault(_DECLARED, {})[reader.column.name] = declared


def _complete(column: Column, values: Values, declared: dict[str, Any] | None) -> Column:
    kind = column.kind or _kind(values)
    settled: dict[str, Any] = {"kind": kind, "dtype": column.dtype or plain_dtype(values)}
    if declared and _takes(column, kind, declared):
        settled |= declared
        # A new level has no place in an order, nor among the codes that a model learnt.
        settled["takes_new_levels"] = declared.get("ordered") is False and not column.dtype
    elif column.dtype == "category" and not column.categories:
        raise TableError(
            f"The model has no usable record of the categories of {column.name!r}; list them all, "
            "in the order that it learnt, as levels in the feature file."
        )
    if kind == "text":
        settled["levels"] = _levels(column, values)
    return Column(**(column.model_dump() | settled))


def _takes(column: Column, kind: ColumnKind, declared: dict[str, Any]) -> bool:
    """Whether the model is to be given the dtype that the reference came in."""
    if "categories" not in declared:
        return not column.dtype and kind != "text"
    # Fixed categories would hide an unseen level from an encoder, which has its own rule for it.
    open_to_it = column.dtype == "category" or not (column.dtype or column.kind)
    fits = isinstance(declared["categories"][0], str) == (kind == "text")
    return open_to_it and fits and not column.categories


def _kind(values: Values) -> ColumnKind:
    if types.is_bool_dtype(values.dtype):
        return "boolean"
    if types.is_numeric_dtype(values.dtype):
        return "number"
    return "timestamp" if types.is_datetime64_any_dtype(values.dtype) else "text"


def _levels(column: Column, values: Values) -> list[str]:
    """All of a few levels, to mend letter case by; of many, those that look missing."""
    levels = list(dict.fromkeys([*column.levels, *sorted(values.dropna().unique().tolist())]))
    if len(levels) <= _MOST_LEVELS_KEPT:
        return levels
    return [level for level in levels if level.strip() in MISSING_WORDS]


def _check_levels(values: Values) -> None:
    if _kind(values) == "text" and len(values) > MAX_LEVELS and values.nunique() > MAX_LEVELS:
        raise TableError(
            f"Column {values.name!r} has more levels than the limit of {MAX_LEVELS:,}; "
            "an id or free text cannot be a feature."
        )
