"""LightGBM's own text files and bare Boosters."""

from typing import Any

import numpy as np

from auditor.errors import ModelError
from auditor.models.adapters.lightgbm_categories import learnt_columns
from auditor.models.artifact import Artifact
from auditor.models.base import (
    Labels,
    Model,
    Rows,
    Scores,
    both_sides,
    need,
    versions,
)

OBJECTIVES = {"binary", "cross_entropy", "multiclass", "multiclassova"}


def load(artifact: Artifact) -> Model:
    text = artifact.content.decode().replace("\r\n", "\n")
    if "\nend of parameters\n" not in text:  # LightGBM would abort the whole process.
        raise ModelError("The LightGBM file is cut short.")
    return LightGBMModel(need("lightgbm").Booster(model_str=text))


class LightGBMModel(Model):
    rewrites_names = True
    refuses_objects = True

    def __init__(self, booster: Any) -> None:
        objective = booster.dump_model(num_iteration=1).get("objective", "custom").split()[0]
        if objective not in OBJECTIVES:
            raise ModelError(
                f"The model's objective is {objective}; only classifiers can be audited."
            )
        self.booster = booster
        self.libraries = versions("lightgbm", "numpy", "pandas")
        self.width = booster.num_feature()
        self.classes = tuple(map(str, range(max(2, booster.num_model_per_iteration()))))
        if feature_names(booster):
            self.columns = tuple(learnt_columns(booster))

    def labels(self, rows: Rows) -> Labels:
        return np.asarray(self.scores(rows).argmax(axis=1))

    def scores(self, rows: Rows) -> Scores:
        return both_sides(self.booster.predict(rows, num_threads=1, verbosity=-1))


def feature_names(booster: Any) -> list[str] | None:
    names: list[str] = booster.feature_name()
    return None if names == [f"Column_{index}" for index in range(len(names))] else names
