"""The ids of a table's rows, compared and limited as the store compares and limits them."""

from collections.abc import Iterable, Mapping

import pandas as pd

from auditor.data.columns import Column
from auditor.errors import TableError
from auditor.store.ids import LONGEST_ID, PADDING


def record_ids(chunk: pd.DataFrame, roles: Mapping[str, Column]) -> "pd.Series[str]":
    """Row numbers stand in, where there is no column of them."""
    if "record_id" not in roles:
        return chunk.index.to_series().astype(str)
    ids = chunk[roles["record_id"].name]
    if ids.hasnans:
        raise TableError(f"Row {ids.isna().idxmax()} has no id in column {ids.name!r}.")
    return ids


def plain_ids(ids: "pd.Series[str]") -> "pd.Series[str]":
    return ids.astype("string").str.strip(PADDING)


def check_lengths(chunk: pd.DataFrame, id_columns: Iterable[str | None]) -> None:
    for name in filter(None, id_columns):
        too_long = chunk[name].astype("string").str.len().fillna(0) > LONGEST_ID
        if too_long.any():
            raise TableError(
                f"Row {too_long.idxmax()} has an id of over {LONGEST_ID} characters in column "
                f"{name!r}; name a column of shorter ids."
            )
