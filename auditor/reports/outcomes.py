"""A version's performance by period, laid out for the model report."""

from dataclasses import astuple, dataclass
from datetime import date
from functools import cached_property

from auditor.analysis.outcomes import GroupName, PeriodFigures, TrackRecord, findings
from auditor.method.groups.results import FALSE_NEGATIVES, FALSE_POSITIVES
from auditor.method.intervals import Estimate
from auditor.method.outcomes import AUC, BASE_RATE
from auditor.reports.axes import Axis, Ticks, labelled_dates
from auditor.store.records import Finding
from auditor.wording import figure, percent

PERIODS_LISTED, PERIODS_OF_A_GROUP, GROUPS_LISTED = 18, 4, 24

_TITLES = {
    AUC: "AUC",
    BASE_RATE: "Base rate",
    FALSE_POSITIVES: "False positive rate",
    FALSE_NEGATIVES: "False negative rate",
}


@dataclass(frozen=True)
class Mark:
    x: float
    y: Estimate
    """Both run from 0 to 1."""
    fell: bool


@dataclass(frozen=True)
class PeriodChart:
    title: str
    marks: list[Mark]
    reference: float | None
    x_ticks: Ticks
    y_ticks: Ticks


@dataclass(frozen=True)
class OutcomesSection:
    record: TrackRecord

    @cached_property
    def findings(self) -> list[Finding]:
        return list(findings(self.record))

    @cached_property
    def periods(self) -> list[PeriodFigures]:
        return [each for each in self.record.of(None) if each.period]

    @cached_property
    def reference(self) -> PeriodFigures | None:
        return next((each for each in self.record.of(None) if not each.period), None)

    @property
    def listed(self) -> list[PeriodFigures]:
        return [*filter(None, [self.reference]), *self.periods[-PERIODS_LISTED:]]

    @property
    def group_periods(self) -> list[date | None]:
        periods = [None, *(each.period for each in self.periods[-PERIODS_OF_A_GROUP:])]
        return [each for each in periods if any(each in own for own in self.groups.values())]

    @cached_property
    def groups(self) -> dict[GroupName, dict[date | None, PeriodFigures]]:
        """If there are too many, those whose errors rose are kept."""
        named = dict.fromkeys(e.group for e in self.record.lines if e.group and e.period)
        fallen = {each.line.group for each in self.record.falls}
        shown = sorted(named, key=lambda group: group not in fallen)[:GROUPS_LISTED]
        return {g: {e.period: e for e in self.record.of(g)} for g in named if g in shown}

    def label(self, period: date | None) -> str:
        if period is None:
            return "Reference"
        return f"{period:%b %Y}" if self.record.step == "month" else f"{period.day} {period:%b %Y}"

    @property
    def charts(self) -> list[PeriodChart]:
        drawn = (
            name for name in _TITLES if sum(name in e.figures.measures for e in self.periods) > 1
        )
        return list(map(self._chart, drawn))

    def _chart(self, measure: str) -> PeriodChart:
        days = [each.period for each in self.periods if each.period]
        time = Axis.around([day.toordinal() for day in days], 0.125)
        places = {day: time.place(day.toordinal()) for day in days}
        shown = [own for e in self.record.of(None) if (own := e.figures.measures.get(measure))]
        ends = [end for each in shown for end in (each.low, each.high)]
        axis = Axis.rounded([*ends, *((0.5, 1) if measure == AUC else (0, 0.1))])
        marks = [
            Mark(x, Estimate(*map(axis.place, astuple(own))), measure in self.record.fell(line))
            for x, line in zip(places.values(), self.periods, strict=True)
            if (own := line.figures.measures.get(measure))
        ]
        reference = self.reference.figures.measures.get(measure) if self.reference else None
        return PeriodChart(
            _TITLES[measure],
            marks,
            axis.place(reference.value) if reference else None,
            [(places[day], " ".join(self.label(day).split()[:2])) for day in labelled_dates(days)],
            axis.ticks(figure if measure == AUC else percent),
        )
