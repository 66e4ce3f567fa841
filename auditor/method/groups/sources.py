"""Each feature's Shapley share of the gap between two groups' rates of the adverse decision.

A row of the group is paired with a row of the control group, and one is turned into the other a
feature at a time, in a random order and in its reverse. A feature's share is its mean step in the
decision. Pairs are drawn by their two decisions, whose frequencies are known from the whole table,
so the shares add up to that table's gap exactly.
"""

from collections.abc import Callable
from itertools import product

import numpy as np

from auditor.method.batching import batches, distinct
from auditor.method.groups.results import FEWEST_ROWS
from auditor.method.intervals import Estimate, Z
from auditor.method.space import Bools, Codes, Floats, Ints

MODEL_ROWS = 60_000
FEWEST_PAIRS, MOST_PAIRS = 100, 3000


def gap_shares(
    weights: Floats,
    adverse: Bools,
    at_hand: Ints,
    rows: Codes,
    is_adverse: Callable[[Codes], Bools],
    rng: np.random.Generator,
) -> list[Estimate] | None:
    """By feature; None where too few rows are at hand, or none with a decision that is needed.

    `weights` are the group's less the control group's, and `adverse` the decisions, for the whole
    table. `rows` are the inputs of a random part of it, which stands at the places `at_hand`.
    The intervals allow for the rows being a sample as well as the pairs, and err on the wide side.
    """
    sides = [np.maximum(weights, 0), np.maximum(-weights, 0)]
    if min(np.count_nonzero(side[at_hand]) for side in sides) < FEWEST_ROWS:
        return None
    scale = sides[0].sum()  # Above 1 where estimated membership leaves the sides mixed.
    budget = np.clip(MODEL_ROWS // (2 * rows.shape[1]), FEWEST_PAIRS, MOST_PAIRS)
    means, squares, noise = np.zeros((3, rows.shape[1]))
    for ends in product((False, True), repeat=2):
        strata = [side * (adverse == end) for side, end in zip(sides, ends, strict=True)]
        if not (frequency := strata[0].sum() * strata[1].sum() / scale**2):
            continue
        if not all(each[at_hand].any() for each in strata):
            return None
        count = int(budget * (frequency + 0.25) / 2)
        own, control = (rows[_draw(each[at_hand], count, rng)] for each in strata)
        steps = _mean_steps(own, control, ends, is_adverse, rng)
        means += frequency * steps.mean(axis=0)
        squares += frequency * (steps**2).mean(axis=0)
        noise += frequency**2 * steps.var(axis=0, ddof=1) / count
    fewest = min(side[at_hand].sum() ** 2 / (side[at_hand] ** 2).sum() for side in sides)
    spreads = Z * np.sqrt(noise + np.maximum(squares - means**2, 0) / fewest)
    ends_ = scale * np.column_stack([means, means - spreads, means + spreads])
    return [Estimate(*each) for each in ends_.tolist()]


def _draw(weights: Floats, count: int, rng: np.random.Generator) -> Ints:
    """Evenly spaced draws, so that each row is used as nearly in proportion as can be."""
    sums = weights.cumsum()
    points = (np.arange(count) + rng.random()) / count * sums[-1]
    return rng.permutation(sums.searchsorted(points))


def _mean_steps(
    own: Codes,
    control: Codes,
    ends: tuple[bool, ...],
    is_adverse: Callable[[Codes], Bools],
    rng: np.random.Generator,
) -> Floats:
    """Pairs by features. `ends` are the decisions of the group's rows and of the control's."""
    count, width = own.shape
    turns = rng.permuted(np.tile(np.arange(width), (count, 1)), axis=1)
    steps = np.zeros((count, width))
    for order, part in product((turns, width - 1 - turns), batches(count, width**2)):
        taken = order[part, None, :] < np.arange(1, width)[:, None]
        between = np.where(taken, own[part, None], control[part, None]).reshape(-1, width)
        path = np.empty((len(taken), width + 1))
        path[:, -1], path[:, 0] = ends
        if len(between):
            first, places = distinct(between)
            path[:, 1:-1] = is_adverse(between[first])[places].reshape(len(taken), -1)
        steps[part] += np.take_along_axis(np.diff(path), order[part], axis=1) / 2
    return steps
