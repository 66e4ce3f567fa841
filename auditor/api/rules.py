"""The combination rules behind one row of a table, by its labels or by a model's decisions."""

import numpy as np
import pandas as pd

from auditor.data.codebook import Codebook
from auditor.data.columns import label_column
from auditor.data.feature_file import FeatureFile, read_feature_file
from auditor.data.features import as_text
from auditor.data.readers import Table, read_table
from auditor.display import listed
from auditor.engine.record_ids import plain_ids
from auditor.engine.registered import RegisteredModel
from auditor.engine.rule_search import ClassifiedRow, Rules, search_rules
from auditor.errors import NotFoundError, UsageError
from auditor.method import rules as mining
from auditor.method.draws import JointDraws
from auditor.models.reference import read_reference
from auditor.notation import DecimalMark, Notation, notation_of
from auditor.store import models
from auditor.store.database import open_database
from auditor.store.engine import Location
from auditor.store.ids import plain_id

MOST_STRENGTH = 6
MOST_RULES_CHECKED = 200


def rules(
    table: Table,
    *,
    only: object,
    target: str | None = None,
    id: str | None = None,
    row: int | None = None,
    against: object = None,
    max_strength: int = 4,
    limit: int | None = None,
    features: FeatureFile | None = None,
    model: str | None = None,
    decimal: DecimalMark | None = None,
    date_format: str | None = None,
    trust: bool = False,
    db: Location = None,
) -> Rules:
    """The minimal combinations of one record's values that set its class apart.

    Parameters
    ----------
    table, only, id
        The table, the record's id, and the column of ids.
    target
        The classes are this column's labels. No database is needed.
    model
        Or they are this stored model's decisions on its reference, and it checks each rule.
    against
        Count only this class as the others.
    max_strength
        The most conditions in a rule, from 1 to 6.
    limit
        Keep only the best, without near-duplicates. With `model`, 200 by default.
    row, features, decimal, date_format, trust, db
        See `help(auditor)`.

    Returns
    -------
    Rules
        With the counts of each single value, and the rarest combinations.

    Examples
    --------
    >>> found = auditor.rules(new, only="A1-0000", model="lender", max_strength=2, limit=3)
    >>> len(found.to_frame())
    3
    """
    if not 1 <= max_strength <= MOST_STRENGTH:
        raise UsageError(f"--max-strength must be from 1 to {MOST_STRENGTH}.")
    if limit is not None and limit < 1:
        raise UsageError("--limit must be 1 or more.")
    record, notation = plain_id(only), notation_of(decimal, date_format)
    if model:
        classified = _by_model(table, notation, model, id, record, row, trust, db)
        limit = limit or MOST_RULES_CHECKED
    elif target:
        classified = _by_labels(table, notation, target, id, record, row, features)
    else:
        raise UsageError("Give --target, the column of labels, or --model, a stored model.")
    return search_rules(classified, record, as_text(against), max_strength, limit)


def _position(ids: "pd.Series[str]", record: str, row: int | None) -> int:
    found = [each for each in ids.index[plain_ids(ids).isin([record])] if row in (None, each)]
    if not found:
        raise NotFoundError("The table holds no record with that id.")
    if len(found) > 1:
        rows = listed(list(map(str, found)))
        raise UsageError(f"Rows {rows} share the id; choose with --row.")
    return int(found[0])


def _ids(frame: pd.DataFrame, id_column: str | None) -> "pd.Series[str]":
    return frame[id_column] if id_column else frame.index.to_series().astype(str)


def _by_labels(
    table: Table,
    notation: Notation,
    target: str,
    id_column: str | None,
    record: str,
    row: int | None,
    features: FeatureFile | None,
) -> ClassifiedRow:
    reference = read_reference(
        table, None, {"id": id_column, "target": target}, read_feature_file(features), notation
    )
    ids = read_table(table, [label_column(id_column)], rest=False) if id_column else reference.frame
    position = _position(_ids(ids, id_column), record, row)
    labelled = reference.frame.dropna(subset=target)
    if position not in labelled.index:
        raise UsageError(f"That record has no label in column {target!r}.")
    classes, names = pd.factorize(labelled[target], sort=True)
    if len(names) < 2:
        raise UsageError(f"Column {target!r} holds one class only, so nothing sets it apart.")
    codebook = Codebook.of(labelled, reference.inputs, reference.features)
    place = int(labelled.index.searchsorted(position))
    return ClassifiedRow(
        codebook, classes, list(names), codebook.reference[place], int(classes[place])
    )


def _by_model(
    table: Table,
    notation: Notation,
    title: str,
    id_column: str | None,
    record: str,
    row: int | None,
    trust: bool,
    db: Location,
) -> ClassifiedRow:
    with open_database(db) as database:
        with database.reading() as connection:
            stored = models.find_model(connection, title)
        model = RegisteredModel.read(database, stored)
    decider, id_column = model.decider(trust=trust), id_column or stored.roles.id
    columns = [*model.inputs, *([label_column(id_column)] if id_column else [])]
    frame = read_table(table, columns, rest=False, notation=notation)
    codebook, own = model.codebook.including(
        frame.loc[[_position(_ids(frame, id_column), record, row)]]
    )
    decision = int(decider.decide(codebook.decode(own))[0])
    return ClassifiedRow(
        codebook,
        model.answers["decision"].to_numpy(),
        [stored.class_name(index) for index in range(max(len(stored.classes), decision + 1))],
        own[0],
        decision,
        mining.ModelCheck(
            lambda rows: decider.decide(codebook.decode(rows)) == decision,
            JointDraws(codebook.space),
            np.random.default_rng(0),
        ),
    )
