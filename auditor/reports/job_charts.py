"""A job's figures over its days, laid out for charts."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import date, timedelta
from typing import NamedTuple

import pandas as pd

from auditor.analysis.audited_run import AuditedRun
from auditor.analysis.drift.job_days import JobDays
from auditor.wording import percent

MOST_TICKS = 4
MARGIN = 0.04
LONGEST_NAME = 18

Ticks = list[tuple[float, str]]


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
    first, length = days.index[0], (days.index[-1] - days.index[0]).days

    def place(day: date) -> float:
        return float(MARGIN + (1 - 2 * MARGIN) * (day - first).days / length)

    steps = range(0, length + 1, math.ceil((length + 1) / MOST_TICKS))
    x_ticks = [(place(d), f"{d.day} {d:%b}") for d in (first + timedelta(days=n) for n in steps)]

    def chart(
        title: str, least: float, say: Callable[[float], str], *lines: "pd.Series[float]"
    ) -> Chart:
        known = [each.dropna() for each in lines]
        top = _round_up(max(least, *(each.to_numpy().max(initial=0) for each in known)))
        points = [
            [
                Point(place(day), y / top, bool(days["alarm"][day]))
                for day, y in zip(each.index, each, strict=True)
            ]
            for each in known
        ]
        return Chart(title, points, x_ticks, [(at, say(at * top)) for at in (0, 0.5, 1)])

    yield chart("Rows", 2, _number, days["rows"])
    yield chart(f"Rows decided “{_short(job.decision)}”", 0.02, percent, days["rate"])
    yield chart("Decisions changed by shifts (estimate)", 10, _number, days["decisions_changed"])
    if days["score_psi"].notna().any():
        yield chart("Scores: stability index", 0.2, _number, days["score_psi"])
    if days["not_replayed"].any():
        yield chart("Decisions that do not replay", 2, _number, days["not_replayed"])
    for name, own in job.features.items():
        title = _short(audit.title(name))
        yield chart(f"{title}: stability index", 0.2, _number, own["psi"])
        shares = own["commonest_share"], own["missing_share"]
        yield chart(f"{title}: shares of rows", 0.1, percent, *shares)


def _round_up(value: float) -> float:
    unit = 10.0 ** math.floor(math.log10(value))
    return next(step * unit for step in (1, 2, 4, 6, 8, 10) if step * unit >= value)


def _number(value: float) -> str:
    return f"{value / 1000:,g}k" if value >= 10_000 else f"{value:,g}"


def _short(name: str) -> str:
    """SVG does not wrap."""
    return name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 1]}…"
