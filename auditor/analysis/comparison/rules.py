"""Rules that one version follows and the other does not.

Mining is greedy, so two versions that decide alike may still get different lists of rules. A rule
therefore counts only if the other version lacks it, even with other edges, and also breaks it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from auditor.data.codebook import Codebook
from auditor.data.features import Term, say_terms
from auditor.method.intervals import proportion
from auditor.method.space import Ints
from auditor.store.records import StoredModel

SMALLEST_DROP = 0.1

Shape = frozenset[tuple[str, str | None, bool, bool]]


@dataclass(frozen=True, eq=False)
class DecidedReference:
    stored: StoredModel
    codebook: Codebook
    decisions: Ints
    """That version's, for each row of its reference."""


@dataclass(frozen=True)
class RuleCounts:
    met: int
    """Rows of a version's reference that meet the conditions."""
    followed: int
    """Those of them that get the rule's decision."""

    def __str__(self) -> str:
        return f"{self.followed:,} of {self.met:,}"


@dataclass(frozen=True)
class RuleChange:
    change: Literal["gained", "lost"]
    decision: str
    conditions: str
    before: RuleCounts | None
    after: RuleCounts | None
    """None for a version that does not take one of the rule's features."""


def changed_rules(old: DecidedReference, new: DecidedReference) -> list[RuleChange]:
    gained = [
        RuleChange("gained", decision, conditions, before=theirs, after=ours)
        for decision, conditions, ours, theirs in _own_rules(new, old)
    ]
    lost = [
        RuleChange("lost", decision, conditions, before=ours, after=theirs)
        for decision, conditions, ours, theirs in _own_rules(old, new)
    ]
    return gained + lost


def _own_rules(
    model: DecidedReference, other: DecidedReference
) -> Iterator[tuple[str, str, RuleCounts, RuleCounts | None]]:
    shared = {(decision, _shape(terms)) for decision, terms in _rules(other)}
    for decision, terms in _rules(model):
        ours, theirs = _counts(model, decision, terms), _counts(other, decision, terms)
        if ours and (decision, _shape(terms)) not in shared and _breaks(ours, theirs):
            yield decision, say_terms(terms, model.codebook.descriptions), ours, theirs


def _rules(model: DecidedReference) -> Iterator[tuple[str, list[Term]]]:
    for each in model.stored.profile.rule_sets:
        for rule in each.rules:
            if rule.beyond_chance:
                yield model.stored.class_name(each.decision), rule.conditions


def _shape(terms: Sequence[Term]) -> Shape:
    """Which values a rule names and which way each bound faces, but not where it lies."""
    return frozenset((t.feature, t.value, t.low is None, t.high is None) for t in terms)


def _counts(model: DecidedReference, decision: str, terms: Sequence[Term]) -> RuleCounts | None:
    """On the version's own reference. None if it cannot tell whether a row meets the rule."""
    codebook, met = model.codebook, np.ones(len(model.decisions), bool)
    for term in terms:
        about = codebook.descriptions.get(term.feature)
        is_range = term.low is not None or term.high is not None
        if about is None or (is_range and not about.numeric):
            return None
        place = codebook.names.index(term.feature)
        met &= about.meets(term, codebook.domains[place].values)[codebook.reference[:, place]]
    decisions = model.decisions[met]
    return RuleCounts(len(decisions), int((decisions == model.stored.class_index(decision)).sum()))


def _breaks(ours: RuleCounts, theirs: RuleCounts | None) -> bool:
    if theirs is None:
        return True
    if not (ours.met and theirs.met):
        return False
    kept, rival = (proportion(each.followed, each.met) for each in (ours, theirs))
    return rival.high < kept.low and kept.value - rival.value >= SMALLEST_DROP
