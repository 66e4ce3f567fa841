"""The report on a model, from one run."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from auditor.analysis import drivers
from auditor.analysis.audited_run import AuditedRun
from auditor.analysis.cases import NotableCase, worth_a_look
from auditor.analysis.drift.changes import since_baseline
from auditor.analysis.drift.inputs import about, say_symptom
from auditor.analysis.drift.job_days import job_days
from auditor.analysis.explainers import Explainers, judge_explainers
from auditor.analysis.groups.figures import SegmentFigures, segment_figures
from auditor.analysis.groups.terms import Terms
from auditor.analysis.sent_reasons import SentReasons, judge_sent_reasons
from auditor.data.features import say_terms
from auditor.engine.track_record import track_record
from auditor.reports.areas import Review
from auditor.reports.curves import CurveChart, model_charts
from auditor.reports.evidence import evidence
from auditor.reports.job_charts import job_charts
from auditor.reports.letterhead import Letterhead
from auditor.reports.outcomes import OutcomesSection
from auditor.reports.rendering import render
from auditor.store import runs
from auditor.store.database import Connection
from auditor.store.records import StoredModel, StoredRun

ROWS_LISTED, FINDINGS_ON_PAGE_ONE = 15, 8


@dataclass(frozen=True, eq=False)
class ModelReport:
    decisions: list[drivers.DecisionDrivers]
    unaudited_decisions: list[str]
    overall_drivers: pd.DataFrame
    """As from `mean_scores`, by feature."""
    never_relied_on: list[str]
    curves: list[CurveChart]
    explainers: Explainers
    study: Explainers | None
    """Of this run if it is a study, or else of the model's latest one before it."""
    sent: SentReasons | None
    segments: list[SegmentFigures]
    terms: Terms
    cases: list[NotableCase]


def model_report(audit: AuditedRun) -> ModelReport:
    explainers, sent = judge_explainers(audit), judge_sent_reasons(audit)
    return ModelReport(
        decisions=drivers.by_decision(audit),
        unaudited_decisions=drivers.unaudited_decisions(audit),
        overall_drivers=drivers.overall(audit),
        never_relied_on=drivers.never_relied_on(audit),
        curves=model_charts(audit),
        explainers=explainers,
        study=explainers if audit.run.kind == "study" else _earlier_study(audit),
        sent=sent,
        segments=segment_figures(audit),
        terms=Terms.of(audit.model),
        cases=worth_a_look(audit, sent),
    )


def _earlier_study(audit: AuditedRun) -> Explainers | None:
    study = runs.latest_study(audit.connection, audit.model, audit.run.method, before=audit.run.id)
    return judge_explainers(AuditedRun(audit.connection, audit.model, study)) if study else None


def section_context(audit: AuditedRun) -> dict[str, Any]:
    """What the sections on the run itself are drawn from. The viewer also shows them singly."""
    report, job = model_report(audit), job_days(audit)
    return {
        "model": audit.model,
        "run": audit.run,
        "summary": audit.summary,
        "audit": audit,
        "report": report,
        "origins": {**(report.study.origins if report.study else {}), **audit.origins},
        "drift": since_baseline(audit),
        "job": job,
        "job_charts": list(job_charts(audit, job)) if job else [],
        "say_symptom": say_symptom,
        "about": about,
        "flagged": partial(runs.run_flagged_rows, audit.connection, audit.run),
        "say_rule": partial(say_terms, features=audit.features),
        "most": ROWS_LISTED,
    }


def outcomes_section(connection: Connection, model: StoredModel) -> OutcomesSection | None:
    record = track_record(connection, model)
    return OutcomesSection(record) if record else None


def model_html(
    connection: Connection,
    model: StoredModel,
    run: StoredRun,
    firm: Letterhead,
    measure_outcomes: Callable[
        [Connection, StoredModel], OutcomesSection | None
    ] = outcomes_section,
    **more: Any,
) -> str:
    audit, outcomes = AuditedRun(connection, model, run), measure_outcomes(connection, model)
    sections = section_context(audit)
    report, drift, sealed = sections["report"], sections["drift"], evidence(connection, run)
    return render(
        "model.html",
        firm,
        review=Review(
            audit,
            report.sent,
            report.explainers,
            report.segments,
            drift,
            outcomes,
            sealed.summary_erased,
        ),
        most_findings=FINDINGS_ON_PAGE_ONE,
        outcomes=outcomes,
        evidence=sealed,
        **sections,
        **more,
    )
