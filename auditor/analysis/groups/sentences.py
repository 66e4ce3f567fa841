"""Gaps in words, for findings and reports alike."""

from auditor.analysis.audited_run import AuditedRun
from auditor.analysis.groups.gaps import Gap
from auditor.method.groups.gaps import FOUR_FIFTHS, MANY_POINTS, Standing
from auditor.method.groups.results import DECISION_RATE, FALSE_POSITIVES, UNTRUE_REASON
from auditor.method.intervals import Estimate
from auditor.wording import figure, listed, percent

SOURCES_NAMED = 3
LEAST_SOURCE = 0.1
"""The part of a gap from which a feature is named."""


def points(share: float, of: float | None = None) -> str:
    """In points of a hundred. A gap under the bar, and the parts `of` it, get a decimal."""
    return figure(100 * share, 0 if abs(share if of is None else of) >= MANY_POINTS else 1)


def tenths(share: float) -> str:
    """In points of a hundred, for a table."""
    return figure(100 * share, 1)


def say_size(size: Estimate) -> str:
    value, low, high = (points(each, size.value) for each in (size.value, size.low, size.high))
    return f"{value} points ({low} to {high})"


def say_rates(gap: Gap, audit: AuditedRun) -> str:
    decision, outcome = map(audit.model.say_class, (gap.segment.decision, gap.segment.other))
    high, low = map(percent, gap.rates)
    whole = [round(100 * each) for each in (*gap.rates, gap.size.value)]
    if whole[0] - whole[1] != whole[2] or gap.size.value < MANY_POINTS:  # Or they would not add up.
        high, low = (f"{each:.1%}" for each in gap.rates)
    rates = f"for {high} in “{gap.higher.name}” and {low} in “{gap.lower.name}”"
    if gap.measure == DECISION_RATE:
        return f"The decision is “{decision}” {rates}, a gap of {say_size(gap.size)}."
    if gap.measure == UNTRUE_REASON:
        return f"Of the audited letters, a reason is untrue {rates}, a gap of {say_size(gap.size)}."
    if gap.measure != FALSE_POSITIVES:
        outcome, decision = decision, outcome
    return (
        f"Where the outcome was “{outcome}”, the decision is “{decision}” {rates}, a gap of "
        f"{say_size(gap.size)}."
    )


def say_unfound(widest: Gap) -> str:
    """What could have been missed."""
    return (
        f"No clear gap in decisions was found, though one of up to {points(widest.size.high)} "
        f"points between “{widest.higher.name}” and “{widest.lower.name}” could have been missed."
    )


def say_not_large(gap: Gap) -> str:
    size, bar = points(gap.size.value), points(MANY_POINTS)
    size = size if float(size) < float(bar) else f"just under {bar}"
    return (
        f"The gap by {gap.segment.title}, {size} points, is not large. That takes {bar} points, "
        "twice the rate, or a ratio under four fifths."
    )


def say_gap(gap: Gap, audit: AuditedRun) -> str:
    cause = say_sources(gap, audit) if gap.is_material else "Chance could have made it."
    if gap.is_material and gap.standing == Standing.UNCERTAIN:
        cause = f"It is not yet certain. {cause}"
    return f"{say_rates(gap, audit)} {cause}"


def say_ratio(gap: Gap, audit: AuditedRun) -> str:
    if not gap.segment.adverse:
        unknown = "Whom this disadvantages is not known until the model has --adverse."
        return f"{say_rates(gap, audit)} {unknown}"
    low, high = (percent(1 - each) for each in gap.rates)
    decision = audit.model.say_class(gap.segment.other)
    said = (
        f"The decision is “{decision}” for {low} in the group “{gap.higher.name}” and "
        f"{high} in “{gap.lower.name}”"
    )
    if not (ratio := gap.ratio):
        return f"{said}."
    mark = ", below four fifths" if round(ratio.value, 2) < FOUR_FIFTHS else ""
    ends = f"{figure(ratio.low)} to {figure(ratio.high)}"
    return f"{said}: a ratio of {figure(ratio.value)} ({ends}){mark}."


def main_sources(gap: Gap) -> list[tuple[str, Estimate]]:
    least = LEAST_SOURCE * gap.size.value
    return [each for each in gap.sources if each[1].value >= least][:SOURCES_NAMED]


def say_sources(gap: Gap, audit: AuditedRun) -> str:
    if not gap.sources:
        return "Where it comes from could not be measured."
    size, named = gap.size.value, main_sources(gap)
    if not named:
        return "No one input makes a tenth of it."
    first, *rest = ((points(share.value, size), audit.title(name)) for name, share in named)
    excess = sum(float(each[0]) for each in (first, *rest)) - float(points(size))
    if not rest and first[0] == points(size):
        return f"{first[1]} alone makes all {first[0]} points."
    if excess > 0.05:
        adds = [f"{first[1]} adds {first[0]} points", *(f"{title} {n}" for n, title in rest)]
        return f"{listed(adds)}; the other inputs take back {points(excess / 100, size)}."
    parts = [f"{first[0]} come from {first[1]}", *(f"{n} from {title}" for n, title in rest)]
    return f"Of the {points(size)} points, {listed(parts)}."
