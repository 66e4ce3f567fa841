"""Change since the baseline: what is beyond chance and matters, and what a report says of it."""

from collections.abc import Callable
from dataclasses import astuple, dataclass

from auditor.analysis.audited_run import AuditedRun
from auditor.analysis.drift.inputs import SCORES, SHIFT
from auditor.analysis.drift.measures import (
    AGREEMENT,
    DECISIONS,
    DIRECTIONS,
    DRIVERS,
    GAPS,
    LEFT_OUT,
    RULES,
    UNSEEN,
    UNTRUE_REASONS,
    Indicator,
    measures,
)
from auditor.analysis.drivers import LEAST_TURN
from auditor.method.differences import Shift, WeightedValues, holm, shift
from auditor.store import models, runs
from auditor.store.records import Finding
from auditor.wording import figure

LISTED_ONLY_IF_CHANGED = (DIRECTIONS, GAPS, RULES, UNTRUE_REASONS, LEFT_OUT)
"""Of these checks, the measures that have a topic."""


def _rose(before: float, after: float) -> bool:
    return after > before


def _turned(before: float, after: float) -> bool:
    return min(before, after) <= -LEAST_TURN and max(before, after) >= LEAST_TURN


def _rate_moved(before: float, after: float) -> bool:
    """A rare decision can double within three points."""
    return abs(after - before) >= min(0.03, before / 4, (1 - before) / 4)


CONCERNS: dict[str, Callable[[float, float], bool]] = {
    DRIVERS: lambda before, after: abs(after - before) >= 0.02,
    DIRECTIONS: _turned,
    DECISIONS: _rate_moved,
    GAPS: lambda before, after: after <= min(before, 1) - 0.05,
    AGREEMENT: lambda before, after: after <= before - 0.05,
    UNTRUE_REASONS: _rose,
    LEFT_OUT: lambda before, after: after >= before + 0.1,
    "more_not_replayed": _rose,
    RULES: lambda before, after: after >= before + 0.03,
    UNSEEN: _rose,
    "more_failed_rows": _rose,
}
"""For each check, whether a change is worth a finding once it is beyond chance."""
OF_CHANGE = {*CONCERNS, SHIFT, SCORES}


@dataclass(frozen=True, eq=False)
class Drift:
    measure: Indicator
    shift: Shift
    p_value: float
    """Corrected for every comparison of the run."""

    @property
    def rose(self) -> bool:
        return self.shift.change.value > 0

    @property
    def topic(self) -> str:
        """A rise and a fall are two findings."""
        return f"{self.measure.topic} {'up' if self.rose else 'down'}".strip()

    def matters(self, significance: float) -> bool:
        of_concern = CONCERNS[self.measure.check](self.shift.before, self.shift.after)
        return of_concern and self.p_value <= significance

    def say(self, value: float) -> str:
        if isinstance(self.measure.observed, WeightedValues):
            return figure(value, 3)
        return f"{figure(100 * value, 1)}%"

    def say_change(self) -> tuple[str, str]:
        """Its size, and its interval."""
        value, low, high = (self.say(each) for each in astuple(self.shift.change))
        size = f"{'+' if self.rose else ''}{value}".replace("%", " points")
        return size, f"{low} to {high}".replace("%", "")


@dataclass(frozen=True)
class SinceBaseline:
    baseline: AuditedRun
    compared: int
    findings: list[Finding]
    changed: list[Drift]
    drivers: list[Drift]
    """Those that changed first, and then the largest."""
    others: list[Drift]


def baseline_of(audit: AuditedRun) -> AuditedRun | None:
    if (number := audit.run.settings.baseline) is None:
        return None
    run = runs.get_run(audit.connection, int(number))
    return AuditedRun(audit.connection, models.get_model(audit.connection, run.model_id), run)


def changes(before: AuditedRun, after: AuditedRun) -> list[Drift]:
    """Every comparison that the two runs allow, as one family of tests."""
    earlier = {(each.check, each.topic): each for each in measures(before, after)}
    tested = [
        (measure, moved)
        for measure in measures(after, before)
        if (old := earlier.get((measure.check, measure.topic)))
        and (moved := shift(old.observed, measure.observed))
    ]
    corrected = holm([moved.p_value for _, moved in tested])
    return [Drift(*each, float(p)) for each, p in zip(tested, corrected, strict=True)]


def since_baseline(audit: AuditedRun) -> SinceBaseline | None:
    """What is marked as changed is what the run found, even if rows were erased since."""
    before = baseline_of(audit)
    if before is None or audit.run.status != "complete":
        return None
    found = {
        (each.check_name, topic)
        for each in audit.findings
        for topic in (each.topic, *each.figures.get("with", ()))
    }
    compared = changes(before, audit)
    changed = [each for each in compared if (each.measure.check, each.topic) in found]
    drivers = sorted(
        (each for each in compared if each.measure.check == DRIVERS),
        key=lambda each: (each not in changed, -max(each.shift.before, each.shift.after)),
    )
    others = [
        each
        for each in compared
        if each.measure.check != DRIVERS
        and (
            each in changed
            or not each.measure.topic
            or each.measure.check not in LISTED_ONLY_IF_CHANGED
        )
    ]
    findings = [each for each in audit.findings if each.check_name in OF_CHANGE]
    return SinceBaseline(before, len(compared), findings, changed, drivers, others)
