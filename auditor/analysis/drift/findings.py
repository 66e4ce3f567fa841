"""Checks against a baseline run. They share one allowance for false alarms."""

from collections.abc import Iterator

from auditor.analysis.audited_run import AuditedRun
from auditor.analysis.drift.changes import Drift, baseline_of, changes
from auditor.analysis.drift.inputs import has_shifted_input
from auditor.analysis.drift.measures import DRIVERS, RULES, UNSEEN
from auditor.method.differences import SHARE_FOR_INPUTS
from auditor.store.records import Finding, Severity


def check_drift(audit: AuditedRun) -> Iterator[Finding]:
    if before := baseline_of(audit):
        yield from between(before, audit)


def between(before: AuditedRun, after: AuditedRun) -> Iterator[Finding]:
    """Features come first, led by the one that gained most: the others only make way for it."""
    significance = after.run.settings.significance * (1 - 2 * SHARE_FOR_INPUTS)
    found = [each for each in changes(before, after) if each.matters(significance)]
    found.sort(key=lambda each: (each.measure.check != DRIVERS, -each.shift.change.value))
    gained = any(each.measure.check == DRIVERS and each.rose for each in found)
    for each in found:
        old, new = each.shift.before, each.shift.after
        makes_way = gained and each.measure.check == DRIVERS and not each.rose
        makes_way |= _is_left_to_the_inputs(each, before, after)
        yield Finding(
            each.measure.check,
            each.topic,
            "note" if makes_way else _severity(each),
            _headline(each, before, after),
            _evidence(each, before),
            {"baseline": before.run.id, "before": old, "after": new, "p_value": each.p_value},
        )


def _is_left_to_the_inputs(drift: Drift, before: AuditedRun, after: AuditedRun) -> bool:
    """One version's drivers move only with its inputs, which are tested on every row."""
    if drift.measure.check == DRIVERS:
        return before.model.id == after.model.id and bool(
            after.inputs and after.inputs.baseline_run
        )
    return drift.measure.check in (RULES, UNSEEN) and has_shifted_input(after)


def _severity(drift: Drift) -> Severity:
    check = drift.measure.check
    worse_for_protected = drift.measure.protected and (drift.rose or check != DRIVERS)
    return "high" if worse_for_protected or check == "more_not_replayed" else "medium"


def _headline(drift: Drift, before: AuditedRun, after: AuditedRun) -> str:
    if drift.measure.check != DRIVERS:
        return drift.measure.headline or _movement(drift)
    label = drift.measure.label
    more = "more" if drift.rose else "less"
    if before.model.id == after.model.id:
        return f"Decisions lean {more} on {label} than at the baseline"
    return f"{after.model.title} leans {more} on {label} than {before.model.title} did"


def _movement(drift: Drift) -> str:
    old, new = drift.say(drift.shift.before), drift.say(drift.shift.after)
    return f"{drift.measure.label} {'rose' if drift.rose else 'fell'} from {old} to {new}"


def _evidence(drift: Drift, before: AuditedRun) -> str:
    say, shift = drift.say, drift.shift
    moved = "a change of {} ({})".format(*drift.say_change())
    baseline = f"run {before.run.id} of {before.model.title}"
    if drift.measure.headline:
        return f"{_movement(drift)}: {moved} since {baseline}."
    if drift.measure.check != DRIVERS:
        return f"That is {moved} since {baseline}."
    return (
        f"The mean size of its {before.signed_score} was {say(shift.before)} in {baseline} "
        f"and is now {say(shift.after)}: {moved}."
    )
