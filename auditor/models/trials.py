"""Asking a model about rows that it may not take, to learn how it reads them."""

from typing import TypeVar

import numpy as np
import pandas as pd

from auditor.errors import RowsRejectedError
from auditor.method.space import Bools
from auditor.models.adapters.answers import ModelOutput, StrangeAnswerError
from auditor.models.base import Model
from auditor.models.decision import labels_of, scores_of

SCORE_NOISE = 1e-5
"""Scores closer than this differ only by the order of a float32 sum."""

Rows = TypeVar("Rows", pd.DataFrame, pd.Index)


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
