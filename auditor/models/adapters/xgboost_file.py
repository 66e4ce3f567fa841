"""XGBoost's own JSON and UBJSON files, read through its scikit-learn wrapper."""

import json
from typing import Any

import numpy as np

from auditor.data.columns import Column
from auditor.errors import ModelError
from auditor.models.adapters.scikit import ScikitModel
from auditor.models.artifact import Artifact
from auditor.models.base import Labels, Model, Rows, Scores, categorical, need

OBJECTIVES = {"binary:logistic", "binary:hinge", "multi:softmax", "multi:softprob", "reg:logistic"}
LOG_ODDS = "binary:logitraw"


class BoosterModel(ScikitModel):
    forgets_missing = True

    def take_as_missing(self, number: float) -> None:
        self.estimator.missing = number


class LogOddsModel(BoosterModel):
    def check_policy(self, positive: str | None, threshold: float | None) -> None:
        if threshold is None:
            raise ModelError(
                f"A {LOG_ODDS} model gives log-odds and no decision; add --positive 1 with "
                "--threshold 0 for even odds, 0.5 to decide as XGBClassifier does, or your own."
            )

    def labels(self, rows: Rows) -> Labels:
        return np.asarray(self.scores(rows).argmax(axis=1))

    def scores(self, rows: Rows) -> Scores:
        log_odds = self._call("predict_proba", rows)[:, 1]  # The wrapper takes it for a chance.
        return np.column_stack([-log_odds, log_odds])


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
    if objective not in (*OBJECTIVES, LOG_ODDS):
        raise ModelError(f"The model's objective is {objective}; only classifiers can be audited.")
    classifier = need("xgboost").XGBClassifier()
    classifier.load_model(booster.save_raw())
    return LogOddsModel(classifier) if objective == LOG_ODDS else BoosterModel(classifier)
