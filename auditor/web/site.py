"""What the pages share: the database, the letterhead, and what the address asks for."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from flask import current_app, request, url_for

from auditor.analysis.audited_run import AuditedRun
from auditor.errors import NotFoundError
from auditor.reports.letterhead import Letterhead
from auditor.reports.rendering import render
from auditor.store import models, runs
from auditor.store.database import Connection, Database
from auditor.store.records import StoredModel
from auditor.web.wording import FILTERS

Page = tuple[str, int]
"""With its status."""


@dataclass(frozen=True)
class Site:
    database: Database
    firm: Letterhead


def site() -> Site:
    found: Site = current_app.extensions["auditor"]
    return found


def reading() -> AbstractContextManager[Connection]:
    return site().database.reading()


def arguments(*names: str) -> dict[str, str]:
    """Those of the address's arguments that are filled in. A form sends the others empty."""
    return {name: value for name in names if (value := request.args.get(name, "").strip())}


def named_model(connection: Connection) -> StoredModel:
    """The one that the address names, or else the one that was added last."""
    if title := request.args.get("model"):
        return models.find_model(connection, title)
    if not (known := models.list_models(connection)):
        raise NotFoundError("No model has been added yet.")
    return known[-1]


def latest_audit(connection: Connection, model: StoredModel) -> AuditedRun | None:
    """The run that speaks for this version, which is also the one that its report shows."""
    try:
        return AuditedRun(connection, model, runs.find_run(connection, model.title, None))
    except NotFoundError:
        return None


def navigation(*actions: tuple[str, str]) -> dict[str, Any]:
    """The keywords that give a page or report its links, and the site's bar with these on it."""
    return {"address": url_for, "url_for": url_for, "request": request, "actions": actions}


def page(name: str, fault: str | None = None, **context: Any) -> Page:
    """`fault` is what was wrong with the page's form."""
    context |= {"fault": fault, "labels": FILTERS, **navigation()}
    html = render(f"web/{name}.html", site().firm, **context)
    return html, 400 if fault else 200
