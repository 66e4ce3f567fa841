"""Asking a model about rows that it may not take, to learn how it reads them."""

from collections.abc import Collection, Iterable, Sequence
from typing import TypeVar

import numpy as np
import pandas as pd

from auditor.data.columns import Column
from auditor.data.names import spelt
from auditor.errors import ModelError, RowsRejectedError
from auditor.method.space import Bools
from auditor.models.adapters.answers import ModelOutput, StrangeAnswerError
from auditor.models.base import Model
from auditor.models.decision import labels_of, scores_of

SCORE_NOISE = 1e-5
"""Scores closer than this differ only by the order of a float32 sum."""

Rows = TypeVar("Rows", pd.DataFrame, pd.Index)
MOST_ROWS = 2000
_FAR_ZONE = "-09:47"
"""No clock keeps it, so it moves the hour, the minute and often the day of any time."""


def trial(model: Model, rows: pd.DataFrame) -> ModelOutput | None:
    """None where the model cannot use the rows."""
    try:
        return ModelOutput(labels_of(model, rows), scores_of(model, rows))
    except (RowsRejectedError, StrangeAnswerError):
        return None


def differ(first: ModelOutput, second: ModelOutput) -> Bools:
    """For each row, whether its label or its scores do."""
    unlike = first.labels.astype(object) != second.labels.astype(object)
    if first.scores is not None and second.scores is not None:
        close = np.isclose(first.scores, second.scores, rtol=SCORE_NOISE, atol=SCORE_NOISE)
        unlike |= ~close.all(axis=1)
    return np.asarray(unlike)


def spread(rows: Rows, most: int) -> Rows:
    """At most so many, evenly from first to last."""
    count = min(len(rows), most)
    return rows.take(np.arange(count) * len(rows) // max(count, 1))


def heeded(model: Model, rows: pd.DataFrame, names: Collection[str]) -> set[str]:
    """The columns that change some answer when each row takes its neighbour's value."""
    if not names or (own := trial(model, rows)) is None:
        return set()

    def is_heeded(name: str) -> bool:
        moved = rows[name].take(np.arange(len(rows)) - 1).set_axis(rows.index)
        other = trial(model, rows.assign(**{name: moved}))
        return other is not None and bool(differ(own, other).any())

    return set(filter(is_heeded, names))


def check_read_faithfully(model: Model, original: pd.DataFrame, read: pd.DataFrame) -> None:
    """The index of `read` gives each row's position in `original`."""
    read = spread(read, MOST_ROWS)
    source = original.iloc[read.index].rename(columns=str).set_axis(read.index)
    source = source.loc[:, ~source.columns.duplicated()]  # Reading found that used copies agree.
    spellings = {name: spelt(name, list(source.columns)) for name in read.columns}
    own = {name: source[spelling] for name, spelling in spellings.items() if spelling in source}

    def as_given(names: Iterable[str]) -> pd.DataFrame:
        return pd.DataFrame(dict(read.items()) | {name: own[name] for name in names})

    if _can_tell(model, read, as_given(own)) is False:
        return
    for name, values in own.items():
        if _can_tell(model, read, as_given([name])):
            raise ModelError(
                f"The model answers otherwise once column {name!r} ({values.dtype}) has been read; "
                "it must hold only numbers, booleans, timestamps or text, as the model learnt them."
            )


def check_zones(model: Model, read: pd.DataFrame, inputs: Sequence[Column]) -> None:
    """Offsets fix the moment, but not the hour that the model would have read from it."""
    read = spread(read, MOST_ROWS)
    for column in inputs:
        if column.zone and not column.has_named_zone:
            elsewhere = read.assign(**{column.name: read[column.name].dt.tz_convert(_FAR_ZONE)})
            if _can_tell(model, read, elsewhere):
                raise ModelError(
                    f"The model reads the local hour or day of {column.name!r}, which has offsets "
                    'but no time zone; name it in the feature file, as in zone = "Europe/Paris".'
                )


def _can_tell(model: Model, rows: pd.DataFrame, others: pd.DataFrame) -> bool | None:
    """None where it takes only one of the two."""
    first, second = trial(model, rows), trial(model, others)
    return None if first is None or second is None else bool(differ(first, second).any())
