"""Any of the history's questions, with any of its filters."""

from flask import redirect, request, url_for
from werkzeug import Response

from auditor.analysis.explainer_names import explainer_name
from auditor.store import models, names
from auditor.store.history.questions import EVERYTHING
from auditor.web.listing import PAGE_ROWS, listing
from auditor.web.site import Page, arguments, page, reading
from auditor.web.wording import FILTERS, QUESTIONS

DOSSIER_ROWS = 500


def any_question() -> Page | Response:
    given, question = arguments(*FILTERS), request.args.get("question") or None
    if not question and given.keys() - {"model"} == {"record"}:
        return redirect(url_for("record", record=given["record"], model=given.get("model")))
    size = DOSSIER_ROWS if question == EVERYTHING else PAGE_ROWS
    with reading() as connection:
        explainers = {name: explainer_name(name) for name in names.explainer_names(connection)}
        found, known = listing(connection, question, given, size), models.list_models(connection)
    return page(
        "search",
        found.fault,
        listing=found,
        given=given,
        question=question,
        questions=QUESTIONS,
        models=known,
        explainers=explainers,
    )
