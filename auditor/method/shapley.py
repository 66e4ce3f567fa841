"""Interventional Shapley values, one small game for each background row.

A background row that differs from the audited row in k features is a game of only k players.
Small games are enumerated. Larger ones follow random orders of the players, forward and reversed,
which is exact for interactions of up to two features.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from math import comb

import numpy as np

from auditor.method.batching import batches, split_like
from auditor.method.space import Bools, Codes, Floats, Ints

Output = Callable[[Codes], Floats]

ALWAYS_ENUMERATED = 4


@dataclass(frozen=True)
class _Games:
    """Coalitions to ask the model about, and how its answers become each game's values."""

    games: Ints
    coalitions: Codes
    settle: Callable[[Floats], Floats]


def shapley_by_row(
    output: Output, row: Codes, background: Codes, pairs: int, rng: np.random.Generator
) -> Floats:
    """Each background row's Shapley values, spending at most `pairs` pairs of orders on each.

    Their mean is the explanation. Each row's values sum to `output(row)` less its own output.
    """
    most_players = max(int((background != row).sum(axis=1).max()), 1)
    parts = batches(len(background), 2 * pairs * most_players * len(row))
    return np.concatenate([_solve(output, row, background[part], pairs, rng) for part in parts])


def _solve(
    output: Output, row: Codes, background: Codes, pairs: int, rng: np.random.Generator
) -> Floats:
    players = (background != row).sum(axis=1)
    small = (players <= ALWAYS_ENUMERATED) | (2.0**players <= 2 * pairs * players)
    plans = [
        _enumerated(row, background, np.flatnonzero(players == count), count)
        for count in np.unique(players[small]).tolist()
    ]
    if not small.all():
        plans.append(_permuted(row, background, np.flatnonzero(~small), pairs, rng))
    answers = output(np.concatenate([plan.coalitions for plan in plans]))
    values = np.zeros(background.shape)
    for plan, its_answers in zip(
        plans, split_like(answers, (plan.coalitions for plan in plans)), strict=True
    ):
        values[plan.games] = plan.settle(its_answers)
    return values


def _enumerated(row: Codes, background: Codes, games: Ints, players: int) -> _Games:
    rows = background[games]
    differs = rows != row
    members, without, weights = _subsets(players)
    joined = np.zeros((len(members), *rows.shape), bool)
    joined[:, differs] = np.tile(members, len(rows))

    def settle(answers: Floats) -> Floats:
        worth = answers.reshape(len(members), len(rows)).T
        gains = worth[:, without + (1 << np.arange(players))[:, None]] - worth[:, without]
        values = np.zeros(rows.shape)
        values[differs] = (gains * weights).sum(axis=2).ravel()
        return values

    return _Games(games, np.where(joined, row, rows).reshape(-1, len(row)), settle)


@cache
def _subsets(players: int) -> tuple[Bools, Ints, Floats]:
    """Each subset's members; and for each player, the subsets without it and their weights."""
    members = (np.arange(2**players)[:, None] >> np.arange(players)) & 1 == 1
    without = np.nonzero(~members.T)[1].reshape(players, 2**players // 2)
    by_size = np.array([1 / (players * comb(players - 1, size)) for size in range(players)])
    return members, without, by_size[members.sum(axis=1)[without]]


def _permuted(
    row: Codes, background: Codes, games: Ints, pairs: int, rng: np.random.Generator
) -> _Games:
    rows = np.tile(background[games], (2 * pairs, 1))
    differs = rows != row
    players = differs.sum(axis=1)
    keys = rng.random((pairs * len(games), len(row)))
    turn = np.where(differs, np.concatenate([keys, -keys]), np.inf).argsort(axis=1).argsort(axis=1)
    starts = np.cumsum(players + 1) - (players + 1)
    walk = np.arange(len(rows)).repeat(players + 1)
    step = np.arange(len(walk)) - starts[walk]

    def settle(answers: Floats) -> Floats:
        gains = np.diff(answers)[np.where(differs, starts[:, None] + turn, 0)] * differs
        values: Floats = gains.reshape(2 * pairs, len(games), -1).mean(axis=0)
        return values

    joined = turn.astype(np.int16)[walk] < step.astype(np.int16)[:, None]
    return _Games(games, np.where(joined, row, rows[walk]), settle)
