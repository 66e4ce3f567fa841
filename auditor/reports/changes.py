"""A prediction's suggested changes in words, with every column that moves."""

from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter

from auditor.data.features import FeatureSpec
from auditor.store.records import StoredModel
from auditor.store.results import Change, ChangedColumn, Prediction


@dataclass(frozen=True)
class Move:
    title: str
    said: str
    to: str


@dataclass(frozen=True)
class Suggestion:
    moves: list[Move]
    following: list[Move]
    """Of derived columns, which the moves take with them."""
    gives: str


def suggestions(record: Prediction, model: StoredModel) -> list[Suggestion]:
    features, found = model.features_by_name, []
    values = {each.feature: each.value for each in record.scores}
    for rank, group in groupby(record.changes, key=attrgetter("rank")):
        changes = list(group)
        columns = {each.column_name: each for each in record.changed_columns if each.rank == rank}
        moves = [
            move
            for each in changes
            for move in _moves(features[each.feature], values[each.feature], each, columns)
        ]
        following = [
            _move(about, columns[about.columns[0]])
            for about in model.features
            if about.formula and about.columns[0] in columns
        ]
        found.append(Suggestion(moves, following, model.say_class(changes[0].decision)))
    return found


def _moves(
    about: FeatureSpec, value: str | None, change: Change, columns: dict[str, ChangedColumn]
) -> list[Move]:
    """A one-hot level says what all its columns are. Method 1 stored no columns."""
    if about.kind == "one_hot" or not columns:
        return [Move(about.title, about.say(value), about.say(change.value))]
    return [_move(about, columns[name]) for name in about.columns if name in columns]


def _move(about: FeatureSpec, moved: ChangedColumn) -> Move:
    title, said = about.say_cell(moved.column_name, moved.value)
    return Move(title, said, about.say_cell(moved.column_name, moved.new_value)[1])
