"""Interventional Shapley values, one small game for each background row.

A background row that differs from the audited row in k features is a game of only k players.
Small games are enumerated. Larger ones follow random orders of the players, forward and reversed,
which is exact for interactions of up to two features.
"""

from collections.abc import Callable

import numpy as np

from auditor.method.batching import batches
from auditor.method.jit import bit_count, compilable, compiled, copy_into, pick_next
from auditor.method.space import Bools, Codes, Floats, Ints

Output = Callable[[Codes], Floats]

ALWAYS_ENUMERATED = 4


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
    small = (players <= ALWAYS_ENUMERATED) | (2.0 ** players.clip(max=64) <= 2 * pairs * players)
    sizes = 2 * pairs * (players + 1)
    sizes[small] = 2 ** players[small]
    coalitions, joiners = (
        np.empty((sizes.sum(), len(row)), np.int32),
        np.empty(sizes.sum(), np.intp),
    )
    uniforms = rng.random(pairs * players[~small].sum())
    _coalitions(row, background, small, pairs, uniforms, coalitions, joiners)
    values = np.zeros(background.shape)
    _settle(row, background, small, pairs, output(coalitions).astype(float), joiners, values)
    return values


@compiled
def _coalitions(
    row: Codes,
    background: Codes,
    enumerated: Bools,
    pairs: int,
    uniforms: Floats,
    coalitions: Codes,
    joiners: Ints,
) -> None:
    """Each game's in turn. Along an order, `joiners` has the player that each one gained."""
    room, place, used = np.empty(len(row), np.intp), 0, 0
    for game, theirs in enumerate(background):
        players = _players(row, theirs, room)
        for subset in range(1 << len(players) if enumerated[game] else 0):
            copy_into(theirs, coalitions[place])
            for bit, player in enumerate(players):
                if subset >> bit & 1:
                    coalitions[place, player] = row[player]
            place += 1
        for walk in range(0 if enumerated[game] else 2 * pairs):
            copy_into(theirs, coalitions[place])
            place += 1
            for turn in range(len(players)):
                if walk % 2:
                    player = players[-1 - turn]
                else:
                    player, used = pick_next(players, turn, uniforms[used]), used + 1
                copy_into(coalitions[place - 1], coalitions[place])
                coalitions[place, player], joiners[place] = row[player], player
                place += 1


@compiled
def _settle(
    row: Codes,
    background: Codes,
    enumerated: Bools,
    pairs: int,
    worth: Floats,
    joiners: Ints,
    values: Floats,
) -> None:
    room, place = np.empty(len(row), np.intp), 0
    for game, theirs in enumerate(background):
        players = _players(row, theirs, room)
        for subset in range(1 << len(players) if enumerated[game] else 0):
            for bit, player in enumerate(players):
                if not subset >> bit & 1:
                    gain = worth[place + (1 << bit)] - worth[place]
                    values[game, player] += gain * _weight(bit_count(subset), len(players))
            place += 1
        for _ in range(0 if enumerated[game] else 2 * pairs):
            for step in range(place + 1, place + 1 + len(players)):
                values[game, joiners[step]] += (worth[step] - worth[step - 1]) / (2 * pairs)
            place += 1 + len(players)


@compilable
def _weight(size: int, players: int) -> float:
    """The chance that just one subset of this size comes before a player, in a random order."""
    weight = 1 / players
    for taken in range(size):
        weight *= (taken + 1) / (players - 1 - taken)
    return weight


@compilable
def _players(row: Codes, theirs: Codes, room: Ints) -> Ints:
    count = 0
    for feature in range(len(row)):
        room[count] = feature
        count += int(row[feature] != theirs[feature])
    return room[:count]
