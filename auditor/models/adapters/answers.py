"""Models known only by their answers: labels, one probability, or one for each class."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from auditor.errors import ModelError, RowsRejectedError
from auditor.models.base import (
    Labels,
    Model,
    Rows,
    Scores,
    are_certain,
    both_sides,
    check_finite,
    class_name,
    versions,
)

ROUNDING = 0.02
"""How far from 1 the sum of a row of rounded probabilities may be."""


class StrangeAnswerError(ModelError):
    """The model answered, but not as a classifier does."""


class ModelOutput(NamedTuple):
    labels: Labels
    scores: Scores | None = None
    classes: tuple[str, ...] | None = None


class AnsweringModel(Model):
    @abstractmethod
    def answer(self, rows: Rows) -> ModelOutput: ...

    def labels(self, rows: Rows) -> Labels:
        return self.answer(rows).labels

    def scores(self, rows: Rows) -> Scores | None:
        return self.answer(rows).scores

    def score_names(self, rows: Rows) -> tuple[str, ...] | None:
        return self.answer(rows).classes


class FunctionModel(AnsweringModel):
    def __init__(self, function: Callable[[pd.DataFrame], Any]) -> None:
        self._function = function
        self.libraries = versions("numpy", "pandas")

    def answer(self, rows: Rows) -> ModelOutput:
        # A copy, since functions often add or overwrite columns.
        return interpret(self._function(rows.reset_index(drop=True)))


def interpret(output: Any) -> ModelOutput:
    if isinstance(output, dict) or (isinstance(output, list) and isinstance(output[0], dict)):
        output = pd.DataFrame(output)
    if isinstance(output, pd.DataFrame) and (labelled := _from_labelled_table(output)):
        return labelled
    values = np.asarray(output)
    if values.ndim == 2 and values.shape[1] == 1:
        values = values[:, 0]
    if values.ndim == 2 and values.dtype.kind in "fiu":
        return _from_matrix(values, getattr(output, "columns", range(values.shape[1])))
    if values.ndim != 1:
        raise StrangeAnswerError(
            "The model must answer with a label, a probability or a row of probabilities, "
            f"but gave a {type(output).__name__} of shape {values.shape}."
        )
    return _from_floats(values) if values.dtype.kind == "f" else ModelOutput(values)


def from_outputs(outputs: list[Any]) -> ModelOutput:
    """Read a model that has several outputs: its labels, and perhaps its scores."""
    if len(outputs) == 1:
        return interpret(outputs[0])
    arrays = [np.asarray(output) for output in outputs]
    labels = next((a for a in arrays if a.dtype.kind != "f" and a.size == len(a)), None)
    position = next(
        (i for i, a in enumerate(arrays) if a.dtype.kind == "f" and a.size > len(a)), None
    )
    if labels is None:
        raise ModelError("The model has several outputs, and none holds a label for each row.")
    if position is None:
        return ModelOutput(labels.ravel())
    names = tuple(map(class_name, getattr(outputs[position], "columns", ())))
    return ModelOutput(labels.ravel(), arrays[position], names or None)


def as_tensor(columns: Any, dtype: Any) -> NDArray[Any]:
    """Convert to a declared type, never turning NaN or a fraction into some whole number."""
    with np.errstate(invalid="ignore"):
        values: NDArray[Any] = columns.to_numpy().astype(dtype)
    if values.dtype.kind in "biu" and not (values == columns.to_numpy()).all():
        raise RowsRejectedError(f"The model takes {values.dtype}, which cannot hold every value.")
    return values


def _from_labelled_table(table: pd.DataFrame) -> ModelOutput | None:
    """A column of decisions beside one probability, or beside one for each class."""
    is_float = np.array([dtype.kind == "f" for dtype in table.dtypes], dtype=bool)
    decisions, numbers = table.loc[:, ~is_float], table.loc[:, is_float]
    if decisions.empty or numbers.empty:
        return None
    if decisions.shape[1] > 1:
        raise StrangeAnswerError(
            f"The model's decision could be {' or '.join(map(repr, decisions.columns))}; "
            "wrap it in a function that returns just one of them."
        )
    labels, scores = decisions.iloc[:, 0].to_numpy(), both_sides(numbers.to_numpy())
    if (scores < 0).any() or (abs(scores.sum(axis=1) - 1) > ROUNDING).any():
        return ModelOutput(labels)
    names = tuple(map(class_name, numbers.columns))
    named_by_class = len(names) > 1 and set(map(class_name, pd.unique(labels))) <= set(names)
    return ModelOutput(labels, scores, names if named_by_class else None)


def _from_matrix(values: NDArray[Any], names: Any) -> ModelOutput:
    scores = values if values.dtype.kind == "f" else values.astype(float)
    answer = _from_scores(scores, names)
    # Otherwise a label beside its probability would pass for the scores of two classes.
    if scores.min() < 0 or abs(scores.sum(axis=1) - 1).max() > ROUNDING:
        raise StrangeAnswerError(
            "The model gives rows of numbers that are not probabilities adding up to 1."
        )
    return answer


def _from_floats(values: Scores) -> ModelOutput:
    """0.0 and 1.0 name the same classes whether they are read as labels or as probabilities."""
    check_finite(values)
    if ((values >= 0) & (values <= 1)).all():
        answer = _from_scores(both_sides(values), range(2))
        # If they are labels, other rows may bring other classes.
        return answer._replace(classes=None) if are_certain(values) else answer
    if (values == values.round()).all():
        return ModelOutput(values)
    raise StrangeAnswerError(
        "The model gives numbers that are neither labels nor probabilities; "
        "only classifiers can be audited."
    )


def _from_scores(scores: Scores, names: Any) -> ModelOutput:
    check_finite(scores)
    return ModelOutput(
        np.asarray(names)[scores.argmax(axis=1)], scores, tuple(map(class_name, names))
    )
