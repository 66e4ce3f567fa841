"""XGBoost's own JSON and UBJSON files, read through its scikit-learn wrapper."""

import json
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from auditor.data.columns import Column
from auditor.errors import ModelError, UsageError
from auditor.models.adapters.scikit import ScikitModel
from auditor.models.artifact import Artifact
from auditor.models.base import Labels, Model, Rows, Scores, categorical, need

OBJECTIVES = {"binary:logistic", "binary:hinge", "multi:softmax", "multi:softprob", "reg:logistic"}
LOG_ODDS = "binary:logitraw"
_NINES = re.compile(r"-9+(\.9+)?|9{3,}(\.9+)?")


class BoosterModel(ScikitModel):
    """It may have been trained with a number for missing values, and does not say so."""

    def check_no_sentinel(self, reference: pd.DataFrame, inputs: Sequence[Column]) -> None:
        for name in (each.name for each in inputs if each.kind == "number" and not each.categories):
            if sentinel := _sentinel(reference[name].dropna()):
                raise UsageError(
                    f"Column {name!r} holds {sentinel}, and an XGBoost file or Booster does not "
                    "record whether that stood for a missing value; "
                    f"give --missing {sentinel} if it was trained so, or else --missing none."
                )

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


def _sentinel(values: "pd.Series[float]") -> str | None:
    """By custom, a run of nines at one end of a column, or -1 as its only negative value."""
    if values.empty:
        return None
    if set(values[values < 0]) == {-1}:
        return "-1"
    ends = (str(end).removesuffix(".0") for end in (values.min(), values.max()))
    return next(filter(_NINES.fullmatch, ends), None)
