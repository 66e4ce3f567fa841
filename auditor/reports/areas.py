"""The areas of a review, each with its result and what that rests on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from auditor.analysis.audited_run import AuditedRun
from auditor.analysis.drift.changes import SinceBaseline
from auditor.analysis.explainer_names import explainer_name
from auditor.analysis.explainers import Explainers
from auditor.analysis.groups.figures import SegmentFigures, gravest_gap
from auditor.analysis.groups.sentences import say_not_large
from auditor.analysis.outcomes import OF_OUTCOMES
from auditor.analysis.sent_reasons import SentReasons
from auditor.reports.outcomes import OutcomesSection
from auditor.reports.typesetting import listed
from auditor.store.documents import FINDINGS_ERASED
from auditor.store.records import Finding
from auditor.wording import counted, figure

NAMED = 3

Result = Literal["passed", "finding", "not checked"]


@dataclass(frozen=True)
class Area:
    title: str
    section: str
    """The id of the report's section on it."""
    result: Result
    basis: str
    """What was looked for, or why it could not be."""
    findings: list[Finding]


class Basis(NamedTuple):
    checked: bool
    said: str


@dataclass(frozen=True, eq=False)
class Review:
    """What a run had to go on in each area."""

    audit: AuditedRun
    sent: SentReasons | None
    explainers: Explainers
    segments: Sequence[SegmentFigures]
    drift: SinceBaseline | None
    outcomes: OutcomesSection | None
    summary_erased: bool

    @property
    def findings(self) -> list[Finding]:
        """All but notes. Outcomes come later than the run, so their findings may have no id."""
        own = [each for each in self.audit.findings if each.severity != "note"]
        known = {each.headline for each in own}
        late = self.outcomes.findings if self.outcomes else []
        found = own + [e for e in late if e.severity != "note" and e.headline not in known]
        return sorted(found, key=lambda each: (bool(each.quiet), each.severity != "high"))

    @property
    def areas(self) -> list[Area]:
        findings = self.findings
        only_outcomes = self.audit.run.kind == "outcomes"
        own = [each for each in AREAS if each.section == "performance" or not only_outcomes]
        return [self._area(each, findings) for each in own]

    def _area(self, area: "AreaChecks", findings: list[Finding]) -> Area:
        basis = area.basis(self)
        if not self.audit.run.finished_at:
            basis = Basis(False, "The run is incomplete.")
        elif any(each.check_name == FINDINGS_ERASED for each in findings):
            basis = Basis(False, "What was found has been erased.")
        elif self.audit.run.status == "empty" and not basis.checked:
            basis = Basis(False, "There were no new rows.")
        elif self.summary_erased and not basis.checked:
            basis = Basis(False, "What remains after the erasure does not settle it.")
        own = [each for each in findings if each.check_name in area.checks]
        result: Result = "finding" if own else "passed" if basis.checked else "not checked"
        return Area(area.title, area.section, result, basis.said, own)

    @property
    def _too_few(self) -> Basis | None:
        if not self.audit.too_few_audited:
            return None
        return Basis(False, f"Too few records were audited: {len(self.audit.audited)}.")

    def replay(self) -> Basis:
        replay = self.audit.summary.replay
        if not (replay and replay.compared):
            return Basis(False, "No logged decisions or scores were given.")
        asked = f"Asked again about {counted(replay.compared, 'logged row')}, it"
        if not (replay.decisions_differ or replay.scores_differ):
            return Basis(True, f"{asked} answers as the log does.")
        ways = {
            "decides {:,} otherwise": replay.decisions_differ,
            "gives {:,} only another score": replay.scores_differ,
        }
        said = " and ".join(way.format(count) for way, count in ways.items() if count)
        return Basis(False, f"{asked} {said}.")  # Without a finding, it was asked as a what-if.

    def directions(self) -> Basis:
        features = self.audit.features
        if not any(each.worse for each in features.values()):
            return Basis(False, "No input has a side that is declared to be the worse one.")
        if not (count := sum(bool(features[name].worse) for name in self.audit.curves)):
            return Basis(False, "This run did not measure it.")
        return Basis(
            True, f"Looked for a score that runs the wrong way on {counted(count, 'input')}."
        )

    def reasons(self) -> Basis:
        if not self.sent:
            given = not self.audit.sent_reasons.empty
            return Basis(False, f"No sent reason {'could be judged' if given else 'was given'}.")
        judged = counted(self.sent.judged, "sent reason")
        if self.sent.too_few:
            return Basis(False, f"Too few could be judged: {judged}.")
        if self.sent.mostly_inconclusive:
            return Basis(False, f"The audit could bear out too few of {judged}.")
        return Basis(True, f"Looked among {judged} for untrue and missing ones.")

    def explanations(self) -> Basis:
        if not (own := self.explainers.own_on_enough_rows):
            return Basis(False, "They were not given, or for too few records.")
        names = listed([explainer_name(each.standing.cell[0]) for each in own], NAMED)
        return Basis(True, f"Looked for signs that {names} may not follow the model.")

    def protected(self) -> Basis:
        titles = [each.title for each in self.audit.features.values() if each.protected]
        titles += [e.title for e in self.audit.segments if e.protected and not e.parts]
        if not titles:
            return Basis(False, "No column of the table is marked as protected.")
        names = listed(list(dict.fromkeys(titles)), NAMED)
        return self._too_few or Basis(True, f"Looked for reliance on {names}, or on a stand-in.")

    def groups(self) -> Basis:
        single = [each for each in self.segments if not each.stored.parts]
        if not (compared := [each.stored.title for each in single if each.is_compared]):
            why = "No two groups are large enough." if single else "No groups were named."
            return Basis(False, why)
        if not any(each.gaps for each in single):
            return Basis(False, "This run measured rates, but did not test the gaps.")
        if (gravest := gravest_gap(single)) and gravest.is_uncertain:
            return Basis(False, f"Too few rows to settle a large gap by {gravest.segment.title}.")
        if gravest and not gravest.is_large:
            return Basis(True, say_not_large(gravest))
        return Basis(True, f"Looked for a large gap, beyond chance, by {listed(compared, NAMED)}.")

    def inputs(self) -> Basis:
        if not self.audit.inputs:
            return Basis(False, "This run did not compare them with the reference.")
        rows = counted(self.audit.summary.rows, "row")
        return Basis(True, f"Looked in {rows} for inputs that are broken or have shifted.")

    def performance(self) -> Basis:
        if not (outcomes := self.outcomes):
            if self.audit.summary.performance:
                return Basis(False, "It was measured on this table, but not tested for a fall.")
            return Basis(False, "No outcomes were given.")
        own, reference = outcomes.record.overall, outcomes.reference
        rows, tested = counted(own.rows, "outcome") + " of its decisions", outcomes.record.is_tested
        said = f"Looked for a fall in {rows}." if tested else f"A fall cannot be tested on {rows}."
        if own.gini is not None:
            said += f" Gini is {figure(own.gini)} and KS {figure(own.ks)}"
            if reference and (theirs := reference.figures).gini is not None:
                said += f", against {figure(theirs.gini)} and {figure(theirs.ks)} on the reference"
            said += "."
        return Basis(tested, said)

    def change(self) -> Basis:
        if not self.drift:
            return Basis(False, "No earlier run was named as the baseline.")
        before = self.drift.baseline
        what = "decisions and their drivers" if self.drift.drivers else "decisions"
        return Basis(
            True, f"Set {what} against run {before.run.id}, of version {before.model.version}."
        )


