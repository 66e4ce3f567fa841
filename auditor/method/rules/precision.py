"""Rules checked against the model, on draws that are made to meet them."""

from dataclasses import dataclass, replace

import numpy as np

from auditor.method.draws import Draws
from auditor.method.intervals import Estimate, wilson
from auditor.method.rules.miner import Miner
from auditor.method.rules.results import Condition, Rule
from auditor.method.space import Inside, Ints

DRAWS = 100


@dataclass(frozen=True)
class ModelCheck:
    """What it takes to check rules against a model."""

    inside: Inside
    draws: Draws
    rng: np.random.Generator


def with_precision(miner: Miner, rules: tuple[Rule, ...], check: ModelCheck) -> tuple[Rule, ...]:
    """The rules with their precision, from one call of the model."""
    inside, rng = check.inside, check.rng
    draws = check.draws.sample(DRAWS * len(rules), rng).reshape(len(rules), DRAWS, -1)
    for rule, own_draws in zip(rules, draws, strict=True):
        for condition in rule.conditions:
            own_draws[:, condition.feature] = _codes_meeting(miner, condition, rng)
    shares = inside(draws.reshape(-1, miner.space.width)).reshape(len(rules), DRAWS).mean(axis=1)
    estimates = np.column_stack([shares, *wilson(shares, DRAWS)]).tolist()
    return tuple(
        replace(rule, precision=Estimate(*estimate))
        for rule, estimate in zip(rules, estimates, strict=True)
    )


def _codes_meeting(miner: Miner, condition: Condition, rng: np.random.Generator) -> Ints | int:
    if condition.code is not None:
        return condition.code
    scale = miner.scales[condition.feature]
    first = 0 if condition.low is None else scale.values.searchsorted(condition.low)
    stop = -1 if condition.high is None else scale.values.searchsorted(condition.high, "right")
    ranks = rng.integers(scale.rows_below[first], scale.rows_below[stop], DRAWS)
    return scale.codes[scale.rows_below.searchsorted(ranks, "right") - 1]
