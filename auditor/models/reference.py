"""Reads a model's reference, and chooses the rows of it that audits work with."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from auditor.data.columns import Column, label_column
from auditor.data.dependence import with_dependence
from auditor.data.feature_file import (
    MOST_FEATURES,
    as_declared,
    check_feature_count,
    narrowed,
    respelt,
    settle_features,
)
from auditor.data.features import FeatureSpec
from auditor.data.groups import check_groups
from auditor.data.names import spelt
from auditor.data.readers import (
    Table,
    describe,
    header,
    measured_columns,
    read_table,
    refuse_spoilt_numbers,
)
from auditor.errors import TableError, UsageError
from auditor.method.space import Ints
from auditor.models.base import Model
from auditor.models.levels import columns_to_read_as_text
from auditor.notation import UNSTATED, Notation

log = logging.getLogger(__name__)

MOST_WORKING_ROWS = 100_000
MOST_LEVELS_KEPT = 1000
FEWEST_IDS = 20


@dataclass(frozen=True)
class Reference:
    frame: pd.DataFrame
    """The model's inputs and the target, without ids, subjects and other columns."""
    inputs: tuple[Column, ...]
    features: tuple[FeatureSpec, ...]
    others: tuple[FeatureSpec, ...]
    """Entries of the feature file for columns that the model does not take."""


def read_reference(
    table: Table,
    model: Model | None,
    roles: dict[str, str | None],
    declared: Sequence[FeatureSpec],
    notation: Notation = UNSTATED,
    *,
    is_draft: bool = False,
) -> Reference:
    """A draft is for writing a first feature file, so it cannot ask for answers in one."""
    names = header(table)
    wanted = _wanted(model, names, roles)
    spellings = list(dict.fromkeys([*(column.name for column in wanted), *names]))
    unused = set(names) - {spelt(column.name, names) for column in wanted}
    declared = [narrowed(respelt(each, spellings), unused) for each in declared]
    labels = [label_column(name) for name in dict.fromkeys(filter(None, roles.values()))]
    reading = [as_declared(column, declared) for column in wanted]
    _refuse_too_wide(table, model, wanted, declared)
    frame = read_table(table, [*labels, *reading], rest=False, notation=notation)
    if model or is_draft:
        complete = [c.name for at, c in enumerate(wanted) if model and at in model.never_missing]
        undecided = frame[_undecided(reading, model, declared)]
        if as_text := columns_to_read_as_text(table, undecided, complete, is_draft):
            reading = [label_column(c.name) if c.name in as_text else c for c in reading]
            frame[as_text] = read_table(table, [*map(label_column, as_text)], rest=False)[as_text]
    inputs = _inputs(frame, model, wanted, reading)
    taken = [column.name for column in inputs]
    _warn_of_ids(frame[taken])
    if not model:  # With no model to ask, nothing is recomputed.
        declared = [each.model_copy(update={"formula": None}) for each in declared]
    features = settle_features(frame, inputs, declared)
    others = tuple(each for each in declared if each.name not in [f.name for f in features])
    if absent := [
        each.name for each in others if each.name not in names and not each.probabilities
    ]:
        raise UsageError(f"The feature file names {absent[0]!r}, which is not in the reference.")
    if model or is_draft:
        features = with_dependence(features, frame, inputs)
    check_groups([*features, *others], frame[taken], table, notation)
    personal = {roles.get("id"), roles.get("subject"), None}
    return Reference(
        frame[taken + list({roles.get("target")} - personal)], inputs, features, others
    )


def _refuse_too_wide(
    table: Table, model: Model | None, wanted: Sequence[Column], declared: Sequence[FeatureSpec]
) -> None:
    """By the first rows alone. Other columns may yet turn out to be parts of one feature."""
    uncounted = {name for each in declared for name in each.columns[1:]}
    uncounted.update(model.ignored if model else ())
    columns = [column.name for column in wanted if column.name not in uncounted]
    if len(columns) > MOST_FEATURES:
        check_feature_count(len(measured_columns(table, columns)))


