"""What the searches return."""

from dataclasses import dataclass

from auditor.method.intervals import Estimate

MIN_PRECISION = 0.8


@dataclass(frozen=True)
class Condition:
    """A feature equals `code`, or else `low <= number <= high`, with None for an open end."""

    feature: int
    code: int | None = None
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Rule:
    conditions: tuple[Condition, ...]
    same_count: int
    other_count: int
    expected_other: float
    """What `other_count` would be if the conditions had nothing to do with the decision."""
    p_value: float
    """Corrected for the size of the search."""
    beyond_chance: bool
    precision: Estimate | None = None
    """Of the draws that meet the conditions, the share with the decision. None if none does."""
    forced_precision: Estimate | None = None
    """The same of draws that are made to meet them."""

    @property
    def strength(self) -> int:
        return len(self.conditions)

    @property
    def exclusive(self) -> bool:
        return self.other_count == 0

    @property
    def reliable(self) -> bool:
        """Whether it survives the test and, where there is a model, the check against it."""
        precision = self.precision or self.forced_precision
        return self.beyond_chance and (precision is None or precision.value >= MIN_PRECISION)

    @property
    def rests_on_correlate(self) -> bool:
        """Whether it holds only through something else that goes with its conditions."""
        falling, forced = self.precision, self.forced_precision
        if falling is None or forced is None:
            return False
        return falling.value >= MIN_PRECISION and forced.high < min(falling.low, MIN_PRECISION)


@dataclass(frozen=True)
class RuleSearch:
    rules: tuple[Rule, ...]
    same_total: int
    other_total: int
    searched: int
    """Combinations counted; those that cannot be minimal rules are skipped."""
    found: int
    """Minimal rules, before the limit."""
    completed_strength: int
    complete: bool


@dataclass(frozen=True)
class RuleSet:
    decision: int
    rules: tuple[Rule, ...]
    coverage: Estimate
    """Of held-out rows with this decision, the share that meet a rule."""
    fidelity: Estimate | None
    """Of held-out rows that meet a rule, the share with this decision."""


@dataclass(frozen=True)
class Coverage:
    strength: int
    held: int
    possible: int
    sampled: bool
    """Whether the counts are over a sample of the combinations of features."""


@dataclass(frozen=True)
class Unseen:
    conditions: tuple[Condition, ...]
    expected: float
    """Reference rows that would hold it if features were independent; 0 for a single value."""
