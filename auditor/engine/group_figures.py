"""What a run stores about groups: their measures on every row, and the causes of their gaps."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from threadpoolctl import threadpool_limits

from auditor.analysis.groups.gaps import worth_tracing
from auditor.analysis.groups.terms import ClassTerms
from auditor.engine.logged import UNKNOWN
from auditor.engine.registered import RegisteredModel
from auditor.engine.scan import ROWS_AT_HAND, TableScan
from auditor.engine.segments import Grouping, pairs
from auditor.errors import RowsRejectedError
from auditor.method.groups import measures, results
from auditor.method.groups.alternatives import operating_points, round_thresholds
from auditor.method.groups.membership import Membership
from auditor.method.groups.proxies import association, input_values, predictability, switches
from auditor.method.groups.results import Measure
from auditor.method.groups.sources import gap_shares
from auditor.method.space import Bools, Codes, Floats, Ints
from auditor.models import Decider
from auditor.models.evaluators import Evaluator, choose_evaluator
from auditor.store.groups import Association, Group, Segment

SWITCHES = results.SWITCHED_TO_FAVOURABLE, results.SWITCHED_TO_ADVERSE
NEUTRAL_SWITCHES = "switched_from_decision", "switched_to_decision"
PROXIES_LISTED = 5
GROUPS_PREDICTED = 3
"""The inputs are tried on this many of a protected segment's groups, the largest first."""


def group_figures(
    scan: TableScan, model: RegisteredModel, decider: Decider, seed: int
) -> list[Segment]:
    if not scan.segments or not scan.accepted.any():
        return []
    table = _DecidedTable(scan, model, decider)
    groupings = [*scan.segments, *pairs(scan.segments)]
    members = [each.members.given(scan.accepted) for each in groupings]
    segments = [table.measured(*each) for each in zip(groupings, members, strict=True)]
    found = []
    with threadpool_limits(1):
        for segment, own, places in zip(segments, members, worth_tracing(segments), strict=True):
            rng = np.random.default_rng(seed)
            found.append(table.with_proxies(table.traced(segment, own, places, rng), own, rng))
    model.check_still_served(decider)
    return found


