"""A feature as the business knows it: its columns, its wording, and how it may change."""

import math
from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Any, Literal, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
from pydantic import AfterValidator, BaseModel, BeforeValidator, FiniteFloat

from auditor.data.amounts import amount, shortened, with_unit
from auditor.data.formula import Formula

NONE_OF_THESE = "other"
"""The level of a one-hot group in which no column is set."""

Plain = str | int | float | bool | None


def plain(value: Any) -> Plain:
    """A cell as JSON can hold it. Equal cells come out equal, whatever their dtype."""
    if pd.isna(value):
        return None
    if isinstance(value, datetime):
        return value.isoformat(sep=" ").removesuffix(" 00:00:00")
    if isinstance(value, float | np.floating):
        number = float(str(value))  # By way of text, so that float32's 0.1 stays 0.1.
        if not math.isfinite(number):
            return str(number)
        return int(number) if number.is_integer() and abs(number) < 2**53 else number
    return value.item() if isinstance(value, np.generic) else value  # type: ignore[no-any-return]


def as_text(value: Any) -> str | None:
    cell = plain(value)
    return None if cell is None else str(cell)


def as_label(name: str) -> str:
    label = name.replace("_", " ").strip()
    return label[:1].upper() + label[1:]


Level = Annotated[str, BeforeValidator(as_text)]


def _known_zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, OSError, ValueError):
        raise ValueError("should name a time zone, such as Europe/Paris or UTC") from None


def _arithmetic(text: str) -> str:
    Formula.parse(text)
    return text


def _rising(numbers: tuple[float, ...]) -> tuple[float, ...]:
    if list(numbers) != sorted(set(numbers)):
        raise ValueError("should go from low to high")
    return numbers


class Term(NamedTuple):
    """A condition on a feature: a value, a range of numbers, or with neither, being missing."""

    feature: str
    value: str | None = None
    low: float | None = None
    high: float | None = None


