"""Rules checked against the model: on draws that meet them, and on draws that are made to."""

from dataclasses import dataclass, replace

import numpy as np

from auditor.method.batching import split_like
from auditor.method.draws import Draws, draw_pool
from auditor.method.intervals import share_of
from auditor.method.rules.meeting import first_meeting
from auditor.method.rules.miner import Miner
from auditor.method.rules.results import Condition, Rule
from auditor.method.space import Codes, Inside, Ints

DRAWS = 100


@dataclass(frozen=True)
class ModelCheck:
    """What it takes to check rules against a model."""

    inside: Inside
    draws: Draws
    rng: np.random.Generator
    pool: Codes | None = None
    """From `draw_pool`, where many rows are to share one."""
    rounded_pool: Codes | None = None


def with_precision(miner: Miner, rules: tuple[Rule, ...], check: ModelCheck) -> tuple[Rule, ...]:
    """The rules with both kinds of precision, from one call of the model."""
    space, rng = miner.space, check.rng
    pool = draw_pool(space, check.draws, rng) if check.pool is None else check.pool
    rounded = space.rounded(pool) if check.rounded_pool is None else check.rounded_pool
    samples = []
    for rule in rules:
        forced = pool[:DRAWS].copy()
        for condition in rule.conditions:
            forced[:, condition.feature] = _codes_meeting(miner, condition, rng)
        meeting = first_meeting(space, rounded, rule.conditions, DRAWS)
        samples += [pool.take(meeting, axis=0), forced]
    shares = [share_of(each) for each in split_like(check.inside(np.concatenate(samples)), samples)]
    return tuple(
        replace(rule, precision=falling, forced_precision=forced)
        for rule, falling, forced in zip(rules, shares[::2], shares[1::2], strict=True)
    )


def _codes_meeting(miner: Miner, condition: Condition, rng: np.random.Generator) -> Ints | int:
    if condition.code is not None:
        return condition.code
    scale = miner.scales[condition.feature]
    first = 0 if condition.low is None else scale.values.searchsorted(condition.low)
    stop = -1 if condition.high is None else scale.values.searchsorted(condition.high, "right")
    ranks = rng.integers(scale.rows_below[first], scale.rows_below[stop], DRAWS)
    return scale.codes[scale.rows_below.searchsorted(ranks, "right") - 1]
