"""What the firm said about its decisions: its own attributions, and the reasons that it sent."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from auditor.errors import TableError
from auditor.inputs.columns import Column
from auditor.inputs.features import Description
from auditor.inputs.names import folded, loosely
from auditor.inputs.tables import GAPS, Table, header, read_table

_ID_NAMES = ("record_id", "id")
_VALUE_NAMES = ("importance", "attribution", "shap_value", "value")
_RANK_NAMES = ("rank", "reason_rank", "order", "reason_order", "position", "priority")
# The first of these that any column answers to. So a text is not counted again beside its code.
_REASON_COLUMNS = (
    r"(.+ )?reasons? ?(\d+ )?(codes?|cd)( \d+)?",
    r"(?!(n|num|number|count|total|has) )(.+ )?reasons?( \d+)?( sent| given)?",
    r"(.+ )?reasons? (\d+ )?(text|description|desc|name)( \d+)?",
    r"(code|feature|factor)s?( \d+)?",
)
_NOT_A_LEVEL = re.compile(r" (shap|lime|value|importance|attribution|contribution|rank)$")
_ENCODER_PREFIX = re.compile(r"^\w+?__")


def read_attributions(
    source: Any, features: Sequence[Description], id_column: str | None, classes: Sequence[str]
) -> pd.DataFrame:
    """Importance by feature, NaN where none was given. Encoded columns are summed.

    A table's rows are indexed by record id. A `shap.Explanation` has no ids: its rows are those of
    the audited table, indexed by row number, and where it has one layer for each class, by class.
    """
    if hasattr(source, "feature_names") and hasattr(source, "base_values"):
        wide = _from_shap(source, features, classes)
    else:
        wide = _from_table(source, features, id_column)
    if np.isinf(wide.to_numpy(float)).any():
        raise TableError("The attributions hold an infinite value.")
    owners = {name: _owner(str(name), features) for name in wide.columns}
    if unknown := [name for name, owner in owners.items() if owner is None]:
        raise TableError(f"The attributions name {unknown[0]!r}, which is no feature of the model.")
    summed = wide.astype(float).T.groupby(owners.__getitem__).sum(min_count=1).T
    return summed.reindex(columns=[feature.name for feature in features])


def _from_shap(
    explanation: Any, features: Sequence[Description], classes: Sequence[str]
) -> pd.DataFrame:
    values = np.asarray(explanation.values, float)
    names = explanation.feature_names
    if names is None:
        names = [column for feature in features for column in feature.columns]
    if values.shape[1:] == (len(names),):
        return pd.DataFrame(values, columns=list(names))
    if values.shape[1:] != (len(names), len(classes)):
        raise TableError(
            f"The explanation has shape {values.shape}, not rows by {len(names)} features; "
            "give it the feature_names of its columns."
        )
    index = pd.MultiIndex.from_product([range(len(values)), classes])
    return pd.DataFrame(values.transpose(0, 2, 1).reshape(-1, len(names)), index, list(names))


def _from_table(
    table: Table, features: Sequence[Description], id_column: str | None
) -> pd.DataFrame:
    names = header(table)
    key = _id_column(names, id_column, "attributions")
    feature, value = _named(names, ["feature"]), _named(names, _VALUE_NAMES)
    if feature and value:
        wanted = [_text(key), _text(feature), Column(name=value, kind="number")]
        long = read_table(table, wanted, rest=False)
        _check_unique(long, [key, feature])
        # A feature that a record leaves out had no effect, but a blank value is not known.
        return long.set_index([key, feature])[value].unstack(fill_value=0)
    inputs = [name for name in names if name != key and _owner(name, features)]
    if not inputs:
        raise TableError(
            "The attributions need the columns feature and value, or a column for each feature."
        )
    _refuse_values_among(inputs, features)
    wanted = [_text(key), *(Column(name=name, kind="number") for name in inputs)]
    wide = read_table(table, wanted, rest=False)
    _check_unique(wide, [key])
    return wide.set_index(key)


def _refuse_values_among(names: Sequence[str], features: Sequence[Description]) -> None:
    """`income` beside `income_shap` would be summed, as if they were parts of one attribution."""
    real = {folded(column) for feature in features for column in feature.columns}
    owners = Counter(_owner(name, features) for name in names)
    for name in names:
        owner = _owner(name, features)
        if owners[owner] > 1 and folded(name) not in real and _NOT_A_LEVEL.search(_words(name)):
            raise TableError(
                f"The attributions have {name!r} beside another column for {owner!r}; "
                "keep only the one that holds the attribution."
            )


def _owner(name: str, features: Sequence[Description]) -> str | None:
    """The feature behind a name such as `housing`, `housing_own` or `cat__housing_own`."""
    known = {
        folded(spelling): feature.name
        for feature in features
        for spelling in (feature.title, *feature.columns, feature.name)
    }
    for text in (folded(name), _ENCODER_PREFIX.sub("", folded(name))):
        text = text.removeprefix("missingindicator_")
        cuts = [len(text), *(cut.start() for cut in reversed(list(re.finditer(r"[_=: ]", text))))]
        if owner := next((known[text[:cut]] for cut in cuts if text[:cut] in known), None):
            return owner
    return None


def read_reasons(
    table: Table, features: Sequence[Description], id_column: str | None
) -> dict[str, list[str]]:
    """The reasons sent for each record, in order: one to a row or column, or listed in a cell."""
    names = header(table)
    key = _id_column(names, id_column, "reasons")
    columns = _reason_columns([name for name in names if name != key], features)
    rank = _named(names, _RANK_NAMES)
    wanted = [_text(name) for name in (key, *columns)] + ([Column(name=rank)] if rank else [])
    frame = read_table(table, wanted, rest=False)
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


def _reason_columns(names: Sequence[str], features: Sequence[Description]) -> list[str]:
    """In the order of their numbers. An input such as `loan_reason` is none of them."""
    inputs = {folded(column) for feature in features for column in feature.columns}
    words = {name: _words(name) for name in names if folded(name) not in inputs}
    for pattern in _REASON_COLUMNS:
        if found := [name for name in words if re.fullmatch(pattern, words[name])]:
            return sorted(found, key=lambda name: [*map(int, re.findall(r"\d+", words[name]))])
    raise TableError("The reasons need a column such as reason, reason_1 or reason_code.")


def _words(name: str) -> str:
    """`ReasonCode1` and `reason_code_1` are both `reason code 1`."""
    return " ".join(re.findall(r"[^\W\d_]+|\d+", folded(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))))


def _listed(cell: str, features: Sequence[Description], marks: str = ";|\n,") -> list[str]:
    """The reasons in a cell. It is cut at commas last, since a reason's text may hold some."""
    cell = cell.strip()
    if features_meant(cell, features):
        return [cell]
    if not marks:
        return [] if cell in GAPS or cell == "-" else [cell]
    return [each for part in cell.split(marks[0]) for each in _listed(part, features, marks[1:])]


