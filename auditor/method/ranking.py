"""Which explainer agrees best over a model's audited rows, and which does not follow the model."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from auditor.method.intervals import Estimate, bootstrap_mean
from auditor.method.space import Floats

GOOD_AGREEMENT = 0.5
"""Below this tau, an explainer puts more than a quarter of all pairs in the wrong order."""

FEWEST_COMPARED = 10
"""On fewer rows than this, a tie would show only that there is no evidence."""

POOR_AGREEMENT = 0.3
"""Correct explanations reach at least twice this, and shuffled ones stay within 0.1 of 0."""
NEARLY_AS_OFTEN, SELDOM = 0.8, 0.2
"""Of the reversal by the principal reasons; and a reversal that is too low to compare with."""

Cell = tuple[str, str]
"""An explainer and a neighbourhood."""


@dataclass(frozen=True)
class Standing:
    cell: Cell
    rows: int
    tau: Estimate
    behind_best: Estimate | None
    """The best cell's tau less this one's, on the rows that both explained."""

    @property
    def tied_with_best(self) -> bool:
        """Or ahead of it, on too few rows to be the best."""
        return self.behind_best is not None and self.behind_best.low <= 0


@dataclass(frozen=True)
class Ranking:
    standings: tuple[Standing, ...]
    """By falling tau."""
    best: Standing
    ceiling: Estimate | None
    behind_ceiling: Estimate | None

    @property
    def good(self) -> bool:
        return self.best.tau.value >= GOOD_AGREEMENT


def rank_explainers(
    taus: Mapping[Cell, Floats], ceiling: Floats, weights: Floats
) -> Ranking | None:
    """Each array has one entry for each audited row, NaN where there is no figure."""
    means = {cell: mean for cell, tau in taus.items() if (mean := bootstrap_mean(tau, weights))}
    if not means:
        return None
    rows = {cell: int(np.count_nonzero(~np.isnan(taus[cell]))) for cell in means}
    order = sorted(means, key=lambda cell: (-means[cell].value, cell))
    # A mean over a few rows can be high by luck, or because those rows were the easy ones.
    best = next(cell for cell in order if rows[cell] >= 0.8 * max(rows.values()))
    compared = [cell for cell in order if rows[cell] >= min(FEWEST_COMPARED, rows[best])]
    behind = {cell: bootstrap_mean(taus[best] - taus[cell], weights) for cell in compared}
    standings = tuple(Standing(cell, rows[cell], means[cell], behind.get(cell)) for cell in order)
    return Ranking(
        standings,
        standings[order.index(best)],
        bootstrap_mean(ceiling, weights),
        bootstrap_mean(ceiling - taus[best], weights),
    )


def explainer_fault(
    taus: Floats, reversal: Floats, principal_reversal: Floats, weights: Floats
) -> Literal["reversed", "unrelated"] | None:
    """What is wrong with an explainer, from each row's `tau_influence` and reversals at 2.

    A list of only the first few features has a low tau on a wide table, however right it is.
    So an explainer is not called unrelated if its first two reverse about as much as ours.
    """
    tau = bootstrap_mean(taus, weights)
    if not tau or tau.high >= POOR_AGREEMENT or np.count_nonzero(~np.isnan(taus)) < FEWEST_COMPARED:
        return None
    if tau.high < 0 and tau.value < -POOR_AGREEMENT:
        return "reversed"
    both = ~np.isnan(reversal + principal_reversal)
    theirs, ours = (weights[both] @ each[both] for each in (reversal, principal_reversal))
    works = tau.low > 0 and ours > SELDOM * weights[both].sum() and theirs >= NEARLY_AS_OFTEN * ours
    return None if works else "unrelated"
