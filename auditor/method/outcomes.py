"""How well some decisions foretold their outcomes. Positive means adverse."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from auditor.method.groups.measures import area_under_curve
from auditor.method.groups.results import FALSE_NEGATIVES, FALSE_POSITIVES, FEWEST_ROWS
from auditor.method.intervals import Estimate, effective_counts, proportion
from auditor.method.space import Bools, Floats, Ints

BASE_RATE, ACCURACY, AUC = "base_rate", "accuracy", "auc"


@dataclass(frozen=True)
class OutcomeFigures:
    rows: int
    measures: dict[str, Estimate]
    """Without those for which there are too few rows."""
    ks: float | None = None

    @property
    def gini(self) -> float | None:
        return 2 * self.measures[AUC].value - 1 if AUC in self.measures else None


@dataclass(frozen=True, eq=False)
class KnownOutcomes:
    """Decisions whose outcomes are known."""

    adverse: Bools
    happened: Bools
    """Whether the outcome was the adverse one."""
    scores: Floats | None
    """Only their order matters. They rise toward the adverse decision."""
    weights: Floats

    def take(self, rows: Ints | Bools) -> "KnownOutcomes":
        scores = None if self.scores is None else self.scores[rows]
        return KnownOutcomes(self.adverse[rows], self.happened[rows], scores, self.weights[rows])

    def figures(self, errors: bool) -> OutcomeFigures:
        """`errors` is false where only one decision is ever followed by an outcome."""
        everyone, happened = np.ones_like(self.happened), self.happened
        shares = {BASE_RATE: (happened, everyone)}
        if errors:
            shares[ACCURACY] = (self.adverse == happened, everyone)
            shares[FALSE_POSITIVES] = (self.adverse, ~happened)
            shares[FALSE_NEGATIVES] = (~self.adverse, happened)
        measures = {
            name: proportion(*effective_counts(hits[among], self.weights[among]))
            for name, (hits, among) in shares.items()
            if among.sum() >= FEWEST_ROWS
        }
        if self.scores is None or min(happened.sum(), (~happened).sum()) < FEWEST_ROWS:
            return OutcomeFigures(len(happened), measures)
        auc, ks = _separation(self.scores, happened, self.weights)
        return OutcomeFigures(len(happened), measures | {AUC: auc}, ks)


def _separation(scores: Floats, happened: Bools, weights: Floats) -> tuple[Estimate, float]:
    """The AUC, and the widest gap between the two outcomes' distributions of scores."""
    order = scores.argsort()
    scores, happened, weights = scores[order], happened[order], weights[order]
    high, low = weights[happened], weights[~happened]
    auc, variance = area_under_curve(scores[happened], high, scores[~happened], low)
    trials = auc * (1 - auc) / variance if variance > 1e-12 else min(len(high), len(low))
    gaps = np.where(happened, weights / high.sum(), -weights / low.sum()).cumsum()
    last_of_ties = np.append(scores[1:] != scores[:-1], True)
    return proportion(auc * trials, trials), float(np.abs(gaps[last_of_ties]).max())


def pooled(estimates: Sequence[Estimate], rows: Sequence[int]) -> Estimate:
    """The mean of independent estimates, each weighted by its rows."""
    shares = np.array(rows) / sum(rows)
    values, lows, highs = np.array([(e.value, e.low, e.high) for e in estimates]).T
    value = float(shares @ values)
    below, above = (math.hypot(*shares * (ends - values)) for ends in (lows, highs))
    return Estimate(value, value - below, value + above)
