"""The combination rules behind one row, in its table's own words."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from auditor.data.codebook import Codebook
from auditor.data.features import Term, say_terms
from auditor.display import MOST_ITEMS, Shown
from auditor.errors import UsageError
from auditor.method import rules as mining
from auditor.method.intervals import Estimate
from auditor.method.space import Codes, Ints


@dataclass(frozen=True)
class FoundRule:
    """A rule of the method, with names and values in place of codes."""

    features: list[str]
    conditions: str
    terms: list[Term]
    strength: int
    same_count: int
    other_count: int
    exclusive: bool
    expected_other: float
    p_value: float
    beyond_chance: bool
    precision: Estimate | None
    """Of the draws that meet the conditions, the share with the record's decision."""
    forced_precision: Estimate | None
    """The same of draws that are made to meet them."""
    rests_on_correlate: bool

    @classmethod
    def of(cls, rule: mining.Rule, codebook: Codebook) -> "FoundRule":
        terms = [codebook.term(condition) for condition in rule.conditions]
        return cls(
            **{name: value for name, value in vars(rule).items() if name != "conditions"},
            conditions=say_terms(terms, codebook.descriptions),
            features=[term.feature for term in terms],
            terms=terms,
            strength=rule.strength,
            exclusive=rule.exclusive,
            rests_on_correlate=bool(rule.rests_on_correlate),
        )


@dataclass(frozen=True)
class Rules(Shown):
    """What `rules` found. `to_frame()` has a row for each rule, and `to_dict()` has everything.

    Examples
    --------
    >>> found = auditor.rules(train, only="A0-0001", target="outcome", id="id", max_strength=2)
    >>> found.same_total + found.other_total == len(train)
    True
    """

    record_id: str
    decision: str
    against: str | None
    same_total: int
    other_total: int
    searched: int
    found: int
    completed_strength: int
    complete: bool
    """False where the search stopped at its budget, after `completed_strength`."""
    rules: list[FoundRule]
    single_values: list[FoundRule]
    rarest: dict[int, list[FoundRule]]
    """By strength, the combinations that fewest rows of other classes hold."""

    @property
    def totals(self) -> list[tuple[str, int]]:
        """The record's class and the others, each with its number of rows."""
        return [(self.decision, self.same_total), (self.against or "others", self.other_total)]

    def best(self, count: int) -> list[FoundRule]:
        return sorted(self.rules, key=lambda rule: not rule.beyond_chance)[:count]

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.rules).drop(columns="terms", errors="ignore")

    def to_dict(self) -> dict[str, Any]:
        return asdict(self, dict_factory=_with_named_terms)

    def _shown(self) -> dict[str, object]:
        """The figures that the command prints. `to_frame` has every rule, in full."""
        columns = ["conditions", "same_count", "other_count", "expected_other", "beyond_chance"]
        return {
            "Record": self.record_id,
            "Rows": dict(self.totals),
            "Rules found": self.found,
            "Search complete": self.complete,
            "The best": pd.DataFrame(self.best(MOST_ITEMS), columns=columns).round(1),
        }


def _with_named_terms(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {name: [t._asdict() for t in v] if name == "terms" else v for name, v in fields}


@dataclass(frozen=True)
class ClassifiedRow:
    """A row and its class, beside the class of each row of the reference."""

    codebook: Codebook
    classes: Ints
    names: Sequence[str]
    row: Codes
    decision: int
    check: mining.ModelCheck | None = None


def search_rules(
    given: ClassifiedRow, record: str, against: str | None, max_strength: int, limit: int | None
) -> Rules:
    row, decision, names = given.row, given.decision, given.names
    others = [
        name
        for index, name in enumerate(names)
        if index != decision and (given.classes == index).any()
    ]
    if against not in (None, *others):
        raise UsageError(
            f"--against must be another class than {names[decision]!r}: {', '.join(others)}."
        )
    other = None if against is None else names.index(against)
    miner = mining.Miner(given.codebook.space, given.classes)
    search = mining.find_rules(
        miner,
        row,
        decision,
        against=other,
        max_strength=max_strength,
        budget=mining.LARGE_BUDGET,
        limit=limit,
        check=given.check,
    )

    def described(found: Sequence[mining.Rule]) -> list[FoundRule]:
        return [FoundRule.of(rule, given.codebook) for rule in found]

    return Rules(
        record,
        names[decision],
        against,
        **{name: value for name, value in vars(search).items() if name != "rules"},
        rules=described(search.rules),
        single_values=described(mining.single_counts(miner, row, decision, other)),
        rarest={
            strength: described(mining.rarest(miner, row, decision, strength, against=other))
            for strength in range(2, min(search.completed_strength, len(row)) + 1)
        },
    )
