"""The ids of a table's rows, compared and limited as the store compares and limits them."""

from collections.abc import Iterable, Mapping, Sequence

import pandas as pd

from auditor.data.columns import Column
from auditor.errors import NotFoundError, TableError
from auditor.store.ids import LONGEST_ID, PADDING, plain_id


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


def chosen_rows(
    chunk: pd.DataFrame, roles: Mapping[str, Column], only: Sequence[str]
) -> pd.DataFrame:
    return chunk[plain_ids(record_ids(chunk, roles)).isin(map(plain_id, only))]


def check_all_found(ids: Iterable[str], only: Sequence[str]) -> None:
    found = set(map(plain_id, ids)) if only else set()
    if absent := [n for n, record in enumerate(only, 1) if plain_id(record) not in found]:
        which = "that id" if len(only) == 1 else f"id number {absent[0]} of those given"
        raise NotFoundError(f"The table holds no record with {which}.")


def check_lengths(chunk: pd.DataFrame, id_columns: Iterable[str | None]) -> None:
    for name in filter(None, id_columns):
        too_long = chunk[name].astype("string").str.len().fillna(0) > LONGEST_ID
        if too_long.any():
            raise TableError(
                f"Row {too_long.idxmax()} has an id of over {LONGEST_ID} characters in column "
                f"{name!r}; name a column of shorter ids."
            )
