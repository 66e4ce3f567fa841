"""scikit-learn's trees. Its boosting shows neither its start nor its link in public."""

from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import check_array, get_tags

from auditor.models.evaluators.base import UnsupportedError
from auditor.models.evaluators.trees.ensemble import (
    ROUNDING_IN_DOUBLES,
    Ensemble,
    Matrix,
    Tree,
)


def read_forest(model: Any) -> Ensemble:
    """Votes tie often. They are only added and divided, in the forest's order, and so tie alike."""
    trees = [
        _tree(each.tree_, each.tree_.value[:, 0]) for each in getattr(model, "estimators_", [model])
    ]
    count = len(trees)
    start = np.zeros(len(model.classes_))
    return Ensemble([trees], start, partial(_singles, model), lambda votes: votes / count, 0.0)


def read_boosting(model: Any) -> Ensemble:
    if model.init not in (None, "zero"):
        raise UnsupportedError("its boosting starts from another estimator")
    groups = [
        [_tree(each.tree_, model.learning_rate * each.tree_.value[:, 0]) for each in of_class]
        for of_class in model.estimators_.T
    ]
    start = np.zeros(len(groups))
    if model.init is None:
        prior = model.init_.class_prior_.clip(np.finfo(float).eps, 1 - np.finfo(float).eps)
        start = np.ravel(model._loss.link.link(prior[1:] if len(groups) == 1 else prior[None]))
    return Ensemble(
        groups, start, partial(_singles, model), model._loss.predict_proba, ROUNDING_IN_DOUBLES
    )


def read_histogram_boosting(model: Any) -> Ensemble:
    return Ensemble(
        [list(map(_histogram_tree, of_class)) for of_class in zip(*model._predictors, strict=True)],
        np.ravel(model._baseline_prediction),
        # It numbers the categories, puts their columns first, and makes unknown ones missing.
        lambda rows: np.asarray(model._preprocess_X(rows, reset=False), np.float64),
        lambda sums: model._loss.predict_proba(np.asfortranarray(sums)),
        ROUNDING_IN_DOUBLES,
    )


def _tree(tree: Any, values: Matrix) -> Tree:
    missing_left = tree.missing_go_to_left.astype(bool)
    return Tree(
        tree.children_left, tree.children_right, tree.feature, tree.threshold, missing_left, values
    )


def _histogram_tree(predictor: Any) -> Tree:
    nodes, bitsets = predictor.nodes, predictor.raw_left_cat_bitsets
    members = np.unpackbits(bitsets.astype("<u4").view(np.uint8), axis=1, bitorder="little")
    return Tree(
        np.where(nodes["is_leaf"], -1, nodes["left"].astype(np.intp)),
        nodes["right"].astype(np.intp),
        nodes["feature_idx"],
        nodes["num_threshold"],
        nodes["missing_go_to_left"].astype(bool),
        nodes["value"][:, None],
        {
            node: np.flatnonzero(members[nodes["bitset_idx"][node]])
            for node in np.flatnonzero(nodes["is_categorical"]).tolist()
        },
    )


def _singles(model: Any, rows: Any) -> Matrix:
    takes_missing = get_tags(model).input_tags.allow_nan and not issparse(rows)
    matrix: Matrix = check_array(
        rows.toarray() if issparse(rows) else rows,
        dtype=np.float32,
        ensure_all_finite="allow-nan" if takes_missing else True,
    )
    return matrix
