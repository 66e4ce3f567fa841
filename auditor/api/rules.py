"""The combination rules behind one row of a table, by its labels or by a model's decisions."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from auditor.data.codebook import Codebook
from auditor.data.columns import label_column
from auditor.data.feature_file import FeatureFile, read_feature_file
from auditor.data.features import as_text
from auditor.data.readers import Table, read_table
from auditor.display import MOST_ITEMS, Shown, listed
from auditor.engine.record_ids import plain_ids
from auditor.engine.recording import say_conditions
from auditor.engine.registered import Registered
from auditor.errors import NotFoundError, UsageError
from auditor.method import rules as mining
from auditor.method.draws import IndependentDraws
from auditor.method.space import Codes, Ints
from auditor.models.reference import read_reference
from auditor.notation import DecimalMark, Notation, notation_of
from auditor.store import models
from auditor.store.database import open_database
from auditor.store.engine import Location
from auditor.store.ids import plain_id
from auditor.store.records import Fields

MOST_STRENGTH = 6
MOST_RULES_CHECKED = 200


@dataclass(frozen=True)
class Rules(Shown):
    """What `rules` found. `to_frame()` has a row for each rule, and `to_dict()` has everything.

    Examples
    --------
    >>> found = auditor.rules(train, only="A0-0001", target="outcome", id="id", max_strength=2)
    >>> found.same_total + found.other_total == len(train)
    True
    """

    record_id: str
    decision: str
    against: str | None
    same_total: int
    other_total: int
    searched: int
    found: int
    completed_strength: int
    complete: bool
    """False where the search stopped at its budget, after `completed_strength`."""
    rules: list[Fields]
    single_values: list[Fields]
    rarest: dict[int, list[Fields]]
    """By strength, the combinations that fewest rows of other classes hold."""

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.rules).drop(columns="terms", errors="ignore")

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def _shown(self) -> Fields:
        """The figures that the command prints. `to_frame` has every rule, in full."""
        columns = ["conditions", "same_count", "other_count", "expected_other", "beyond_chance"]
        best = sorted(self.rules, key=lambda rule: not rule["beyond_chance"])[:MOST_ITEMS]
        return {
            "Record": self.record_id,
            "Rows": {self.decision: self.same_total, self.against or "others": self.other_total},
            "Rules found": self.found,
            "Search complete": self.complete,
            "The best": pd.DataFrame(best, columns=columns).round(1),
        }


@dataclass(frozen=True)
class _Question:
    codebook: Codebook
    classes: Ints
    names: Sequence[str]
    row: Codes
    decision: int
    check: mining.ModelCheck | None = None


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
        question = _by_model(table, notation, model, id, record, row, trust, db)
        limit = limit or MOST_RULES_CHECKED
    elif target:
        question = _by_labels(table, notation, target, id, record, row, features)
    else:
        raise UsageError("Give --target, the column of labels, or --model, a stored model.")
    return _search(question, record, as_text(against), max_strength, limit)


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
) -> _Question:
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
    return _Question(codebook, classes, list(names), codebook.reference[place], int(classes[place]))


def _by_model(
    table: Table,
    notation: Notation,
    title: str,
    id_column: str | None,
    record: str,
    row: int | None,
    trust: bool,
    db: Location,
) -> _Question:
    with open_database(db) as database:
        with database.reading() as connection:
            stored = models.find_model(connection, title)
        model = Registered.read(database, stored)
    decider, id_column = model.decider(trust=trust), id_column or stored.roles["id"]
    columns = [*model.inputs, *([label_column(id_column)] if id_column else [])]
    frame = read_table(table, columns, rest=False, notation=notation)
    codebook, own = model.codebook.including(
        frame.loc[[_position(_ids(frame, id_column), record, row)]]
    )
    decision = int(decider.decide(codebook.decode(own))[0])
    return _Question(
        codebook,
        model.answers["decision"].to_numpy(),
        [stored.class_name(index) for index in range(max(len(stored.classes), decision + 1))],
        own[0],
        decision,
        mining.ModelCheck(
            lambda rows: decider.decide(codebook.decode(rows)) == decision,
            IndependentDraws(codebook.space),
            np.random.default_rng(0),
        ),
    )


def _search(
    question: _Question, record: str, against: str | None, max_strength: int, limit: int | None
) -> Rules:
    row, decision, names = question.row, question.decision, question.names
    others = [
        name
        for index, name in enumerate(names)
        if index != decision and (question.classes == index).any()
    ]
    if against not in (None, *others):
        raise UsageError(
            f"--against must be another class than {names[decision]!r}: {', '.join(others)}."
        )
    other = None if against is None else names.index(against)
    miner = mining.Miner(question.codebook.space, question.classes)
    search = mining.find_rules(
        miner,
        row,
        decision,
        against=other,
        max_strength=max_strength,
        budget=mining.LARGE_BUDGET,
        limit=limit,
        check=question.check,
    )

    def described(found: Sequence[mining.Rule]) -> list[Fields]:
        return [_describe(rule, question.codebook) for rule in found]

    return Rules(
        record,
        names[decision],
        against,
        **{name: value for name, value in vars(search).items() if name != "rules"},
        rules=described(search.rules),
        single_values=described(mining.single_counts(miner, row, decision, other)),
        rarest={
            strength: described(mining.rarest(miner, row, decision, strength, against=other))
            for strength in range(2, min(search.completed_strength, len(row)) + 1)
        },
    )


def _describe(rule: mining.Rule, codebook: Codebook) -> Fields:
    terms = [codebook.term(condition) for condition in rule.conditions]
    return {
        "features": [term.feature for term in terms],
        "conditions": say_conditions(rule.conditions, codebook),
        "terms": [term._asdict() for term in terms],
        "strength": rule.strength,
        "same_count": rule.same_count,
        "other_count": rule.other_count,
        "exclusive": rule.exclusive,
        "expected_other": rule.expected_other,
        "p_value": rule.p_value,
        "beyond_chance": rule.beyond_chance,
        "precision": rule.precision and asdict(rule.precision),
    }
