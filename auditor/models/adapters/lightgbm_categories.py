"""LightGBM keeps the categories of each pandas column, in order, but not which column it was.

Its `categorical_feature` does not tell: that may name plain integers, and leaves out ordered
categories. So the lists are matched to the columns that could have held them.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from auditor.data.columns import Column, label_column
from auditor.data.features import FeatureSpec
from auditor.data.names import loosely, spelt
from auditor.data.readers import MISSING_WORDS, Table, header, read_table
from auditor.errors import ModelError
from auditor.method.space import Bools
from auditor.models.base import Model, categorical, library_of, need

_MISSING_WORDS = frozenset(map(loosely, MISSING_WORDS))


@dataclass(frozen=True)
class _Input:
    """What is known of one of a booster's inputs. Values are spelt `loosely`."""

    span: tuple[float, float] | None
    """The least and greatest number that training saw, which of a category are codes."""
    declared: bool
    """Whether it is in `categorical_feature`."""
    cells: frozenset[str] | None = None
    """Its values in the reference, where those reach the booster unchanged."""
    stated: frozenset[str] = frozenset()
    """Its categories according to the feature file or a DataFrame."""

    def may_hold(self, levels: Sequence[str]) -> bool:
        low, high = self.span or (0, 0)
        are_codes = low % 1 == high % 1 == 0 and low >= -1 and high < len(levels)
        return are_codes and not (self.cells and self.cells.isdisjoint(levels))

    def holds_only(self, levels: Sequence[str]) -> bool:
        if self.cells is None or not self.may_hold(levels):
            return False
        return (
            self.is_text or self.stated == set(levels) or self.cells - _MISSING_WORDS <= set(levels)
        )

    @property
    def numbers(self) -> "pd.Series[float]":
        cells = pd.Series(list((self.cells or frozenset()) - _MISSING_WORDS), dtype=object)
        return pd.to_numeric(cells, errors="coerce")

    @property
    def is_text(self) -> bool:
        return self.numbers.hasnans

    @property
    def is_within_span(self) -> bool:
        return self.span is None or bool(self.numbers.between(*self.span).all())


def learnt_columns(booster: Any) -> list[Column]:
    """As far as the booster alone tells; `place_categories` has the last word."""
    names, lists = booster.feature_name(), booster.pandas_categorical or []
    inputs = _inputs(booster) if lists else []
    possible = _possible(inputs, lists)
    declared = np.array([each.declared for each in inputs], bool)
    places = _only(possible) or _only(possible & declared[:, None]) or ()
    held = dict(zip(places, lists, strict=False))
    return [
        categorical(name, held[at]) if at in held else Column(name=name)
        for at, name in enumerate(names)
    ]


def place_categories(model: Model, table: Table, features: Sequence[FeatureSpec]) -> None:
    """Settle by the reference which of the model's columns are pandas categories."""
    for booster, sources in _boosters(model):
        inputs, lists = _inputs(booster), booster.pandas_categorical
        possible = _possible(inputs, lists)
        if _only(possible):
            continue
        names = header(table)
        own = list(model.columns or ())
        spellings = {
            column.name: spelt(its.name, names)
            for column, its in zip(own, model.columns_among(names) or (), strict=True)
        }
        doubtful = {
            at: spellings[source]
            for at, source in enumerate(sources)
            if source and spellings[source] in names and possible[at].any()
        }
        if not doubtful:
            continue
        frame = read_table(table, list(map(label_column, set(doubtful.values()))), rest=False)
        for at, name in doubtful.items():
            cells = frozenset(map(loosely, frame[name].dropna().unique()))
            inputs[at] = replace(inputs[at], cells=cells, stated=_stated(name, table, features))
        held = dict(zip(_match(inputs, lists, doubtful), lists, strict=False))
        settled = {
            name: categorical(name, held[at]) if at in held else Column(name=name)
            for at, name in enumerate(sources)
            if name and at in doubtful
        }
        model.columns = tuple(settled.get(column.name, column) for column in own)


