"""The axes and marks of the charts of groups."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from auditor.analysis.audited_run import AuditedRun
from auditor.analysis.groups.gaps import Gap
from auditor.method.groups.gaps import FOUR_FIFTHS
from auditor.method.groups.results import OperatingPoint
from auditor.method.intervals import Estimate

BARS = 6


@dataclass(frozen=True)
class TickedAxis:
    ticks: list[float]

    @classmethod
    def around(cls, values: Sequence[float]) -> "TickedAxis":
        """About four round steps, of a hundredth at least."""
        low, high = min(values), max(values)
        step = next((s for s in (0.01, 0.02, 0.05, 0.1, 0.2, 0.5) if high - low <= 5 * s), None)
        step = step or math.ceil((high - low) / 5)
        first = math.floor(low / step + 1e-9)
        last = max(math.ceil(high / step - 1e-9), first + 1)
        return cls([n * step for n in range(first, last + 1)])

    def at(self, value: float) -> float:
        """As a share of the axis."""
        return round((value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]), 3)

    def labelled(self, form: str) -> list[tuple[float, str]]:
        return [(self.at(each), format(each, form).replace("-", "−")) for each in self.ticks]


@dataclass(frozen=True)
class SourceChart:
    bars: list[tuple[str, Estimate]]
    """They add up to the gap."""
    axis: TickedAxis


def source_chart(gap: Gap, audit: AuditedRun) -> SourceChart:
    sources = [(audit.title(name), share) for name, share in gap.sources if share.value]
    largest = sorted(sources, key=lambda each: -abs(each[1].value))[:BARS]
    bars = [each for each in sources if each in largest or len(sources) == BARS + 1]
    if others := len(sources) - len(bars):
        rest = gap.size.value - sum(share.value for _, share in bars)
        bars.append((f"{others} other inputs", Estimate(rest, rest, rest)))
    return SourceChart(bars, TickedAxis.around([0, *(e for _, s in bars for e in (s.low, s.high))]))


@dataclass(frozen=True)
class ThresholdChart:
    now: OperatingPoint
    others: list[OperatingPoint]
    x: TickedAxis
    y: TickedAxis

    @property
    def four_fifths(self) -> float | None:
        """Where that ratio lies, if the axis reaches below it."""
        return self.y.at(FOUR_FIFTHS) if self.y.ticks[0] < FOUR_FIFTHS else None

    def place(self, point: OperatingPoint) -> tuple[float, float]:
        return self.x.at(_across(point)), self.y.at(point.ratio)


def threshold_chart(gap: Gap) -> ThresholdChart | None:
    if len(points := gap.group.operating_points) < 3:
        return None
    x = TickedAxis.around([_across(each) for each in points])
    return ThresholdChart(
        points[0], points[1:], x, TickedAxis.around([1, *(p.ratio for p in points)])
    )


def _across(point: OperatingPoint) -> float:
    return point.adverse_rate if point.accuracy is None else point.accuracy
