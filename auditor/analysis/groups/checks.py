"""Findings about groups. They go by the size of a gap and by the confidence in it."""

from collections.abc import Iterator, Sequence

from auditor.analysis.audited_run import AuditedRun
from auditor.analysis.drivers import mean_scores
from auditor.analysis.groups.gaps import ERROR_RATES, Gap, find_gaps, of_segment
from auditor.analysis.groups.proxies import GIVEN_AWAY, PROXY, joint_proxies
from auditor.analysis.groups.reasons import with_untrue_reasons
from auditor.analysis.groups.sentences import main_sources, say_rates, say_ratio
from auditor.method.groups.gaps import Standing
from auditor.method.groups.results import DECISION_RATE, FALSE_NEGATIVES, UNTRUE_REASON
from auditor.store.groups import Segment
from auditor.store.records import Finding, Severity
from auditor.wording import figure, listed, percent

RELIED_ON = 0.1
_UNCERTAIN = "Among all the comparisons made, chance could have given this; more rows would tell."


def check_decision_rates(audit: AuditedRun) -> Iterator[Finding]:
    for gap, *others in _to_raise(audit.segments, [DECISION_RATE]):
        said, ratio = [say_ratio(gap, audit)], gap.ratio
        if gap.standing == Standing.UNCERTAIN:
            said.append(_UNCERTAIN)
        elif sources := main_sources(gap):
            said.append(f"Its largest source is {audit.title(sources[0][0])}.")
        if more := [f"“{each.group.name}”" for each in others if each.standing >= Standing.REAL]:
            said.append(f"There is a large gap for {listed(more, 3)} too.")
        yield Finding(
            "group_rates",
            gap.segment.name,
            _severity(gap),
            f"Decisions {_differ(gap)} by {gap.segment.title}",
            " ".join(said),
            {"gap": gap.size.value} | ({"ratio": ratio.value} if ratio else {}),
        )


def check_error_rates(audit: AuditedRun) -> Iterator[Finding]:
    """Only for protected segments: errors differ by any input that the model leans on."""
    for gaps in _to_raise([each for each in audit.segments if each.protected], ERROR_RATES):
        worst = max(gaps, key=lambda gap: (_severity(gap) == "high", gap.standing))
        alike = [gap for gap in gaps if gap.standing >= min(worst.standing, Standing.REAL)]
        firsts = (next((gap for gap in alike if gap.measure == m), None) for m in ERROR_RATES)
        shown = [gap for gap in firsts if gap]
        said = [say_rates(gap, audit) for gap in shown]
        yield Finding(
            "group_errors",
            worst.segment.name,
            _severity(worst),
            f"Errors {_differ(worst)} by {worst.segment.title}",
            " ".join([*said, _UNCERTAIN] if worst.standing == Standing.UNCERTAIN else said),
            {gap.measure: gap.size.value for gap in shown},
        )


def check_reasons(audit: AuditedRun) -> Iterator[Finding]:
    segments = [with_untrue_reasons(audit, each) for each in audit.segments if each.protected]
    for gap, *_ in _to_raise(segments, [UNTRUE_REASON]):
        said = say_rates(gap, audit)
        yield Finding(
            "group_reasons",
            gap.segment.name,
            _severity(gap),
            f"Untrue reasons {_differ(gap)} by {gap.segment.title}",
            f"{said} {_UNCERTAIN}" if gap.standing == Standing.UNCERTAIN else said,
            {"gap": gap.size.value},
        )


def _to_raise(segments: Sequence[Segment], measures: Sequence[str]) -> Iterator[list[Gap]]:
    """Each segment's large gaps. A pair speaks only of a real gap that neither part shows."""
    gaps = [gap for gap in find_gaps(segments, measures) if gap.standing]
    raised = {gap.segment.name for gap in gaps if gap.standing >= Standing.REAL}
    for name, segment in {gap.segment.name: gap.segment for gap in gaps}.items():
        if not segment.parts or (name in raised and raised.isdisjoint(segment.parts)):
            yield of_segment(gaps, segment)


def _severity(gap: Gap) -> Severity:
    if gap.standing == Standing.UNCERTAIN:
        return "note"
    is_a_favour = gap.segment.adverse and gap.measure == FALSE_NEGATIVES
    grave = gap.standing == Standing.SURELY_LARGE and not is_a_favour
    return "high" if grave and gap.segment.protected else "medium"


def _differ(gap: Gap) -> str:
    return "may differ" if gap.standing == Standing.UNCERTAIN else "differ"


def check_proxies(audit: AuditedRun) -> Iterator[Finding]:
    shares = mean_scores(audit.scores).set_index("feature")["reason_share"]
    real = [g for g in find_gaps(audit.segments, [DECISION_RATE]) if g.standing >= Standing.REAL]
    for segment in (each for each in audit.segments if each.protected):
        sources = {name for gap in of_segment(real, segment) for name, _ in main_sources(gap)}
        alone = [
            (name, strength)
            for name, strength in segment.proxies
            if strength >= PROXY and (shares.get(name, 0) >= RELIED_ON or name in sources)
        ]
        for name, strength in alone:
            title, share = audit.title(name), float(shares.get(name, 0))
            role = f"a principal reason for {percent(share)} of decisions"
            yield Finding(
                "stand_in",
                f"{name} for {segment.name}",
                "high",
                f"{title} stands in for {segment.title}, which is protected",
                f"The two go together (association {figure(strength)} of 1), and {title} is "
                f"{role if share >= RELIED_ON else 'a main source of the gap in decisions'}.",
                {"association": strength, "share": share},
            )
        together = joint_proxies(audit, segment)
        if together and together.auc.low >= GIVEN_AWAY and not alone:
            yield Finding(
                "stand_in",
                f"all inputs for {segment.name}",
                "note",
                f"{segment.title}, which is protected, can be told from the inputs",
                together.sentence,
                {"auc": together.auc.value},
            )
