"""A job's figures over its days, laid out for charts."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from auditor.analysis.audited_run import AuditedRun
from auditor.analysis.drift.job_days import JobDays
from auditor.reports.axes import Axis, Ticks, labelled_dates
from auditor.wording import percent

MARGIN = 0.04
LONGEST_NAME = 18


class Point(NamedTuple):
    """`x` and `y` run from 0 to 1."""

    x: float
    y: float
    alarm: bool


@dataclass(frozen=True)
class Chart:
    title: str
    lines: list[list[Point]]
    x_ticks: Ticks
    y_ticks: Ticks


def job_charts(audit: AuditedRun, job: JobDays) -> Iterator[Chart]:
    days = job.days
    time = Axis.around([day.toordinal() for day in days.index], MARGIN)
    every_day = pd.date_range(days.index[0], days.index[-1]).tolist()
    x_ticks = [(time.place(d.toordinal()), f"{d.day} {d:%b}") for d in labelled_dates(every_day)]

    def chart(
        title: str, finest: float, say: Callable[[float], str], *lines: "pd.Series[float]"
    ) -> Chart:
        known = [each.dropna() for each in lines]
        axis = Axis.rounded([0, 2 * finest, *(y for each in known for y in each)], finest)
        points = [
            [
                Point(time.place(day.toordinal()), axis.place(y), bool(days["alarm"][day]))
                for day, y in zip(each.index, each, strict=True)
            ]
            for each in known
        ]
        return Chart(title, points, x_ticks, axis.ticks(say))

    yield chart("Rows", 1, _number, days["rows"])
    yield chart(f"Rows decided “{_short(job.decision)}”", 0.01, percent, days["rate"])
    yield chart("Decisions changed by shifts (estimate)", 5, _number, days["decisions_changed"])
    if days["score_psi"].notna().any():
        yield chart("Scores: stability index", 0.1, _number, days["score_psi"])
    if days["not_replayed"].any():
        yield chart("Decisions that do not replay", 1, _number, days["not_replayed"])
    for name, own in job.features.items():
        title = _short(audit.title(name))
        yield chart(f"{title}: stability index", 0.1, _number, own["psi"])
        shares = own["commonest_share"], own["missing_share"]
        yield chart(f"{title}: shares of rows", 0.05, percent, *shares)


def _number(value: float) -> str:
    return f"{value / 1000:,g}k" if value >= 10_000 else f"{value:,g}"


def _short(name: str) -> str:
    """SVG does not wrap."""
    return name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 1]}…"
