"""What the pages share: the database, the letterhead, and answers a page at a time."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from flask import current_app, request, url_for

from auditor.api.history import ask
from auditor.reports.history import cell_text, sections
from auditor.reports.letterhead import Letterhead
from auditor.reports.rendering import render
from auditor.store.database import Connection, Database
from auditor.store.history.questions import Row

PAGE_ROWS = 50
LAST_PAGE = 10**9


@dataclass(frozen=True)
class Site:
    database: Database
    firm: Letterhead


@dataclass(frozen=True)
class Listing:
    """One page of an answer."""

    question: str
    rows: list[Row]
    number: int
    has_more: bool
    note: str | None

    @property
    def sections(self) -> list[tuple[str | None, list[str], list[Row]]]:
        return list(sections(self.question, self.rows))

    def link(self, number: int) -> str:
        return "?" + urlencode({**request.args, "page": number})


def site() -> Site:
    found: Site = current_app.extensions["auditor"]
    return found


def reading() -> AbstractContextManager[Connection]:
    return site().database.reading()


def arguments(*names: str) -> dict[str, str]:
    """Those of the address's arguments that are filled in. A form sends the others empty."""
    return {name: request.args[name] for name in names if request.args.get(name)}


def listing(
    connection: Connection, question: str | None, filters: Mapping[str, Any], size: int = PAGE_ROWS
) -> Listing:
    number = min(max(request.args.get("page", 1, type=int), 1), LAST_PAGE)
    window = {"limit": size + 1, "offset": (number - 1) * size}
    answer = ask(connection, question, {**filters, **window})
    rows = list(answer.rows)
    return Listing(answer.question, rows[:size], number, len(rows) > size, answer.note)


def navigation(*actions: tuple[str, str]) -> dict[str, Any]:
    """The keywords that put the site's bar, with these labelled links, above a page or report."""
    return {"url_for": url_for, "section": request.endpoint, "actions": actions}


def page(name: str, **context: Any) -> str:
    return render(f"web/{name}.html", site().firm, cell_text=cell_text, **navigation(), **context)