class AreaChecks(NamedTuple):
    title: str
    section: str
    basis: Callable[[Review], Basis]
    checks: tuple[str, ...]


AREAS = (
    AreaChecks(
        "The model that decided", "scope", Review.replay, ("not_replayed", "more_not_replayed")
    ),
    AreaChecks("Performance", "performance", Review.performance, OF_OUTCOMES),
    AreaChecks("Direction of each input", "curves", Review.directions, ("against_worse",)),
    AreaChecks(
        "Reasons that were sent",
        "reasons",
        Review.reasons,
        (
            *("contradicted_reasons", "reasons_left_out", "unstated_sides"),
            *("more_contradicted_reasons", "more_reasons_left_out"),
        ),
    ),
    AreaChecks(
        "Your own explanations",
        "explainers",
        Review.explanations,
        ("imported_explanations", "synthetic_rows", "falling_agreement"),
    ),
    AreaChecks(
        "Protected features",
        "groups",
        Review.protected,
        ("protected_feature", "protected_reason", "stand_in"),
    ),
    AreaChecks(
        "Gaps between groups",
        "groups",
        Review.groups,
        ("group_rates", "group_errors", "group_reasons", "widening_gap"),
    ),
    AreaChecks(
        "Inputs",
        "inputs",
        Review.inputs,
        (
            *("input_shift", "unlike_reference", "score_shift", "more_unseen_combinations"),
            *("failed_rows", "more_failed_rows", "conflicting_rows", "held_back"),
            *("no_rows", "row_count"),
        ),
    ),
    AreaChecks(
        "Change since the baseline",
        "baseline",
        Review.change,
        ("driver_drift", "reversed_effect", "decision_drift", "more_broken_rules"),
    ),
)
