"""XGBoost's own JSON and UBJSON files, read through its scikit-learn wrapper."""

import json
from typing import Any

from auditor.errors import ModelError
from auditor.inputs.columns import Column
from auditor.inputs.models.artifact import Artifact
from auditor.inputs.models.base import Model, categorical, need
from auditor.inputs.models.scikit import ScikitModel

OBJECTIVES = {"binary:logistic", "binary:hinge", "multi:softmax", "multi:softprob", "reg:logistic"}


def load(artifact: Artifact) -> Model:
    """The wrapper stops at the best iteration, where training recorded one."""
    return _wrap(need("xgboost").Booster(model_file=bytearray(artifact.content)))


def from_booster(booster: Any) -> Model:
    """A bare Booster's own `predict` uses every tree, early stopping or not."""
    whole = booster.copy()
    whole.set_attr(best_iteration=None)
    return _wrap(whole)


def learnt_columns(booster: Any) -> list[Column]:
    # Fitted on an array, it took categories as their codes, which need no dtype.
    types = (booster.feature_names and booster.feature_types) or ()
    recorded = _recorded_categories(booster) or [None] * len(types)
    return [
        categorical("", values)
        if values
        else Column(name="", dtype="category" if t == "c" else None)
        for t, values in zip(types, recorded, strict=False)
    ]


def _recorded_categories(booster: Any) -> list[list[Any] | None]:
    if not hasattr(booster, "get_categories"):  # Releases before 3.1 go by the codes alone.
        return []
    recorded = booster.get_categories(export_to_arrow=True)
    return [] if recorded.empty() else [_intact(array) for _, array in recorded.to_arrow()]


def _intact(array: Any) -> list[Any] | None:
    """XGBoost 3.2 counts characters as bytes, and so garbles text beyond ASCII."""
    try:
        values = [] if array is None else array.to_pylist()
    except UnicodeDecodeError:
        return None
    return values if all(str(value).isascii() for value in values) else None


def _wrap(booster: Any) -> Model:
    objective = json.loads(booster.save_config())["learner"]["objective"]["name"]
    if objective not in OBJECTIVES:
        raise ModelError(f"The model's objective is {objective}; only classifiers can be audited.")
    classifier = need("xgboost").XGBClassifier()
    classifier.load_model(booster.save_raw())
    return ScikitModel(classifier)
