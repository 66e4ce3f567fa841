"""A random forest's own answers, without its overhead on each call and each tree."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from auditor.method.space import Floats, Space
from auditor.models.evaluators.base import UnsupportedError, WholeModel
from auditor.models.evaluators.last_step import MOST_COLUMNS
from auditor.models.evaluators.pipelines import last_step_of, scikit_kind, table_of_numbers

KINDS = ("RandomForestClassifier", "ExtraTreesClassifier")
TREES_BETWEEN_COUNTS = 8
ROUNDING = 1e-6


class Forest(WholeModel):
    name = "forest"

    def __init__(self, whole: WholeModel, space: Space) -> None:
        forest, encode = last_step_of(whole)
        if scikit_kind(forest) not in KINDS:
            raise UnsupportedError("it is not a random forest")
        table = table_of_numbers(space, encode, stored_zeros_matter=False)
        singles, is_sparse = table.values.astype(np.float32), issparse(encode(space.reference[:1]))
        if np.isinf(singles).any() or (is_sparse and np.isnan(singles).any()):
            raise UnsupportedError("the forest would refuse some of the values")
        if len(table.features) > MOST_COLUMNS:
            raise UnsupportedError("its encoded rows are too wide")
        super().__init__(whole.decider.on(QuickForest(forest)), table.matrix)


class QuickForest:
    """Adds up the trees' votes in the forest's order, so that even ties fall the same way."""

    def __init__(self, forest: Any) -> None:
        self.classes_ = forest.classes_
        self._trees = [(each.tree_, each.tree_.value[:, 0].copy()) for each in forest.estimators_]

    def predict_proba(self, rows: NDArray[Any]) -> Floats:
        rows = np.ascontiguousarray(rows, np.float32)
        votes = np.zeros((len(rows), len(self.classes_)))
        for tree, shares in self._trees:
            votes += shares.take(tree.apply(rows), axis=0)
        return votes / len(self._trees)

    def predict(self, rows: NDArray[Any]) -> NDArray[Any]:
        """A row leaves the count once the remaining trees could not overturn its lead."""
        rows, total = np.ascontiguousarray(rows, np.float32), len(self._trees)
        winners, open_rows = np.empty(len(rows), np.intp), np.arange(len(rows))
        votes: Floats = np.zeros((len(rows), len(self.classes_)))
        for left, (tree, shares) in zip(range(total - 1, -1, -1), self._trees, strict=True):
            votes += shares.take(tree.apply(rows), axis=0)
            if 0 < left < total / 2 and not left % TREES_BETWEEN_COUNTS:
                winners[open_rows] = votes.argmax(axis=1)
                second, first = np.sort(votes, axis=1).T[-2:]
                close = first - second <= left + ROUNDING
                rows, votes = rows.compress(close, axis=0), votes.compress(close, axis=0)
                open_rows = open_rows[close]
        winners[open_rows] = (votes / total).argmax(axis=1)
        return np.asarray(self.classes_[winners])