def _undecided(
    reading: Sequence[Column], model: Model | None, declared: Sequence[FeatureSpec]
) -> list[str]:
    """The columns of which nothing is known that says how to read `007` or `NA`."""
    settled = {(each.columns or (each.name,))[0] for each in declared if each.levels}
    settled.update(model.ignored if model else ())
    return [
        column.name
        for column in reading
        if column.kind in (None, "text")
        and not (column.dtype or column.levels or column.verbatim or column.name in settled)
    ]


def _inputs(
    frame: pd.DataFrame, model: Model | None, wanted: Sequence[Column], reading: Sequence[Column]
) -> tuple[Column, ...]:
    known = []
    for own, read in zip(wanted, reading, strict=True):
        is_ignored = model is not None and own.name in model.ignored
        if is_ignored and _names_people(frame[own.name]):
            continue
        if model and not (is_ignored or read.kind or read.coded or read.levels):
            refuse_spoilt_numbers(frame[own.name])
        # The feature file says how to read a column, not which dtype the model is given.
        known.append(read.model_copy(update={"kind": own.kind, "coded": own.coded}))
    if not known:
        raise TableError("The table holds no column that could be a feature.")
    described = describe(frame[[column.name for column in known]], known)
    return tuple(_as_taken(column, model) for column in described)


def _wanted(model: Model | None, names: list[str], roles: dict[str, str | None]) -> list[Column]:
    """The model's own input names choose the columns; without names, it takes all the others."""
    role_of = {spelt(name, names): role for role, name in roles.items() if name}
    free = [name for name in dict.fromkeys(names) if name not in role_of]
    if model is None or (own := model.confirmed or model.columns_among(names)) is None:
        return [Column(name=name) for name in free]
    single = [name for name in free if names.count(name) == 1]
    wanted = [c for c in own if c.name not in model.ignored or spelt(c.name, names) in single]
    for column in wanted:
        if role := role_of.get(spelt(column.name, names)):
            raise UsageError(
                f"The model takes {column.name!r} as an input, so it cannot be the --{role}."
            )
    return wanted


def _as_taken(column: Column, model: Model | None) -> Column:
    is_flag = column.kind == "boolean" and column.dtype in ("bool", "object")
    if model and model.refuses_objects and is_flag:
        return column.model_copy(update={"dtype": "float32"})
    if model and not model.takes_dtypes and column.dtype == "category":
        # Or an unseen level would be sent as missing.
        return Column(name=column.name, kind=column.kind, levels=column.levels)
    return column


def _warn_of_ids(inputs: pd.DataFrame) -> None:
    for name, values in inputs.items():
        if len(values) >= FEWEST_IDS and _names_people(values) and values.dropna().is_unique:
            log.warning(
                "Column %r has other text in every row, and is stored and audited as a feature. "
                "If the model does not use it, give it as --id or --subject, or leave it out.",
                name,
            )


def _names_people(values: "pd.Series[str]") -> bool:
    """Text as varied as names or addresses, which is better not stored where it is not needed."""
    most_levels = min(100, len(values) / 2)
    return pd.api.types.is_string_dtype(values.dtype) and values.nunique() > most_levels


def working_rows(reference: Reference) -> Ints:
    """All rows; or of a very large reference a random sample, with each level and each extreme."""
    frame = reference.frame
    if len(frame) <= MOST_WORKING_ROWS:
        return np.arange(len(frame))
    rows = [np.random.default_rng(0).choice(len(frame), MOST_WORKING_ROWS, replace=False)]
    for feature in reference.features:
        if feature.numeric:
            numbers = feature.numbers(frame)
            known = np.flatnonzero(~np.isnan(numbers))
            if len(known):
                rows.append(known[[numbers[known].argmin(), numbers[known].argmax()]])
        else:
            firsts = np.flatnonzero(~frame.duplicated(list(feature.columns)))
            rows.append(firsts[:MOST_LEVELS_KEPT])
    return np.unique(np.concatenate(rows))
