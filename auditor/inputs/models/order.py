"""Checks the order of the columns, for a model that takes them by position."""

import logging
from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from pandas.api import types
from scipy.optimize import linear_sum_assignment

from auditor.errors import ModelError
from auditor.inputs.models.answers import Answer
from auditor.inputs.models.base import Model
from auditor.inputs.models.trials import differ, spread, trial
from auditor.method.space import Floats

log = logging.getLogger(__name__)

TRIAL_ROWS = 1000
FEWEST_ROWS = 100
MOST_SWAPS = 100
# What it costs to give the model a column in some place. Another order must save CLEAR_GAIN.
MISFIT, OUTSIDE, UNKNOWN, MOVED = 1.0, 0.6, 0.6, 0.04
CLEAR_GAIN = 0.9
FAR = 2
"""A misfit lies beyond a column's range by this many times its width."""
LEAST_RISE = 0.1
"""In the correlation with the target; and it must be five standard errors too."""
WELL = 0.6
"""The correlation that it must reach. By luck a weak model matches one good column, but no more."""


def check_order(model: Model, given: pd.DataFrame, target: "pd.Series[str] | None") -> None:
    """Refuse an order where another is clearly the model's, and otherwise say which is assumed."""
    if model.columns is not None or given.shape[1] < 2:
        return
    rows = spread(given, TRIAL_ROWS)
    own, rotated = trial(model, rows), trial(model, rows[np.roll(rows.columns, 1)])
    if own and rotated and not differ(own, rotated).any() and model.width is None:
        return  # A function or a server that goes by the names.
    if len(rows) >= FEWEST_ROWS:
        if order := _order_learnt(model, given):
            raise _refusal("What it recorded in training fits", given, order)
        if own and target is not None and (order := _order_predicting(model, rows, own, target)):
            raise _refusal("It predicts the target clearly better with", given, order)
    log.warning(
        "The model has no input names, so it is given the columns in this order: %s.",
        ", ".join(given.columns),
    )


def _refusal(evidence: str, given: pd.DataFrame, order: Sequence[str]) -> ModelError:
    moves = [
        f"{new!r} in place of {old!r}" for old, new in zip(given, order, strict=True) if old != new
    ]
    return ModelError(
        "The model takes columns by position, and the reference seems to have them in another "
        f"order. {evidence} {', '.join(moves[:4])}{' and so on' if moves[4:] else ''}; "
        "give the reference in the order of training, or the model as a function that picks "
        "its columns by name."
    )


def _order_learnt(model: Model, given: pd.DataFrame) -> list[str] | None:
    """Drift can make a column misfit, but seldom makes two columns fit each other's place."""
    varied = [place for place, name in enumerate(given) if given[name].nunique() > 1]
    levels = [set(column.levels) for column in model.by_position] or [set()] * given.shape[1]
    if not varied or not (model.typical or any(levels)):
        return None
    typical = np.array([model.typical.get(place, np.nan) for place in varied])
    costs = np.column_stack(
        [_costs(given.iloc[:, place], typical, [levels[at] for at in varied]) for place in varied]
    )
    own = np.diag(costs) == MISFIT
    costs += MOVED
    np.fill_diagonal(costs, own * MISFIT)
    places, columns = linear_sum_assignment(costs)
    if np.trace(costs) - costs[places, columns].sum() < CLEAR_GAIN:
        return None
    order = np.array(given.columns)
    order[varied] = order[varied][columns]
    return list(order)


def _costs(values: "pd.Series[float]", typical: Floats, levels: Sequence[set[str]]) -> Floats:
    """Of giving this column in each place."""
    if not types.is_numeric_dtype(values.dtype):
        found = set(values.dropna().unique())
        costs = [MISFIT * found.isdisjoint(each) if each else UNKNOWN for each in levels]
        return np.array(costs)
    numbers = values.astype(float).replace([-np.inf, np.inf], np.nan)
    low, high = numbers.min(), numbers.max()
    beyond = np.maximum(low - typical, typical - high)
    cases = [np.isnan(typical), beyond > FAR * (high - low), beyond > 0]
    return np.select(cases, [UNKNOWN, MISFIT, OUTSIDE], 0.0)


def _order_predicting(
    model: Model, rows: pd.DataFrame, own: Answer, target: "pd.Series[str]"
) -> list[str] | None:
    """An order in which the model predicts well, and clearly better than in the one given."""
    labels = target[rows.index]
    error = 1 / np.sqrt(max(labels.count(), 1))
    best, best_order = max(WELL, _correlation(own, labels) + max(LEAST_RISE, 5 * error)), None
    for order in _other_orders(list(rows.columns)) if best < 1 else ():
        if (answer := trial(model, rows[order])) and (found := _correlation(answer, labels)) > best:
            best, best_order = found, order
    return best_order


def _other_orders(names: list[str]) -> list[list[str]]:
    pairs = list(combinations(names, 2))
    chosen = [pairs[at] for at in np.random.default_rng(0).permutation(len(pairs))[:MOST_SWAPS]]
    swapped = [[{a: b, b: a}.get(name, name) for name in names] for a, b in chosen]
    return [sorted(names), names[::-1], names[1:] + names[:1], names[-1:] + names[:-1], *swapped]


def _correlation(answer: Answer, labels: "pd.Series[str]") -> float:
    """The correlation ratio, which needs no match between the model's classes and the labels."""
    if answer.scores is None:
        signal = pd.get_dummies(answer.labels, dtype=float)
    else:
        signal = pd.DataFrame(answer.scores).rank()
    signal = signal.set_axis(labels.index)[labels.notna()]
    explained = signal.groupby(labels).transform("mean").var().sum()
    return float(np.sqrt(explained / (signal.var().sum() or 1)))
