"""An answer of the history, a page at a time, with its count."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlencode

from flask import request

from auditor.api.history import respond, understood
from auditor.errors import NotFoundError, UsageError
from auditor.store.database import Connection
from auditor.store.history import questions
from auditor.store.history.decisions import near_ids
from auditor.store.history.filters import Filters
from auditor.store.history.questions import Row
from auditor.store.ids import plain_id
from auditor.web.tables import Table, tables
from auditor.web.wording import QUESTIONS, in_form_words
from auditor.wording import counted

PAGE_ROWS = 50
LAST_PAGE = 10**9

Given = Mapping[str, object]


@dataclass(frozen=True)
class Listing:
    question: str
    given: Given
    """The filters that give these rows."""
    rows: list[Row] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    total: int | None = 0
    """None if there are more than are counted."""
    number: int = 1
    size: int = PAGE_ROWS
    has_more: bool = False
    notes: tuple[str, ...] = ()
    fault: str | None = None
    """Why the filters were refused."""

    @property
    def title(self) -> str:
        return QUESTIONS[self.question].title

    @property
    def count(self) -> str:
        total = counted(questions.MOST_COUNTED if self.total is None else self.total, self.noun)
        return f"More than {total}" if self.total is None else total

    @property
    def noun(self) -> str:
        return QUESTIONS[self.question].noun

    @property
    def first(self) -> int:
        return (self.number - 1) * self.size + 1

    def link(self, number: int) -> str:
        return "?" + urlencode({**request.args, "page": number}) + "#list"


def listing(
    connection: Connection,
    question: str | None,
    given: Given,
    size: int = PAGE_ROWS,
    number: int | None = None,
) -> Listing:
    """The page with this `number`, or else the one that the address asks for."""
    given, near = _with_stored_id(connection, given)
    try:
        question, filters = understood(connection, question, given)
    except (NotFoundError, UsageError) as error:
        return Listing(question or "", given, fault=in_form_words(error))
    number = number or min(max(request.args.get("page", 1, type=int), 1), LAST_PAGE)
    rows, total, note = _read(connection, question, filters, (number - 1) * size, size)
    notes = tuple(filter(None, (near, note and in_form_words(note))))
    laid_out = tables(connection, question, rows[:size])
    more = len(rows) > size
    return Listing(question, given, rows[:size], laid_out, total, number, size, more, notes)


def _read(
    connection: Connection, question: str, filters: Filters, offset: int, size: int
) -> tuple[list[Row], int | None, str | None]:
    """A page and one row more, the count of all, and the answer's note."""
    if questions.QUESTIONS[question].query is None:
        whole = respond(connection, question, filters)
        rows = list(whole.rows)
        return rows[offset : offset + size + 1], len(rows), whole.note
    window = filters.model_copy(update={"limit": size + 1, "offset": offset})
    if question == questions.DECISIONS:
        return *questions.decision_page(connection, window), None
    answer = respond(connection, question, window)
    rows = list(answer.rows)
    if len(rows) <= size and (rows or not offset):
        return rows, offset + len(rows), answer.note
    return rows, questions.count(connection, question, filters), answer.note


def _with_stored_id(connection: Connection, given: Given) -> tuple[Given, str | None]:
    """An id that was typed in another case finds its record, if only one is that near."""
    if not given.get("record"):
        return given, None
    typed = plain_id(given["record"])
    near = near_ids(connection, typed)
    if len(near) != 1 or near == [typed]:
        return given, None
    return {**given, "record": near[0]}, f"No record has the id {typed}, so this shows {near[0]}."
