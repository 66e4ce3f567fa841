"""A Pipeline's last step itself, on rows put together from an encoding table."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from auditor.method.space import Codes, Space
from auditor.models.evaluators.base import Evaluator, UnsupportedError, WholeModel
from auditor.models.evaluators.encoding import EncodingTable, Matrix
from auditor.models.evaluators.pipelines import last_step_of, scikit_kind, table_of_numbers

MOST_COLUMNS = 1000
"""Wider than this, a dense matrix costs more than the encoder's own sparse one."""

_TREES = (
    "DecisionTreeClassifier",
    "ExtraTreesClassifier",
    "GradientBoostingClassifier",
    "RandomForestClassifier",
)


class LastStep(WholeModel):
    name = "last step"

    def __init__(self, whole: WholeModel, space: Space) -> None:
        step, encode = last_step_of(whole)
        if step is whole.decider.model.estimator:
            raise UnsupportedError("it is not a Pipeline")
        # Boosting may start from any estimator.
        is_trees = scikit_kind(step) in _TREES and getattr(step, "init", None) is None
        reads_zeros = is_trees or type(step).__module__.startswith("sklearn.linear_model")
        table = table_of_numbers(space, encode, stored_zeros_matter=not reads_zeros)
        if len(table.features) > MOST_COLUMNS:
            raise UnsupportedError("its encoded rows are too wide")
        like = encode(space.reference[[0, 0]])
        # Trees refuse a missing value in a sparse matrix, and are otherwise blind to the form.
        is_blind = is_trees and (np.isfinite(table.values).all() or not issparse(like))
        self._table, self._in_form = table, np.asarray if is_blind else _in_the_form_of(like)
        super().__init__(whole.decider.on(step), partial(self._encoded, table))

    def including(self, whole: WholeModel, space: Space) -> Evaluator:
        return WholeModel(self.decider, partial(self._encoded, self._table.including(whole, space)))

    def _encoded(self, table: EncodingTable, rows: Codes) -> Any:
        return self._in_form(table.matrix(rows))


def _in_the_form_of(encoded: Any) -> Callable[[Matrix], Any]:
    """The form can change an answer. Even the order in memory sets the order of a sum."""
    if issparse(encoded):
        return type(encoded)
    in_order = np.asfortranarray if np.isfortran(np.asarray(encoded)) else np.ascontiguousarray
    if isinstance(encoded, pd.DataFrame):
        return lambda matrix: pd.DataFrame(in_order(matrix), columns=encoded.columns, copy=False)
    return in_order