def features_meant(reason: str, features: Sequence[Description]) -> list[int]:
    """The features that a reason names, by code, text, name or label. A code may cover several."""
    names = [(each.reason_code, each.reason_text, each.name, each.label) for each in features]
    exactly = [index for index, own in enumerate(names) if reason in own]
    wanted = loosely(reason)
    return exactly or [
        index for index, own in enumerate(names) if wanted in map(loosely, filter(None, own))
    ]


def _text(name: str) -> Column:
    return Column(name=name, kind="text", verbatim=True)


def _named(names: Sequence[str], choices: Sequence[str]) -> str | None:
    if choices[0] in names:
        return choices[0]
    spellings = {_words(name): name for name in names}
    return next((spellings[c] for c in map(_words, choices) if c in spellings), None)


def _id_column(names: Sequence[str], own: str | None, what: str) -> str:
    choices = list(dict.fromkeys([*filter(None, [own]), *_ID_NAMES]))
    if found := _named(names, choices):
        return found
    raise TableError(f"The {what} need a column of record ids, named {' or '.join(choices)}.")


def _check_unique(frame: pd.DataFrame, key: list[str]) -> None:
    if (repeated := frame.duplicated(key)).any():
        raise TableError(
            f"Row {repeated.argmax()} of the attributions repeats its {' and '.join(key)}."
        )
