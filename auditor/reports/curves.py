"""Response curves, laid out for `templates/curves.html`. Places are shares of an axis."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, cast

import numpy as np
import pandas as pd

from auditor.analysis.audited_run import AuditedRun
from auditor.analysis.drivers import overall
from auditor.data.features import FeatureSpec
from auditor.reports.axes import Axis, Ticks
from auditor.store.curves import ResponseCurve
from auditor.store.results import OwnCurve
from auditor.wording import percent

MOST_CHARTS = 8


class Level(NamedTuple):
    name: str
    score: float
    own: bool = False
    share: str = ""


@dataclass(frozen=True)
class CurveChart:
    """Of a number it has a `line`, and of a category `levels`."""

    title: str
    scores: Ticks
    """The ticks of that axis."""
    mark: float | None
    """The threshold, or else the average."""
    levels: list[Level] = field(default_factory=list)
    line: list[tuple[float, float]] = field(default_factory=list)
    numbers: Ticks = field(default_factory=list)
    own: tuple[float | None, float] | None = None
    """The record itself. A missing number has a score, and no place among the numbers."""
    bars: list[tuple[float, float]] = field(default_factory=list)
    """At each point, the rows that are nearest to it, against the most at any."""
    stretches: list[tuple[float, float]] = field(default_factory=list)


def model_charts(audit: AuditedRun) -> list[CurveChart]:
    """On one scale. Those that run the wrong way come first, and then the most influential."""
    if not audit.curves:
        return []
    curves = [audit.curves[name] for name in overall(audit).index if name in audit.curves]
    curves = sorted(curves, key=lambda each: not each.stretches)[:MOST_CHARTS]
    scores = Axis.around([0, *(effect for each in curves for effect in each.effects)])
    return [_model_chart(each, audit.features[each.feature], scores) for each in curves]


def feature_chart(audit: AuditedRun, name: str) -> CurveChart | None:
    """On a scale of its own."""
    if (curve := audit.curves.get(name)) is None:
        return None
    return _model_chart(curve, audit.features[name], Axis.around([0, *curve.effects]))


def _model_chart(curve: ResponseCurve, about: FeatureSpec, scores: Axis) -> CurveChart:
    heights, zero = list(map(scores.place, curve.effects)), scores.place(0)
    ticks = scores.ticks(lambda effect: f"{effect:+g}".replace("-", "−") if effect else "0")
    if not about.numeric:
        names = map(about.say, cast("list[str | None]", curve.points))
        levels = [
            Level(name, height, share=percent(share))
            for name, height, share in zip(names, heights, curve.shares, strict=True)
        ]
        return CurveChart(about.title, ticks, zero, _highest_first(levels))
    points = cast("list[float]", curve.points)
    axis = Axis.around(points, 0.02)
    places = list(map(axis.place, points))
    return CurveChart(
        _with_unit(about),
        ticks,
        zero,
        line=list(zip(places, heights, strict=True)),
        numbers=_number_ticks(about, axis, points),
        bars=[(at, own / max(curve.shares)) for at, own in zip(places, curve.shares, strict=True)],
        stretches=[(axis.place(each.low), axis.place(each.high)) for each in curve.stretches],
    )


def record_charts(
    curves: Sequence[OwnCurve], features: dict[str, FeatureSpec], threshold: float | None
) -> Iterator[CurveChart]:
    """On one scale. A curve's first point is the record's own."""
    marks = [] if threshold is None else [threshold]
    scores = Axis.around([*marks, *(score for each in curves for score in each.scores)] or [0])
    ticks = scores.ticks(lambda score: f"{score:g}".replace("-", "−"))
    mark = None if threshold is None else scores.place(threshold)
    for curve in curves:
        about, heights = features[curve.feature], list(map(scores.place, curve.scores))
        if not about.numeric:
            levels = [
                Level(about.say(point), height, own=not place)
                for place, (point, height) in enumerate(zip(curve.points, heights, strict=True))
            ]
            yield CurveChart(about.title, ticks, mark, _highest_first(levels))
            continue
        numbers = _numbers(about, curve.points)
        known = sorted(each for each in zip(numbers, heights, strict=True) if np.isfinite(each[0]))
        points = [number for number, _ in known]
        axis = Axis.around(points or [0], 0.03)
        yield CurveChart(
            f"{about.title}: {about.say(curve.points[0])}",
            ticks,
            mark,
            line=[(axis.place(number), height) for number, height in known],
            numbers=_number_ticks(about, axis, points),
            own=(axis.place(numbers[0]) if np.isfinite(numbers[0]) else None, heights[0]),
        )


def _numbers(about: FeatureSpec, points: Sequence[str | None]) -> list[float]:
    cells = pd.Series(list(points), dtype=object)
    is_time = about.kind == "timestamp"
    values = pd.to_datetime(cells, format="ISO8601", utc=True) if is_time else cells.astype(float)
    return list(about.numbers(pd.DataFrame({about.columns[0]: values})))


def _number_ticks(about: FeatureSpec, axis: Axis, points: list[float]) -> Ticks:
    if about.kind == "timestamp":
        return [
            (at, about.say_number(axis.low + at * (axis.high - axis.low))[:10]) for at in (0.2, 0.8)
        ]
    if all(float(each).is_integer() for each in points):
        axis = axis._replace(step=max(axis.step, 1))
    return axis.ticks(about.say_number)


def _with_unit(about: FeatureSpec) -> str:
    return f"{about.title} ({about.unit})" if about.unit else about.title


def _highest_first(levels: Sequence[Level]) -> list[Level]:
    return sorted(levels, key=lambda each: -each.score)
