"""The gaps between a run's groups and their control groups, the gravest first."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from auditor.method.groups.gaps import Standing, is_large, standings
from auditor.method.groups.results import (
    DECISION_RATE,
    FALSE_NEGATIVES,
    FALSE_POSITIVES,
    RATE_RATIO,
    UNTRUE_REASON,
    Measure,
)
from auditor.method.intervals import Estimate
from auditor.store.groups import Group, Segment

ERROR_RATES = (FALSE_POSITIVES, FALSE_NEGATIVES)
GAPS_TRACED = 5
"""For one segment. A pair of segments has one."""
CLEAR, WORTH_STATING = 0.05, 0.02
"""A gap that is not large is still stated and traced, below this p-value and from this size."""
FALSE_DOUBTS = 0.1
"""The chance that a check so much as names a gap, where there is none."""


@dataclass(frozen=True, eq=False)
class Gap:
    """Always told from the side of the group with the higher rate, whichever is the control."""

    segment: Segment
    place: int
    measure: str
    standing: Standing
    stands_out: bool
    """From what chance makes among so many comparisons, enough to be named."""

    @property
    def group(self) -> Group:
        return self.segment.groups[self.place]

    @property
    def higher(self) -> Group:
        return self._sides[0]

    @property
    def lower(self) -> Group:
        return self._sides[1]

    @property
    def rates(self) -> list[float]:
        """The higher, and the lower."""
        return [each.measures[self.measure].estimate.value for each in self._sides]

    @property
    def size(self) -> Estimate:
        return self._turned(self._difference)

    @property
    def ratio(self) -> Estimate | None:
        """Of favourable rates: the lower over the higher."""
        if not (stored := self.group.measures.get(RATE_RATIO)):
            return None
        own = stored.estimate
        return own if own.value <= 1 else Estimate(1 / own.value, 1 / own.high, 1 / own.low)

    @property
    def is_large(self) -> bool:
        opposite = (1 - each for each in self.rates)
        return is_large(*self.rates) or (not self.segment.adverse and is_large(*opposite))

    @property
    def is_uncertain(self) -> bool:
        return self.standing == Standing.UNCERTAIN

    @property
    def is_material(self) -> bool:
        clear = (self._own.p_value or 0) < CLEAR and self.size.value >= WORTH_STATING
        return (clear and self.stands_out) or self.standing >= Standing.REAL

    @property
    def sources(self) -> list[tuple[str, Estimate]]:
        """Each feature's share, the largest first."""
        shares = [(name, self._turned(each)) for name, each in self.group.gap_shares.items()]
        return sorted(shares, key=lambda pair: -pair[1].value)

    @property
    def _own(self) -> Measure:
        return self.group.measures[self.measure]

    @property
    def _difference(self) -> Estimate:
        assert self._own.gap is not None
        return self._own.gap

    @property
    def _sides(self) -> tuple[Group, Group]:
        control = self.segment.groups[self.segment.control or 0]
        return (self.group, control) if self._difference.value >= 0 else (control, self.group)

    def _turned(self, own: Estimate) -> Estimate:
        return own if self._difference.value >= 0 else Estimate(-own.value, -own.high, -own.low)


def find_gaps(segments: Sequence[Segment], measures: Sequence[str]) -> list[Gap]:
    """Each segment is a family of comparisons, and all the pairs together are one more."""
    families: dict[str | None, list[tuple[Segment, int, str]]] = defaultdict(list)
    for segment in segments:
        for (place, group), name in product(enumerate(segment.groups), measures):
            if name in group.measures and group.measures[name].gap:
                families[None if segment.parts else segment.name].append((segment, place, name))
    gaps = []
    for family in families.values():
        readings = zip(*(_as_adverse_rates(*each) for each in family), strict=True)
        judged = map(max, *(standings(rates, len(families)) for rates in readings))
        for (segment, place, name), standing in zip(family, judged, strict=True):
            p_value = segment.groups[place].measures[name].p_value or 0
            stands_out = p_value * len(family) * len(families) <= FALSE_DOUBTS
            own = standing if stands_out else Standing.SMALL
            gaps.append(Gap(segment, place, name, own, stands_out))
    # By the near end of the interval, so that a small group does not come first by luck.
    return sorted(gaps, key=lambda gap: (-gap.standing, -gap.size.low))


def _as_adverse_rates(segment: Segment, place: int, name: str) -> tuple[Measure, Measure]:
    """Twice the same; or, where no decision is declared adverse, as if each of the two were."""
    own = segment.groups[place].measures[name]
    assert own.gap is not None
    pairs = (1, own.estimate), (0, own.gap)
    rate, gap = (Estimate(n - e.value, n - e.high, n - e.low) for n, e in pairs)
    opposite = Measure(rate, own.rows, gap, own.p_value)
    if segment.adverse or name == UNTRUE_REASON:
        return (opposite, opposite) if name == FALSE_NEGATIVES else (own, own)
    return own, opposite


def of_segment(gaps: Sequence[Gap], segment: Segment) -> list[Gap]:
    return [gap for gap in gaps if gap.segment.name == segment.name]


def worth_tracing(segments: Sequence[Segment]) -> list[list[int]]:
    """For each segment, the places of the groups whose gaps in decisions are to be traced."""
    gaps = [gap for gap in find_gaps(segments, [DECISION_RATE]) if gap.is_material or gap.standing]
    return [
        [gap.place for gap in of_segment(gaps, each)[: 1 if each.parts else GAPS_TRACED]]
        for each in segments
    ]
