"""A linear classifier of two classes, at one look-up for each feature."""

from copy import copy
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from auditor.method.space import Codes, Floats, Ints, Space
from auditor.models.base import class_name
from auditor.models.evaluators.base import Evaluator, UnsupportedError, WholeModel
from auditor.models.evaluators.encoding import EncodingTable
from auditor.models.evaluators.pipelines import last_step_of, scikit_kind, table_of_numbers
from auditor.policy import Policy

KINDS = ("LinearSVC", "LogisticRegression", "LogisticRegressionCV", "RidgeClassifier")
ROUNDING = 1e-9
"""Far more than the order of a sum of doubles can change, as a share of the size of its terms."""


class Linear(Evaluator):
    """Adds up in another order than the model, so it leaves rows on the threshold to the model."""

    name = "linear"
    rounding = ROUNDING
    is_cheap = True

    def __init__(self, whole: WholeModel, space: Space) -> None:
        step, encode = last_step_of(whole)
        if scikit_kind(step) not in KINDS or len(step.classes_) != 2:
            raise UnsupportedError("it is not a linear classifier of two classes")
        table, weights = table_of_numbers(space, encode, stored_zeros_matter=False), step.coef_
        if np.result_type(weights, table.values) != np.float64:
            raise UnsupportedError("it adds in single precision")
        proxy = (_LogisticFromMargins if hasattr(step, "predict_proba") else _FromMargins)(step)
        self._proxy, self._weights = proxy, np.ravel(weights)
        self._edge = edge = proxy.edge(whole.decider.policy)
        self._use(table, whole, space)
        self._sides = whole.decider.on(proxy).decide(edge + self._reach * np.array([-1, 1]))
        if self._sides[0] == self._sides[1]:
            raise UnsupportedError("its threshold lies where scores no longer tell rows apart")

    def including(self, whole: WholeModel, space: Space) -> Evaluator:
        wider = copy(self)
        wider._use(self._table.including(whole, space), whole, space)
        return wider

    def _use(self, table: EncodingTable, whole: WholeModel, space: Space) -> None:
        if not np.isfinite(table.values).all():
            raise UnsupportedError("the classifier would refuse some of the values")
        self._table, self._whole = table, whole
        self._sums = table.weighted_sum(self._weights, space)
        self._reach = ROUNDING * (1 + table.largest_sum(self._weights) + abs(self._proxy.intercept))

    def decide(self, rows: Codes) -> Ints:
        excess = self._margins(rows) - self._edge
        decisions: Ints = self._sides.take(excess > 0)
        if (close := np.abs(excess) <= self._reach).any():
            decisions[close] = self._whole.decide(rows[close])
        return decisions

    def score(self, rows: Codes) -> Floats:
        return self._proxy.scores(self._margins(rows))

    def _margins(self, rows: Codes) -> Floats:
        self._whole.decider.count(len(rows))
        margins = self._sums(rows)
        if not np.isfinite(margins).all():
            self._whole.decide(rows)  # The model refuses what a formula gave, in its own words.
        return margins


class _FromMargins:
    """The classifier, for rows that are already weighted and added up."""

    def __init__(self, classifier: Any) -> None:
        self.classes_, self.intercept = classifier.classes_, np.ravel(classifier.intercept_).item()

    def decision_function(self, margins: Floats) -> Floats:
        return np.asarray(margins + self.intercept)

    def predict(self, margins: Floats) -> NDArray[Any]:
        return np.asarray(self.classes_.take(self.decision_function(margins) > 0))

    def scores(self, margins: Floats) -> Floats:
        return np.outer(self.decision_function(margins), [-1, 1])

    def edge(self, policy: Policy) -> float:
        """The margin at which the decision changes."""
        edge = 0.0 if policy.threshold is None else self._decision_value(policy.threshold)
        return float(
            (-edge if policy.positive == class_name(self.classes_[0]) else edge) - self.intercept
        )

    def _decision_value(self, score: float) -> float:
        return score


class _LogisticFromMargins(_FromMargins):
    def _decision_value(self, score: float) -> float:
        return float(logit(score))

    def predict_proba(self, margins: Floats) -> Floats:
        second = expit(self.decision_function(margins))
        return np.column_stack([1 - second, second])

    def scores(self, margins: Floats) -> Floats:
        return self.predict_proba(margins)
