"""Neighbourhoods: the nearest distinct candidates that meet a class mix."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from auditor.method.alternatives import Alternatives, other_value
from auditor.method.audited_row import AuditedRow
from auditor.method.batching import distinct
from auditor.method.distance import Points
from auditor.method.jit import compiled, copy_into, pick_next
from auditor.method.space import Bools, Codes, Floats, Ints

SIZE = 200
FIRST_CANDIDATES = 2000
MOST_CANDIDATES = 16_000

Sampler = Callable[[AuditedRow, int, np.random.Generator], Codes]

MIXES: dict[str, float | None] = {
    "": None,
    "inside": 0.0,
    "skewed_same": 0.25,
    "balanced": 0.5,
    "skewed_opposite": 0.75,
    "outside": 1.0,
}
"""Each mix's share of outside rows; None takes them as they fall."""


def random(audited: AuditedRow, count: int, rng: np.random.Generator) -> Codes:
    return audited.cache.draws.sample(count, rng)


def perturb(audited: AuditedRow, count: int, rng: np.random.Generator) -> Codes:
    """The audited row with k features changed, where k runs evenly over 1..d."""
    changeable = np.flatnonzero(audited.alternatives.exist & ~audited.space.is_derived)
    if not len(changeable):
        return np.tile(audited.row, (count, 1))
    changes = 1 + (np.arange(count) + rng.integers(len(changeable))) % len(changeable)
    uniforms = rng.random((2, changes.sum()))
    return _perturbed(audited.row, changeable, audited.alternatives, changes, uniforms)


@compiled
def _perturbed(
    row: Codes, changeable: Ints, others: Alternatives, changes: Ints, uniforms: Floats
) -> Codes:
    rows, used = np.empty((len(changes), len(row)), np.int32), 0
    for index, count in enumerate(changes):
        copy_into(row, rows[index])
        for taken in range(count):
            pick_next(changeable, taken, uniforms[0, used + taken])
        for feature in changeable[:count]:
            rows[index, feature] = other_value(others, feature, uniforms[1, used])
            used += 1
    return rows


GENERATORS: dict[str, Sampler] = {"random": random, "perturb": perturb}


def neighbourhood_name(generator: str, mix: str) -> str:
    return f"{generator}_{mix}" if mix else generator


@dataclass(frozen=True)
class Neighbourhood:
    name: str
    rows: Codes
    """Nearest first."""
    inside: Bools


def build_neighbourhoods(
    audited: AuditedRow,
    name: str,
    generator: Sampler,
    mixes: Iterable[str],
    rng: np.random.Generator,
) -> list[Neighbourhood]:
    """One generator's neighbourhoods, which share a pool of candidates and its model calls."""
    shares = {mix: MIXES[mix] for mix in mixes}
    wanted = [_sides(share) for share in shares.values() if share is not None]
    rows, inside = _pool(audited, generator, np.max([(0, 0), *wanted], axis=0), rng)
    order = _rising(audited.cache.metric.squared_distances(rows, audited.base))
    picks = {mix: order[_nearest(inside[order], share)] for mix, share in shares.items()}
    return [
        Neighbourhood(neighbourhood_name(name, mix), rows.take(each, axis=0), inside[each])
        for mix, each in picks.items()
    ]


def _rising(distances: Points) -> Ints:
    """A stable `argsort`, several times as fast: the bits of a float rise as it does, from 0."""
    keys = distances.view(np.int32).astype(np.intp) << 32 | np.arange(len(distances))
    return np.sort(keys) & 0xFFFFFFFF


def _sides(share_outside: float) -> tuple[int, int]:
    """How many rows are wanted outside, and inside."""
    outside = round(SIZE * share_outside)
    return outside, SIZE - outside


def _nearest(inside: Bools, share_outside: float | None) -> Ints:
    if share_outside is None:
        return np.arange(min(SIZE, len(inside)))
    outsiders, insiders = _sides(share_outside)
    both = np.flatnonzero(~inside)[:outsiders], np.flatnonzero(inside)[:insiders]
    return np.sort(np.concatenate(both))


def _pool(
    audited: AuditedRow, generator: Sampler, wanted: Ints, rng: np.random.Generator
) -> tuple[Codes, Bools]:
    """Distinct candidates, until each side has twice what is `wanted` or the budget is spent."""
    rows, inside = np.empty((0, audited.space.width), np.int32), np.empty(0, bool)
    drawn, count = 0, FIRST_CANDIDATES
    while count > 0:
        rows = np.concatenate([rows, audited.space.recomputing(generator(audited, count, rng))])
        rows = rows.take(distinct(rows)[0], axis=0)
        if len(rows) == len(inside):
            break
        inside = np.concatenate([inside, audited.inside(rows[len(inside) :])])
        drawn += count
        shortage = (2 * wanted / np.maximum(np.bincount(inside, minlength=2), 1)).max()
        if shortage <= 1:
            break
        count = min(int(drawn * (1.1 * shortage - 1)), MOST_CANDIDATES - drawn)
    return rows, inside
