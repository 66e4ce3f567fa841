"""Finds the columns that are a sum, difference, product or ratio of two others, or a logarithm.

A thousand columns allow billions of formulas. One row rules out nearly all of them at once: for a
result and a first part, the second part must lie in a short range, which is looked up by bisection.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from auditor.data.derivation import Derivation, decimals_of, floats, tolerance
from auditor.data.formula import FUNCTIONS, Formula, in_formula
from auditor.data.formula_readings import Reading, decimals, possible
from auditor.method.space import Floats, Ints

SAMPLE_ROWS = 2000
SIFTING_ROWS = 32
FEWEST_VALUES = 10
"""A column with fewer can meet a formula by chance, or by its rounding alone."""
FEWEST_TELLING_ROWS = 10
"""Each part must make the difference in so many rows, as a constant or a rare flag does not."""
MOST_FILLS = 2
"""How many of a result's different values may stand for "undefined"."""

_LOGARITHMS = ("log", "log1p", "log10", "log2")
_OPERATIONS: dict[str, tuple[np.ufunc, Callable[[Floats, Floats], Floats]]] = {
    # The operation, and its second part given the result and the first.
    "+": (np.add, lambda result, first: result - first),
    "-": (np.subtract, lambda result, first: first - result),
    "*": (np.multiply, lambda result, first: result / first),
    "/": (np.divide, lambda result, first: first / result),
}


def find_formulas(frame: pd.DataFrame, results: Sequence[str]) -> list[Sequence[Reading]]:
    """For each relation that holds on a sample of these numbers, its possible readings.

    Each has one of `results` as its result. Those with one reading come first.
    """
    if len(frame) > SAMPLE_ROWS:
        frame = frame.sample(SAMPLE_ROWS, random_state=0)
    sample = floats(frame, list(frame.columns))
    relations = defaultdict[frozenset[str], dict[str, Reading]](dict)
    for each in _readings(sample, results):
        relations[frozenset([each.column, *each.parts])].setdefault(each.column, each)
    return sorted((possible(list(own.values()), sample) for own in relations.values()), key=len)


def _readings(sample: dict[str, Floats], results: Sequence[str]) -> Iterator[Reading]:
    names, matrix = list(sample), np.array(list(sample.values())).T
    varied = [name for name in results if len(_distinct_rows(sample[name])) >= FEWEST_VALUES]
    ranked = sorted(varied, key=lambda name: (-decimals(sample[name]), name))
    for candidates in (_logarithms, _pairs):
        for name in ranked:
            own = sample[name]
            # Extreme values have the fewest rivals, but the very largest may stand for "unknown".
            rows = _distinct_rows(own)[2:]
            rows = rows[:: max(1, len(rows) // SIFTING_ROWS)]
            slack = tolerance(own, decimals_of(own))[rows]
            others = [other for other in names if other != name]
            values = np.delete(matrix[rows], names.index(name), axis=1)
            with np.errstate(all="ignore"):
                found = list(candidates(values, own[rows], slack))
            for sign, pattern, places in found:
                text = pattern.format(*(in_formula(others[place]) for place in places))
                if _is_convincing(Formula.parse(text), sample, own):
                    yield Reading(name, text, sign)


def _distinct_rows(values: Floats) -> Ints:
    """A row for each finite value, from the largest in size."""
    distinct, rows = np.unique(values, return_index=True)
    order = np.argsort(-abs(distinct), kind="stable")
    return rows[order][np.isfinite(distinct[order])]


def _digits(values: Floats) -> float:
    return float(abs(values[np.isfinite(values)]).mean() * 10 ** decimals(values))


Candidates = Iterator[tuple[str, str, Sequence[int]]]
"""Each an operator, a formula with `{}` for its parts, and their places."""


def _logarithms(values: Floats, own: Floats, slack: Floats) -> Candidates:
    for name in _LOGARITHMS:
        places = np.flatnonzero(abs(FUNCTIONS[name](values[0]) - own[0]) <= slack[0])
        sifted = _sifted(FUNCTIONS[name], places[None], values, own, slack)
        yield from (("", name + "({})", each) for each in sifted)


def _pairs(values: Floats, own: Floats, slack: Floats) -> Candidates:
    order = values[0].argsort(kind="stable")
    finite = order[np.isfinite(values[0, order])]
    for sign, (operation, second) in _OPERATIONS.items():
        known = finite[values[0, finite] != 0] if sign in "*/" else finite  # The result is not 0.
        rising = values[0, known]
        ends = second(own[0] - slack[0], rising), second(own[0] + slack[0], rising)
        start = rising.searchsorted(np.minimum(*ends))
        count = rising.searchsorted(np.maximum(*ends), "right") - start
        seconds = np.arange(count.sum()) + (start - count.cumsum() + count).repeat(count)
        places = np.array([known.repeat(count), known[seconds]])
        if sign in "+*":
            places = places[:, places[0] <= places[1]]
        sifted = _sifted(operation, places, values, own, slack)
        yield from ((sign, f"{{}} {sign} {{}}", each) for each in sifted)


def _sifted(
    operation: np.ufunc, places: Ints, values: Floats, own: Floats, slack: Floats
) -> list[list[int]]:
    """Those that no row rules out. `places` is parts by formulas."""
    undefined = np.zeros(places.shape[1], np.int8)
    for row in range(1, len(own)):
        if not places.size:
            break
        results = operation(*values[row].take(places))
        is_undefined = ~np.isfinite(results)
        undefined += is_undefined
        fits = (abs(results - own[row]) <= slack[row]) | (is_undefined & (undefined <= MOST_FILLS))
        places, undefined = places.compress(fits, axis=1), undefined[fits]
    return sorted(places.T.tolist())


def _is_convincing(formula: Formula, sample: dict[str, Floats], own: Floats) -> bool:
    """Whether it holds, and stops holding when any one part is taken from other rows."""
    parts = {name: sample[name] for name in formula.columns}
    derivation = Derivation.learn(formula, parts, own)
    if derivation.breaches(parts, own).any():
        return False
    exact = formula.evaluate(parts)
    defined = np.isfinite(exact)
    parts, own = {name: values[defined] for name, values in parts.items()}, own[defined]
    order = np.random.default_rng(0).permutation(len(own))
    return all(
        derivation.breaches(parts | {name: values[order]}, own).sum() >= FEWEST_TELLING_ROWS
        for name, values in parts.items()
    ) and not _is_read_backwards(exact[defined], own, parts.values())


def _is_read_backwards(exact: Floats, own: Floats, parts: Iterable[Floats]) -> bool:
    """A term is nearly `amount / payment` even where the payment follows no formula of ours.

    Rounding moves a value by a quarter of a step on average, and this by far less.
    """
    places, errors = decimals_of(own), abs(exact - own)
    if places is None or _digits(own) >= max(map(_digits, parts)):
        return False
    return bool((errors > tolerance(own, None)).any() and errors.mean() * 10**places < 0.1)
