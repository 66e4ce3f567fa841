"""Checks against a baseline run. They share one allowance for false alarms."""

from collections.abc import Iterator

from auditor.analysis.baseline import Change, baseline_of, changes
from auditor.analysis.figures import RunFigures
from auditor.analysis.measures import DRIVERS
from auditor.store.records import Finding, Severity


def since_baseline(figures: RunFigures) -> Iterator[Finding]:
    if before := baseline_of(figures):
        yield from between(before, figures)


def between(before: RunFigures, after: RunFigures) -> Iterator[Finding]:
    """Features come first, led by the one that gained most: the others only make way for it."""
    significance = after.run.settings["significance"]
    found = [each for each in changes(before, after) if each.matters(significance)]
    found.sort(key=lambda each: (each.measure.check != DRIVERS, -each.difference.change.value))
    gained = any(each.measure.check == DRIVERS and each.rose for each in found)
    for each in found:
        old, new = each.difference.before, each.difference.after
        makes_way = gained and each.measure.check == DRIVERS and not each.rose
        yield Finding(
            each.measure.check,
            each.topic,
            "note" if makes_way else _severity(each),
            _headline(each, before, after),
            _evidence(each, before),
            {"baseline": before.run.id, "before": old, "after": new, "p_value": each.p_value},
        )


def _severity(change: Change) -> Severity:
    check = change.measure.check
    worse_for_protected = change.measure.protected and (change.rose or check != DRIVERS)
    return "high" if worse_for_protected or check == "more_not_replayed" else "medium"


def _headline(change: Change, before: RunFigures, after: RunFigures) -> str:
    if change.measure.check != DRIVERS:
        return change.measure.headline or _movement(change)
    label = change.measure.label
    more = "more" if change.rose else "less"
    if before.model.id == after.model.id:
        return f"Decisions lean {more} on {label} than at the baseline"
    return f"{after.model.title} leans {more} on {label} than {before.model.title} did"


def _movement(change: Change) -> str:
    old, new = change.say(change.difference.before), change.say(change.difference.after)
    return f"{change.measure.label} {'rose' if change.rose else 'fell'} from {old} to {new}"


def _evidence(change: Change, before: RunFigures) -> str:
    say, difference = change.say, change.difference
    moved = "a change of {} ({})".format(*change.say_change())
    baseline = f"run {before.run.id} of {before.model.title}"
    if change.measure.headline:
        return f"{_movement(change)}: {moved} since {baseline}."
    if change.measure.check != DRIVERS:
        return f"That is {moved} since {baseline}."
    return (
        f"The mean size of its effect was {say(difference.before)} in {baseline} and is now "
        f"{say(difference.after)}: {moved}."
    )
