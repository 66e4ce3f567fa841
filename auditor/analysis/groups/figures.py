"""All that a report says of each segment."""

from collections.abc import Sequence
from dataclasses import dataclass

from auditor.analysis.audited_run import AuditedRun
from auditor.analysis.groups.gaps import ERROR_RATES, Gap, find_gaps, of_segment
from auditor.analysis.groups.proxies import JointProxies, associated_inputs, joint_proxies
from auditor.analysis.groups.reasons import GroupReasons, group_reasons
from auditor.method.groups.gaps import Standing
from auditor.method.groups.results import DECISION_RATE, RATE_RATIO
from auditor.method.intervals import Estimate
from auditor.store.groups import Group, Segment


@dataclass(frozen=True)
class SegmentFigures:
    stored: Segment
    control: Group | None
    gaps: list[Gap]
    """In decisions, the gravest first. Version 0.1.0 measured none."""
    error_gaps: list[Gap]
    associated: list[tuple[str, float]]
    """The titles of the inputs that go with it one at a time, and how closely."""
    together: JointProxies | None
    reasons: list[GroupReasons]

    @property
    def stated(self) -> list[Gap]:
        return [gap for gap in self.gaps if gap.is_material or gap.standing]

    @property
    def widest_possible(self) -> Gap | None:
        """The gap whose interval reaches furthest."""
        return max(self.gaps, key=lambda gap: gap.size.high, default=None)

    @property
    def lowest_ratio(self) -> Estimate | None:
        ratios = (group.measures.get(RATE_RATIO) for group in self.stored.groups)
        return min((each.estimate for each in ratios if each), key=lambda e: e.value, default=None)

    def is_real(self, group: Group, measure: str) -> bool:
        return any(
            gap.group is group and gap.measure == measure and gap.standing >= Standing.REAL
            for gap in (*self.gaps, *self.error_gaps)
        )

    @property
    def is_compared(self) -> bool:
        return bool(self.gaps or self.lowest_ratio)

    @property
    def has_outcomes(self) -> bool:
        return any(map(self.has, ("base_rate", "auc", *ERROR_RATES)))

    def has(self, measure: str) -> bool:
        return any(measure in group.measures for group in self.stored.groups)


def gravest_gap(segments: Sequence[SegmentFigures]) -> Gap | None:
    gaps = (gap for each in segments for gap in each.stated)
    return max(gaps, key=lambda gap: (gap.standing, gap.size.value), default=None)


def segment_figures(audit: AuditedRun) -> list[SegmentFigures]:
    """Single segments before pairs, and of each kind the one with the gravest gap first."""
    gaps = find_gaps(audit.segments, [DECISION_RATE])
    errors = find_gaps([each for each in audit.segments if each.protected], ERROR_RATES)
    found = [
        SegmentFigures(
            stored=each,
            control=None if each.control is None else each.groups[each.control],
            gaps=of_segment(gaps, each),
            error_gaps=of_segment(errors, each),
            associated=associated_inputs(audit, each),
            together=joint_proxies(audit, each),
            reasons=[] if each.parts else group_reasons(audit, each),
        )
        for each in audit.segments
    ]
    return sorted(
        found,
        key=lambda each: (
            bool(each.stored.parts),
            not each.stored.protected,
            gaps.index(each.gaps[0]) if each.gaps else len(gaps),
        ),
    )
