"""The reasons that a firm sent with its decisions, and the features that they name."""

import re
from collections.abc import Sequence

import pandas as pd

from auditor.data.columns import Column, label_column
from auditor.data.features import FeatureSpec
from auditor.data.names import column_named, folded, loosely, record_column, words_in
from auditor.data.readers import MISSING_WORDS, Table, header, read_table
from auditor.errors import TableError
from auditor.notation import UNSTATED, Notation

_RANK_NAMES = ("rank", "reason_rank", "order", "reason_order", "position", "priority")
# The first of these that any column answers to. So a text is not counted again beside its code.
_REASON_COLUMNS = (
    r"(.+ )?reasons? ?(\d+ )?(codes?|cd)( \d+)?",
    r"(?!(n|num|number|count|total|has) )(.+ )?reasons?( \d+)?( sent| given)?",
    r"(.+ )?reasons? (\d+ )?(text|description|desc|name)( \d+)?",
    r"(code|feature|factor)s?( \d+)?",
)


def read_reasons(
    table: Table,
    features: Sequence[FeatureSpec],
    id_column: str | None,
    notation: Notation = UNSTATED,
) -> dict[str, list[str]]:
    """The reasons sent for each record, in order: one to a row or column, or listed in a cell."""
    names = header(table)
    key = record_column(names, id_column, "reasons")
    columns = _reason_columns([name for name in names if name != key], features)
    rank = column_named(names, _RANK_NAMES)
    wanted = [label_column(name) for name in (key, *columns)]
    if rank:
        wanted.append(Column(name=rank))
    frame = read_table(table, wanted, rest=False, notation=notation)
    if rank and pd.api.types.is_numeric_dtype(frame[rank]):
        frame = frame.sort_values(rank, kind="stable")
    cells = frame.set_index(key)[columns].melt(ignore_index=False)["value"].dropna()
    if cells.index.hasnans:
        raise TableError(f"A row of the reasons has no id in column {key!r}.")
    parts = {cell: _listed(cell, features) for cell in cells.unique()}
    reasons = {part for each in parts.values() for part in each}
    if reasons and not any(features_meant(reason, features) for reason in reasons):
        raise TableError(
            f"No reason in column {columns[0]!r} is a feature's name or code; "
            "give each feature its reason_code in the feature file."
        )
    sent: dict[str, list[str]] = {}
    for record, cell in zip(cells.index, cells, strict=True):
        listed = sent.setdefault(record, [])
        listed.extend(part for part in parts[cell] if part not in listed)
    return {record: listed for record, listed in sent.items() if listed}


def _reason_columns(names: Sequence[str], features: Sequence[FeatureSpec]) -> list[str]:
    """In the order of their numbers. An input such as `loan_reason` is none of them."""
    if {"feature", "influence", "reason_code"} <= set(names):  # As `explain` writes them.
        return ["feature"]
    inputs = {folded(column) for feature in features for column in feature.columns}
    words = {name: words_in(name) for name in names if folded(name) not in inputs}
    for pattern in _REASON_COLUMNS:
        if found := [name for name in words if re.fullmatch(pattern, words[name])]:
            return sorted(found, key=lambda name: [*map(int, re.findall(r"\d+", words[name]))])
    raise TableError("The reasons need a column such as reason, reason_1 or reason_code.")


def _listed(cell: str, features: Sequence[FeatureSpec], marks: str = ";|\n,") -> list[str]:
    """The reasons in a cell. It is cut at commas last, since a reason's text may hold some."""
    cell = cell.strip()
    if features_meant(cell, features):
        return [cell]
    if not marks:
        return [] if cell in MISSING_WORDS or cell == "-" else [cell]
    return [each for part in cell.split(marks[0]) for each in _listed(part, features, marks[1:])]


def is_firms_wording(reason: str, feature: FeatureSpec) -> bool:
    """Whether the person read the feature's `reason_text`, and not only its name."""
    own = filter(None, (feature.reason_code, feature.reason_text))
    return bool(feature.reason_text) and loosely(reason) in map(loosely, own)


def features_meant(reason: str, features: Sequence[FeatureSpec]) -> list[int]:
    """The features that a reason names, or whose column it does. A code may cover several."""
    names = [(*each.names, *each.columns) for each in features]
    exactly = [index for index, own in enumerate(names) if reason in own]
    wanted = loosely(reason)
    return exactly or [index for index, own in enumerate(names) if wanted in map(loosely, own)]
