"""The axes and marks of the charts of groups."""

from dataclasses import dataclass

from auditor.analysis.audited_run import AuditedRun
from auditor.analysis.groups.gaps import Gap
from auditor.method.groups.gaps import FOUR_FIFTHS
from auditor.method.groups.results import OperatingPoint
from auditor.method.intervals import Estimate
from auditor.reports.axes import Axis, Ticks
from auditor.wording import figure, percent

BARS = 6


@dataclass(frozen=True)
class SourceChart:
    bars: list[tuple[str, Estimate]]
    """They add up to the gap."""
    axis: Axis

    @property
    def ticks(self) -> Ticks:
        return self.axis.ticks(lambda share: figure(100 * share, 0))


def source_chart(gap: Gap, audit: AuditedRun) -> SourceChart:
    sources = [(audit.title(name), share) for name, share in gap.sources if share.value]
    largest = sorted(sources, key=lambda each: -abs(each[1].value))[:BARS]
    bars = [each for each in sources if each in largest or len(sources) == BARS + 1]
    if others := len(sources) - len(bars):
        rest = gap.size.value - sum(share.value for _, share in bars)
        bars.append((f"{others} other inputs", Estimate(rest, rest, rest)))
    return SourceChart(bars, Axis.rounded([0, *(e for _, s in bars for e in (s.low, s.high))]))


@dataclass(frozen=True)
class ThresholdChart:
    now: OperatingPoint
    others: list[OperatingPoint]
    x: Axis
    y: Axis

    @property
    def ticks(self) -> tuple[Ticks, Ticks]:
        return self.x.ticks(percent), self.y.ticks(figure)

    @property
    def four_fifths(self) -> float | None:
        """Where that ratio lies, if the axis reaches below it."""
        return self.y.place(FOUR_FIFTHS) if self.y.low < FOUR_FIFTHS else None

    def place(self, point: OperatingPoint) -> tuple[float, float]:
        return self.x.place(_across(point)), self.y.place(point.ratio)


def threshold_chart(gap: Gap) -> ThresholdChart | None:
    if len(points := gap.group.operating_points) < 3:
        return None
    x = Axis.rounded([_across(each) for each in points])
    return ThresholdChart(points[0], points[1:], x, Axis.rounded([1, *(p.ratio for p in points)]))


def _across(point: OperatingPoint) -> float:
    return point.adverse_rate if point.accuracy is None else point.accuracy
