"""Asking the history a question. pandas is slow to import, so it waits until it is needed."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from auditor.data.names import folded
from auditor.display import listed
from auditor.errors import NotFoundError, UsageError
from auditor.store import names
from auditor.store.database import Connection, open_database
from auditor.store.engine import Location
from auditor.store.history.filters import Filters
from auditor.store.history.questions import EVERYTHING, PERFORMANCE, QUESTIONS, QueryResult, answer
from auditor.validation import validated

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

MOST_NAMES_OFFERED = 30
_STEPS = {"trend": ("week", "version"), PERFORMANCE: ("day", "week", "month")}


def history(question: str | None = None, *, db: Location = None, **filters: Any) -> "pd.DataFrame":
    """The whole answer to a question about what has been stored.

    Parameters
    ----------
    question
        One that `auditor history --help` lists. By default, the first that the filters fit.
    **filters
        That command's options, such as `model`, `record`, `feature`, `since` or `limit`.
    db
        See `help(auditor)`.

    Returns
    -------
    DataFrame
        Every row that matches.

    Examples
    --------
    >>> auditor.history("scores", record="A1-0000", feature="pets")["influence"].tolist()
    [0.0]
    """
    import pandas as pd

    with asking(question, filters, db) as found:
        table = pd.DataFrame(list(found.rows), columns=list(found.columns))
    if found.note:
        log.warning(found.note)
    return table.astype({name: dtype for name, dtype in found.columns.items() if dtype})


@contextmanager
def asking(question: str | None, given: Mapping[str, Any], db: Location) -> Iterator[QueryResult]:
    with open_database(db) as database, database.reading() as connection:
        yield ask(connection, question, given)


def ask(connection: Connection, question: str | None, given: Mapping[str, Any]) -> QueryResult:
    return respond(connection, *understood(connection, question, given))


def understood(
    connection: Connection, question: str | None, given: Mapping[str, Any]
) -> tuple[str, Filters]:
    """The question and its filters, checked, and with each name as it is stored."""
    filters = _read_filters(given)
    question = question or _implied_question(filters)
    _check_fit(question, filters)
    return question, _with_known_names(connection, filters)


def respond(connection: Connection, question: str, filters: Filters) -> QueryResult:
    if question == PERFORMANCE:
        from auditor.api.outcomes import performance

        return performance(connection, filters)
    return answer(connection, question, filters)


def _read_filters(given: Mapping[str, Any]) -> Filters:
    values = {name: value for name, value in given.items() if value is not None}
    if "on" in values:
        if {"since", "until"} & set(values):
            raise UsageError("Give --on, or --since and --until, not both.")
        values["since"] = values["until"] = values.pop("on")
    return validated(Filters, values, "the filters")


def _implied_question(filters: Filters) -> str:
    fitting = (name for name, question in QUESTIONS.items() if filters.given <= question.takes)
    return next(fitting, "predictions")


def _check_fit(question: str, filters: Filters) -> None:
    if question not in QUESTIONS:
        raise UsageError(f"There is no question {question!r}; ask for {', '.join(QUESTIONS)}.")
    if unused := sorted(filters.given - QUESTIONS[question].takes):
        flag = unused[0].replace("_", "-")
        others = [name for name, each in QUESTIONS.items() if unused[0] in each.takes]
        raise UsageError(f"--{flag} does not narrow {question}; it is for {', '.join(others)}.")
    if question == "trend" and filters.feature is None:
        raise UsageError("A trend is of one feature; name it with --feature.")
    if filters.by and filters.by not in (steps := _STEPS[question]):
        raise UsageError(f"For {question}, --by is one of {', '.join(steps)}.")
    if question == EVERYTHING and not filters.given & {"record", "subject"}:
        raise UsageError("Name a --record or a --subject to see everything about.")


def _with_known_names(connection: Connection, filters: Filters) -> Filters:
    """A misspelt name is refused, since an empty answer would read as "there were none"."""
    if filters.run is not None:
        names.check_run_exists(connection, filters.run)
    if filters.model is not None:
        names.model_id(connection, filters.model)
    meant = {}
    if filters.given & {"feature", "decision"}:
        known = names.vocabulary(connection, filters.model_name, filters.model_version)
        if filters.decision not in (None, names.ANOTHER_CLASS):
            meant["decision"] = _meant("decision", str(filters.decision), known.classes)
        if filters.feature is not None:
            meant["feature"] = _meant("feature", filters.feature, known.features)
    if filters.explainer is not None:
        stored = {name: name for name in names.explainer_names(connection)}
        meant["explainer"] = _meant("explainer", filters.explainer, stored)
    return filters.model_copy(update=meant)


def _meant(kind: str, word: str, known: Mapping[str, str]) -> str:
    """Letter case and spacing aside."""
    if word in known:
        return known[word]
    if len(alike := {known[each] for each in known if folded(each) == folded(word)}) == 1:
        return alike.pop()
    offered = listed(list(dict.fromkeys(known.values())), MOST_NAMES_OFFERED) or "none"
    raise NotFoundError(f"There is no {kind} {word!r}, only {offered}.")