class FeatureSpec(BaseModel, frozen=True, extra="forbid"):
    """One entry of the feature file. `model add` settles `columns` and `kind`."""

    name: str
    columns: tuple[str, ...] = ()
    kind: Literal["number", "category", "text", "timestamp", "one_hot"] | None = None
    """`text` is a category whose cells are read as they are written, and is settled as one."""
    label: str | None = None
    unit: str | None = None
    zone: Annotated[str, AfterValidator(_known_zone)] | None = None
    levels: tuple[Level, ...] = ()
    """A category's levels from lowest to highest, where they have an order."""
    wording: dict[str, str] = {}
    reason_code: Level | None = None
    reason_text: str | None = None
    worse: Literal["high", "low"] | None = None
    """The side of a number that is meant to work toward the adverse decision."""
    protected: bool = False
    bands: Annotated[tuple[FiniteFloat, ...], AfterValidator(_rising)] = ()
    """The numbers at which its groups begin."""
    control: Level | None = None
    """The group that the others are set against."""
    probabilities: dict[str, str] = {}
    """For each group, the column that holds each row's chance of belonging to it."""
    immutable: bool = False
    direction: Literal["up", "down"] | None = None
    range: tuple[float, float] | None = None
    formula: Annotated[str, AfterValidator(_arithmetic)] | None = None
    separate: bool = False
    """No tie or formula is looked for that involves it."""
    aliases: tuple[Level, ...] = ()
    """What else a sent reason may call it, such as the code of a column that is tied to it."""

    @property
    def names(self) -> list[str]:
        own = (self.reason_code, self.reason_text, self.name, self.label)
        return [*filter(None, own), *self.aliases]

    @property
    def title(self) -> str:
        return self.label or self.name

    @property
    def numeric(self) -> bool:
        return self.kind in ("number", "timestamp")

    @property
    def lacks_worse(self) -> bool:
        """Its text may say "too high" or "too low", and nothing tells which."""
        return self.numeric and bool(self.reason_text) and not self.worse

    def true_text(self, side: str | None) -> str | None:
        """Its `reason_text`, if that is true as worded of a value that counts from this side."""
        return self.reason_text if not self.numeric or (self.worse and side == self.worse) else None

    def numbers(self, frame: pd.DataFrame) -> np.ndarray[Any, np.dtype[np.float64]]:
        """Each row's number, NaN where missing. A time counts in seconds from 1970."""
        values = frame[self.columns[0]]
        if values.dtype.kind == "M":
            values = (values - pd.Timestamp(0, unit="s", tz=values.dt.tz)) / pd.Timedelta("1s")
        elif values.dtype == np.float32:
            values = values.astype(str).astype(float)
        return values.to_numpy(float, na_value=np.nan)

    def texts(self, frame: pd.DataFrame) -> np.ndarray[Any, np.dtype[np.object_]]:
        """Each row's value as it is stored, None where missing."""
        if self.kind == "one_hot":
            set_ = frame[list(self.columns)].to_numpy(float, na_value=0) != 0
            patterns, codes = np.unique(set_, axis=0, return_inverse=True)
            levels = np.array([self._level(column) for column in self.columns])
            distinct: list[str | None] = [" + ".join(levels[p]) or NONE_OF_THESE for p in patterns]
        else:
            codes, values = frame[self.columns[0]].array.factorize()
            distinct = [
                *map(as_text, values[:].to_numpy() if values.dtype.kind == "f" else values),
                None,
            ]
        return np.array(distinct, object)[codes.reshape(-1)]

    def _level(self, column: str) -> str:
        return column.removeprefix(self.name)[1:] if column.startswith(self.name) else column

    def meets(self, term: Term, frame: pd.DataFrame) -> np.ndarray[Any, np.dtype[np.bool_]]:
        if term.low is None and term.high is None:
            return np.asarray(self.texts(frame) == term.value)
        numbers = self.numbers(frame)
        low = -np.inf if term.low is None else term.low
        return (numbers >= low) & (numbers <= (np.inf if term.high is None else term.high))

    def say(self, value: str | None) -> str:
        """A stored value in the reader's words."""
        if value is None:
            return "missing"
        if value in self.wording:
            return self.wording[value]
        return (
            with_unit(self.say_number(float(value), rounded=True), self.unit)
            if self.kind == "number"
            else value
        )

    def say_cell(self, column: str, cell: Plain) -> tuple[str, str]:
        """One of its columns and that column's value, in the reader's words."""
        if column == self.columns[0] and self.kind != "one_hot":
            return self.title, self.say(as_text(cell))
        if isinstance(cell, bool | str | None):
            return as_label(column), "missing" if cell is None else str(cell)
        return as_label(column), amount(cell, None, rounded=True)

    def as_printed(self, column: str, number: float) -> float:
        """What a reader of `say_cell` takes a number to be."""
        if column != self.columns[0]:
            return shortened(float(str(number)), None)
        return shortened(float(str(number)), self.unit) if self.kind == "number" else number

    def say_term(self, term: Term) -> str:
        if term.value is not None or term.low is term.high is None:
            return f"{self.title} is {self.say(term.value)}"
        return f"{self.title} is {self.say_range(term)}"

    def say_range(self, term: Term) -> str:
        low, high = (None if end is None else self.say_number(end) for end in (term.low, term.high))
        if low and high:
            return with_unit(low if low == high else f"{low} to {high}", self.unit)
        return with_unit(f"at least {low}" if low else f"at most {high}", self.unit)

    def say_number(self, number: float, *, rounded: bool = False) -> str:
        """Without a unit that follows it."""
        if self.kind == "timestamp":
            return str(plain(datetime(1970, 1, 1) + pd.Timedelta(seconds=number)))
        return amount(number, self.unit, rounded=rounded)


def say_terms(terms: Iterable[Term], features: dict[str, FeatureSpec]) -> str:
    return " and ".join(features[term.feature].say_term(term) for term in terms)
