"""How two versions treat the same groups, and how accurate each is on the same rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal, NamedTuple

import numpy as np

from auditor.analysis.groups.terms import ClassTerms
from auditor.method.groups.measures import can_judge, mean_values
from auditor.method.groups.membership import Membership
from auditor.method.groups.results import SMALLEST_GROUP
from auditor.method.intervals import Estimate, Z
from auditor.method.space import Bools, Floats

SIGNIFICANCE, SMALLEST_CHANGE = 0.05, 0.01


class ComparedSegment(NamedTuple):
    title: str
    names: Sequence[str]
    control: int
    members: Membership


@dataclass(frozen=True)
class GapChange:
    segment: str
    higher: str
    """Of a group and its control group, the one that got the decision more often before."""
    lower: str
    before: float
    after: float
    change: Estimate
    ratio_before: float | None
    """The favourable rate of `higher` over that of `lower`, if a decision is adverse."""
    ratio_after: float | None
    moved: Literal["narrower", "wider"] | None
    """Beyond chance, among all the gaps that were compared."""


@dataclass(frozen=True)
class AccuracyChange:
    before: float
    after: float
    change: Estimate


@dataclass(frozen=True)
class GroupChanges:
    gaps: list[GapChange]
    """Those that moved first, and then the largest."""
    accuracy: AccuracyChange | None
    decision: str
    """The one whose rates are compared, in the firm's words."""
    adverse: bool

    def that_became(self, moved: str) -> list[GapChange]:
        return [each for each in self.gaps if each.moved == moved]

    @property
    def narrows_at_no_clear_cost(self) -> bool:
        kept = self.accuracy is not None and self.accuracy.change.high >= 0
        return kept and bool(self.that_became("narrower")) and not self.that_became("wider")


def group_changes(
    segments: Sequence[ComparedSegment],
    terms: ClassTerms,
    before: Bools,
    after: Bools,
    outcomes: Floats,
) -> GroupChanges | None:
    """From whether each row's decision is of the focus class. None if no groups can be compared."""
    large = [each.members.sizes >= SMALLEST_GROUP for each in segments]
    tests = sum(max(int(each.sum()) - 1, 0) for each in large)
    z = NormalDist().inv_cdf(1 - SIGNIFICANCE / 2 / max(tests, 1))
    gaps = [gap for each in segments for gap in _gap_changes(each, terms, before, after, z)]
    gaps.sort(key=lambda each: (each.moved is None, -max(each.before, abs(each.after))))
    judged = terms.declared or can_judge(~before, outcomes)
    accuracy = _accuracy(before, after, outcomes) if judged else None
    return GroupChanges(gaps, accuracy, terms.focus, terms.declared) if gaps else None


def _gap_changes(
    segment: ComparedSegment, terms: ClassTerms, before: Bools, after: Bools, z: float
) -> Iterator[GapChange]:
    """Each row is set against itself, so only the decisions that flip add noise."""
    title, names, control, members = segment
    rates = np.array([members.averages(each).clip(0, 1) for each in (before, after)])
    for group, measure in mean_values(members, control, after - before.astype(float)).items():
        if not measure.gap or members.sizes[[group, control]].min() < SMALLEST_GROUP:
            continue
        lower, higher = sorted((group, control), key=rates[0].__getitem__)
        old, new = (rates[:, higher] - rates[:, lower]).tolist()
        spread, growth = measure.gap.high - measure.gap.value, abs(new) - abs(old)
        clear = abs(growth) > max(SMALLEST_CHANGE, spread * z / Z)
        ratios = [
            (1 - own[higher]) / (1 - own[lower]) if terms.declared and own[lower] < 1 else None
            for own in rates.tolist()
        ]
        yield GapChange(
            title,
            names[higher],
            names[lower],
            old,
            new,
            Estimate(new - old, new - old - spread, new - old + spread),
            ratios[0],
            ratios[1],
            None if not clear else "wider" if growth > 0 else "narrower",
        )


def _accuracy(before: Bools, after: Bools, outcomes: Floats) -> AccuracyChange | None:
    known = ~np.isnan(outcomes)
    if known.sum() < SMALLEST_GROUP or not (
        can_judge(before, outcomes) and can_judge(after, outcomes)
    ):
        return None
    old, new = ((each[known] == outcomes[known]).astype(float) for each in (before, after))
    change, spread = float((new - old).mean()), Z * float((new - old).std() / np.sqrt(len(old)))
    return AccuracyChange(
        float(old.mean()), float(new.mean()), Estimate(change, change - spread, change + spread)
    )
