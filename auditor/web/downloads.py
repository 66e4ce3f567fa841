"""What can be taken away: each report as a PDF and each list as CSV, named for what it holds."""

from collections.abc import Generator
from itertools import chain
from threading import Lock

from flask import Response, request
from werkzeug.utils import secure_filename

from auditor.api.history import respond, understood
from auditor.exports import csv_lines
from auditor.reports.model import model_html
from auditor.reports.pdf import to_pdf
from auditor.reports.prediction import prediction_html
from auditor.store import models, predictions, runs
from auditor.store.history.questions import prediction_at
from auditor.web.pages.reports import audience
from auditor.web.site import arguments, reading, site
from auditor.web.wording import FILTERS

LONGEST_NAME = 120
_one_pdf_at_a_time = Lock()  # Pango's font maps are not safe to share between threads.


def model_pdf(run: int) -> Response:
    with reading() as connection:
        stored = runs.get_run(connection, run)
        model = models.get_model(connection, stored.model_id)
        html = model_html(connection, model, stored, site().firm)
    return _named(_pdf(html), "pdf", model.title, "run", run, "report")


def prediction_pdf(run: int, row: int) -> Response:
    with reading() as connection:
        found = prediction_at(connection, run, row)
        html = prediction_html(connection, found, site().firm, audience())
        record = predictions.get_prediction(connection, found).record_id
    return _named(_pdf(html), "pdf", "record", record, "run", run, "for the", audience())


def whole_answer() -> Response:
    """Every row, not one page of them."""
    database, given = site().database, arguments(*FILTERS)
    with reading() as connection:
        question, filters = understood(connection, request.args.get("question") or None, given)

    def lines() -> Generator[str, None, None]:
        with database.reading() as connection:
            answer = respond(connection, question, filters)
            rows = (map(row.get, answer.columns) for row in answer.rows)
            yield from csv_lines(answer.columns, rows)

    rest = lines()
    headings = next(rest)  # So that a query fails while the status can still say so.
    response = Response(chain([headings], rest), mimetype="text/csv")
    response.call_on_close(rest.close)
    narrowed = (
        name if getattr(filters, name, None) is True else f"{name} {value}"
        for name, value in given.items()
        if name != "model"
    )
    return _named(response, "csv", given.get("model", ""), question, *narrowed)


def _pdf(html: str) -> Response:
    with _one_pdf_at_a_time:
        return Response(to_pdf(html), mimetype="application/pdf")


def _named(response: Response, suffix: str, *words: object) -> Response:
    stem = secure_filename("-".join(" ".join(map(str, words)).replace("@", " v").split()))
    name = f"{stem[:LONGEST_NAME]}.{suffix}"
    response.headers.set("Content-Disposition", "attachment", filename=name)
    return response
