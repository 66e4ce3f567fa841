"""The adapter for an object in memory."""

from inspect import ismethod
from typing import Any

from auditor.errors import ModelError
from auditor.models.adapters.answers import FunctionModel
from auditor.models.adapters.scorecard import PointsModel, ScorecardModel
from auditor.models.adapters.statsmodels_result import from_result
from auditor.models.base import Model


def adapt(thing: Any) -> Model:
    library, name = _library(thing), type(thing).__name__
    owner, method = (thing.__self__, thing.__name__) if ismethod(thing) else (None, None)
    if (library, name) == ("xgboost", "Booster"):
        from auditor.models.adapters.xgboost_file import from_booster

        return from_booster(thing)
    if (library, name) == ("lightgbm", "Booster"):
        from auditor.models.adapters.lightgbm_file import LightGBMModel

        return LightGBMModel(thing)
    if _is_scorecard(thing):
        return ScorecardModel(thing)
    if method == "score" and _is_scorecard(owner):
        return PointsModel(owner)
    if library == "statsmodels" and hasattr(thing, "model"):
        return from_result(thing)
    if method == "predict" and _library(owner) == "statsmodels" and hasattr(owner, "model"):
        return from_result(owner)
    if hasattr(thing, "classes_") or hasattr(thing, "__sklearn_tags__"):
        from auditor.models.adapters.scikit import ScikitModel

        return ScikitModel(thing)
    if callable(function := getattr(thing, "predict", thing)):
        return FunctionModel(function)
    raise ModelError(f"The model is a {name}, which is neither a classifier nor a function.")


def _library(thing: object) -> str:
    return type(thing).__module__.partition(".")[0]


def _is_scorecard(thing: object) -> bool:
    return any(
        base.__module__.startswith("optbinning.") and base.__name__ == "Scorecard"
        for base in type(thing).__mro__
    )
