"""CatBoost's symmetric trees over numbers, from its JSON."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from scipy.sparse import issparse

from auditor.models.evaluators.base import UnsupportedError
from auditor.models.evaluators.trees.ensemble import (
    ROUNDING_IN_DOUBLES,
    Ensemble,
    Matrix,
    Tree,
)
from auditor.models.evaluators.trees.links import logistic, softmax

_LINKS = {"Logloss": logistic, "CrossEntropy": logistic, "MultiClass": softmax}


def read(model: Any) -> Ensemble:
    # It splits on statistics of several categorical features at once, which no bin can hold.
    if (
        model.get_cat_feature_indices()
        or model.get_text_feature_indices()
        or model.get_embedding_feature_indices()
    ):
        raise UnsupportedError("CatBoost encodes some of its features itself")
    settings = model.get_all_params()
    if settings.get("loss_function") not in _LINKS or settings["grow_policy"] != "SymmetricTree":
        raise UnsupportedError("its loss or the shape of its trees is not CatBoost's default")
    link = _LINKS[settings["loss_function"]]
    if link is logistic and model.get_probability_threshold() != 0.5:
        raise UnsupportedError("it holds a threshold of its own")
    with TemporaryDirectory() as folder:
        model.save_model(str(path := Path(folder, "model.json")), format="json")
        stored = json.loads(path.read_bytes())
    features, (scale, bias) = stored["features_info"]["float_features"], stored["scale_and_bias"]
    trees = [_tree(tree, features) for tree in stored["oblivious_trees"]]
    return Ensemble(
        [trees],
        np.zeros(trees[0].values.shape[1]),
        _as_numbers,
        lambda sums: link(scale * sums + bias),
        ROUNDING_IN_DOUBLES,
    )


def _tree(tree: Any, features: list[Any]) -> Tree:
    """One split serves a whole level. The last is the highest bit of a leaf's number."""
    splits = (tree["splits"] or [])[::-1]
    read = [features[split["float_feature_index"]] for split in splits]
    counts = 2 ** np.arange(len(splits) + 1)
    leaves = np.reshape(tree["leaf_values"], (counts[-1], -1))
    nodes = np.arange(counts.sum())
    return Tree(
        np.where(nodes < len(leaves) - 1, 2 * nodes + 1, -1),
        2 * nodes + 2,
        np.repeat([*(each["flat_feature_index"] for each in read), 0], counts),
        np.repeat([*(float(np.float32(split["border"])) for split in splits), 0.0], counts),
        np.repeat([*(each["nan_value_treatment"] != "AsTrue" for each in read), False], counts),
        np.concatenate([np.zeros_like(leaves[1:]), leaves], dtype=np.float64),
    )


def _as_numbers(rows: Any) -> Matrix:
    return np.asarray(rows.toarray() if issparse(rows) else rows, np.float32)
