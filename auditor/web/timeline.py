"""Figures over time, laid out for a chart. Only the dates that have a figure take up room."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from more_itertools import split_when

from auditor.reports.axes import Axis, Ticks, labelled_dates

Point = tuple[float, float]
"""As shares of the two axes."""


@dataclass(frozen=True)
class Timeline:
    title: str
    lines: list[list[list[Point]]]
    """For each series, its unbroken stretches."""
    x_ticks: Ticks
    y_ticks: Ticks


def timeline(
    title: str,
    series: Sequence[Mapping[date, float | None]],
    say: Callable[[float], str],
    step: timedelta,
) -> Timeline:
    """A line breaks where more than a `step` passes without a figure."""
    days = sorted({day for each in series for day in each})
    places = {day: (n + 0.5) / len(days) for n, day in enumerate(days)}
    known = [
        sorted((d, value) for d, value in each.items() if value is not None) for each in series
    ]
    axis = Axis.around([0, 0.1, *(value for each in known for _, value in each)])
    lines = [
        [
            [(places[day], axis.place(value)) for day, value in stretch]
            for stretch in split_when(each, lambda one, other: other[0] - one[0] > step)
        ]
        for each in known
    ]
    spelling = "%d %b" if days[0].year == days[-1].year else "%d %b %y"
    ticks = [(places[day], f"{day:{spelling}}".lstrip("0")) for day in labelled_dates(days)]
    return Timeline(title, lines, ticks, axis.ticks(say))
