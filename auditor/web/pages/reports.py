"""The reports themselves, under the site's bar and with their ids as links."""

from typing import cast

from flask import request, url_for

from auditor.reports.model import model_html
from auditor.reports.prediction import Audience, PredictionReport, lacking_words, prediction_html
from auditor.store import models, runs
from auditor.store.history.questions import prediction_at
from auditor.web.site import navigation, reading, site


def model_report(run: int) -> str:
    bar = navigation(
        (f"Run {run}", url_for("run", run=run)), ("PDF", url_for("report_pdf", run=run))
    )
    with reading() as connection:
        stored = runs.get_run(connection, run)
        model = models.get_model(connection, stored.model_id)
        return model_html(connection, model, stored, site().firm, **bar)


def prediction_report(run: int, row: int) -> str:
    with reading() as connection:
        found = prediction_at(connection, run, row)
        report = PredictionReport(connection, found)
        record = url_for("record", record=report.record.record_id, model=report.model.name)
        actions = [("The record", record)]
        if audience() == "subject":
            actions += [("For the reviewer", url_for("audit", run=run, row=row))]
        elif has_letter(report):
            actions += [("For the person", url_for("audit", run=run, row=row, audience="subject"))]
        actions += [("PDF", url_for("audit_pdf", run=run, row=row, audience=audience()))]
        return prediction_html(connection, found, site().firm, audience(), **navigation(*actions))


def has_letter(report: PredictionReport) -> bool:
    return not report.what_if and not lacking_words(report.model)


def audience() -> Audience:
    return cast(Audience, request.args.get("audience", "reviewer"))  # The report checks it.
