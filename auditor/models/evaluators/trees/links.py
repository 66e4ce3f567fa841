"""From sums of leaves to probabilities, rounded as libraries written in C++ round them."""

import numpy as np
from scipy.special import expit

from auditor.method.jit import compiled
from auditor.models.base import both_sides
from auditor.models.evaluators.trees.ensemble import Matrix


def logistic(margins: Matrix) -> Matrix:
    return both_sides(expit(margins))


@compiled
def softmax(margins: Matrix) -> Matrix:
    """NumPy's own `exp` and `sum` differ from C's in the last digit."""
    shares = np.empty_like(margins)
    for row in range(len(margins)):
        highest, total = margins[row, 0], 0.0
        for column in range(margins.shape[1]):
            highest = max(highest, margins[row, column])
        for column in range(margins.shape[1]):
            shares[row, column] = np.exp(margins[row, column] - highest)
            total += shares[row, column]
        for column in range(margins.shape[1]):
            shares[row, column] /= shares.dtype.type(total)
    return shares
