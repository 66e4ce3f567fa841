"""A linear classifier of two classes, answering from margins that were added up beforehand."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from auditor.method.space import Bools, Floats
from auditor.models import Policy, class_name

KINDS = ("LinearSVC", "LogisticRegression", "LogisticRegressionCV", "RidgeClassifier")
ROUNDING = 1e-9
"""Far more than the order of a sum of doubles can change, as a share of the size of its terms."""


class QuickLinear:
    def __init__(self, classifier: Any) -> None:
        self.classes_, self._intercept = classifier.classes_, classifier.intercept_

    def decision_function(self, margins: Floats) -> Floats:
        return np.asarray(margins + self._intercept)

    def predict(self, margins: Floats) -> NDArray[Any]:
        return np.asarray(self.classes_.take(self.decision_function(margins) > 0))

    def on_threshold(self, policy: Policy, largest_sum: float) -> Callable[[Floats], Bools]:
        """A test for the margins that rounding could put on either side."""
        edge = 0.0 if policy.threshold is None else self._decision_value(policy.threshold)
        if policy.positive == class_name(self.classes_[0]):
            edge = -edge
        edge -= self._intercept
        reach = ROUNDING * (1 + largest_sum + np.abs(self._intercept))
        return lambda margins: np.abs(margins - edge) <= reach

    def _decision_value(self, score: float) -> float:
        return score


class QuickLogistic(QuickLinear):
    def _decision_value(self, score: float) -> float:
        return float(logit(score))

    def predict_proba(self, margins: Floats) -> Floats:
        second = expit(self.decision_function(margins))
        return np.column_stack([1 - second, second])


def quick_linear(classifier: Any) -> QuickLinear:
    return (QuickLogistic if hasattr(classifier, "predict_proba") else QuickLinear)(classifier)