def _boosters(model: Model) -> Iterator[tuple[Any, Sequence[str | None]]]:
    """Those that learnt pandas categories, each with the model's inputs that reach it."""
    names = [column.name for column in model.columns or ()]
    found: list[tuple[Any, Sequence[str | None]]] = []
    if names and (booster := getattr(model, "booster", None)):
        found = [(booster, names)]
    elif names and model.estimator is not None and "lightgbm" in model.libraries:
        from auditor.models.adapters.scikit_columns import steps_reached

        steps = steps_reached(model.estimator, names)
        found = [(step.booster_, its) for step, its in steps if library_of(step) == "lightgbm"]
    return (each for each in found if each[0].pandas_categorical)


def _inputs(booster: Any) -> list[_Input]:
    parameters = need("lightgbm").Booster(model_str=booster.model_to_string(1)).params
    declared = parameters.get("categorical_feature", ())
    seen = booster.dump_model(num_iteration=1)["feature_infos"]  # It omits constant columns.
    spans = {name: (each["min_value"], each["max_value"]) for name, each in seen.items()}
    return [
        _Input(spans.get(name), at in declared) for at, name in enumerate(booster.feature_name())
    ]


def _stated(name: str, table: Table, features: Sequence[FeatureSpec]) -> frozenset[str]:
    entry = next((each for each in features if spelt(each.name, [name]) == name), None)
    levels: Iterable[Any] = entry.levels if entry else ()
    if not levels and isinstance(table, pd.DataFrame) and name in table:
        levels = getattr(table.dtypes[name], "categories", ())
    return frozenset(_spelt_loosely(levels))


def _spelt_loosely(values: Iterable[Any]) -> list[str]:
    return [loosely(str(value)) for value in values]


def _possible(inputs: Sequence[_Input], lists: Sequence[Sequence[Any]]) -> Bools:
    """Inputs by lists."""
    levels = list(map(_spelt_loosely, lists))
    fits = [[each.may_hold(its) for its in levels] for each in inputs]
    return np.array(fits, bool).reshape(len(inputs), len(lists))


def _match(
    inputs: Sequence[_Input], lists: Sequence[Sequence[Any]], names: dict[int, str]
) -> list[int]:
    """The input that held each list; or none, where the categories are made inside the model."""
    levels = list(map(_spelt_loosely, lists))
    possible = _possible(inputs, lists)
    is_candidate, sets = np.asarray(possible.any(axis=1)), list(map(frozenset, levels))
    needed = is_candidate & [each.is_text or each.stated in sets for each in inputs]
    in_reference = np.array([at in names for at in range(len(inputs))])
    if not _earliest(possible & in_reference[:, None], needed):
        return _only(possible, needed) or []
    # Failing the plain evidence, every value of every candidate must be accounted for.
    exact = np.array([[each.holds_only(its) for its in levels] for each in inputs])
    unexplained = needed | is_candidate & [not each.is_within_span for each in inputs]
    # Categories 0, 1, 2 ... are their own codes, so the answers do not depend on who holds them.
    are_codes = np.array([its == _spelt_loosely(range(len(its))) for its in levels])
    declared = np.array([each.declared for each in inputs])
    places = (
        _only(possible, needed)
        or _only(exact, unexplained)
        or _only(exact & (declared[:, None] | ~are_codes), unexplained)
    )
    if not places:
        listed = ", ".join(repr(name) for at, name in names.items() if is_candidate[at])
        raise ModelError(
            f"LightGBM does not record which of {listed} were pandas categories; "
            'give those that were kind = "category" and their levels in the feature file.'
        )
    return places


def _only(fits: Bools, needed: Bools | None = None) -> list[int] | None:
    """The places of the lists, where just one choice keeps their order and uses all `needed`."""
    needed = np.zeros(len(fits), bool) if needed is None else needed
    latest = [len(fits) - 1 - at for at in reversed(_earliest(fits[::-1, ::-1], needed[::-1]))]
    return latest if latest and latest == _earliest(fits, needed) else None


def _earliest(fits: Bools, needed: Bools) -> list[int]:
    """The first such choice, or none."""
    choices: dict[int, list[int]] = {0: []}  # By how many lists have a place so far.
    for at, row in enumerate(fits):
        taking = {n + 1: [*c, at] for n, c in choices.items() if n < len(row) and row[n]}
        choices = taking if needed[at] else taking | choices
    return choices.get(fits.shape[1], [])
