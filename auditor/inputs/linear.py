"""A linear classifier of two classes, answering from margins that were added up beforehand."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from auditor.method.space import Floats

KINDS = ("LinearSVC", "LogisticRegression", "LogisticRegressionCV", "RidgeClassifier")


class QuickLinear:
    def __init__(self, classifier: Any) -> None:
        self.classes_, self._intercept = classifier.classes_, classifier.intercept_

    def decision_function(self, margins: Floats) -> Floats:
        return np.asarray(margins + self._intercept)

    def predict(self, margins: Floats) -> NDArray[Any]:
        return np.asarray(self.classes_.take(self.decision_function(margins) > 0))


class QuickLogistic(QuickLinear):
    def predict_proba(self, margins: Floats) -> Floats:
        second = expit(self.decision_function(margins))
        return np.column_stack([1 - second, second])


def quick_linear(classifier: Any) -> QuickLinear:
    return (QuickLogistic if hasattr(classifier, "predict_proba") else QuickLinear)(classifier)
