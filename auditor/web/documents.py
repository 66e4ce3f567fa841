"""What can be taken away: each report as a page or a PDF, and an answer as CSV."""

from collections.abc import Generator
from itertools import chain
from threading import Lock
from typing import cast

from flask import Blueprint, Response, request, url_for

from auditor.api.history import ask
from auditor.exports import csv_lines
from auditor.reports.model import model_html
from auditor.reports.prediction import Audience, prediction_html
from auditor.reports.rendering import to_pdf
from auditor.store import models, runs
from auditor.store.history.questions import prediction_at
from auditor.web.pages import NUMBER, SEARCH_FIELDS
from auditor.web.site import arguments, navigation, reading, site

blueprint = Blueprint("documents", __name__)

_RUN = f"/runs/<{NUMBER}:run_id>"
_ROW = f"{_RUN}/rows/<{NUMBER}:row>"
_one_pdf_at_a_time = Lock()  # Pango's font maps are not safe to share between threads.


@blueprint.get(f"{_RUN}/report")
def model_report(run_id: int) -> str:
    bar = navigation(
        (f"Run {run_id}", url_for("pages.run", run_id=run_id)),
        ("PDF", url_for(".model_pdf", run_id=run_id)),
    )
    return _model_html(run_id, **bar)


@blueprint.get(f"{_RUN}/report.pdf")
def model_pdf(run_id: int) -> Response:
    return _pdf(_model_html(run_id), f"run-{run_id}.pdf")


@blueprint.get(_ROW)
def prediction_report(run_id: int, row: int) -> str:
    audience = _audience()
    other = "reviewer" if audience == "subject" else "subject"
    bar = navigation(
        (f"Run {run_id}", url_for("pages.run", run_id=run_id)),
        (f"For the {other}", url_for(".prediction_report", run_id=run_id, row=row, audience=other)),
        ("PDF", url_for(".prediction_pdf", run_id=run_id, row=row, audience=audience)),
    )
    return _prediction_html(run_id, row, **bar)


@blueprint.get(f"{_ROW}.pdf")
def prediction_pdf(run_id: int, row: int) -> Response:
    return _pdf(_prediction_html(run_id, row), f"run-{run_id}-row-{row}-{_audience()}.pdf")


@blueprint.get("/search.csv")
def search_csv() -> Response:
    """The whole answer, not one page of it."""
    database, question = site().database, request.args.get("question") or None
    filters = arguments(*SEARCH_FIELDS)

    def lines() -> Generator[str, None, None]:
        with database.reading() as connection:
            answer = ask(connection, question, filters)
            rows = (map(row.get, answer.columns) for row in answer.rows)
            yield from csv_lines(answer.columns, rows)

    rest = lines()
    headings = next(rest)  # A bad filter is refused here, while the status can still say so.
    response = Response(chain([headings], rest), mimetype="text/csv")
    response.call_on_close(rest.close)
    response.headers.set("Content-Disposition", "attachment", filename="history.csv")
    return response


def _audience() -> Audience:
    return cast(Audience, request.args.get("audience", "reviewer"))  # The report checks it.


def _model_html(run_id: int, **more: object) -> str:
    with reading() as connection:
        run = runs.get_run(connection, run_id)
        model = models.get_model(connection, run.model_id)
        return model_html(connection, model, run, site().firm, **more)


def _prediction_html(run_id: int, row: int, **more: object) -> str:
    with reading() as connection:
        found = prediction_at(connection, run_id, row)
        return prediction_html(connection, found, site().firm, _audience(), **more)


def _pdf(html: str, name: str) -> Response:
    with _one_pdf_at_a_time:
        response = Response(to_pdf(html), mimetype="application/pdf")
    response.headers.set("Content-Disposition", "attachment", filename=name)
    return response