@dataclass(frozen=True, eq=False)
class _DecidedTable:
    """The rows that the model accepts. The inputs of a random part of them are at hand."""

    scan: TableScan
    model: RegisteredModel
    decider: Decider

    def measured(self, grouping: Grouping, members: Membership) -> Segment:
        control, stored = grouping.control(members), self.model.stored
        found = measures.decision_rates(members, control, self._positive)
        if not self._terms.declared:  # It is of the favourable decision.
            del found[results.RATE_RATIO]
        if self._terms.declared or measures.can_judge(~self._positive, self._outcomes):
            found |= measures.error_rates(members, control, self._positive, self._outcomes)
        if self._scores is not None and not grouping.parts:
            found |= measures.score_measures(
                members, control, self._scores, self._outcomes, stored.profile.probabilities
            )
        groups = []
        for n, (name, key) in enumerate(zip(grouping.names, grouping.keys, strict=True)):
            own = {measure: by_group[n] for measure, by_group in found.items() if n in by_group}
            groups.append(Group(name, key, round(members.row_counts[n]), not own, own))
        about = grouping.about
        return Segment(
            name=about.name,
            title=about.title,
            protected=about.protected,
            decision=stored.focus_class,
            other=stored.other_than(stored.focus_class),
            adverse=self._terms.declared,
            groups=groups,
            control=None if groups[control].too_small else control,
            estimated=grouping.groups is None,
            parts=grouping.parts,
        )

    def traced(
        self, segment: Segment, members: Membership, places: list[int], rng: np.random.Generator
    ) -> Segment:
        """With the sources of these groups' gaps, and other thresholds for the first of them."""
        groups, control = list(segment.groups), segment.control or 0
        for place in places:
            weights = members.weights(place) - members.weights(control)
            try:
                shares = gap_shares(
                    weights, self._positive, self._at_hand, self._rows, self._is_positive, rng
                )
            except RowsRejectedError:  # The report says that this gap could not be traced.
                continue
            by_name = dict(zip(self.model.codebook.names, shares, strict=True)) if shares else {}
            groups[place] = replace(groups[place], gap_shares=by_name)
        if places and segment.adverse and self._scores is not None and not segment.parts:
            rates = members.averages(self._positive)
            better, worse = sorted((places[0], control), key=rates.__getitem__)
            points = operating_points(
                members,
                worse,
                better,
                self._positive,
                self._scores,
                self._thresholds,
                self._outcomes,
            )
            groups[places[0]] = replace(groups[places[0]], operating_points=points)
        return replace(segment, groups=groups)

    def with_proxies(
        self, segment: Segment, members: Membership, rng: np.random.Generator
    ) -> Segment:
        if segment.parts or segment.control is None:
            return segment
        drawn, names = members.drawn(self._at_hand, rng), self.model.codebook.names
        others = [j for j, name in enumerate(names) if name != segment.name]
        space, groups = self._coded[0].codebook.space, list(segment.groups)
        alone = [
            Association(names[j], association(input_values(space, self._rows, j), drawn))
            for j in others
        ]
        if segment.protected:
            compared = set(measures.measurable(members)) - {segment.control}
            people = self._at_hand if members.people is None else members.people[self._at_hand]
            for n in sorted(compared, key=lambda n: -members.sizes[n])[:GROUPS_PREDICTED]:
                own = np.isin(drawn, [n, segment.control])
                rows, in_group = self._rows[own], drawn[own] == n
                if told := predictability(space, rows, others, in_group, people[own], rng):
                    most = list(told.losses.items())[:PROXIES_LISTED]
                    groups[n] = replace(
                        _with(groups[n], [(results.INPUTS_AUC, Measure(told.auc))]),
                        joint_proxies={names[j]: lost for j, lost in most},
                    )
            if segment.name in names:
                for n in (*compared, segment.control):
                    groups[n] = _with(groups[n], self._switches(segment, n, drawn, rng))
        closest = sorted(alone, key=lambda each: -each.strength)[:PROXIES_LISTED]
        return replace(segment, groups=groups, proxies=closest)

    def _switches(
        self, segment: Segment, group: int, drawn: Ints, rng: np.random.Generator
    ) -> Iterator[tuple[str, Measure]]:
        """A group takes the control group's values, and the control group everyone else's."""
        own, feature = drawn == group, self.model.codebook.names.index(segment.name)
        values = self._rows[~own if group == segment.control else drawn == segment.control, feature]
        if min(own.sum(), len(values)) >= results.FEWEST_ROWS:
            rows, adverse = self._rows[own], self._positive[self._at_hand][own]
            try:
                found = switches(rows, adverse, feature, values, self._is_positive, rng)
            except RowsRejectedError:
                return
            away, toward = SWITCHES if segment.adverse else NEUTRAL_SWITCHES
            yield away, Measure(found.to_favourable)
            yield toward, Measure(found.to_adverse)

    @cached_property
    def _terms(self) -> ClassTerms:
        return ClassTerms.of(self.model.stored)

    @cached_property
    def _positive(self) -> Bools:
        return self._terms.is_focus(self.scan.decisions[self.scan.accepted])

    @cached_property
    def _outcomes(self) -> Floats:
        return positive_outcomes(self._terms, self.scan.outcomes[self.scan.accepted])

    @cached_property
    def _scores(self) -> Floats | None:
        scores = self.scan.scores
        return None if scores is None else scores[self.scan.accepted, self._terms.index]

    @cached_property
    def _thresholds(self) -> list[float]:
        scores, people = np.asarray(self._scores), self.scan.segments[0].members.people
        if people is not None:  # Or the score of someone decided many times could be one.
            scores = scores[np.unique(people[self.scan.accepted], return_index=True)[1]]
        return round_thresholds(scores)

    @cached_property
    def _at_hand(self) -> Ints:
        """Places among the accepted rows, in an order that the table's own does not change."""
        rows = self.scan.rows
        chosen = rows["priority"].nsmallest(ROWS_AT_HAND).index
        places = rows.index[self.scan.accepted].get_indexer(chosen)
        return np.asarray(places[places >= 0])

    @cached_property
    def _coded(self) -> tuple[RegisteredModel, Codes]:
        numbers = self.scan.rows.index[self.scan.accepted][self._at_hand]
        return self.model.including(self.scan.inputs.loc[numbers])

    @property
    def _rows(self) -> Codes:
        return self._coded[1]

    @cached_property
    def _evaluator(self) -> Evaluator:
        return choose_evaluator(self.decider, self._coded[0].codebook)

    def _is_positive(self, rows: Codes) -> Bools:
        space = self._coded[0].codebook.space
        return self._terms.is_focus(self._evaluator.decide(space.recomputing(rows)))


def positive_outcomes(terms: ClassTerms, outcomes: Ints) -> Floats:
    return np.where(outcomes == UNKNOWN, np.nan, terms.is_focus(outcomes))


def _with(group: Group, more: Iterable[tuple[str, Measure]]) -> Group:
    return replace(group, measures={**group.measures, **dict(more)})
