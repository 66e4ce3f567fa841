"""A version's performance by period of decision, and whether it has fallen."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import groupby
from operator import attrgetter
from typing import Literal, NamedTuple

from auditor.analysis.groups.terms import ClassTerms
from auditor.method.groups.results import FALSE_NEGATIVES, FALSE_POSITIVES
from auditor.method.intervals import Estimate, consistent
from auditor.method.outcomes import AUC, OutcomeFigures, pooled
from auditor.store.records import Finding, StoredModel
from auditor.wording import counted, figure, percent

PERFORMANCE_FELL, GROUP_ERRORS_ROSE = "performance_fell", "group_errors_rose"
OUTCOMES_UNMATCHED = "outcomes_unmatched"
OF_OUTCOMES = (PERFORMANCE_FELL, GROUP_ERRORS_ROSE, OUTCOMES_UNMATCHED)

FALSE_ALARMS = 0.02
"""The chance of any false finding about one version, over all its periods and groups."""
LEAST_FALL = 0.05
GRAVE_FALL = 0.1

Step = Literal["day", "week", "month"]

_NAMES = {
    AUC: "AUC",
    FALSE_POSITIVES: "false positive rate",
    FALSE_NEGATIVES: "false negative rate",
}


class GroupName(NamedTuple):
    segment: str
    title: str
    name: str


@dataclass(frozen=True)
class PeriodFigures:
    period: date | None
    """Its first day. None stands for the reference."""
    group: GroupName | None
    """None for everyone."""
    decisions: int | None
    """With or without an outcome; not counted for a group."""
    figures: OutcomeFigures


@dataclass(frozen=True)
class Fall:
    line: PeriodFigures
    measure: str
    yardstick: Estimate
    against: Literal["earlier periods", "the reference"]
    recovered: bool = False
    """Whether the latest period has come back."""

    @property
    def size(self) -> float:
        return _worse_by(self.measure, self.line.figures.measures[self.measure], self.yardstick)


@dataclass(frozen=True)
class Performance:
    """All that takes a reading of every decision."""

    step: Step
    only_adverse: bool | None
    """Which one decision is measured, where the other seldom has an outcome."""
    lines: list[PeriodFigures]
    """Everyone's and then each group's; of each, the reference and then the oldest period."""
    falls: list[Fall]
    overall: OutcomeFigures
    """Of everyone, in all periods together."""


@dataclass(frozen=True)
class TrackRecord(Performance):
    model: StoredModel

    @property
    def only(self) -> str | None:
        """That one decision, in today's words."""
        if self.only_adverse is None:
            return None
        return self.terms.focus if self.only_adverse else self.terms.rest

    @property
    def is_tested(self) -> bool:
        """Whether a fall could have been found: some figure has an earlier one to go by."""
        return any(
            sum(name in e.figures.measures for e in self.of(None) if e.period or name == AUC) > 1
            for name in _NAMES
        )

    @property
    def terms(self) -> ClassTerms:
        return ClassTerms.of(self.model)

    def of(self, group: GroupName | None) -> list[PeriodFigures]:
        return [each for each in self.lines if each.group == group]

    def fell(self, line: PeriodFigures) -> list[str]:
        return [each.measure for each in self.falls if each.line == line]

    def when(self, period: date | None) -> str:
        if period is None:
            return "the reference"
        return {"day": f"{period}", "week": f"the week of {period}", "month": f"{period:%B %Y}"}[
            self.step
        ]


def find_falls(
    lines: Sequence[PeriodFigures], held_out_auc: Callable[[], Estimate | None]
) -> list[Fall]:
    """Each period is set against the earlier ones that did not fall.

    A reference that trained the model flatters it. So only the AUC is set against the reference,
    and it must also be below `held_out_auc`: what a fresh model reaches on unseen rows of it.
    """
    tested = [
        (measure, [e for e in own if measure in e.figures.measures])
        for own in (list(own) for _, own in groupby(lines, attrgetter("group")))
        for measure in _NAMES
        if measure != AUC or own[0].group is None
    ]
    chance = FALSE_ALARMS / max(sum(len(own) for _, own in tested), 1)
    return [fall for each in tested for fall in _falls(*each, chance, held_out_auc)]


