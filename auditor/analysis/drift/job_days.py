"""A job's figures, day by day, up to one of its runs."""

from dataclasses import dataclass
from datetime import timedelta

import pandas as pd

from auditor.analysis.audited_run import AuditedRun
from auditor.store import inputs, runs
from auditor.store.schedule import JobRun

SPAN = timedelta(days=90)
FEATURES_FOLLOWED = 2


@dataclass(frozen=True, eq=False)
class JobDays:
    name: str
    decision: str
    """The one whose rate is followed."""
    days: pd.DataFrame
    """By day: `rows`, `rate`, `score_psi`, `decisions_changed`, `not_replayed` and `alarm`."""
    features: dict[str, pd.DataFrame]
    """For those that have shifted most, by day: `psi`, `missing_share` and `commonest_share`."""


def job_days(audit: AuditedRun) -> JobDays | None:
    """None unless the run is a job's, and not of its first day."""
    if not (job := audit.job):
        return None
    today = job.runs[-1].day
    recent = [e for e in job.runs if e.run.finished_at and today - SPAN <= e.day <= today]
    ids = [each.run.id for each in recent]
    day_of = pd.Series([each.day for each in recent], ids)
    if day_of.nunique() < 2:
        return None
    decision = audit.model.focus_class
    by_run = pd.DataFrame([_counts(audit, each, decision) for each in recent], ids)
    days = by_run.groupby(day_of).sum(min_count=1)
    profiles = inputs.profiles_of(audit.connection, ids).set_index("run_id")
    by_day = profiles.groupby(day_of)
    days = days.assign(
        rate=days["hits"] / days["decided"],
        score_psi=by_day["score_psi"].max(),
        decisions_changed=by_day["decisions_changed"].sum(),
    )
    followed = inputs.most_shifted(audit.connection, ids, FEATURES_FOLLOWED)
    features = {
        str(name): own.drop(columns="feature").set_index("run_id").groupby(day_of).max()
        for name, own in followed.groupby("feature")
        if name in audit.features
    }
    return JobDays(job.stored.name, audit.model.say_class(decision), days, features)


def _counts(audit: AuditedRun, each: JobRun, decision: str) -> dict[str, float]:
    summary, found = each.run.summary, runs.run_findings(audit.connection, each.run)
    return {
        "rows": summary.rows,
        "hits": summary.decisions.get(decision, 0),
        "decided": sum(summary.decisions.values()),
        "not_replayed": summary.replay.decisions_differ if summary.replay else float("nan"),
        "alarm": any(finding.needs_attention for finding in found),
    }
