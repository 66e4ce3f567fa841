"""The deployed decision: a model together with its policy."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from auditor.data.columns import Column
from auditor.data.readers import without_unused_levels
from auditor.errors import AuditorError, ModelError, RowsRejectedError
from auditor.models.base import Labels, Model, Rows, Scores, check_finite, class_name
from auditor.models.causes import cause
from auditor.policy import Policy

Ints: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float64]
T = TypeVar("T")


@dataclass(frozen=True)
class Decider:
    model: Model
    policy: Policy
    classes: Sequence[str]
    inputs: Sequence[Column] = ()

    @property
    def has_scores(self) -> bool:
        return self.model.has_scores and not self.policy.labels_only

    def decide(self, rows: Rows) -> Ints:
        """Each row's index in `classes`, or `len(classes)` for another class, in one pass."""
        if self.policy.threshold is None or self.policy.built_in:
            return self._indices(labels_of(self.model, without_unused_levels(rows, self.inputs)))
        return self._apply(self.policy.threshold, self._scores(rows))

    def scores(self, rows: Rows) -> Floats | None:
        """Rows by classes: probabilities, or else the decision function."""
        return self._scores(rows).astype(np.float64, copy=False) if self.has_scores else None

    def count(self, rows: int) -> None:
        """Told of rows that an evaluator answers in the model's place."""

    def on(self, final_estimator: Any) -> "Decider":
        """The same policy over the last step of a Pipeline, for rows that are already encoded."""
        from auditor.models.adapters.scikit import FinalStep

        return Decider(FinalStep(final_estimator), self.policy, self.classes)

    def _scores(self, rows: Rows) -> Scores:
        scores = scores_of(self.model, without_unused_levels(rows, self.inputs))
        if scores is None or scores.shape[1] != len(self.classes):
            raise ModelError(
                f"The model does not give a score for each of its {len(self.classes)} classes."
            )
        return scores

    def _indices(self, labels: Labels) -> Ints:
        codes, distinct = pd.factorize(labels)
        index = {name: position for position, name in enumerate(self.classes)}
        found = [index.get(class_name(label), len(self.classes)) for label in distinct]
        return np.array(found, dtype=np.int64)[codes]

    def _apply(self, threshold: float, scores: Scores) -> Ints:
        positive = self.classes.index(str(self.policy.positive))
        others = np.delete(np.arange(len(self.classes)), positive)
        runner_up = others[0] if len(others) == 1 else others[scores[:, others].argmax(axis=1)]
        # Compared in the model's precision: as a double, float32's 0.7 falls short of 0.7.
        return np.where(scores[:, positive] >= threshold, positive, runner_up)


def labels_of(model: Model, rows: Rows) -> Labels:
    labels = _ask(model.labels, rows)
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.shape != rows.shape[:1]:
        raise _wrong_shape(labels, rows)
    if pd.isna(labels).any():
        raise RowsRejectedError("The model gave a missing value in place of a decision.")
    return labels


def scores_of(model: Model, rows: Rows) -> Scores | None:
    scores = _ask(model.scores, rows)
    if scores is None:
        return None
    if scores.ndim != 2 or len(scores) != rows.shape[0]:
        raise _wrong_shape(scores, rows)
    check_finite(scores)
    return scores


def _ask(method: Callable[[Rows], T], rows: Rows) -> T:
    try:
        return method(rows)
    except (AuditorError, MemoryError):
        raise
    except Exception as error:
        raise RowsRejectedError(f"The model rejected its input ({cause(error, rows)}).") from error


def _wrong_shape(answer: NDArray[Any], rows: Rows) -> ModelError:
    return ModelError(
        f"The model must give one answer per row, but gave shape {answer.shape} "
        f"for {rows.shape[0]} rows."
    )
