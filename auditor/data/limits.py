"""The limits on a suggested change, from the feature file and from the reference."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from auditor.data.codebook import Codebook
from auditor.data.domain import Domain
from auditor.data.features import FeatureSpec
from auditor.method.constraints import (
    BEYOND_CHANCE,
    DerivedConstraint,
    FeatureConstraint,
    adverse_rates,
    trend,
)
from auditor.method.space import Bools, Codes, Floats, Ints

MOST_EXACT_VALUES = 32
"""A number with no more, such as a count or a code, is suggested only as the reference has it."""
MOST_ROUNDED = 1000
FEWEST_AT_A_LEVEL = 5
"""A rarer level says nothing of outcomes, and may identify a person."""

_SIGNS = {"up": 1, "down": -1, "high": 1, "low": -1, None: 0}
_ANY = (-np.inf, np.inf)


def round_values(numbers: Floats) -> Floats:
    """The distinct values to two digits; to more where their range is narrow, as that of years."""
    seen = np.unique(numbers[np.isfinite(numbers)])
    some = seen[:: -(-len(seen) // MOST_ROUNDED)]
    sizes = np.maximum(abs(some), np.median(abs(some)) / 10)
    spread = np.ptp(np.quantile(some, [0.05, 0.95]))
    decimals = 1 - np.floor(np.log10(np.minimum(sizes, spread))).astype(int)
    # Python's `round` is exact where NumPy's is not, so the result prints as short as it should.
    found = np.unique(list(map(round, some.tolist(), decimals.tolist()))) + 0.0
    return np.asarray(found[(found >= seen[0]) & (found <= seen[-1])])


class Limits:
    def __init__(self, codebook: Codebook, missing: float | None) -> None:
        """`missing` is the number that the model takes for a missing value."""
        self._missing = missing
        self._round: dict[int, Codes] = {}
        domains = list(codebook.domains)
        levels = {column.name for column in codebook.columns if column.dtype == "category"}
        for j, domain in enumerate(domains):
            name = domain.description.columns[0]
            if _takes_round_values(domain) and name not in levels:
                numbers = round_values(np.asarray(domain.numbers)[: domain.seen])
                values = pd.Series(numbers).astype(domain.values[name].dtype)
                domains[j], self._round[j] = domain.including(values.to_frame(name))
        self.codebook = replace(codebook, domains=tuple(domains))
        """With the round values too. Every other code keeps its meaning."""

    def on_features(
        self, rows: Codes, adverse: Bools, *, by_worse: bool
    ) -> dict[int, FeatureConstraint]:
        """For those that may be set. `adverse` is the outcome of each of these reference rows."""
        found = {}
        for j, domain in enumerate(self.codebook.domains):
            about = domain.description
            if _may_be_set(about):
                position, worse = _position(domain), _SIGNS[about.worse] * by_worse
                risks = _risks(domain, rows[:, j], adverse, worse)
                allowed = self._allowed(j, position)
                found[j] = FeatureConstraint(allowed, position, _SIGNS[about.direction], risks)
        return found

    def on_derived(
        self, rows: Codes, adverse: Bools, *, by_worse: bool
    ) -> dict[int, DerivedConstraint]:
        found = {}
        for j in self.codebook.derivations:
            domain = self.codebook.domains[j]
            about, slope = (
                domain.description,
                trend(np.asarray(domain.numbers)[rows[:, j]], adverse),
            )
            # It only follows its parts, so a trend that may be chance is no reason to hold them.
            worse = _SIGNS[about.worse] * by_worse or np.sign(slope) * (abs(slope) > BEYOND_CHANCE)
            directions = frozenset({_SIGNS[about.direction], -int(worse)} - {0})
            found[j] = DerivedConstraint(about.range or _ANY, domain.range, directions)
        return found

    def _allowed(self, feature: int, position: Floats | None) -> Codes:
        domain = self.codebook.domains[feature]
        about, counts = domain.description, np.bincount(self.codebook.reference[:, feature])
        codes = self._round.get(feature, np.flatnonzero(counts).astype(np.int32))
        # Nobody is told to leave a value out.
        codes = codes[domain.values.notna().all(axis=1).to_numpy()[codes]]
        if not about.numeric:
            codes = codes[counts[codes] >= FEWEST_AT_A_LEVEL]
        if about.wording:  # Words that several values share do not say which of them is meant.
            values = {domain.text(code) for code in range(domain.seen)}
            uses = Counter(map(about.say, values))
            codes = codes[[uses[about.say(domain.text(code))] <= 1 for code in codes]]
        if position is None:
            return np.asarray(codes[np.argsort(-counts[codes], stable=True)])
        places, (low, high) = position[codes], about.range or _ANY
        usable = np.isfinite(places) & (places >= low) & (places <= high)
        if about.numeric:
            usable &= places != self._missing
        return np.asarray(codes[usable][places[usable].argsort(stable=True)])


def _may_be_set(about: FeatureSpec) -> bool:
    return not (about.immutable or about.protected or about.formula)


def _takes_round_values(domain: Domain) -> bool:
    """Columns that move together keep the reference's values, since their link is unknown."""
    about = domain.description
    is_plain = about.kind == "number" and len(about.columns) == 1 and _may_be_set(about)
    return is_plain and domain.seen > MOST_EXACT_VALUES


def _position(domain: Domain) -> Floats | None:
    if not domain.description.levels:
        return domain.numbers
    places = {level: float(place) for place, level in enumerate(domain.description.levels)}
    texts = domain.description.texts(domain.values)
    return np.array([places.get(text, np.nan) for text in texts])


def _risks(domain: Domain, rows: Codes, adverse: Bools, worse: int) -> tuple[Floats, ...]:
    """One for each column: a number turned toward the adverse outcome, or a level's rate of it."""

    def of_numbers(numbers: Floats, worse: int = 0) -> Floats:
        return np.asarray(numbers * (worse or np.sign(trend(numbers[rows], adverse))))

    def of_levels(values: object) -> Floats:
        levels: Ints = pd.factorize(np.asarray(values, object), use_na_sentinel=False)[0]
        return adverse_rates(levels, rows, adverse)

    about = domain.description
    if domain.numbers is None:
        first = of_levels(about.texts(domain.values))
    else:
        first = of_numbers(domain.numbers, worse)
    # Where a category's first column settles the others, they only write it another way.
    is_settled = not about.numeric and domain.values.iloc[: domain.seen, 0].is_unique
    if is_settled or about.kind == "one_hot":
        return (first,)
    return first, *(
        of_numbers(domain.floats[name]) if name in domain.floats else of_levels(domain.values[name])
        for name in about.columns[1:]
    )
