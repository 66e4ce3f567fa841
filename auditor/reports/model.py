"""The report on a model, from one run."""

from functools import cached_property
from typing import Any, TypedDict

import pandas as pd

from auditor.analysis import drivers
from auditor.analysis.audited_run import AuditedRun
from auditor.analysis.cases import NotableCase, worth_a_look
from auditor.analysis.drift.changes import SinceBaseline, since_baseline
from auditor.analysis.drift.job_days import JobDays, job_days
from auditor.analysis.explainers import Explainers, judge_explainers
from auditor.analysis.groups.figures import SegmentFigures, segment_figures
from auditor.analysis.sent_reasons import SentReasons, judge_sent_reasons
from auditor.engine.track_record import track_record
from auditor.reports.areas import Review
from auditor.reports.curves import CurveChart, model_charts
from auditor.reports.evidence import evidence
from auditor.reports.job_charts import Chart, job_charts
from auditor.reports.letterhead import Letterhead
from auditor.reports.outcomes import OutcomesSection
from auditor.reports.rendering import render
from auditor.store import runs
from auditor.store.database import Connection
from auditor.store.records import Origins, StoredModel, StoredRun, Summary
from auditor.store.results import FlaggedRow

ROWS_LISTED, FINDINGS_ON_PAGE_ONE = 15, 8


class ModelReport:
    """Each part is worked out on first use, since the viewer shows one section at a time."""

    def __init__(self, audit: AuditedRun) -> None:
        self._audit = audit

    @cached_property
    def decisions(self) -> list[drivers.DecisionDrivers]:
        return drivers.by_decision(self._audit)

    @cached_property
    def unaudited_decisions(self) -> list[str]:
        return drivers.unaudited_decisions(self._audit)

    @cached_property
    def overall_drivers(self) -> pd.DataFrame:
        """As from `mean_scores`, by feature."""
        return drivers.overall(self._audit)

    @cached_property
    def never_relied_on(self) -> list[str]:
        return drivers.never_relied_on(self._audit)

    @cached_property
    def curves(self) -> list[CurveChart]:
        return model_charts(self._audit)

    @cached_property
    def explainers(self) -> Explainers:
        return judge_explainers(self._audit)

    @cached_property
    def study(self) -> Explainers | None:
        """Of this run if it is a study, or else of the model's latest one before it."""
        return self.explainers if self._audit.run.kind == "study" else _earlier_study(self._audit)

    @cached_property
    def sent(self) -> SentReasons | None:
        return judge_sent_reasons(self._audit)

    @cached_property
    def segments(self) -> list[SegmentFigures]:
        return segment_figures(self._audit)

    @cached_property
    def cases(self) -> list[NotableCase]:
        return worth_a_look(self._audit, self.sent)

    @cached_property
    def origins(self) -> Origins:
        return {**(self.study.origins if self.study else {}), **self._audit.origins}

    @cached_property
    def drift(self) -> SinceBaseline | None:
        return since_baseline(self._audit)

    @cached_property
    def job(self) -> JobDays | None:
        return job_days(self._audit)

    @property
    def job_charts(self) -> list[Chart]:
        return list(job_charts(self._audit, self.job)) if self.job else []

    def flagged(self, kind: str, limit: int, rule: str | None = None) -> list[FlaggedRow]:
        return runs.run_flagged_rows(self._audit.connection, self._audit.run, kind, limit, rule)


def _earlier_study(audit: AuditedRun) -> Explainers | None:
    study = runs.latest_study(audit.connection, audit.model, audit.run.method, before=audit.run.id)
    return judge_explainers(AuditedRun(audit.connection, audit.model, study)) if study else None


class SectionContext(TypedDict):
    """What the sections on the run itself are drawn from. The viewer also shows them singly."""

    model: StoredModel
    run: StoredRun
    summary: Summary
    audit: AuditedRun
    report: ModelReport
    most: int


def section_context(audit: AuditedRun) -> SectionContext:
    return SectionContext(
        model=audit.model,
        run=audit.run,
        summary=audit.summary,
        audit=audit,
        report=ModelReport(audit),
        most=ROWS_LISTED,
    )


def outcomes_section(connection: Connection, model: StoredModel) -> OutcomesSection | None:
    record = track_record(connection, model)
    return OutcomesSection(record) if record else None


def model_html(
    connection: Connection,
    model: StoredModel,
    run: StoredRun,
    firm: Letterhead,
    **more: Any,
) -> str:
    audit, outcomes = AuditedRun(connection, model, run), outcomes_section(connection, model)
    sections = section_context(audit)
    report, sealed = sections["report"], evidence(connection, run)
    return render(
        "model.html",
        firm,
        review=Review(
            audit,
            report.sent,
            report.explainers,
            report.segments,
            report.drift,
            outcomes,
            sealed.summary_erased,
        ),
        most_findings=FINDINGS_ON_PAGE_ONE,
        outcomes=outcomes,
        evidence=sealed,
        **sections,
        **more,
    )
