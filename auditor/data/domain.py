"""The distinct values of one feature, and the code of each."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from auditor.data.columns import Column
from auditor.data.derivation import floats
from auditor.data.features import FeatureSpec, Plain, as_text, plain
from auditor.data.readers import for_model
from auditor.method.space import RECOMPUTED, Codes, Floats, Ints

FEW_ROWS, MOST_LOOKED_UP = 100, 2000


class Domain:
    """One feature's values: row `code` of `values` holds its columns."""

    def __init__(self, description: FeatureSpec, values: pd.DataFrame, seen: int) -> None:
        self.description, self.values, self.size = description, values, len(values)
        self.seen = seen
        """How many of the values are the reference's."""
        self._for_model: dict[str, Any] = {}
        self._plain: dict[int, dict[str, Plain]] = {}

    @classmethod
    def of(cls, reference: pd.DataFrame, feature: FeatureSpec) -> tuple["Domain", Codes]:
        """The reference's values in rising order, and the codes of its rows."""
        codes, values = _coded(reference[list(feature.columns)], sort=True)
        return cls(feature, values, len(values)), codes

    @cached_property
    def numbers(self) -> Floats | None:
        return self.description.numbers(self.values) if self.description.numeric else None

    @cached_property
    def _levels(self) -> np.ndarray[Any, Any]:
        return self.description.texts(self.values)

    @cached_property
    def _cells(self) -> dict[str, Any]:
        return {name: self.values[name].array for name in self.description.columns}

    @cached_property
    def range(self) -> tuple[float, float]:
        """Of the reference."""
        assert self.numbers is not None
        seen = self.numbers[: self.seen]
        return np.nanmin(seen, initial=np.inf), np.nanmax(seen, initial=-np.inf)

    @cached_property
    def floats(self) -> dict[str, Floats]:
        """Each column of numbers, as a formula takes it."""
        return floats(self.values, list(self.values.select_dtypes("number").columns))

    def for_model(self, column: Column) -> Any:
        """The values of one of its columns, as the model takes them."""
        if column.name not in self._for_model:
            values = for_model(self.values, [column])[column.name]
            is_plain = isinstance(values.dtype, np.dtype)
            self._for_model[column.name] = values.to_numpy() if is_plain else values.array
        return self._for_model[column.name]

    def cells(self, code: int) -> dict[str, Plain]:
        if code not in self._plain:
            self._plain[code] = {name: plain(values[code]) for name, values in self._cells.items()}
        return self._plain[code]

    def text(self, code: int) -> str | None:
        assert code != RECOMPUTED, "Only the codebook knows the rest of the row."
        if self.numbers is None:
            return self._levels[code]  # type: ignore[no-any-return]
        cell = self.cells(code)[self.description.columns[0]]
        return None if cell is None else str(cell)

    def number(self, code: int) -> float | None:
        return None if self.numbers is None else float(self.numbers[code])

    def oddity(self, code: int) -> str | None:
        """What a reader should know about a value: missing, unseen or out of range."""
        if self.text(code) is None:
            return "missing"
        if self.numbers is None:
            return "unseen" if code >= self.seen else None
        return None if self.range[0] <= self.numbers[code] <= self.range[1] else "out of range"

    def including(self, frame: pd.DataFrame) -> tuple["Domain", Codes]:
        """A domain that also holds the values of `frame`, and the codes of its rows."""
        is_one_number = self.description.kind == "number" and len(self.description.columns) == 1
        quickly = self._including_numbers if is_one_number else self._holding
        return (quickly(frame) if len(frame) <= FEW_ROWS else None) or self._joined_with(frame)

    def _joined_with(self, frame: pd.DataFrame) -> tuple["Domain", Codes]:
        both = pd.DataFrame({name: _joined(self.values[name], frame[name]) for name in self.values})
        codes, values = _coded(both, sort=False)
        # Beside a fraction, large integers may be equal as floats. Each still keeps its code.
        known = np.unique(codes[: self.size], return_index=True)[1]
        added = values[len(known) :]
        renumbered = np.append(known, self.size + np.arange(len(added))).astype(np.int32)
        codes = renumbered[codes[self.size :]]
        if not len(added):
            return self, codes
        values = pd.concat([both[: self.size], added], ignore_index=True)
        return Domain(self.description, values, self.seen), codes

    def _holding(self, frame: pd.DataFrame) -> tuple["Domain", Codes] | None:
        """None unless all the values are plainly here."""
        codes = [self._codes.get(cells, -1) for cells in self._rows(frame)]
        return None if -1 in codes else (self, np.array(codes, np.int32))

    @cached_property
    def _codes(self) -> dict[tuple[Any, ...], int]:
        if self.size > MOST_LOOKED_UP:
            return {}
        return {cells: code for code, cells in enumerate(self._rows(self.values))}

    def _rows(self, frame: pd.DataFrame) -> Iterator[tuple[Any, ...]]:
        return zip(*(frame[name].tolist() for name in self.description.columns), strict=True)

    def _including_numbers(self, frame: pd.DataFrame) -> tuple["Domain", Codes] | None:
        """None unless each value is here, or is a number that a double holds exactly."""
        numbers, order, precision = self._in_order
        cells = frame[self.description.columns[0]].values
        if cells.dtype.kind not in "if":
            return None
        codes, added = [], dict[float, int]()
        for cell in map(plain, np.asarray(cells, precision)):
            number = np.nan if cell is None else float(cell)
            place = min(int(numbers.searchsorted(number)), self.size - 1)
            if abs(number) < 2**53 and numbers[place] != number:
                codes.append(added.setdefault(number, self.size + len(added)))
            elif abs(number) < 2**53 or (cell is None and np.isnan(numbers[place])):
                codes.append(order[place])
            else:
                return None
        return _WithNumbers(self, list(added), frame) if added else self, np.array(codes, np.int32)

    @cached_property
    def _in_order(self) -> tuple[Floats, Ints, type]:
        """The numbers rising, their codes, and the precision in which the model sees them."""
        order = np.argsort(numbers := np.asarray(self.numbers), stable=True)
        is_single = self.values.dtypes.iloc[0] == "float32"
        return numbers[order], order, np.float32 if is_single else float


