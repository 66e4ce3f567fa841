"""Parts a Pipeline into an encoding table and its last step.

That is sound only where no encoded column depends on two features, so every step before the last
must be of a kind known to treat columns apart.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from auditor.method.space import Codes, Space
from auditor.models.evaluators.base import UnsupportedError, WholeModel
from auditor.models.evaluators.encoding import EncodingTable, Matrix, tabulate
from auditor.models.evaluators.recomputed import Arithmetic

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


def _innermost(steps: Sequence[Any]) -> Iterator[Any]:
    for step in steps:
        match scikit_kind(step):
            case "Pipeline":
                yield from _innermost([each for _, each in step.steps])
            case "ColumnTransformer":
                yield from _innermost([each for _, each, _ in step.transformers_])
            case _:
                yield step


def _is_columnwise(step: Any) -> bool:
    match scikit_kind(step):
        case "FunctionTransformer":
            return step.func is None or isinstance(step.func, np.ufunc)
        case kind:
            return kind in _COLUMNWISE or step is None or step in ("drop", "passthrough")


def last_step(model: Any, encode: Encode) -> tuple[Any, Encode]:
    """Given how rows reach `model`: its last step, or itself, and how they reach that."""
    if scikit_kind(model) != "Pipeline":
        return model, encode
    steps = [step for _, step in model.steps[:-1] if step not in (None, "passthrough")]
    if not all(map(_is_columnwise, _innermost(steps))):
        raise UnsupportedError("a step of its Pipeline may mix columns")
    return last_step(model[-1], _ThroughSteps(encode, steps))


@dataclass(frozen=True)
class _ThroughSteps:
    first: Encode
    steps: Sequence[Any]

    def __call__(self, rows: Codes) -> Any:
        encoded = self.first(rows)
        for step in self.steps:
            encoded = step.transform(encoded)
        return encoded


def arithmetic_in(encode: Encode, model: Any = None) -> list[Arithmetic]:
    """What it may do to a number: apply one of its functions, and scale it as some column."""
    steps: list[Any] = []
    while isinstance(encode, _ThroughSteps):
        steps += _innermost(encode.steps)
        encode = encode.first
    if any(map(_takes_a_number_for_missing, [*steps, model])):
        return []
    functions = [np.positive, *(each.func for each in steps if getattr(each, "func", None))]
    scalings = [(0.0, 1.0, 1.0, 0.0), *(each for step in steps for each in _scalings(step))]
    return [partial(_scaled, function, *each) for function in functions for each in scalings]


def _takes_a_number_for_missing(step: Any) -> bool:
    mark = getattr(step, "missing_values", getattr(step, "missing", None))
    return isinstance(mark, Real) and not np.isnan(float(mark))


def _scalings(step: Any) -> Iterator[tuple[Any, ...]]:
    """For each column: what a scaler subtracts, divides by, multiplies by and adds."""

    def fitted(name: str, otherwise: float) -> Any:
        return otherwise if getattr(step, name, None) is None else getattr(step, name)

    match scikit_kind(step):
        case "StandardScaler":
            terms = step.mean_ if step.with_mean else 0.0, fitted("scale_", 1.0), 1.0, 0.0
        case "RobustScaler" | "MaxAbsScaler":
            terms = fitted("center_", 0.0), fitted("scale_", 1.0), 1.0, 0.0
        case "MinMaxScaler":
            terms = 0.0, 1.0, step.scale_, step.min_
        case _:
            return iter(())
    return zip(*(np.atleast_1d(each).tolist() for each in np.broadcast_arrays(*terms)), strict=True)


def _scaled(
    function: Arithmetic, centre: float, scale: float, factor: float, offset: float, numbers: Matrix
) -> Matrix:
    return (function(numbers) - centre) / scale * factor + offset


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

    return tabulate(space, numbers, arithmetic_in(encode))
