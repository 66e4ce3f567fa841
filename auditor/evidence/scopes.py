"""From the options that name a person, a model or a run to what they cover."""

from auditor.data.features import as_text
from auditor.errors import UsageError
from auditor.store import models, people, runs
from auditor.store.database import Connection
from auditor.store.ids import plain_id
from auditor.store.people import PersonalRow, Scope


def read_scope(
    connection: Connection, subject: object, record: object, model: str | None, run: int | None
) -> Scope:
    if subject is not None and record is not None:
        raise UsageError("Give --subject or --record, not both.")
    ids = [None if each is None else plain_id(as_text(each) or "") for each in (subject, record)]
    if "" in ids:
        raise UsageError("A subject or a record id cannot be blank.")
    if model is not None and "@" in model:
        raise UsageError("Name the model without a version; --run narrows it to one run.")
    if model is not None and run is not None:
        runs.find_run(connection, model, run)
    elif model is not None:
        models.find_model(connection, model)
    elif run is not None:
        runs.get_run(connection, run)
    return Scope(ids[0], ids[1], model, run)


def find_person(connection: Connection, person: Scope) -> set[PersonalRow]:
    """Refuses a record id that may stand for more than one person."""
    found = people.rows_of(connection, person)
    if person.subject is not None:
        return found
    if len(names := sorted({each.model for each in found})) > 1:
        raise UsageError(
            f"The models {', '.join(names)} each have a record with this id; choose with --model."
        )
    run_ids = sorted({each.run_id for each in found})
    several = len({each.decision_id or each for each in found}) > 1
    if several and not all(each.has_own_id for each in found):
        raise UsageError(
            f"This id is a row number, which may be another person's in each of runs "
            f"{', '.join(map(str, run_ids))}; choose with --run."
        )
    if len({each.subject for each in found} - {None}) > 1:
        raise UsageError("Records with this id belong to several subjects; use --subject.")
    return found