class _WithNumbers(Domain):
    """A domain and a few more numbers. Joining their table takes long, and is seldom needed."""

    def __init__(self, known: Domain, added: list[float], frame: pd.DataFrame) -> None:
        self.description, self.seen = known.description, known.seen
        self.size = known.size + len(added)
        self._known, self._frame, self._for_model, self._plain = known, frame, {}, {}
        self.numbers = np.concatenate([np.asarray(known.numbers), added])

    @cached_property
    def values(self) -> pd.DataFrame:  # type: ignore[override]
        return self._known._joined_with(self._frame)[0].values

    def text(self, code: int) -> str | None:
        return self._known.text(code) if code < self._known.size else as_text(self.number(code))


def _joined(known: "pd.Series[Any]", new: "pd.Series[Any]") -> "pd.Series[Any]":
    if known.dtype == "float32":
        # The model sees these in single precision, so that is where they are equal or not.
        new = new.astype("float32")
    elif known.dtype.kind == "i" and new.isna().all():
        new = new.astype("Int64")  # As floats, large integers would merge.
    elif {known.dtype.kind, new.dtype.kind} == {"i", "f"}:
        # pandas would make them Float64, in which NaN is a value, and not missing.
        known, new = known.astype(float), new.astype(float)
    return pd.concat([known, new], ignore_index=True)


def _coded(columns: pd.DataFrame, sort: bool) -> tuple[Codes, pd.DataFrame]:
    """A code for each row, and the distinct rows by code. Sorted, missing values come last."""
    codes, *others = (
        pd.factorize(columns[name], sort=sort, use_na_sentinel=False)[0] for name in columns
    )
    for other in others:
        codes = pd.factorize(codes * (other.max() + 1) + other, sort=sort)[0]
    example = np.empty(codes.max() + 1, np.intp)
    example[codes] = np.arange(len(codes))
    return codes.astype(np.int32), columns.iloc[example].reset_index(drop=True)
