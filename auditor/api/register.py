"""Adding a model with its reference and its decision policy."""

import re
from collections.abc import Sequence
from dataclasses import replace
from operator import attrgetter
from typing import Any

import pandas as pd

from auditor.data.feature_file import (
    FeatureFile,
    read_description,
    read_feature_file,
    settle_description,
)
from auditor.data.features import as_text
from auditor.data.provenance import column_digests, digest_of
from auditor.data.readers import Table
from auditor.description import Description
from auditor.engine.examination import examine_on_reference
from auditor.errors import UsageError
from auditor.models import Policy, capture, load
from auditor.models.adapters.lightgbm_categories import place_categories
from auditor.models.positions import settle_order
from auditor.models.reference import read_reference
from auditor.notation import DecimalMark, notation_of
from auditor.policy import parse_missing
from auditor.store import models
from auditor.store.blobs import pack_frame
from auditor.store.database import Connection, open_database
from auditor.store.engine import Location
from auditor.store.records import (
    NewModel,
    Roles,
    StoredModel,
)
from auditor.validation import validated

_identity = attrgetter("digest", "fingerprint", "policy", "roles", "features")


def add_model(
    name: str,
    model: object,
    reference: Table,
    *,
    version: str | None = None,
    target: str | None = None,
    id: str | None = None,
    subject: str | None = None,
    columns: str | Sequence[str] | None = None,
    missing: float | str | None = None,
    positive: object = None,
    threshold: float | None = None,
    adverse: object = None,
    worst_to_best: str | Sequence[object] | None = None,
    features: FeatureFile | None = None,
    decimal: DecimalMark | None = None,
    date_format: str | None = None,
    allow_chance: bool = False,
    trust: bool = False,
    db: Location = None,
) -> StoredModel:
    """Try a model on its reference, and store both. Adding the same again changes nothing.

    Parameters
    ----------
    name, version
        What to store it as. Versions count up from 1 unless one is given.
    model
        A fitted estimator, a function, a file, an MLflow folder, `module:name` or a URL.
    reference
        The training table, or a sample of real inputs.
    target, id, subject
        Its columns of outcomes, of record ids, and of the people concerned.
    columns
        The inputs of a model that takes them by position, or "reference" for that table's order.
    missing
        The number that an XGBoost file or Booster takes for a missing value, or "none".
    positive, threshold, adverse
        Decide `positive` from the score `threshold` up. `adverse` goes against a person.
    worst_to_best
        Every class in that order, so that changes are suggested from a middle one too.
    allow_chance
        Add it even if it predicts `target` no better than chance.
    features, decimal, date_format, trust, db
        See `help(auditor)`.

    Returns
    -------
    StoredModel
        With its `title`, `classes` and `features`.

    Examples
    --------
    >>> auditor.add_model("loans", model, train, id="id", adverse="declined").title
    'loans@1'
    """
    version = as_text(version)
    for word in (name, *([] if version is None else [version])):
        if not re.fullmatch(r"[^@\x00-\x1f\ud800-\udfff]{1,200}", word):
            raise UsageError(f"A name or version needs 1 to 200 characters and no @, not {word!r}.")
    asked = {"positive": as_text(positive), "threshold": threshold, "adverse": as_text(adverse)}
    ranked = worst_to_best.split(",") if isinstance(worst_to_best, str) else worst_to_best
    more = {
        "worst_to_best": [] if ranked is None else [str(as_text(each)).strip() for each in ranked],
        "missing": parse_missing(missing),
    }
    policy = validated(Policy, asked | more, "the decision policy")
    roles = {"id": id, "subject": subject, "target": target}
    notation = notation_of(decimal, date_format)
    artifact = replace(capture(model, trust=trust), missing=policy.missing)
    loaded = load(artifact)
    declared, said = read_feature_file(features), read_description(features)
    settle_order(loaded, columns, reference, roles.values())
    place_categories(loaded, reference, declared)
    table = read_reference(reference, loaded, roles, declared, notation)
    if missing is None:
        loaded.check_no_sentinel(table.frame, table.inputs)
    judged_by = None if allow_chance else target
    new, answers = examine_on_reference(
        name, artifact, loaded, table, policy, Roles(**roles), reference, judged_by
    )
    said = settle_description(said, new.classes)
    blobs = artifact.content, pack_frame(answers)
    with open_database(db, create=True) as database, database.writing() as connection:
        stored = _store(connection, new, version, table.frame, *blobs)
        return stored if said == Description() else models.describe_model(connection, stored, said)


def describe_model(model: str, features: FeatureFile, *, db: Location = None) -> StoredModel:
    """Give a stored model the `[classes]` and `[model]` of a feature file.

    Reports on its earlier decisions then use these words. No result changes.

    Parameters
    ----------
    model, features, db
        See `help(auditor)`.

    Returns
    -------
    StoredModel
        With its `description`.

    Examples
    --------
    >>> words = {"classes": {"declined": "not accepted"}}
    >>> auditor.describe_model("lender", words).say_class("declined")
    'not accepted'
    """
    if (said := read_description(features)) == Description():
        raise UsageError("The feature file holds neither [classes] nor [model].")
    with open_database(db) as database, database.writing() as connection:
        stored = models.find_model(connection, model)
        return models.describe_model(connection, stored, settle_description(said, stored.classes))


def _store(
    connection: Connection, new: NewModel, version: str | None, frame: pd.DataFrame, *blobs: bytes
) -> StoredModel:
    name, digest = new.name, digest_of(list(column_digests(frame).items()))
    columns = ((column, pack_frame(frame[[column]])) for column in frame.columns)
    reference = models.store_reference(connection, digest, len(frame), columns)
    earlier = models.list_models(connection, name)
    rivals = [each for each in earlier if each.version == version] if version else earlier[-1:]
    for each in rivals:
        if (each.reference_id, _identity(each)) == (reference, _identity(new)):
            return each
    if rivals and version:
        raise UsageError(f"{name}@{version} is already stored, and differs; use a new --version.")
    numbers = [int(each.version) for each in earlier if each.version.isdecimal()]
    version = version or str(max([len(earlier), *numbers]) + 1)
    return models.insert_model(connection, new, version, reference, *blobs)


def list_models(*, db: Location = None) -> pd.DataFrame:
    """Every stored version of every model.

    Parameters
    ----------
    db
        See `help(auditor)`.

    Returns
    -------
    DataFrame
        A row for each version.

    Examples
    --------
    >>> len(auditor.list_models())
    1
    """
    with open_database(db) as database, database.reading() as connection:
        return pd.DataFrame(map(_listed, models.list_models(connection)))


def _listed(model: StoredModel) -> dict[str, Any]:
    return {
        "model": model.name,
        "version": model.version,
        "format": model.format,
        "classes": ", ".join(model.classes),
        "features": len(model.features),
        "reference_rows": model.profile.rows,
        "digest": model.digest[:12],
        "added_at": model.created_at,
    }
