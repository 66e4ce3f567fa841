"""Rules that no reference row breaks, and how they fare on the rows of an audited table."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from auditor.data.features import Term, say_terms
from auditor.engine.registered import RegisteredModel
from auditor.method.space import Ints
from auditor.models.rejections import REJECTED
from auditor.store import predictions
from auditor.store.database import Connection
from auditor.store.records import StoredModel

MOST_FROM_RUNS = 100


@dataclass
class MonitoredRule:
    decision: int
    terms: Sequence[Term]
    of_reference: bool = False
    """Every run of a version monitors these, so only they can be compared between runs."""
    met: int = 0
    breaking_rows: list[int] = field(default_factory=list)

    @property
    def broken(self) -> int:
        return len(self.breaking_rows)

    def conditions(self, model: RegisteredModel) -> str:
        return say_terms(self.terms, model.codebook.descriptions)


def reference_rules(model: StoredModel) -> list[MonitoredRule]:
    return [
        MonitoredRule(each.decision, rule.conditions, True)
        for each in model.profile.rule_sets
        for rule in each.rules
        if not rule.other_count and rule.beyond_chance
    ]


def rules_to_monitor(connection: Connection, model: StoredModel) -> list[MonitoredRule]:
    """The exclusive rules of the model's rule sets, then the best of those that its runs stored."""
    from_runs = [
        MonitoredRule(model.class_index(rule.decision), rule.terms)
        for rule in predictions.exclusive_rules(connection, model, MOST_FROM_RUNS)
    ]
    distinct: dict[tuple[int, frozenset[Term]], MonitoredRule] = {}
    for rule in (*reference_rules(model), *from_runs):
        distinct.setdefault((rule.decision, frozenset(rule.terms)), rule)
    return list(distinct.values())


def count_rows(
    rules: Sequence[MonitoredRule], model: RegisteredModel, chunk: pd.DataFrame, decisions: Ints
) -> None:
    """Add one chunk of the table to each rule's counts."""
    features = model.codebook.descriptions
    terms = {term for rule in rules for term in rule.terms}
    meeting = {term: features[term.feature].meets(term, chunk) for term in terms}
    for rule in rules:
        met = np.logical_and.reduce([decisions != REJECTED, *(meeting[t] for t in rule.terms)])
        breaking = chunk.index[met & (decisions != rule.decision)]
        rule.met += int(met.sum())
        rule.breaking_rows += breaking.tolist()


def most_broken_first(rules: Sequence[MonitoredRule]) -> list[MonitoredRule]:
    return sorted((rule for rule in rules if rule.broken), key=lambda rule: -rule.broken)
