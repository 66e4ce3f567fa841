"""What is measured about a group. Positive means adverse."""

from dataclasses import dataclass

from auditor.method.intervals import Estimate

FEWEST_PEOPLE, FEWEST_ROWS = 5, 10
"""Nothing is measured on fewer."""
SMALLEST_GROUP = 30
"""A smaller group is no yardstick, and says too little to raise a doubt."""

DECISION_RATE, RATE_RATIO = "decision_rate", "rate_ratio"
FALSE_POSITIVES, FALSE_NEGATIVES = "false_positive_rate", "false_negative_rate"
INPUTS_AUC, UNTRUE_REASON = "inputs_auc", "untrue_reason"
SWITCHED_TO_FAVOURABLE, SWITCHED_TO_ADVERSE = "switched_to_favourable", "switched_to_adverse"


@dataclass(frozen=True)
class Measure:
    estimate: Estimate
    rows: int | None = None
    """How many it is taken on."""
    gap: Estimate | None = None
    """Its value less the control group's."""
    p_value: float | None = None
    """For a share: the chance of such a gap between groups that are treated alike."""


@dataclass(frozen=True)
class OperatingPoint:
    threshold: float | None
    """The decision is adverse above this score. None stands for the decisions as they are."""
    adverse_rate: float
    ratio: float
    """The favourable rate of the group that is now worse off, over the other's."""
    accuracy: float | None
