"""LightGBM's own text files and bare Boosters."""

from typing import Any

import numpy as np

from auditor.errors import ModelError
from auditor.inputs.columns import Column
from auditor.inputs.models.artifact import Artifact
from auditor.inputs.models.base import (
    Labels,
    Model,
    Rows,
    Scores,
    both_sides,
    categorical,
    need,
    versions,
)
from auditor.inputs.models.typical import typical_of_lightgbm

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
        objective = _summary(booster).get("objective", "custom").split()[0]
        if objective not in OBJECTIVES:
            raise ModelError(
                f"The model's objective is {objective}; only classifiers can be audited."
            )
        self._booster = booster
        self.libraries = versions("lightgbm", "numpy", "pandas")
        self.width = booster.num_feature()
        self.classes = tuple(map(str, range(max(2, booster.num_model_per_iteration()))))
        if feature_names(booster):
            self.columns = tuple(learnt_columns(booster))
        else:
            self.typical = typical_of_lightgbm(booster)

    def labels(self, rows: Rows) -> Labels:
        return np.asarray(self.scores(rows).argmax(axis=1))

    def scores(self, rows: Rows) -> Scores:
        return both_sides(self._booster.predict(rows, num_threads=1, verbosity=-1))


def feature_names(booster: Any) -> list[str] | None:
    names: list[str] = booster.feature_name()
    return None if names == [f"Column_{index}" for index in range(len(names))] else names


def learnt_columns(booster: Any) -> list[Column]:
    categories = _categories_by_position(booster)
    return [
        categorical(name, categories[index]) if index in categories else Column(name=name)
        for index, name in enumerate(booster.feature_name())
    ]


def _categories_by_position(booster: Any) -> dict[int, list[Any]]:
    """LightGBM keeps the categories of each pandas column, but not which column it was."""
    lists = booster.pandas_categorical or []
    if not lists:
        return {}
    parameters = need("lightgbm").Booster(model_str=booster.model_to_string(1)).params
    positions = set(parameters.get("categorical_feature", ()))
    if len(positions) < len(lists):  # Ordered categories were learnt as the numbers 0 to k - 1.
        spans = {(0, len(values) - 1) for values in lists}
        ranges = _summary(booster)["feature_infos"]
        positions |= {
            index
            for index, name in enumerate(booster.feature_name())
            if name in ranges and (ranges[name]["min_value"], ranges[name]["max_value"]) in spans
        }
    return dict(zip(sorted(positions), lists, strict=True)) if len(positions) == len(lists) else {}


def _summary(booster: Any) -> Any:
    return booster.dump_model(num_iteration=1)
