"""How far the inputs give a group away, and what a protected input does by itself."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from auditor.method.batching import ask
from auditor.method.groups.measures import area_under_curve
from auditor.method.groups.results import SMALLEST_GROUP
from auditor.method.intervals import Estimate, proportion
from auditor.method.space import Bools, Codes, Ints, Space

MOST_BANDS = 12
ROWS_OF_A_GROUP = 3000
MOST_INPUTS = 40
"""Of a wider table, the classifier gets those that go most with the group one at a time."""
_MOST_LEVELS = 100


@dataclass(frozen=True)
class Predictability:
    auc: Estimate
    """On held-out rows: 0.5 where the inputs say nothing of the group, 1 where they say all."""
    losses: dict[int, float]
    """By feature, the AUC that is lost when it is shuffled; the largest first."""


@dataclass(frozen=True)
class Switches:
    """The shares of a group's rows whose decision changes with one input alone."""

    to_favourable: Estimate
    to_adverse: Estimate


def association(first: NDArray[Any], second: NDArray[Any]) -> float:
    """Cramér's V from 0 to 1, with Bergsma's correction for what chance alone gives."""
    rows, columns = (_bands(values) for values in (first, second))
    table = np.zeros((rows.max() + 1, columns.max() + 1))
    np.add.at(table, (rows, columns), 1)
    total, free = len(rows), np.array(table.shape) - 1
    scale = (free - free**2 / max(total - 1, 1)).min()
    if scale <= 0:
        return 0.0
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / total
    phi_squared = ((table - expected) ** 2 / expected).sum() / total
    return float(np.sqrt(np.clip((phi_squared - free.prod() / (total - 1)) / scale, 0, 1)))


def _bands(values: NDArray[Any]) -> NDArray[np.intp]:
    if values.dtype.kind == "f" and len(np.unique(values)) > MOST_BANDS:
        edges = np.nanquantile(values, np.linspace(0, 1, MOST_BANDS + 1)[1:-1])
        values = np.where(np.isnan(values), -1, np.searchsorted(edges, values))
    return np.asarray(pd.factorize(values, use_na_sentinel=False)[0])


def input_values(space: Space, rows: Codes, feature: int) -> NDArray[Any]:
    """Numbers, or else levels that are numbered by falling frequency and not by their codes."""
    if (numbers := space.features[feature].numbers) is not None:
        values = numbers[rows[:, feature]]
        return np.where(np.isfinite(values), values, np.nan)
    levels = pd.factorize(rows[:, feature])[0]
    ranks = np.argsort(np.argsort(-np.bincount(levels), kind="stable"))
    return np.minimum(ranks, _MOST_LEVELS)[levels]


def predictability(
    space: Space,
    rows: Codes,
    features: list[int],
    in_group: Bools,
    people: Ints,
    rng: np.random.Generator,
) -> Predictability | None:
    """How well boosted trees on `features` tell the rows `in_group` from the others.

    Each person gives one row, or the trees could know people again in the held-out half.
    """
    from sklearn.ensemble import HistGradientBoostingClassifier

    first = ~pd.Series(people).duplicated().to_numpy()
    sides = [np.flatnonzero(first & own) for own in (in_group, ~in_group)]
    if min(map(len, sides)) < SMALLEST_GROUP:
        return None
    chosen = np.concatenate([rng.permutation(side)[:ROWS_OF_A_GROUP] for side in sides])
    labels, held_out = in_group[chosen], np.arange(len(chosen)) % 2 == 1
    values = {j: input_values(space, rows[chosen], j) for j in features}
    alone = {j: association(own[~held_out], labels[~held_out]) for j, own in values.items()}
    varied = [j for j in features if pd.Series(values[j][~held_out]).nunique(dropna=False) > 1]
    if not (used := sorted(varied, key=lambda j: -alone[j])[:MOST_INPUTS]):
        return None
    table = np.column_stack([values[j] for j in used]).astype(float)
    trees = HistGradientBoostingClassifier(
        learning_rate=0.2,
        max_iter=30,
        max_leaf_nodes=12,
        min_samples_leaf=10,
        categorical_features=[space.features[j].numbers is None for j in used],
        random_state=0,
    ).fit(table[~held_out], labels[~held_out])
    table, labels = table[held_out], labels[held_out]

    def held_out_auc(shuffled: int | None = None) -> tuple[float, float]:
        given = table.copy()
        if shuffled is not None:
            rng.shuffle(given[:, shuffled])
        scores = trees.decision_function(given)
        own, other = scores[labels], scores[~labels]
        return area_under_curve(own, np.ones(len(own)), other, np.ones(len(other)))

    auc, variance = held_out_auc()
    trials = auc * (1 - auc) / variance if variance > 1e-12 else min(map(len, sides)) / 2
    losses = {j: auc - held_out_auc(place)[0] for place, j in enumerate(used)}
    ranked = dict(sorted(losses.items(), key=lambda pair: -pair[1]))
    return Predictability(proportion(auc * trials, trials), ranked)


def switches(
    rows: Codes,
    adverse: Bools,
    feature: int,
    others: Codes,
    is_adverse: Callable[[Codes], Bools],
    rng: np.random.Generator,
) -> Switches:
    """Gives each row one of the values `others` for `feature`, and changes nothing else."""
    chosen = rng.permutation(len(rows))[:ROWS_OF_A_GROUP]
    changed, before = rows[chosen], adverse[chosen]
    changed[:, feature] = rng.choice(others, len(chosen))
    after = ask(is_adverse, changed)
    return Switches(
        proportion(int((before & ~after).sum()), len(chosen)),
        proportion(int((~before & after).sum()), len(chosen)),
    )
