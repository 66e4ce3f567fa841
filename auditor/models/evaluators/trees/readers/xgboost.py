"""XGBoost's trees, from its JSON. It compares and adds in single precision."""

import json
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import scipy.special
from scipy.sparse import issparse

from auditor.models.adapters.xgboost_file import learnt_columns
from auditor.models.evaluators.base import UnsupportedError
from auditor.models.evaluators.trees.ensemble import (
    ROUNDING_IN_SINGLES,
    Ensemble,
    Matrix,
    Tree,
)
from auditor.models.evaluators.trees.links import logistic, softmax

_LINKS: dict[str, Callable[[Matrix], Matrix]] = {
    "binary:logistic": logistic,
    "reg:logistic": logistic,
    "multi:softprob": softmax,
    "multi:softmax": partial(scipy.special.softmax, axis=1),
}


def read(model: Any) -> Ensemble:
    booster = model.get_booster()
    learner = json.loads(booster.save_raw("json"))["learner"]
    objective, kind = learner["objective"]["name"], learner["gradient_booster"]["name"]
    if objective not in _LINKS or kind != "gbtree":
        raise UnsupportedError(f"it is XGBoost's {kind} with the objective {objective}")
    stored, shape = learner["gradient_booster"]["model"], learner["learner_model_param"]
    if shape["num_target"] != "1" or int(stored["trees"][0]["tree_param"]["size_leaf_vector"]) > 1:
        raise UnsupportedError("its trees have several outputs")

    best = booster.attr("best_iteration")
    used = stored["iteration_indptr"][-1 if best is None else int(best) + 1]
    groups: list[list[Tree]] = [[] for _ in range(max(1, int(shape["num_class"])))]
    for tree, group in zip(stored["trees"][:used], stored["tree_info"], strict=False):
        groups[group].append(_tree(tree))

    start = np.resize(np.array(json.loads(shape["base_score"]), np.float32), len(groups))
    if _LINKS[objective] is logistic:
        start = np.array([-math.log(1 / start[0] - 1)], np.float32)
    categories = {i: c.categories for i, c in enumerate(learnt_columns(booster)) if c.categories}
    missing = np.nan if model.missing is None else model.missing
    whole = [index for index, kind in enumerate(booster.feature_types or ()) if kind == "c"]
    as_numbers = partial(_as_numbers, missing=missing, categories=categories, whole=whole)
    return Ensemble(groups, start, as_numbers, _LINKS[objective], ROUNDING_IN_SINGLES)


def _tree(tree: Any) -> Tree:
    left, right = np.array(tree["left_children"]), np.array(tree["right_children"])
    conditions = np.array(tree["split_conditions"], np.float32)  # At a leaf, its value.
    members = np.array(tree["categories"], np.intp)
    spans = zip(tree["categories_segments"], tree["categories_sizes"], strict=True)
    # Its listed categories go right, so those nodes are mirrored.
    mirrored = (np.array(tree["split_type"]) == 1) & (left >= 0)
    return Tree(
        np.where(mirrored, right, left),
        np.where(mirrored, left, right),
        np.array(tree["split_indices"]),
        np.nextafter(conditions, -np.inf).astype(np.float64),  # It tests `<`.
        np.array(tree["default_left"], bool) ^ mirrored,
        conditions[:, None],
        {
            node: members[first : first + size]
            for node, (first, size) in zip(tree["categories_nodes"], spans, strict=True)
            if mirrored[node]
        },
    )


def _as_numbers(
    rows: Any, missing: float, categories: dict[int, tuple[Any, ...]], whole: list[int]
) -> Matrix:
    if issparse(rows):  # An absent entry is missing, and a stored zero is not.
        matrix, stored = np.full(rows.shape, np.nan, np.float32), rows.tocoo()
        matrix[stored.row, stored.col] = stored.data
    elif isinstance(rows, pd.DataFrame):
        columns = (_column(values, categories.get(i)) for i, (_, values) in enumerate(rows.items()))
        matrix = np.column_stack(list(columns))
    else:
        matrix = np.array(rows, np.float32)
    matrix[matrix == np.float32(missing)] = np.nan
    matrix[:, whole] = np.floor(matrix[:, whole])
    if np.isinf(matrix).any():
        raise UnsupportedError("a value is infinite in single precision")
    return matrix


def _column(values: "pd.Series[Any]", learnt: tuple[Any, ...] | None) -> Matrix:
    if not isinstance(values.dtype, pd.CategoricalDtype):
        return values.to_numpy(np.float32, na_value=np.nan)
    codes = (values.cat.set_categories(learnt) if learnt else values).cat.codes.to_numpy()
    if (values.notna() & (codes < 0)).any():
        raise UnsupportedError("XGBoost refuses a category that it was not trained on")
    return np.where(codes < 0, np.nan, codes).astype(np.float32)
