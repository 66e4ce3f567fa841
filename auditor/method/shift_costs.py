"""How many decisions a shift in the inputs changed, and whose.

Nobody knows what the rows would have held. But a bin that holds too many rows must hold some that
belong in the bins with too few. So each row is given values from those, as likely as they are for
reference rows like it, and the model is asked again.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from auditor.method.batching import ask, batches
from auditor.method.space import Bools, Codes, Decide, Floats, Ints

MOST_DRAWS = 64
MOST_MODEL_ROWS, MOST_MODEL_VALUES = 1_000_000, 200_000_000
FEWEST_ROWS = 200
CLEARLY = 3.0
"""Standard errors by which a bin has clearly moved."""
FITTED_ROWS, FITTED_VALUES, SMALLEST_LEAF = 20_000, 2_000_000, 40
MOST_TREES = 10
"""With more shifts than this, a row's former values are drawn whatever its others are."""
PRIOR_ROWS = 10
REJECTED = -1


@dataclass(frozen=True, eq=False)
class BinnedRows:
    codes: Codes
    bins: Ints
    """The bin of each of those cells."""


@dataclass(frozen=True, eq=False)
class Shifted:
    """One feature's counts by bin: as they should be, and as they are over the whole table."""

    feature: int
    before: Ints
    after: Ints


@dataclass(frozen=True, eq=False)
class Costs:
    """For the first rows of those given, the chance that each got another decision."""

    chances: Floats
    """Through all the shifts together."""
    by_feature: Floats
    """A row for each shift: had it been the only one."""


def shift_costs(
    shifts: Sequence[Shifted],
    rows: BinnedRows,
    decisions: Ints,
    reference: BinnedRows,
    decide: Decide,
    rng: np.random.Generator,
) -> Costs:
    """`rows` are in random order. `decide` and `decisions` hold -1 for a row that is rejected."""
    budget = min(MOST_MODEL_ROWS, MOST_MODEL_VALUES // rows.codes.shape[1]) // (len(shifts) + 1)
    count = min(len(decisions), max(budget, FEWEST_ROWS))
    draws = int(np.clip(budget // count, 1, MOST_DRAWS))
    codes, decisions = rows.codes[:count], decisions[:count]
    features = [each.feature for each in shifts]
    steady = np.delete(np.arange(codes.shape[1]), features)
    if len(shifts) > MOST_TREES:
        steady = steady[:0]
    values = np.stack(
        [_former_values(each, rows, reference, steady, (draws, count), rng) for each in shifts], -1
    )

    changed = np.zeros((len(shifts) + 1, count))
    for part in batches(draws, codes.size):
        changed += _changes(values[part], features, codes, decisions, decide).sum(axis=1)
    return Costs(changed[0] / draws, changed[1:] / draws)


def _changes(
    former: Codes, features: list[int], codes: Codes, decisions: Ints, decide: Decide
) -> Bools:
    """For all the shifts and then each alone, by draws and rows: whether the decision changed."""
    arrived = codes[:, features]

    def decided(cells: Codes) -> Ints:
        """A row that was rejected is not asked about again: a model is slow to say which."""
        result = np.tile(decisions, (len(cells), 1))
        asked = (cells != arrived).any(axis=2) & (decisions != REJECTED)
        if asked.any():
            rows = codes[np.nonzero(asked)[1]]
            rows[:, features] = cells[asked]
            answers = ask(decide, rows)
            result[asked] = np.where(answers == REJECTED, result[asked], answers)
        return result

    restored = decided(former)
    alone = (decided(np.where(mask, arrived, former)) for mask in np.eye(len(features), dtype=bool))
    mended = np.moveaxis(former != arrived, 2, 0) & (decisions == REJECTED)
    by_feature = (np.array(list(alone)) != restored) | mended
    return np.concatenate([[(restored != decisions) | mended.any(axis=0)], by_feature])


def _former_values(
    shift: Shifted,
    rows: BinnedRows,
    reference: BinnedRows,
    steady: Ints,
    shape: tuple[int, int],
    rng: np.random.Generator,
) -> Codes:
    """Draws by rows: what each row may have held, which for many is what it holds."""
    draws, count = shape
    own, theirs = rows.bins[:count, shift.feature], reference.bins[:, shift.feature]
    now, former = shift.after / shift.after.sum(), _without_noise(shift.before, shift.after)
    sizes = np.bincount(theirs, minlength=len(now))
    lost, gained = np.maximum(former - now, 0) * (sizes > 0), np.maximum(now - former, 0)
    lifts = _lifts(reference.bins[:, steady], theirs, sizes, rows.bins[:count, steady])

    # Bayes' rule: the row came from one of the bins that lost rows, or else (last) has not moved.
    came = lifts * lost * gained[own, None] / (gained.sum() or 1)
    stayed = lifts[np.arange(count), own] * np.minimum(now, former)[own]
    weights = np.column_stack([came, np.maximum(stayed, np.finfo(float).tiny)])
    edges = (weights / weights.sum(axis=1, keepdims=True)).cumsum(axis=1)[:, :-1]
    # Evenly spaced, so that a few draws give a row's chance closely.
    picks = (rng.permutation(draws)[:, None] + rng.random(count)) / draws
    bins = np.array([(each[:, None] >= edges).sum(axis=1) for each in picks])

    moved = bins < len(now)
    in_order = reference.codes[theirs.argsort(kind="stable"), shift.feature]
    values = np.tile(rows.codes[:count, shift.feature], (draws, 1))
    starts = sizes.cumsum() - sizes
    values[moved] = in_order[starts[bins[moved]] + rng.integers(sizes[bins[moved]])]
    return values


def _without_noise(before: Ints, after: Ints) -> Floats:
    """The former share of each bin that clearly moved. The others make room evenly.

    Otherwise the chance differences between two samples would be costed too.
    """
    old, new = before / before.sum(), after / after.sum()
    pooled = (before + after) / (before.sum() + after.sum())
    errors = np.sqrt(pooled * (1 - pooled) * (1 / before.sum() + 1 / after.sum()))
    sizes = np.abs(new - old) / np.maximum(errors, np.finfo(float).tiny)
    moved = sizes >= min(CLEARLY, sizes.max() / 2)
    rest = np.where(moved, 0, new if new[~moved].any() else old)
    return np.asarray(np.where(moved, old, rest * old[~moved].sum() / (rest.sum() or 1)))


def _lifts(predictors: Ints, bins: Ints, sizes: Ints, rows: Ints) -> Floats:
    """Rows by bins: how many times likelier the bin is in reference rows like it than in all."""
    from sklearn.tree import DecisionTreeClassifier

    if not predictors.shape[1]:
        return np.ones((len(rows), len(sizes)))
    fitted = slice(None, None, -(-len(bins) // min(FITTED_ROWS, FITTED_VALUES // rows.shape[1])))
    tree = DecisionTreeClassifier(min_samples_leaf=SMALLEST_LEAF, random_state=0)
    leaves = tree.fit(predictors[fitted], bins[fitted]).apply(predictors[fitted])
    counts = np.zeros((tree.tree_.node_count, len(sizes)))
    np.add.at(counts, (leaves, bins[fitted]), 1)
    shares = sizes / sizes.sum()
    likely = (counts + PRIOR_ROWS * shares) / (counts.sum(axis=1, keepdims=True) + PRIOR_ROWS)
    lifts = np.divide(likely, shares, out=np.ones_like(likely), where=sizes > 0)
    return np.asarray(lifts[tree.apply(rows)])
