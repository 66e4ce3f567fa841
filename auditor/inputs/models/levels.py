"""Asks a model whether it knows cells such as `007` and `NA` as levels.

A CSV file cannot say, and most models do not. A model knows a level if it answers on it otherwise
than on the number or gap that it would be read as, and otherwise than on text that it never met.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from auditor.inputs.columns import Column
from auditor.inputs.models.base import Model
from auditor.inputs.models.trials import differ, spread, trial
from auditor.inputs.tables import GAPS, Table, for_model, written_cells

TRIAL_ROWS = 500
_NEVER_MET = "no such level"


def known_as_text(
    model: Model,
    table: Table,
    frame: pd.DataFrame,
    inputs: Sequence[Column],
    reading: Sequence[Column],
) -> dict[str, Column]:
    """New ways of `reading` those columns of `frame` that the model would have as other text."""
    unsettled = {
        column.name: column
        for column in reading
        if column.kind in (None, "text") and not column.dtype and GAPS.issuperset(column.levels)
    }
    columns = [
        column
        for column in inputs
        if column.name in unsettled and (column.kind != "text" or frame[column.name].hasnans)
    ]
    if not columns:
        return {}
    written = written_cells(table, columns, _telling_rows(frame, columns))
    sample = frame.loc[written.index]
    whole = sample.dropna()  # A model may reject a row for a gap elsewhere in it.
    base = for_model(whole if len(whole) else sample, inputs)
    base = base.take(np.resize(np.arange(len(base)), TRIAL_ROWS)).reset_index(drop=True)
    found = {}
    for column in (each for each in columns if each.name in written):
        name = column.name
        cells, read = written[name], for_model(sample, [column])[name]
        is_text = column.kind == "text"
        if not is_text and not _knows_cells(model, base, cells[read.notna()], read.dropna()):
            continue
        words = sorted(GAPS & set(cells[read.isna()].dropna()))
        levels = tuple(word for word in words if _knows_gap(model, base, name, word))
        if levels or not is_text:
            found[name] = Column(name=name, kind="text", levels=unsettled[name].levels + levels)
    return found


def _telling_rows(frame: pd.DataFrame, columns: Sequence[Column]) -> "pd.Index[int]":
    """The first rows, and for each column some gaps and the first row of each value."""
    rows = frame.index[:TRIAL_ROWS]
    for column in columns:
        values = frame[column.name]
        if values.dtype.kind != "f":
            rows = rows.union(values.drop_duplicates().index[:TRIAL_ROWS])
            rows = rows.union(spread(frame.index[values.isna()], TRIAL_ROWS))
    return rows


def _knows_cells(
    model: Model, base: pd.DataFrame, cells: "pd.Series[Any]", read: "pd.Series[Any]"
) -> bool:
    if cells.empty:
        return False
    rows = np.resize(cells.drop_duplicates().index, len(base))

    def holding(values: "pd.Series[Any]") -> pd.DataFrame:
        return base.assign(**{str(cells.name): values.loc[rows].set_axis(base.index)})

    if (as_written := trial(model, holding(cells.astype(object)))) is None:
        return False
    if (as_read := trial(model, holding(read))) is None:
        return True
    if not (unlike := differ(as_written, as_read)).any():
        return False
    # A model that takes the numbers and refuses other text merely converts text.
    unknown = trial(model, _filled(base, str(cells.name), _NEVER_MET))
    return unknown is not None and bool((unlike & differ(as_written, unknown)).any())


def _knows_gap(model: Model, base: pd.DataFrame, name: str, word: str) -> bool:
    if (as_written := trial(model, _filled(base, name, word))) is None:
        return False
    others = (trial(model, _filled(base, name, other)) for other in (np.nan, _NEVER_MET))
    return all(other is None or differ(as_written, other).any() for other in others)


def _filled(rows: pd.DataFrame, name: str, value: object) -> pd.DataFrame:
    return rows.assign(**{name: pd.Series([value] * len(rows), rows.index, object)})
