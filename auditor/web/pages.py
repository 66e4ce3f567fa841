"""The pages that list things. Each asks the history, and fills a template."""

from flask import Blueprint, request

from auditor.api.history import ask
from auditor.errors import NotFoundError, UsageError
from auditor.store import models, runs
from auditor.store.history.filters import Filters
from auditor.store.history.questions import EVERYTHING, QUESTIONS
from auditor.store.records import SEVERITIES
from auditor.web.site import PAGE_ROWS, arguments, listing, page, reading
from auditor.web.trends import feature_trends

blueprint = Blueprint("pages", __name__)

NUMBER = f"int(max={2**62 - 1})"
SEARCH_FIELDS = ("on", *(name for name in Filters.model_fields if name not in ("limit", "offset")))
DOSSIER_ROWS = 500


@blueprint.get("/")
def model_list() -> str:
    last = {"sampled": True, "limit": 1}
    with reading() as connection:
        versions = sorted(models.list_models(connection), key=lambda each: (each.name, -each.id))
        latest = {
            model.id: next(ask(connection, "runs", {"model": model.title} | last).rows, None)
            for model in versions
        }
    return page("models", versions=versions, latest=latest)


@blueprint.get("/model")
def model() -> str:
    with reading() as connection:
        stored = models.find_model(connection, request.args.get("model", ""))
        versions = models.list_models(connection, stored.name)
        found = listing(connection, "runs", {"model": stored.title})
    return page("model", model=stored, versions=versions, listing=found)


@blueprint.get("/runs")
def run_list() -> str:
    given = arguments("model", "since", "until")
    with reading() as connection:
        found = listing(connection, "runs", given)
        return page("runs", listing=found, given=given, models=models.list_models(connection))


@blueprint.get(f"/runs/<{NUMBER}:run_id>")
def run(run_id: int) -> str:
    with reading() as connection:
        stored = runs.get_run(connection, run_id)
        return page(
            "run",
            run=stored,
            model=models.get_model(connection, stored.model_id),
            facts=next(ask(connection, "runs", {"run": run_id}).rows),
            found=runs.run_findings(connection, stored),
            listing=listing(connection, "predictions", {"run": run_id}),
        )


@blueprint.get("/findings")
def findings() -> str:
    given = arguments("model", "severity", "since", "until")
    with reading() as connection:
        found, known = listing(connection, "findings", given), models.list_models(connection)
    return page("findings", listing=found, given=given, models=known, severities=SEVERITIES)


@blueprint.get("/trends")
def trends() -> str:
    given = arguments("model", "feature", "decision", "since", "until")
    with reading() as connection:
        known = models.list_models(connection)
        found = feature_trends(connection, {"model": known[-1].name} | given) if known else None
    return page("trends", trends=found, given=given, models=known)


@blueprint.get("/search")
def search() -> tuple[str, int]:
    given, question = arguments(*SEARCH_FIELDS), request.args.get("question") or None
    size = DOSSIER_ROWS if question == EVERYTHING else PAGE_ROWS
    found = fault = None
    with reading() as connection:
        known = models.list_models(connection)
        try:
            found = listing(connection, question, given, size)
        except (NotFoundError, UsageError) as error:  # Shown beside the form, to be put right.
            fault = str(error)
    context = {"given": given, "question": question, "questions": QUESTIONS, "models": known}
    return page("search", listing=found, fault=fault, **context), 400 if fault else 200
