"""Columns that depend on others: tied ones become one feature, and derived ones get a formula."""

import hashlib
import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from auditor.data.columns import Column
from auditor.data.derivation import Derivation, floats, formulas_in_order
from auditor.data.features import FeatureSpec
from auditor.data.formula import Formula
from auditor.data.formula_readings import Reading
from auditor.data.formula_search import find_formulas
from auditor.data.names import listed
from auditor.errors import UsageError
from auditor.method.space import Ints

log = logging.getLogger(__name__)

FIRST_ROWS = 2000
FEWEST_REPEATS = 20
"""A tie is believed once so many rows have repeated a pair of values other than the commonest."""


def with_dependence(
    features: Sequence[FeatureSpec], frame: pd.DataFrame, columns: Sequence[Column]
) -> tuple[FeatureSpec, ...]:
    """The features, with the ties and formulas that the reference shows and the file allows."""
    # A model that takes a pandas category could not be given a number that is new to it.
    numbers = [each.name for each in columns if each.kind == "number" and each.dtype != "category"]
    for place, formula in formulas_in_order(features).items():
        _check_declared(features[place], formula, frame, numbers)
    found = _with_formulas(_with_ties(features, frame), frame, numbers)
    for place, formula in reversed(formulas_in_order(found).items()):
        if found[place].immutable or found[place].protected:  # Moving a part would move it.
            found = _held_still(found, formula.columns)
    return tuple(found)


def _held_still(features: Sequence[FeatureSpec], columns: Sequence[str]) -> list[FeatureSpec]:
    return [
        each.model_copy(update={"immutable": True}) if set(each.columns) & set(columns) else each
        for each in features
    ]


def _check_declared(
    feature: FeatureSpec, formula: Formula, frame: pd.DataFrame, numbers: Sequence[str]
) -> None:
    if feature.kind != "number" or len(feature.columns) > 1:
        raise UsageError(f"{feature.name!r} has a formula, which needs one column of numbers.")
    if others := [name for name in (*feature.columns, *formula.columns) if name not in numbers]:
        raise UsageError(f"A formula cannot use {others[0]!r}, which the model takes as no number.")
    if len(rows := _breaches(feature.columns[0], formula, frame)):
        raise UsageError(
            f"The formula of {feature.name!r} does not hold in {len(rows):,} of the reference's "
            f"rows, the first being row {rows[0]} (counting from 0); mend it or leave it out."
        )


def _breaches(column: str, formula: Formula, frame: pd.DataFrame) -> Ints:
    parts, own = floats(frame, formula.columns), floats(frame, [column])[column]
    return np.flatnonzero(Derivation.learn(formula, parts, own).breaches(parts, own))


def _is_open(feature: FeatureSpec) -> bool:
    """Whether nothing says yet how it stands to other columns."""
    return len(feature.columns) == 1 and not (feature.formula or feature.separate)


def _with_ties(features: Sequence[FeatureSpec], frame: pd.DataFrame) -> list[FeatureSpec]:
    """In the same order, each merged feature in the place of its first column."""
    by_column = {each.columns[0]: each for each in features if _is_open(each)}
    merged: dict[str, FeatureSpec | None] = {}
    for alike in _alike(frame.head(FIRST_ROWS), list(by_column)):
        for tied in _alike(frame, alike):
            if _is_beyond_chance([frame[name] for name in tied]):
                merged |= dict.fromkeys(tied) | {tied[0]: _merged([by_column[c] for c in tied])}
    return list(filter(None, (merged.get(each.columns[0], each) for each in features)))


def _alike(frame: pd.DataFrame, names: Sequence[str]) -> Iterator[list[str]]:
    """Columns determine each other just if numbering their values as they come gives the same."""
    groups: dict[bytes, list[str]] = {}
    for name in names:
        codes = pd.factorize(frame[name], use_na_sentinel=False)[0]
        groups.setdefault(hashlib.sha256(codes.tobytes()).digest(), []).append(name)
    return (group for group in groups.values() if len(group) > 1)


def _is_beyond_chance(columns: "Sequence[pd.Series[Any]]") -> bool:
    """Not so are ids, and columns that only share their missing values or a few odd rows."""
    counts = min((values.value_counts().to_numpy() for values in columns), key=len)
    return len(counts) <= counts.sum() / 2 and bool((counts[1:] - 1).sum() >= FEWEST_REPEATS)


def _merged(tied: Sequence[FeatureSpec]) -> FeatureSpec:
    """The value is that of the column that is limited, or protected, or else most worded."""
    limited = [each for each in tied if each.direction or each.range]
    if len(limited) > 1:
        raise UsageError(
            f"{listed([each.name for each in limited])} are tied, and so one feature; give a "
            "direction or range to only one of them, or keep them apart with separate = true."
        )
    first, *others = sorted(
        tied, key=lambda each: (each not in limited, not each.protected, -len(each.names))
    )
    together = {
        "columns": tuple(each.columns[0] for each in (first, *others)),
        "aliases": (*first.aliases, *(name for each in others for name in each.names)),
        "protected": any(each.protected for each in tied),
        "immutable": any(each.immutable for each in tied),
    }
    return first.model_copy(update=together)


def _with_formulas(
    features: list[FeatureSpec], frame: pd.DataFrame, numbers: Sequence[str]
) -> list[FeatureSpec]:
    usable = [each for each in features if each.kind == "number" and not each.separate]
    parts = [name for each in usable for name in each.columns if name in numbers]
    results = [each.columns[0] for each in usable if _is_open(each) and each.columns[0] in parts]
    for readings in find_formulas(frame[parts], results):
        trials = {each: own for each in readings if (own := _with_reading(features, each, frame))}
        if len(trials) == 1:
            [features] = trials.values()
        elif trials:  # A guess could credit a column that the model never looks at.
            log.warning(
                "The reference fits %s alike, so no column of these is recomputed and no change to "
                "one is suggested; give the one that is computed its formula in the feature file.",
                " and ".join(f"{each.column} = {each.formula}" for each in trials),
            )
            features = _held_still(features, [readings[0].column, *readings[0].parts])
    return features


def _with_reading(
    features: Sequence[FeatureSpec], reading: Reading, frame: pd.DataFrame
) -> list[FeatureSpec] | None:
    """None if a row breaks it, or if it goes against a formula that was taken before."""
    trial, place = list(features), [each.columns[0] for each in features].index(reading.column)
    trial[place] = features[place].model_copy(update={"formula": reading.formula})
    with suppress(UsageError):
        formula = formulas_in_order(trial)[place]
        if not features[place].formula and not len(_breaches(reading.column, formula, frame)):
            return trial
    return None


def say_dependence(features: Sequence[FeatureSpec]) -> Iterator[str]:
    for each in features:
        if each.formula:
            yield f"{each.name!r} is derived, and is recomputed as {each.formula}."
        elif len(each.columns) > 1 and each.kind != "one_hot":
            yield f"{listed(each.columns)} are tied, and are one feature."
