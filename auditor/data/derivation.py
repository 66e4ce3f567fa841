"""A derived column as the reference has it: its formula, its rounding and its undefined cases."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter

import numpy as np
import pandas as pd

from auditor.data.features import FeatureSpec
from auditor.data.formula import Formula
from auditor.errors import UsageError
from auditor.method.space import Bools, Floats, Ints

SINGLE_PRECISION = 1e-6
"""The relative error of a column that was computed or saved as float32."""
MOST_DECIMALS = 9

_DEFINED, _MISSING_PART, _NO_NUMBER, _INFINITE, _MINUS_INFINITE = range(5)


@dataclass(frozen=True)
class Derivation:
    formula: Formula
    decimals: int | None
    fills: tuple[float, ...]
    """The column's value in each case in which the formula gives no finite number."""

    @classmethod
    def learn(cls, formula: Formula, parts: Mapping[str, Floats], own: Floats) -> "Derivation":
        """A case that the reference lacks gets a value that the model is known to take."""
        cases = _cases(formula.evaluate(parts), parts)
        usual = np.nan if np.isnan(own).any() else np.sort(own)[len(own) // 2]
        firsts = dict(zip(*np.unique(cases, return_index=True), strict=True))
        fills = (float(own[firsts[case]] if case in firsts else usual) for case in range(5))
        return cls(formula, decimals_of(own[cases == _DEFINED]), tuple(fills))

    def compute(self, parts: Mapping[str, Floats]) -> Floats:
        exact = self.formula.evaluate(parts)
        cases = _cases(exact, parts)
        rounded = exact if self.decimals is None else exact.round(self.decimals)
        return np.where(cases == _DEFINED, rounded, np.take(self.fills, cases))

    def breaches(self, parts: Mapping[str, Floats], own: Floats) -> Bools:
        """For each row, whether `own` is further from the formula than rounding explains."""
        exact = self.formula.evaluate(parts)
        cases = _cases(exact, parts)
        fills = np.take(self.fills, cases)
        with np.errstate(invalid="ignore"):
            close = np.isfinite(own) & (abs(exact - own) <= tolerance(own, self.decimals))
        filled = (own == fills) | (np.isnan(own) & np.isnan(fills))
        return ~np.where(cases == _DEFINED, close, filled)


def _cases(exact: Floats, parts: Mapping[str, Floats]) -> Ints:
    lacking = np.isnan(list(parts.values())).any(axis=0)
    return np.select(
        [lacking, np.isnan(exact), exact == np.inf, exact == -np.inf],
        [_MISSING_PART, _NO_NUMBER, _INFINITE, _MINUS_INFINITE],
        _DEFINED,
    )


def floats(frame: pd.DataFrame, names: Sequence[str]) -> dict[str, Floats]:
    return {name: frame[name].to_numpy(float, na_value=np.nan) for name in names}


def decimals_of(values: Floats) -> int | None:
    """To how many they are rounded, if they are."""
    values = values[np.isfinite(values)]
    with np.errstate(over="ignore"):
        single = values.astype(np.float32)
        precision = np.float32 if (single == values).all() else np.float64
        for decimals in range(MOST_DECIMALS + 1):
            if (values.round(decimals).astype(precision) == values).all():
                return decimals
    return None


def tolerance(values: Floats, decimals: int | None) -> Floats:
    """A difference near 0 has the error of its parts, so a typical size counts beside its own."""
    sizes = abs(values)
    typical = np.median(sizes[np.isfinite(sizes)]) if np.isfinite(sizes).any() else 0
    half_step = 0 if decimals is None else 0.5 / 10**decimals
    return np.asarray(half_step + SINGLE_PRECISION * (sizes + typical))


def formulas_in_order(features: Sequence[FeatureSpec]) -> dict[int, Formula]:
    """By the feature's place, each after those of its parts."""
    homes = {c: j for j, each in enumerate(features) if each.kind == "number" for c in each.columns}
    formulas = {j: Formula.parse(each.formula) for j, each in enumerate(features) if each.formula}
    for j, formula in formulas.items():
        if strangers := [name for name in formula.columns if name not in homes]:
            raise UsageError(
                f"The formula of {features[j].name!r} names {strangers[0]!r}, "
                "which is not a number that the model takes."
            )
    parts = {j: [homes[name] for name in formula.columns] for j, formula in formulas.items()}
    try:
        return {j: formulas[j] for j in TopologicalSorter(parts).static_order() if j in formulas}
    except CycleError as error:
        raise UsageError(
            f"The formula of {features[error.args[1][0]].name!r} leads back to itself; "
            "give a formula only to the column that is computed from the others."
        ) from None
