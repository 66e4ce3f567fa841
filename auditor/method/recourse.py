"""A few small, different changes that would have given another decision."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from auditor.method.audited_row import AuditedRow
from auditor.method.batching import distinct, split_like
from auditor.method.space import Codes, Floats, Space

MOST_SUGGESTIONS = 3
MOST_CHANGED = 8
VALUES_TRIED = 12
BEAM = 10
SHRINKING_STEPS = 24
RANDOM_TRIES = 2000


@dataclass(frozen=True)
class FeatureConstraint:
    """How one feature may move."""

    allowed: Codes
    """Reference values that it may take: in order where it has one, else commonest first."""
    position: Floats | None = None
    """Each code's place in the feature's order; NaN for a value outside that order."""
    direction: int = 0
    """1 if it can only rise, -1 if it can only fall."""

    def moves(self, own: int) -> Codes:
        others: Codes = self.allowed[self.allowed != own]
        if self.position is None or not self.direction:
            return others
        return others.compress(self.direction * (self.position[others] - self.position[own]) > 0)

    def between(self, own: int, code: int) -> Codes:
        """Allowed values from just past `own` as far as `code`."""
        if self.position is None or not np.isfinite(self.position[[own, code]]).all():
            return np.array([code], np.int32)
        places = self.position[self.allowed] - self.position[own]
        reach = self.position[code] - self.position[own]
        on_the_way = self.allowed[(places * reach > 0) & (np.abs(places) < abs(reach))]
        return np.append(on_the_way[:: 1 if reach > 0 else -1], np.int32(code))


def constraint(
    space: Space,
    feature: int,
    position: Floats | None,
    *,
    direction: int = 0,
    bounds: tuple[float, float] = (-np.inf, np.inf),
    barred: Sequence[int] = (),
) -> FeatureConstraint:
    counts = np.bincount(space.reference[:, feature], minlength=space.features[feature].size)
    counts[list(barred)] = 0
    seen = np.flatnonzero(counts).astype(np.int32)
    if position is None:
        # A level that only one row holds may well identify that row's person.
        seen = seen[counts[seen] > 1]
        return FeatureConstraint(seen[np.argsort(-counts[seen], kind="stable")][: 4 * VALUES_TRIED])
    seen = seen[(position[seen] >= bounds[0]) & (position[seen] <= bounds[1])]
    return FeatureConstraint(seen[position[seen].argsort(kind="stable")], position, direction)


def find_changes(audited: AuditedRow, constraints: Sequence[FeatureConstraint | None]) -> Codes:
    """Rows with another decision, fewest changes first. None marks a feature that is fixed.

    No row's changed features include all of another's. A derived feature is never set: it is
    `RECOMPUTED` where one of its parts has moved.
    """
    options = {
        feature: values
        for feature, limits in enumerate(constraints)
        if limits
        and not audited.space.is_derived[feature]
        and len(values := _values_to_try(limits, audited.base[feature]))
    }
    if not options:
        return np.empty((0, audited.space.width), np.int32)
    found = _beam_search(audited, options)
    if not len(found):
        found = _random_search(audited, options)
    if not len(found):
        return found
    smaller = _shrink(audited, _different(audited, found), constraints)
    return audited.settled(_different(audited, smaller))


def _values_to_try(limits: FeatureConstraint, own: int) -> Codes:
    moves = limits.moves(own)
    return moves if limits.position is None else _thinned(moves, VALUES_TRIED)


def _thinned(values: Codes, count: int) -> Codes:
    if len(values) <= count:
        return values
    return np.asarray(values[np.linspace(0, len(values) - 1, count).round().astype(int)])


def _with_each(rows: Codes, features: Codes, codes: Codes) -> Codes:
    """Every row with every one move."""
    moved = np.repeat(rows[:, None], len(features), axis=1)
    moved[:, np.arange(len(features)), features] = codes
    return moved.reshape(-1, rows.shape[1])


def _beam_search(audited: AuditedRow, options: dict[int, Codes]) -> Codes:
    """Try every single move; then follow the score down, one more feature at a time."""
    features = np.repeat(list(options), [len(values) for values in options.values()])
    codes = np.concatenate(list(options.values()))
    rows = _with_each(audited.base[None], features, codes)
    found = rows[~audited.inside(rows)]
    if audited.cache.score is None or len(_different(audited, found)) == MOST_SUGGESTIONS:
        return found

    # Each feature's best move, leaving out features that do the job alone.
    order = audited.score(rows).argsort(kind="stable")
    order = order[~(found != audited.base).any(axis=0)[features[order]]]
    best = order[np.sort(np.unique(features[order], return_index=True)[1])][: 3 * BEAM]
    beam = rows[best[:BEAM]]
    for changed in range(2, min(MOST_CHANGED, len(best)) + 1):
        enough = len(found) > 0  # Go one step past the smallest change, and no further.
        rows = _with_each(beam, features[best], codes[best])
        rows = rows[distinct(rows)[0]]
        rows = rows[(rows != audited.base).sum(axis=1) == changed]
        inside = audited.inside(rows)
        found = np.concatenate([found, rows[~inside]])
        if enough or inside.sum() == 0 or len(_different(audited, found)) == MOST_SUGGESTIONS:
            break
        beam = rows[inside][audited.score(rows[inside]).argsort(kind="stable")[:BEAM]]
    return found


def _random_search(audited: AuditedRow, options: dict[int, Codes]) -> Codes:
    """Random moves, for a model whose score gives no lead."""
    rng = audited.rng("changes")
    rows = np.tile(audited.base, (RANDOM_TRIES, 1))
    chance = np.linspace(min(2 / len(options), 0.5), 1, RANDOM_TRIES)
    for feature, values in options.items():
        moved = np.flatnonzero(rng.random(RANDOM_TRIES) < chance)
        rows[moved, feature] = rng.choice(values, len(moved))
    found: Codes = rows[~audited.inside(rows)]
    return found


def _different(audited: AuditedRow, rows: Codes) -> Codes:
    changed = rows != audited.base
    distance = audited.cache.metric.squared_distances(rows, audited.base)
    order = np.lexsort((distance, changed.sum(axis=1)))
    chosen: list[int] = []
    while len(order) and len(chosen) < MOST_SUGGESTIONS:
        chosen.append(order[0])
        order = order[~changed[order][:, changed[order[0]]].all(axis=1)]
    return rows[chosen]


def _shrink(
    audited: AuditedRow, rows: Codes, constraints: Sequence[FeatureConstraint | None]
) -> Codes:
    """Move each changed value back toward the row's own, as far as the new decision holds."""
    rows = rows.copy()
    changed = [np.flatnonzero(row != audited.base) for row in rows]
    for turn in range(max(map(len, changed))):
        trials = {
            index: _smaller_moves(audited, rows[index], features[turn], constraints[features[turn]])
            for index, features in enumerate(changed)
            if turn < len(features)
        }
        tried = np.concatenate(list(trials.values()))
        if not len(tried):
            continue
        outside = ~audited.inside(tried)
        for (index, each), works in zip(
            trials.items(), split_like(outside, trials.values()), strict=True
        ):
            if works.any():
                rows[index] = each[works.argmax()]
    return rows


def _smaller_moves(
    audited: AuditedRow, row: Codes, feature: int, limits: FeatureConstraint | None
) -> Codes:
    """The row with one feature nearer its own value, the nearest first. Only those in doubt."""
    assert limits is not None
    own = audited.base[feature]
    codes = _thinned(limits.between(own, row[feature]), SHRINKING_STEPS)[:-1]
    if (row != audited.base).sum() > 1:
        codes = np.append(own, codes)
    return _with_each(row[None], np.full(len(codes), feature), codes)
