"""Adding a model with its reference and its decision policy."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from auditor.data.codebook import Codebook
from auditor.data.feature_file import (
    FeatureFile,
    first_feature_file,
    read_description,
    read_feature_file,
    settle_description,
)
from auditor.data.features import as_text
from auditor.data.names import loosely
from auditor.data.provenance import column_digests, digest_of
from auditor.data.readers import Table, for_model
from auditor.description import Description
from auditor.engine.registered import probe_rows
from auditor.errors import UsageError
from auditor.files import PathLike, with_home, write_file
from auditor.method import rules
from auditor.method.performance import are_probabilities
from auditor.method.space import Ints
from auditor.models import Artifact, Decider, Model, Policy, capture, examine, fingerprint, load
from auditor.models.adapters.lightgbm_categories import place_categories
from auditor.models.levels import check_digits_are_numbers
from auditor.models.positions import AS_IN_REFERENCE, check_picks_by_name, settle_order
from auditor.models.reference import Reference, read_reference, working_rows
from auditor.models.rejections import REJECTED, decide_each
from auditor.models.trials import check_read_faithfully, check_zones
from auditor.models.validation import check_better_than_chance
from auditor.notation import DecimalMark, notation_of
from auditor.policy import parse_missing
from auditor.store import models
from auditor.store.blobs import pack_frame
from auditor.store.database import Connection, open_database
from auditor.store.engine import Location
from auditor.store.records import (
    Coverage,
    NewModel,
    Profile,
    ReferenceRule,
    ReferenceRuleSet,
    Roles,
    StoredModel,
)
from auditor.validation import validated

log = logging.getLogger(__name__)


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
    new, answers = _examined(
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


def _examined(
    name: str,
    artifact: Artifact,
    model: Model,
    reference: Reference,
    policy: Policy,
    roles: Roles,
    original: Table,
    target: str | None,
) -> tuple[NewModel, pd.DataFrame]:
    """With its answers on the reference rows that are used."""
    rows = working_rows(reference)
    given = for_model(reference.frame.iloc[rows], reference.inputs)
    accepted = decide_each(Decider(model, Policy(), ()), given)[0] != REJECTED
    if accepted.any() and not accepted.all():
        log.warning("The model rejects %d reference rows; they are not used.", (~accepted).sum())
        rows, given = rows[accepted], given[accepted]
    check_picks_by_name(model, given)
    check_digits_are_numbers(model, original, given)
    check_zones(model, given, reference.inputs)
    found = examine(model, given, policy)
    decider = Decider(model, found.policy, found.classes)
    if isinstance(original, pd.DataFrame):
        check_read_faithfully(model, original, given)
    scores = decider.scores(given)
    del given
    if target is not None and target in reference.frame:
        check_better_than_chance(found, scores, reference.frame[target].iloc[rows])

    answers = pd.DataFrame({"row": rows, "decision": found.decisions})
    if scores is not None and found.policy.adverse is not None:
        answers["adverse_score"] = scores[:, found.classes.index(found.policy.adverse)]
    elif scores is not None:
        positive = found.policy.positive or found.classes[-1]
        answers["favourable_score"] = scores[:, found.classes.index(positive)]
    codebook = Codebook.of(reference.frame.iloc[rows], reference.inputs, reference.features)
    miner = rules.Miner(codebook.space, found.decisions)
    strengths = [each for each in (2, 3) if each <= codebook.space.width]
    profile = Profile(
        rows=len(reference.frame),
        rejected=int((~accepted).sum()),
        decisions=np.bincount(found.decisions, minlength=len(found.classes)).tolist(),
        probabilities=scores is not None and are_probabilities(scores),
        other_columns=list(reference.others),
        rule_sets=list(_rule_sets(codebook, found.decisions)),
        coverage=[Coverage(**vars(rules.coverage(miner, each))) for each in strengths],
    )
    new = NewModel(
        name=name,
        format=artifact.format,
        digest=artifact.digest,
        fingerprint=fingerprint(decider, probe_rows(codebook)),
        classes=list(found.classes),
        policy=found.policy,
        roles=roles,
        inputs=list(reference.inputs),
        features=list(reference.features),
        profile=profile,
        libraries=model.libraries,
    )
    return new, answers


def _rule_sets(codebook: Codebook, decisions: Ints) -> Iterator[ReferenceRuleSet]:
    def with_terms(rule: rules.Rule) -> ReferenceRule:
        counts = rule.same_count, rule.other_count, rule.expected_other
        terms = [codebook.term(each) for each in rule.conditions]
        return ReferenceRule(terms, *counts, rule.p_value, rule.beyond_chance)

    for each in rules.rule_sets(codebook.space, decisions, np.random.default_rng(0)):
        own = [with_terms(rule) for rule in each.rules]
        yield ReferenceRuleSet(each.decision, own, each.coverage, each.fidelity)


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


def init_features(
    table: Table,
    output: PathLike,
    *,
    model: object = None,
    target: str | None = None,
    id: str | None = None,
    subject: str | None = None,
    adverse: object = None,
    decimal: DecimalMark | None = None,
    date_format: str | None = None,
    trust: bool = False,
) -> Path:
    """Write a first feature file, to edit and give to `add_model`.

    Parameters
    ----------
    table, output
        The table to describe, and the TOML file to write.
    model
        Describe only the columns that this model takes. As for `add_model`.
    target, id, subject
        The columns of outcomes, record ids and people, which are not features.
    adverse
        The outcome that goes against a person. With it, each number's `worse` is proposed.
    decimal, date_format, trust
        See `help(auditor)`.

    Returns
    -------
    Path
        The file.

    Examples
    --------
    >>> auditor.init_features(train, "features.toml", model=model).name
    'features.toml'
    """
    if with_home(output).exists():
        raise UsageError(f"{output} already exists, and may hold somebody's wording.")
    loaded = None if model is None else load(capture(model, trust=trust))
    roles = {"id": id, "subject": subject, "target": target}
    if loaded is not None:
        with suppress(UsageError):  # A draft needs no confirmed order, and may list more columns.
            settle_order(loaded, AS_IN_REFERENCE, table, roles.values())
    notation = notation_of(decimal, date_format)
    reference = read_reference(table, loaded, roles, (), notation, is_draft=True)
    marked = _adverse_rows(reference.frame, target, as_text(adverse))
    draft = first_feature_file(reference.features, reference.frame, marked)
    return write_file(output, draft.encode())


def _adverse_rows(
    frame: pd.DataFrame, target: str | None, adverse: str | None
) -> "pd.Series[bool] | None":
    if target is None:
        if adverse is not None:
            raise UsageError("--adverse names an outcome, so it needs --target.")
        return None
    if adverse is None:
        log.info("With --adverse, each number's worse side is proposed from the outcomes.")
        return None
    if not (marked := frame[target].dropna().map(loosely) == loosely(adverse)).any():
        raise UsageError(f"No outcome in {target!r} is the --adverse {adverse!r}.")
    return marked
