"""`a = b + c` is also `b = a - c` and `c = a - b`. Which column was computed from the others?

The order of the columns has no say. Where the values do not tell, several readings are left.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from auditor.data.derivation import decimals_of
from auditor.data.formula import Formula
from auditor.method.space import Floats

DEPENDENT = 0.001
"""The p-value below which two columns go together."""
BINS = 4


@dataclass(frozen=True)
class Reading:
    column: str
    formula: str
    sign: str
    """Its operator, or nothing for a function."""

    @property
    def parts(self) -> Sequence[str]:
        return Formula.parse(self.formula).columns


def possible(readings: Sequence[Reading], sample: Mapping[str, Floats]) -> Sequence[Reading]:
    """Of readings of one relation, which all hold, those that the values leave."""
    if len(readings := _by_rounding(readings, sample)) == 1:
        return readings
    signs = _by_sign(readings, sample), _by_independence(readings, sample)
    pointed_to = {own[0] for own in signs if len(own) == 1}
    return list(pointed_to) if len(pointed_to) == 1 else readings


def decimals(values: Floats) -> float:
    found = decimals_of(values)
    return np.inf if found is None else found


def _by_rounding(readings: Sequence[Reading], sample: Mapping[str, Floats]) -> Sequence[Reading]:
    """A result has room for all that its parts hold, and is no rounder than they are."""
    most = max(decimals(sample[each.column]) for each in readings)
    finest = [each for each in readings if decimals(sample[each.column]) == most]
    if most == np.inf or len(finest) == 1:
        return finest
    if finest[0].sign not in "+-":  # A quotient would not come out so round.
        return [each for each in finest if each.sign == "*"] or finest
    steps = {each: _step(sample[each.column] * 10**most) for each in finest}
    return [each for each in finest if steps[each] == min(steps.values())]


def _step(whole: Floats) -> int:
    return int(np.gcd.reduce(whole[abs(whole) < 2**53].round().astype(np.int64)))


def _by_sign(readings: Sequence[Reading], sample: Mapping[str, Floats]) -> list[Reading]:
    """A difference of two amounts, which alone goes below 0."""
    signed = {name for name in (readings[0].column, *readings[0].parts) if (sample[name] < 0).any()}
    return [each for each in readings if each.sign == "-" and signed == {each.column}]


def _by_independence(readings: Sequence[Reading], sample: Mapping[str, Floats]) -> list[Reading]:
    """A result goes with its parts, so two columns that do not go together are the parts."""
    return [each for each in readings if not _go_together([sample[name] for name in each.parts])]


def _go_together(parts: Sequence[Floats]) -> bool:
    """In rank, or in any way that their quartiles show, such as a spread that grows."""
    from scipy.stats import chi2_contingency, spearmanr

    both = pd.DataFrame(np.transpose(parts)).dropna()
    quartiles = (both.rank(pct=True) * BINS).map(math.ceil)
    counts = pd.crosstab(quartiles.iloc[:, 0], quartiles.iloc[:, -1])
    in_rank = spearmanr(both.iloc[:, 0], both.iloc[:, -1]).pvalue
    return bool(min(in_rank, chi2_contingency(counts).pvalue) < DEPENDENT)
