"""A fitted statsmodels result. Its own `predict` goes by position unless it has a formula."""

import re
from typing import Any

import numpy as np
import pandas as pd

from auditor.data.columns import Column
from auditor.models.adapters.answers import FunctionModel
from auditor.models.base import Model, categorical, encoded, versions

CONSTANTS = ("const", "Intercept")
"""What `add_constant` and design matrices call their column of ones."""
_FORMULA_WORD = re.compile(r"""(["'`])(.*?)\1|(\w+)""")


def from_result(result: Any) -> Model:
    model = _with_formula(result) if hasattr(result.model, "formula") else _with_matrix(result)
    model.refuses_objects = not hasattr(result.model, "formula")
    model.libraries = model.libraries | versions("statsmodels")
    return model


def _with_formula(result: Any) -> Model:
    terms = str(result.model.formula).partition("~")[2]
    words = {quoted or bare for _, quoted, bare in _FORMULA_WORD.findall(terms)}
    training = pd.DataFrame(result.model.data.frame)
    model = FunctionModel(result.predict)
    model.columns = tuple(_learnt(str(n), values) for n, values in training.items() if n in words)
    model.width = len(model.columns)
    return model


def _learnt(name: str, values: "pd.Series[Any]") -> Column:
    if isinstance(values.dtype, pd.CategoricalDtype):
        return categorical(name, values.cat.categories)
    return encoded(name, values.dropna().unique())


def _with_matrix(result: Any) -> Model:
    fitted = result.model
    place = fitted.data.const_idx
    names = list(fitted.exog_names or _numbered(len(result.params), place))
    names = names[: getattr(fitted, "k_vars", None)]  # An ordered model's cut points follow.
    constant = names[place] if place is not None and names[place] in CONSTANTS else None
    inputs = [name for name in names if name != constant]
    named = _has_own_names(fitted.data.orig_exog, inputs)

    def predict(rows: pd.DataFrame) -> Any:
        matrix = (rows[inputs] if named else rows).to_numpy(dtype=float, na_value=np.nan)
        if constant and matrix.shape[1] < len(names):
            matrix = np.insert(matrix, place, 1.0, axis=1)
        return result.predict(matrix)

    model = FunctionModel(predict)
    model.columns = tuple(Column(name=name) for name in inputs) if named else None
    model.width = len(inputs)
    return model


def _numbered(width: int, constant: int | None) -> list[str]:
    """A result that was saved without its data may have lost its names too."""
    return ["const" if place == constant else f"x{place}" for place in range(width)]


def _has_own_names(training: Any, names: list[Any]) -> bool:
    """statsmodels calls the columns of an array x1, x2 and so on."""
    if not all(isinstance(name, str) and not name.isdecimal() for name in names):
        return False
    return isinstance(training, pd.DataFrame) or not all(re.fullmatch(r"x\d+", n) for n in names)
