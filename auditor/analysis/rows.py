"""Checks on the rows themselves: replay, failures, broken rules and unseen combinations."""

from collections.abc import Iterator

from auditor.analysis.audited_run import AuditedRun
from auditor.analysis.what_ifs import is_asked_what_if
from auditor.store.records import Finding
from auditor.wording import counted, listed, percent


def check_not_replayed(audit: AuditedRun) -> Iterator[Finding]:
    replay = audit.summary.replay
    if (
        not replay
        or not (replay.decisions_differ or replay.scores_differ)
        or is_asked_what_if(audit)
    ):
        return
    decisions, scores, compared = replay.decisions_differ, replay.scores_differ, replay.compared
    what = counted(decisions, "logged decision") if decisions else counted(scores, "logged score")
    differences = [f"decides {decisions:,} otherwise"] * bool(decisions)
    differences += [f"gives {scores:,} the same decision but another score"] * bool(scores)
    yield Finding(
        "not_replayed",
        "",
        "high" if decisions else "medium",
        f"{what} cannot be replayed by this model",
        f"Asked again about {counted(compared, 'logged row')}, {audit.model.title} "
        f"{listed(differences)}. Look for another version, an override or changed inputs.",
        dict(vars(replay)),
    )


def check_failed(audit: AuditedRun) -> Iterator[Finding]:
    if count := len(audit.failed):
        yield Finding(
            "failed_rows",
            "",
            "medium" if len(audit.audited) else "high",
            f"{counted(count, 'row')} could not be audited",
            "The model rejected the inputs, or cases like them. The report lists the errors.",
            {"rows": count},
        )


def check_broken_rules(audit: AuditedRun) -> Iterator[Finding]:
    if broken := audit.summary.rules_broken:
        watched = counted(audit.summary.rules_watched, "stored rule")
        met, breaks = sum(rule.met for rule in broken), sum(rule.broken for rule in broken)
        yield Finding(
            "broken_rules",
            "",
            "note",
            f"New rows break {len(broken)} of {watched}",
            "The rules are patterns with no exception in the model's reference data. Here they "
            f"fail in {breaks:,} of the {counted(met, 'case')} to which they apply.",
            {"rules": len(broken), "met": met, "broken": breaks},
        )


def check_unseen(audit: AuditedRun) -> Iterator[Finding]:
    rows = audit.audited.loc[audit.unseen["prediction_id"].unique()]
    if len(rows):
        share = float(rows["weight"].sum() / audit.audited["weight"].sum())
        yield Finding(
            "unseen_combinations",
            "",
            "note",
            f"{percent(share)} of rows hold values or pairs that the reference data never held",
            f"The model has no example to go by for {len(rows)} of the "
            f"{counted(len(audit.audited), 'audited row')}.",
            {"rows": len(rows), "share": share},
        )
