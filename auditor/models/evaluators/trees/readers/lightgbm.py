"""LightGBM's trees, from its text, which stops at the best iteration as its `predict` does."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import issparse

from auditor.models.evaluators.base import UnsupportedError
from auditor.models.evaluators.trees.ensemble import (
    ROUNDING_IN_DOUBLES,
    Ensemble,
    Matrix,
    Tree,
)
from auditor.models.evaluators.trees.links import logistic, softmax

_LINKS = {
    "binary": logistic,
    "cross_entropy": logistic,
    "multiclass": softmax,
    "multiclassova": logistic,
}
_ZERO = float(np.float32(1e-35))
"""It reads anything this small as 0."""
# The bits of a split's `decision_type`.
_BY_CATEGORY, _DEFAULT_LEFT, _ZERO_IS_MISSING, _NAN_IS_MISSING = 1, 2, 4, 8

Section = dict[str, str]


def read_classifier(model: Any) -> Ensemble:
    if model.get_params().get("pred_early_stop"):
        raise UnsupportedError("it stops adding trees once a row looks settled")
    return read_booster(model.booster_)


def read_booster(booster: Any) -> Ensemble:
    text = booster.model_to_string().partition("\nend of trees")[0]
    header, *sections = map(_section, text.split("\nTree="))
    objective, *options = header.get("objective", "custom").split()
    if objective not in _LINKS or any(each.get("is_linear") == "1" for each in sections):
        raise UnsupportedError("it has linear leaves or an objective of its own")
    trees, width = list(map(_tree, sections)), int(header["num_tree_per_iteration"])
    slope = float(dict(option.split(":") for option in options).get("sigmoid", 1))
    rounds = len(trees) // width if "average_output" in header else 1
    return Ensemble(
        [trees[group::width] for group in range(width)],
        np.zeros(width),
        partial(_as_numbers, booster.pandas_categorical, *_special_columns(sections)),
        lambda sums: _LINKS[objective](slope * (sums / rounds)),
        ROUNDING_IN_DOUBLES,
    )


def _section(text: str) -> Section:
    return dict(line.partition("=")[::2] for line in text.split("\n"))


def _array(section: Section, key: str, dtype: type = np.int64) -> NDArray[Any]:
    return np.array(section.get(key, "").split(), dtype)


def _tree(section: Section) -> Tree:
    """It numbers splits from 0 up and leaves from -1 down; here the leaves follow the splits."""
    kinds, thresholds = _array(section, "decision_type"), _array(section, "threshold", float)
    leaves = _array(section, "leaf_value", float)

    def padded(splits: NDArray[Any], at_leaves: Any = 0) -> NDArray[Any]:
        return np.concatenate([splits, np.full(len(leaves), at_leaves, splits.dtype)])

    def children(side: str) -> NDArray[Any]:
        nodes = _array(section, side)
        return padded(np.where(nodes < 0, len(kinds) + ~nodes, nodes), -1)

    by_category = (kinds & _BY_CATEGORY) > 0
    has_default = (kinds & (_ZERO_IS_MISSING | _NAN_IS_MISSING)) > 0
    missing_left = np.where(has_default, (kinds & _DEFAULT_LEFT) > 0, thresholds >= 0)
    words = _array(section, "cat_threshold").astype("<u4")
    bits = np.unpackbits(words.view(np.uint8), bitorder="little")
    bitsets = np.split(bits, 32 * _array(section, "cat_boundaries")[1:])
    return Tree(
        children("left_child"),
        children("right_child"),
        padded(_array(section, "split_feature")),
        padded(thresholds),
        padded(missing_left & ~by_category),
        np.concatenate([np.zeros(len(kinds)), leaves])[:, None],
        {
            node: np.flatnonzero(bitsets[int(thresholds[node])])
            for node in np.flatnonzero(by_category).tolist()
        },
    )


def _special_columns(sections: list[Section]) -> tuple[list[int], list[int]]:
    """The columns of categories, and those in which 0 is missing."""
    columns, kinds = (
        np.concatenate([_array(each, key) for each in sections])
        for key in ("split_feature", "decision_type")
    )
    ways = np.where(kinds & _BY_CATEGORY, _BY_CATEGORY, kinds & _ZERO_IS_MISSING)
    categories, zeros, plain = (
        set(np.unique(columns[ways == way]).tolist()) for way in (_BY_CATEGORY, _ZERO_IS_MISSING, 0)
    )
    if categories & zeros or plain & (categories | zeros):
        raise UnsupportedError("its trees read one column in two ways")
    return list(categories), list(zeros)


def _as_numbers(
    learnt: list[list[Any]] | None, categories: list[int], zero_is_missing: list[int], rows: Any
) -> Matrix:
    if isinstance(rows, pd.DataFrame):
        matrix = _from_frame(rows, learnt)
    else:
        rows = np.asarray(rows.toarray() if issparse(rows) else rows)
        matrix = rows.astype(np.float32 if rows.dtype.kind in "biu" else float).astype(float)
    matrix[np.abs(matrix) <= _ZERO] = 0
    matrix[:, categories] = np.trunc(matrix[:, categories]) + 0.0  # Adding makes -0 into 0.
    matrix[:, zero_is_missing] = np.where(matrix == 0, np.nan, matrix)[:, zero_is_missing]
    return matrix


def _from_frame(rows: pd.DataFrame, learnt: list[list[Any]] | None) -> Matrix:
    rows = rows.copy()
    for place, name in enumerate(rows.select_dtypes("category")):
        values = rows[name] if learnt is None else rows[name].cat.set_categories(learnt[place])
        rows[name] = values.cat.codes.where(values.notna())
    return rows.to_numpy(np.float64, copy=True, na_value=np.nan)
