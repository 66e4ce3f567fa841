"""A prediction, and everything that is stored about it. Each field is a column of its table.

Influence, and all that came with it, is None in the records of method 1.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from auditor.store.types import now

Inputs = Mapping[str, str | int | float | bool | None]
"""A row's cells, by column."""


class Score(NamedTuple):
    feature: str
    value: str | None
    oddity: str | None  # missing, unseen or out of range
    sufficiency: float | None
    sufficiency_low: float | None
    sufficiency_high: float | None
    necessity: float | None
    necessity_low: float | None
    necessity_high: float | None
    effect: float | None
    effect_low: float | None
    effect_high: float | None
    undefined: str | None
    reason_rank: int | None
    both_outside: int
    reversed: int
    decisive: int
    both_inside: int
    influence: float | None = None
    influence_low: float | None = None
    influence_high: float | None = None
    side: str | None = None  # high, low or band
    ignored: bool | None = None
    changes_decision: bool | None = None  # Whether some other value of it alone does.
    sensitivity_real: float | None = None
    sensitivity_mixed: float | None = None


class FeatureSet(NamedTuple):
    kind: str  # sufficient or necessary
    features: list[str]
    score: float | None
    score_low: float | None
    score_high: float | None


class PackedNeighbourhood(NamedTuple):
    name: str
    size: int
    outside: int
    content: bytes


class Explanation(NamedTuple):
    explainer: str
    neighbourhood: str
    failure: str | None
    fit: float | None
    stability: float | None


class Importance(NamedTuple):
    explainer: str
    neighbourhood: str
    feature: str
    importance: float
    contribution: float | None = None  # Positive toward the decision; None without a sign.


class Agreement(NamedTuple):
    explainer: str
    neighbourhood: str
    group_size: int
    tau_sufficiency: float | None
    tau_necessity: float | None
    tau_influence: float | None = None
    reversal_2: float | None = None
    reversal_4: float | None = None


class StoredRule(NamedTuple):
    rank: int
    strength: int
    conditions: str
    same_count: int
    other_count: int
    expected_other: float
    p_value: float
    precision: float | None
    precision_low: float | None
    precision_high: float | None
    reliable: bool
    forced_precision: float | None = None  # Method 1 stored this figure as `precision`.
    forced_precision_low: float | None = None
    forced_precision_high: float | None = None
    rests_on_correlate: bool | None = None


class RuleCondition(NamedTuple):
    """A value; or a range of numbers, None at an open end; or, with neither, a missing value."""

    rank: int
    feature: str
    value: str | None
    low: float | None
    high: float | None


class UnseenCombination(NamedTuple):
    rank: int
    conditions: str
    expected: float


class Change(NamedTuple):
    """A feature that a suggestion sets."""

    rank: int
    feature: str
    value: str | None
    decision: str


class OwnCurve(NamedTuple):
    """The record's score, were one principal reason to take each of these values."""

    feature: str
    points: list[str | None]
    scores: list[float]


class ChangedColumn(NamedTuple):
    """A column that a suggestion moves, directly or through a formula. Method 1 stored none."""

    rank: int
    column_name: str
    feature: str
    value: str | None
    new_value: str | None


class SentReason(NamedTuple):
    """A principal reason that was not sent has the verdict "left out"."""

    rank: int
    reason: str | None
    feature: str | None
    verdict: str


@dataclass(frozen=True)
class RuleSearch:
    same_total: int
    other_total: int
    searched: int
    found: int
    completed_strength: int
    complete: bool


@dataclass(frozen=True, kw_only=True)
class Prediction:
    id: int = 0  # This and the next are given when it is stored.
    run_id: int = 0
    row_number: int
    record_id: str
    subject: str | None = None
    audited_at: datetime = field(default_factory=now)
    inputs: Inputs
    failure: str | None = None  # Why the row could not be audited.
    decision: str | None = None
    score: float | None = None  # For the policy's positive class, or else for the decision.
    weight: float  # The rows of the audited table that it stands for.
    decided_at: datetime | None = None
    logged_decision: str | None = None
    logged_score: float | None = None
    replays: bool | None = None
    outcome: str | None = None
    segments: Mapping[str, str] | None = None  # Its group in each.
    locality: float | None = None
    ceiling_sufficiency: float | None = None
    ceiling_necessity: float | None = None
    rule_search: RuleSearch | None = None
    model_rows: int | None = None
    ceiling_influence: float | None = None
    reversal_2: float | None = None  # By its principal reasons.
    reversal_4: float | None = None
    sent_reversal_2: float | None = None  # By the reasons that were sent.
    sent_reversal_4: float | None = None

    # Its rows in the table of each name.
    scores: Sequence[Score] = ()
    feature_sets: Sequence[FeatureSet] = ()
    neighbourhoods: Sequence[PackedNeighbourhood] = ()
    explanations: Sequence[Explanation] = ()
    importances: Sequence[Importance] = ()
    agreement: Sequence[Agreement] = ()
    rules: Sequence[StoredRule] = ()
    rule_conditions: Sequence[RuleCondition] = ()
    unseen_combinations: Sequence[UnseenCombination] = ()
    changes: Sequence[Change] = ()
    curves: Sequence[OwnCurve] = ()
    changed_columns: Sequence[ChangedColumn] = ()
    sent_reasons: Sequence[SentReason] = ()


@dataclass(frozen=True, kw_only=True)
class FlaggedRow:
    """A row of the audited table, sampled or not, that a reviewer should be able to list."""

    kind: str
    """not_replayed, breaks_rule or affected. Or flipped, from the `logged_decision` of the version
    in `rule`. Or the check whose finding on the topic `feature` concerns it, as `rule` says."""
    row_number: int
    record_id: str
    subject: str | None = None
    decision: str
    score: float | None = None
    logged_decision: str | None = None
    logged_score: float | None = None
    rule: str | None = None
    feature: str | None = None
    chance: float | None = None
    """That a shift in the inputs, most of all in `feature`, changed its decision."""

    @property
    def flag(self) -> tuple[object, ...]:
        """What tells it from the run's other flagged rows."""
        return self.kind, self.row_number, self.rule, self.feature
