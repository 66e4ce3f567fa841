"""What is stored under which name. It parses no record, so `history` starts without NumPy."""

from typing import Literal, NamedTuple

from sqlalchemy import Connection, select

from auditor.display import listed
from auditor.errors import NotFoundError
from auditor.store.tables.catalogue import descriptions, models, runs
from auditor.store.tables.results import explanations

ANOTHER_CLASS = "another class"

Severity = Literal["high", "medium", "note"]
SEVERITIES: tuple[Severity, ...] = ("high", "medium", "note")

_FEATURE_WORDS = ("reason_text", "reason_code", "label", "name")


class Vocabulary(NamedTuple):
    """What is stored, by each word that a report may use for it."""

    classes: dict[str, str]
    features: dict[str, str]


def model_id(connection: Connection, title: str) -> int:
    """`title` is NAME@VERSION, or NAME for the version that was added last."""
    name, _, version = title.partition("@")
    query = select(*models.c["version", "id"]).filter_by(name=name).order_by(models.c.id)
    versions: dict[str, int] = dict(connection.execute(query).all())
    if not versions:
        known = listed(sorted(connection.scalars(select(models.c.name).distinct())))
        raise NotFoundError(f"There is no model {name!r}; the database holds {known or 'none'}.")
    if version and version not in versions:
        known = ", ".join(versions)
        raise NotFoundError(f"Model {name!r} has no version {version!r}, only {known}.")
    return versions[version] if version else max(versions.values())


def check_run_exists(connection: Connection, run_id: int) -> None:
    if connection.scalar(select(runs.c.id).filter_by(id=run_id)) is None:
        raise NotFoundError(f"There is no run {run_id}.")


def vocabulary(connection: Connection, name: str | None, version: str | None) -> Vocabulary:
    """Of every model, or of those with this name and version."""
    wanted = {key: value for key, value in {"name": name, "version": version}.items() if value}
    own = select(*models.c["id", "classes", "features"]).filter_by(**wanted).order_by(models.c.id)
    found = connection.execute(own).all()
    said = select(descriptions.c.content).order_by(descriptions.c.id)
    said = said.where(descriptions.c.model_id.in_([row.id for row in found]))
    words = [each.get("classes") or {} for each in connection.scalars(said)]
    features = [feature for row in found for feature in row.features]
    return Vocabulary(
        {word: stored for each in words for stored, word in each.items()}
        | {each: each for row in found for each in row.classes},
        {each[key]: each["name"] for key in _FEATURE_WORDS for each in features if each.get(key)},
    )


def explainer_names(connection: Connection) -> list[str]:
    """Of those that have explained anything."""
    return sorted(connection.scalars(select(explanations.c.explainer).distinct()))
