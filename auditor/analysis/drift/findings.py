"""Checks against a baseline run. They share one allowance for false alarms."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from auditor.analysis.audited_run import AuditedRun
from auditor.analysis.drift.changes import Drift, baseline_of, changes
from auditor.analysis.drift.inputs import has_costly_shift, has_shifted_input
from auditor.analysis.drift.measures import AGREEMENT, DECISIONS, DRIVERS, RULES, UNSEEN
from auditor.method.differences import SHARE_FOR_INPUTS
from auditor.store.records import Finding, Severity
from auditor.wording import listed

MOST_NAMED = 5


def check_drift(audit: AuditedRun) -> Iterator[Finding]:
    if before := baseline_of(audit):
        yield from between(before, audit)


def between(before: AuditedRun, after: AuditedRun) -> Iterator[Finding]:
    """Changes that tell one story are one finding. Those of features come first."""
    significance = after.run.settings.significance * (1 - 2 * SHARE_FOR_INPUTS)
    found = [each for each in changes(before, after) if each.matters(significance)]
    stories = defaultdict(list)
    for each in sorted(found, key=_precedence):
        stories[_story(each)].append(each)
    for lead, *others in stories.values():
        old, new = lead.shift.before, lead.shift.after
        yield Finding(
            lead.measure.check,
            lead.topic,
            "note" if _is_left_to_the_inputs(lead, before, after) else _severity(lead),
            _headline(lead, before, after),
            _evidence(lead, before) + _with_it(others),
            {"baseline": before.run.id, "before": old, "after": new, "p_value": lead.p_value}
            | {"with": [each.topic for each in others]},
        )


def _story(drift: Drift) -> tuple[object, ...]:
    """Shares of influence, or of decisions, add up to 1: when one grows, the others shrink."""
    check = drift.measure.check
    return check, drift.topic if check == AGREEMENT else drift.measure.headline


def _precedence(drift: Drift) -> tuple[bool, bool, bool, float]:
    """The gravest leads its story; then a part before a total, and a rise before a like fall."""
    size = abs(drift.shift.change.value) * (2 if drift.rose else 1)
    measure = drift.measure
    return measure.check != DRIVERS, _severity(drift) != "high", not measure.topic, -size


def _with_it(others: Sequence[Drift]) -> str:
    moves = [
        f"{each.measure.label} ({each.say(each.shift.before)} to {each.say(each.shift.after)})"
        for each in others
    ]
    return f" These moved with it: {listed(moves, MOST_NAMED)}." if moves else ""


def _is_left_to_the_inputs(drift: Drift, before: AuditedRun, after: AuditedRun) -> bool:
    """One version's drivers move only with its inputs, which are tested on every row."""
    if drift.measure.check == DRIVERS:
        return before.model.id == after.model.id and bool(
            after.inputs and after.inputs.baseline_run
        )
    if drift.measure.check == DECISIONS:
        return before.model.id == after.model.id and has_costly_shift(after)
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
