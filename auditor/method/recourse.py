"""A few small, different changes that would have given a better decision."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from auditor.method.audited_row import AuditedRow
from auditor.method.batching import distinct, split_like
from auditor.method.constraints import DerivedConstraint, FeatureConstraint
from auditor.method.influence import Side
from auditor.method.plausibility import Plausibility
from auditor.method.space import RECOMPUTED, Bools, Codes, Floats, Ints, Space

MOST_SUGGESTIONS = 3
MOST_CHANGED = 8
VALUES_TRIED, LEVELS_TRIED = 12, 48
BEAM = 10
SHRINKING_STEPS = 24
RANDOM_TRIES = 2000


@dataclass(frozen=True)
class Goal:
    """What a change must reach from one decision, and within which limits."""

    better: Sequence[int]
    """The decisions that will do."""
    features: Mapping[int, FeatureConstraint]
    """Those that may be set."""
    plausibility: Plausibility
    derived: Mapping[int, DerivedConstraint] = field(default_factory=dict)
    sides: Mapping[int, Side | None] = field(default_factory=dict)
    """From which the row's reasons count. Nobody is told "too low", and then to go lower."""


def find_changes(audited: AuditedRow, goal: Goal) -> Codes:
    """Rows with a better decision, fewest changes first.

    No row's changed features include all of another's. A derived feature is never set: it is
    `RECOMPUTED` where one of its parts has moved.
    """
    search, found = _Search(audited, goal), audited.base[None][:0]
    if search.options:
        found = search.follow_the_score()
        found = found if len(found) else search.at_random()
    if not len(found):
        return found
    return audited.settled(search.different(search.shrink(search.different(found))))


class _Search:
    def __init__(self, audited: AuditedRow, goal: Goal) -> None:
        self._audited, self._goal, self._base = audited, goal, audited.base
        self.options = {
            feature: values
            for feature, limits in goal.features.items()
            if len(values := _values_to_try(limits, self._base[feature]))
        }

    def follow_the_score(self) -> Codes:
        """Try every single move; then add one more feature at a time to the most promising."""
        features = np.repeat(list(self.options), [len(each) for each in self.options.values()])
        codes = np.concatenate(list(self.options.values()))
        rows = _with_each(self._base[None], features, codes)
        allowed = self._allowed(rows)
        found = rows[self._works(rows, allowed)]
        if self._audited.cache.score is None or self._are_enough(found):
            return found

        shortfalls = self._shortfall(np.vstack([self._base, rows]))
        losses = shortfalls[1:] - shortfalls[0]
        order = losses.argsort(stable=True)
        order = order[~(found != self._base).any(axis=0)[features[order]]]  # These suffice alone.
        starts, moves = _promising(order, features, allowed, losses < 0)
        beam = rows[starts]
        for changed in range(2, MOST_CHANGED + 1):
            is_last = len(found) > 0  # Go one step past the smallest change, and no further.
            rows = _with_each(beam, features[moves], codes[moves])
            rows = rows[distinct(rows)[0]]
            rows = rows[(rows != self._base).sum(axis=1) == changed]
            rows = rows[self._allowed(rows)]
            works = self._works(rows, np.ones(len(rows), bool))
            found = np.concatenate([found, rows[works]])
            if is_last or works.all() or self._are_enough(found):
                break
            beam = rows[~works][self._shortfall(rows[~works]).argsort(stable=True)[:BEAM]]
        return found

    def at_random(self) -> Codes:
        """For a model whose score gives no lead."""
        rng = self._audited.rng("changes")
        rows = np.tile(self._base, (RANDOM_TRIES, 1))
        chance = np.linspace(min(2 / len(self.options), 0.5), 1, RANDOM_TRIES)
        for feature, values in self.options.items():
            moved = np.flatnonzero(rng.random(RANDOM_TRIES) < chance)
            rows[moved, feature] = rng.choice(values, len(moved))
        found: Codes = rows[self._works(rows, self._allowed(rows))]
        return found

    def different(self, rows: Codes) -> Codes:
        changed = rows != self._base
        distance = self._audited.cache.metric.squared_distances(rows, self._base)
        order = np.lexsort((distance, changed.sum(axis=1)))
        chosen: list[int] = []
        while len(order) and len(chosen) < MOST_SUGGESTIONS:
            chosen.append(order[0])
            order = order[~changed[order][:, changed[order[0]]].all(axis=1)]
        return rows[chosen]

    def shrink(self, rows: Codes) -> Codes:
        """Move each changed value back toward the row's own, as far as the change still works."""
        rows = rows.copy()
        changed = [np.flatnonzero(row != self._base) for row in rows]
        for turn in range(max(map(len, changed))):
            trials = {
                index: self._smaller_moves(rows[index], features[turn])
                for index, features in enumerate(changed)
                if turn < len(features)
            }
            tried = np.concatenate(list(trials.values()))
            answers = split_like(self._works(tried, self._allowed(tried)), trials.values())
            for (index, each), works in zip(trials.items(), answers, strict=True):
                if works.any():
                    rows[index] = each[works.argmax()]
        return rows

    def _smaller_moves(self, row: Codes, feature: int) -> Codes:
        """The row with one feature nearer its own value, the nearest first."""
        own = self._base[feature]
        codes = _thinned(self._goal.features[feature].short_of(own, row[feature]), SHRINKING_STEPS)
        if (row != self._base).sum() > 1:
            codes = np.append(own, codes)
        return _with_each(row[None], np.full(len(codes), feature), codes)

    def _are_enough(self, found: Codes) -> bool:
        return len(found) >= MOST_SUGGESTIONS and len(self.different(found)) == MOST_SUGGESTIONS

    def _allowed(self, rows: Codes) -> Bools:
        space, row, rows = self._audited.space, self._audited.row, self._audited.settled(rows)
        allowed = self._goal.plausibility.allows(row, rows)
        for each in space.derived:
            if limits := self._goal.derived.get(each.feature):
                own = np.asarray(space.features[each.feature].numbers)[row[each.feature]]
                moved = rows[:, each.feature] != row[each.feature]
                allowed[moved] &= limits.allows(own, each.formula(rows[moved]))
        for feature, side in self._goal.sides.items():
            if side in ("high", "low"):
                rise = _numbers(space, rows, feature) - _numbers(space, row[None], feature)
                allowed &= ~(rise > 0 if side == "high" else rise < 0)
        return allowed

    def _works(self, rows: Codes, allowed: Bools) -> Bools:
        works = allowed.copy()
        if allowed.any():
            works[allowed] = np.isin(self._audited.decisions(rows[allowed]), self._goal.better)
        return works

    def _shortfall(self, rows: Codes) -> Floats:
        """How far the best score of a better decision is below that of any other."""
        scores = np.roll(self._audited.class_scores(rows), self._audited.decision, axis=1)
        is_better = np.isin(np.arange(scores.shape[1]), self._goal.better)
        return np.asarray(scores[:, ~is_better].max(axis=1) - scores[:, is_better].max(axis=1))


