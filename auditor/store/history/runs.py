"""Questions about runs, and about what a run found in its whole table."""

from sqlalchemy import (
    Boolean,
    ColumnElement,
    CompoundSelect,
    case,
    func,
    or_,
    select,
    type_coerce,
    union,
)

from auditor.store.audits import what_if
from auditor.store.history.clauses import Query, equal, has_id, of_runs
from auditor.store.history.filters import Filters
from auditor.store.names import SEVERITIES
from auditor.store.rows import as_read
from auditor.store.tables.catalogue import findings, flagged_rows, models, runs
from auditor.store.tables.history import is_sample, run_history
from auditor.store.tables.results import predictions
from auditor.store.types import now

_run = run_history.c
_LEADING = _run["run_id", "model", "version"]
_PERIOD = _run["first_dated_at", "last_dated_at"]


def latest_runs(filters: Filters) -> Query:
    stored = select(func.count()).where(predictions.c.run_id == _run.run_id)
    what_ifs = stored.select_from(predictions.join(runs).join(models)).where(what_if)
    to_act_on = select(func.count()).where(
        findings.c.run_id == _run.run_id, findings.c.severity != "note", findings.c.quiet.is_(None)
    )
    return of_runs(
        filters,
        *_LEADING,
        _run.kind,
        is_sample.label("sampled"),
        *_run["status", "started_at", "finished_at"],
        *_PERIOD,
        *_run["row_count", "planned"],
        stored.scalar_subquery().label("predictions"),
        what_ifs.scalar_subquery().label("what_ifs"),
        to_act_on.scalar_subquery().label("findings"),
        _run.settings,
    ).order_by(_run.run_id.desc())


def in_force(filters: Filters) -> Query:
    """For each model, the runs that cover the period, or else the last one before it.

    A run on chosen records says nothing here: it may look into a version that is long retired.
    """
    until = filters.until or max(now(), filters.since or now())
    latest = func.max(_run.last_dated_at).over(partition_by=_run.model)
    begun = of_runs(
        filters.model_copy(update={"since": None, "until": until, "sampled": True}),
        latest.label("latest"),
        *_LEADING,
        *_PERIOD,
        *_run["status", "digest", "policy", "settings"],
    ).subquery()
    covers = begun.c.last_dated_at >= (filters.since or until)
    return (
        select(*list(begun.c)[1:], type_coerce(covers, Boolean).label("covers"))
        .where(or_(covers, begun.c.last_dated_at == begun.c.latest))
        .order_by(begun.c.model, begun.c.run_id.desc())
    )


def latest_findings(filters: Filters) -> Query:
    """The latest run's first; or of the open ones, the gravest."""
    gravity = case({name: n for n, name in enumerate(SEVERITIES)}, value=findings.c.severity)
    own = findings.c["id", "severity", "check_name", "topic", "headline", "evidence", "quiet"]
    query = (
        of_runs(filters, *_LEADING, _run.started_at, *own)
        .join(findings, findings.c.run_id == _run.run_id)
        .where(*equal(findings.c.severity, filters.severity))
    )
    if not filters.open:
        return query.order_by(_run.run_id.desc(), gravity, findings.c.id)
    query = query.where(findings.c.severity != "note", _run.run_id.in_(_last_words()))
    return query.order_by(findings.c.quiet.is_not(None), gravity, _run.run_id.desc(), findings.c.id)


def _last_words() -> CompoundSelect[tuple[int]]:
    """Each version's last whole audit, any empty run after it, and its model's last outcomes."""
    last = select(func.max(_run.run_id)).correlate(None)
    audits = last.where(is_sample).group_by(_run.model, _run.version)
    return union(
        audits.where(_run.status == "complete"),
        audits.where(_run.status.in_(["complete", "empty"])),
        last.where(_run.kind == "outcomes").group_by(_run.model),
    )


def not_replayed(filters: Filters) -> Query:
    logged = flagged_rows.c["logged_decision", "logged_score"]
    return _flagged(filters, "not_replayed").add_columns(*logged)


def breaking_rules(filters: Filters) -> Query:
    return _flagged(filters, "breaks_rule").add_columns(flagged_rows.c.rule)


def affected(filters: Filters) -> Query:
    query = _flagged(filters, "affected").add_columns(*flagged_rows.c["feature", "chance"])
    return query.where(*equal(flagged_rows.c.feature, filters.feature))


def flipped(filters: Filters) -> Query:
    version, decision = flagged_rows.c["rule", "logged_decision"]
    kept = version.label("kept_by"), decision.label("kept_decision")
    return _flagged(filters, "flipped").add_columns(*kept).where(*equal(version, filters.kept_by))


def concerned(filters: Filters) -> Query:
    own = (findings.c.run_id == _run.run_id) & (findings.c.topic == flagged_rows.c.feature)
    shown = findings.c.id.label("finding"), flagged_rows.c.rule.label("among")
    query = _flagged(filters, findings.c.check_name).join(findings, own).add_columns(*shown)
    return query.where(*equal(findings.c.id, filters.finding))


def old_summaries(filters: Filters) -> Query:
    """Of the runs that version 0.1.0 began."""
    query = of_runs(filters, _run.run_id, runs.c.summary).join(runs, runs.c.id == _run.run_id)
    return query.where(runs.c.format.is_(None), runs.c.summary.is_not(None)).order_by(_run.run_id)


def listing_settings(filters: Filters) -> Query:
    """Of the runs that can have listed whom they concern."""
    query = of_runs(filters, _run.run_id, _run.settings).where(is_sample).order_by(_run.run_id)
    own = select(findings.c.run_id).where(findings.c.id == filters.finding)
    return query.where(_run.run_id.in_(own)) if filters.finding else query


def without_influence(filters: Filters) -> Query:
    """The runs of method 1 that audited some rows."""
    query = of_runs(filters, _run.run_id).join(runs, runs.c.id == _run.run_id)
    return query.where(as_read(runs.c.method) == 1, _run.planned > 0).order_by(_run.run_id)


def _flagged(filters: Filters, kind: str | ColumnElement[str]) -> Query:
    row = flagged_rows.c
    facts = row["row_number", "subject", "decision", "score"]
    return (
        of_runs(filters, *_LEADING, row.record_id, _run.started_at.label("audited_at"), *facts)
        .join(flagged_rows, row.run_id == _run.run_id)
        .where(
            row.kind == kind,
            *has_id(row.record_id, filters.record),
            *has_id(row.subject, filters.subject),
            *equal(row.decision, filters.decision),
        )
        .order_by(row.run_id.desc(), row.position)
    )
