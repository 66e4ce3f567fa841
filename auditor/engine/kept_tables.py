"""Kept decisions, made into a table again so that they can be audited or compared."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd
from more_itertools import unique_everseen

from auditor.data.names import folded, loosely
from auditor.engine.request import RunRequest
from auditor.errors import NotFoundError, UsageError
from auditor.store import decisions, models
from auditor.store.database import Connection
from auditor.store.identity import Decision
from auditor.store.ids import plain_id
from auditor.store.records import StoredModel
from auditor.wording import listed

_ABOUT_A_TABLE = (
    *("id", "subject", "outcome", "logged_decision", "logged_score", "decided_at", "segment"),
    *("decimal", "date_format"),
)


def kept_request(
    connection: Connection, title: str, request: RunRequest, decision_id: int | None
) -> tuple[StoredModel, RunRequest]:
    """For a request without a table: the version to audit by, and the request with one."""
    _check_options(request)
    model = models.find_model(connection, title)
    chosen = _chosen(connection, model.name, request.settings.only, decision_id)
    if "@" not in title:
        if len({each.model_id for each in chosen}) > 1:
            raise _ambiguity("were made by different versions", chosen)
        model = models.get_model(connection, chosen[0].model_id)
    facts = _facts(model, chosen)
    taken = [column.name for column in model.inputs]
    names = {role: unused_name(role, [*taken, model.roles.target or ""]) for role in facts}
    names["id"] = model.roles.id or names["id"]
    table = inputs_table(chosen, taken).assign(**{names[r]: own for r, own in facts.items()})
    return model, replace(
        request,
        table=table,
        settings=request.settings.model_copy(update=names),
        decision_ids=[each.id for each in chosen],
        kept_reasons=[each.reasons for each in chosen],
    )


def inputs_table(kept: Sequence[Decision], names: Sequence[str]) -> pd.DataFrame:
    for held in {tuple(each.inputs) for each in kept}:
        if lacking := [name for name in names if name not in held]:
            raise UsageError(
                f"The decisions were kept without {listed(lacking)}, which another version takes; "
                "give a table instead."
            )
    return pd.DataFrame([each.inputs for each in kept], columns=list(names))


def unused_name(name: str, taken: Collection[str]) -> str:
    return unused_name(f"kept_{name}", taken) if folded(name) in map(folded, taken) else name


def _check_options(request: RunRequest) -> None:
    if not request.settings.only:
        raise UsageError("Give a table, or else name a kept decision with --only.")
    given = [name for name in _ABOUT_A_TABLE if getattr(request.settings, name)]
    if given or request.reasons is not None:
        option = (given or ["reasons"])[0].replace("_", "-")
        raise UsageError(f"--{option} needs a table; a kept decision brings its own facts.")


def _chosen(
    connection: Connection, name: str, records: Sequence[str], decision_id: int | None
) -> list[Decision]:
    if decision_id is not None and len(records) > 1:
        raise UsageError("--decision-id goes with one record.")
    chosen = []
    for place, record in enumerate(unique_everseen(map(plain_id, records)), 1):
        own = decisions.of_record(connection, name, record)
        if not own:
            which = "that id" if len(records) == 1 else f"id number {place} of those given"
            raise NotFoundError(f"No decision of {name} with {which} is kept; give its table.")
        if not (own := [each for each in own if decision_id in (None, each.id)]):
            raise NotFoundError(f"Decision {decision_id} is not one of that record's.")
        if len(own) > 1 and any(each.numbered for each in own):
            raise _ambiguity("share only a row number, and may be different people's", own)
        chosen += own
    return chosen


def _ambiguity(fault: str, among: Sequence[Decision]) -> UsageError:
    return UsageError(
        f"Decisions {listed([str(each.id) for each in among], 8)} {fault}; choose one with "
        "--decision-id, as `auditor history decisions --record` lists them."
    )


def _facts(model: StoredModel, kept: Sequence[Decision]) -> dict[str, list[Any]]:
    """By the setting that names its column. A log is left out where it is in other terms."""
    classes = set(map(loosely, model.classes))
    stated = {
        "decided_at": any(each.decided_at for each in kept),
        "subject": model.roles.subject or any(each.subject for each in kept),
        "logged_decision": any(loosely(each.logged_decision or "") in classes for each in kept),
        "logged_score": all(each.model_id == model.id for each in kept)
        and any(each.logged_score is not None for each in kept),
    }
    facts = {role: [getattr(each, role) for each in kept] for role in stated if stated[role]}
    return {"id": [each.record_id for each in kept], **facts}
