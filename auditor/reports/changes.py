"""A prediction's suggested changes in words, with every column that moves."""

from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter

from auditor.store.records import StoredModel
from auditor.store.results import ChangedColumn, Prediction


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
    for rank, changes in groupby(record.changes, key=attrgetter("rank")):
        moved = {e.column_name: _move(e, model) for e in record.changed_columns if e.rank == rank}
        moves = []
        for change in changes:
            about = features[change.feature]
            # A one-hot level says what all its columns are, and method 1 stored no columns.
            if about.kind == "one_hot" or not moved:
                moves += [Move(about.title, about.say(values[about.name]), about.say(change.value))]
            else:
                moves += [moved[name] for name in about.columns if name in moved]
        derived = (each.columns[0] for each in model.features if each.formula)
        following = [moved[name] for name in derived if name in moved]
        found.append(Suggestion(moves, following, model.say_class(change.decision)))
    return found


def _move(moved: ChangedColumn, model: StoredModel) -> Move:
    about, name = model.features_by_name[moved.feature], moved.column_name
    is_number = any(each.name == name and each.kind == "number" for each in model.inputs)
    (title, said), (_, to) = (
        about.say_cell(
            name, float(text) if text and is_number and name != about.columns[0] else text
        )
        for text in (moved.value, moved.new_value)
    )
    return Move(title, said, to)