def _falls(
    measure: str,
    lines: Sequence[PeriodFigures],
    chance: float,
    held_out_auc: Callable[[], Estimate | None],
) -> Iterator[Fall]:
    def is_below(line: PeriodFigures, yardstick: Estimate | None) -> bool:
        own = line.figures.measures[measure]
        if yardstick is None or _worse_by(measure, own, yardstick) < LEAST_FALL:
            return False
        return not consistent(own, yardstick, chance)

    def has_recovered(yardstick: Estimate) -> bool:
        return _worse_by(measure, lines[-1].figures.measures[measure], yardstick) < LEAST_FALL

    reference = next((e.figures.measures.get(AUC) for e in lines if e.period is None), None)
    sound: list[OutcomeFigures] = []
    for line in (each for each in lines if each.period):
        estimates = [each.measures[measure] for each in sound]
        earlier = pooled(estimates, [each.rows for each in sound]) if sound else None
        if earlier and is_below(line, earlier):
            yield Fall(line, measure, earlier, "earlier periods", has_recovered(earlier))
        elif (
            measure == AUC and is_below(line, reference) and is_below(line, fair := held_out_auc())
        ):
            assert reference and fair
            recovered = has_recovered(reference) or has_recovered(fair)
            yield Fall(line, measure, reference, "the reference", recovered)
        else:
            sound.append(line.figures)


def _worse_by(measure: str, own: Estimate, yardstick: Estimate) -> float:
    return (own.value - yardstick.value) * (-1 if measure == AUC else 1)


def findings(record: TrackRecord) -> Iterator[Finding]:
    """One for each measure and group, on its latest fall. A group is named where only it fell."""
    general = {(e.measure, e.line.period) for e in record.falls if e.line.group is None}
    own = [e for e in record.falls if not e.line.group or (e.measure, e.line.period) not in general]
    for _, falls in groupby(own, attrgetter("line.group", "measure")):
        *others, last = falls
        yield _finding(record, last, len(others))


def _finding(record: TrackRecord, fall: Fall, others: int) -> Finding:
    line, group, terms = fall.line, fall.line.group, record.terms
    own, say = line.figures.measures[fall.measure], figure if fall.measure == AUC else percent
    meaning = {
        AUC: "how well the scores tell the outcomes apart, from 0.5 for chance to 1",
        FALSE_POSITIVES: f"the share decided “{terms.focus}” of those whose outcome was not that",
        FALSE_NEGATIVES: f"the share not decided “{terms.focus}” of those whose outcome was that",
    }[fall.measure]
    among = f" where {group.title} is {group.name}" if group else ""
    return Finding(
        GROUP_ERRORS_ROSE if group else PERFORMANCE_FELL,
        " ".join(
            [record.model.version, fall.measure, *([group.segment, group.name] if group else [])]
        ),
        "note" if fall.recovered else "high" if fall.size >= GRAVE_FALL else "medium",
        f"The {_NAMES[fall.measure]}{among} {'fell' if fall.measure == AUC else 'rose'} to "
        f"{say(own.value)} in {record.when(line.period)}, from {say(fall.yardstick.value)} in "
        f"{fall.against}",
        f"That is {meaning}. It rests on {counted(line.figures.rows, 'decision')} of "
        f"{record.model.title} with an outcome; its 95% interval is {say(own.low)} to "
        f"{say(own.high)}."
        + f" {counted(others, 'earlier ' + record.step)} showed the same." * bool(others)
        + " It has since come back." * fall.recovered,
        {
            "measure": fall.measure,
            "period": str(line.period),
            "value": own.value,
            "before": fall.yardstick.value,
        },
    )