def _numbers(space: Space, rows: Codes, feature: int) -> Floats:
    numbers = np.asarray(space.features[feature].numbers, float)[rows[:, feature]]
    for each in (each for each in space.derived if each.feature == feature):
        pending = rows[:, feature] == RECOMPUTED
        numbers[pending] = each.formula(rows[pending])
    return numbers


def _promising(order: Ints, features: Ints, allowed: Bools, helps: Bools) -> tuple[Ints, Ints]:
    """Of the single moves in `order`, the best first: those to start from, and those to add."""

    def best_of_each_feature(moves: Ints) -> Ints:
        return moves[np.sort(np.unique(features[moves], return_index=True)[1])]

    best = best_of_each_feature(order[allowed[order]])[: 3 * BEAM]
    # A move that is not allowed alone may be so with another, as "married" is with "wife".
    paired, alone = order[(helps & ~allowed)[order]], order[(helps & allowed)[order]]
    starts = np.append(best[:BEAM], best_of_each_feature(paired)[:BEAM])
    # Several extreme values together make an untypical row, where milder ones would not.
    by_feature = (alone[features[alone] == each] for each in features[best])
    milder = [each[len(each) // 2] for each in by_feature if len(each)]
    return starts, np.unique([*best, *milder, *starts, *paired[: 2 * BEAM]]).astype(np.intp)


def _values_to_try(limits: FeatureConstraint, own: int) -> Codes:
    moves = limits.moves(own)
    return moves[:LEVELS_TRIED] if limits.position is None else _thinned(moves, VALUES_TRIED)


def _thinned(values: Codes, count: int) -> Codes:
    if len(values) <= count:
        return values
    return np.asarray(values[np.linspace(0, len(values) - 1, count).round().astype(int)])


def _with_each(rows: Codes, features: Codes, codes: Codes) -> Codes:
    """Every row with every one move."""
    moved = np.repeat(rows[:, None], len(features), axis=1)
    moved[:, np.arange(len(features)), features] = codes
    return moved.reshape(-1, rows.shape[1])
