"""Parts a Pipeline into an encoding table and its last step.

That is sound only where no encoded column depends on two features, so every step before the last
must be of a kind known to treat columns apart.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from auditor.method.space import Codes, Space
from auditor.models.evaluators.base import UnsupportedError, WholeModel
from auditor.models.evaluators.encoding import EncodingTable, Matrix, tabulate

Encode = Callable[[Codes], Any]

_COLUMNWISE = {
    "Binarizer",
    "KBinsDiscretizer",
    "MaxAbsScaler",
    "MinMaxScaler",
    "MissingIndicator",
    "OneHotEncoder",
    "OrdinalEncoder",
    "PowerTransformer",
    "QuantileTransformer",
    "RobustScaler",
    "SelectFromModel",
    "SelectKBest",
    "SimpleImputer",
    "SplineTransformer",
    "StandardScaler",
    "TargetEncoder",
    "VarianceThreshold",
}


def scikit_kind(step: object) -> str | None:
    """Only scikit-learn's own classes count; a subclass may do anything."""
    return type(step).__name__ if type(step).__module__.startswith("sklearn.") else None


def is_columnwise(step: Any) -> bool:
    match scikit_kind(step):
        case "Pipeline":
            return all(is_columnwise(each) for _, each in step.steps)
        case "ColumnTransformer":
            return all(is_columnwise(each) for _, each, _ in step.transformers_)
        case "FunctionTransformer":
            return step.func is None or isinstance(step.func, np.ufunc)
        case kind:
            return kind in _COLUMNWISE or step is None or step in ("drop", "passthrough")


def last_step(model: Any, encode: Encode) -> tuple[Any, Encode]:
    """Given how rows reach `model`: its last step, or itself, and how they reach that."""
    if scikit_kind(model) != "Pipeline":
        return model, encode
    steps = [step for _, step in model.steps[:-1] if step not in (None, "passthrough")]
    if not all(map(is_columnwise, steps)):
        raise UnsupportedError("a step of its Pipeline may mix columns")

    def through_steps(rows: Codes) -> Any:
        encoded = encode(rows)
        for step in steps:
            encoded = step.transform(encoded)
        return encoded

    return last_step(model[-1], through_steps)


def last_step_of(whole: WholeModel) -> tuple[Any, Encode]:
    return last_step(whole.decider.model.estimator, whole.as_input)


def table_of_numbers(space: Space, encode: Encode, stored_zeros_matter: bool) -> EncodingTable:
    """It holds numbers alone: no pandas category, and no stored zero beside an absent one."""

    def numbers(rows: Codes) -> Matrix:
        encoded = encode(rows)
        if isinstance(encoded, pd.DataFrame) and any(t.kind not in "biuf" for t in encoded.dtypes):
            raise UnsupportedError("its last step may read a column by its dtype")
        if issparse(encoded) and stored_zeros_matter and not encoded.data.all():
            raise UnsupportedError("its last step may read an absent entry as missing")
        matrix = np.asarray(encoded.toarray() if issparse(encoded) else encoded)
        return matrix if matrix.dtype.kind == "f" else matrix.astype(float)

    return tabulate(space, numbers)
