"""Every address. Templates, the reports' included, link to a place by its name here."""

from flask.typing import RouteCallable

from auditor.web import downloads
from auditor.web.pages import changes, decisions, features, findings, models, reports, runs, search

_NUMBER = f"int(max={2**62 - 1})"
_RUN = f"/runs/<{_NUMBER}:run>"
_ROW = f"{_RUN}/rows/<{_NUMBER}:row>"

ROUTES: dict[str, tuple[str, RouteCallable]] = {
    "models": ("/", models.model_list),
    "model": ("/model", models.overview),
    "section": (f"/model/<any({', '.join(models.SECTIONS)}):section>", models.report_section),
    "outcomes": ("/model/outcomes", models.outcomes),
    "changes": ("/changes", changes.between_versions),
    "findings": ("/findings", findings.finding_list),
    "finding": (f"/findings/<{_NUMBER}:finding>", findings.one_finding),
    "decisions": ("/decisions", decisions.decision_list),
    "record": ("/record", decisions.one_record),
    "features": ("/features", features.feature_list),
    "feature": ("/trends", features.one_feature),
    "runs": ("/runs", runs.run_list),
    "run": (_RUN, runs.one_run),
    "report": (f"{_RUN}/report", reports.model_report),
    "report_pdf": (f"{_RUN}/report.pdf", downloads.model_pdf),
    "audit": (_ROW, reports.prediction_report),
    "audit_pdf": (f"{_ROW}.pdf", downloads.prediction_pdf),
    "search": ("/search", search.any_question),
    "csv": ("/search.csv", downloads.whole_answer),
}
