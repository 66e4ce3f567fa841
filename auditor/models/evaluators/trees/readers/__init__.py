"""A reader for each library. A subclass may do anything, so only a library's own classes count."""

from importlib import import_module
from typing import Any

from auditor.models.evaluators.base import UnsupportedError
from auditor.models.evaluators.trees.ensemble import Ensemble

_READERS = {
    ("sklearn", "DecisionTreeClassifier"): ("scikit", "read_forest"),
    ("sklearn", "ExtraTreeClassifier"): ("scikit", "read_forest"),
    ("sklearn", "ExtraTreesClassifier"): ("scikit", "read_forest"),
    ("sklearn", "RandomForestClassifier"): ("scikit", "read_forest"),
    ("sklearn", "GradientBoostingClassifier"): ("scikit", "read_boosting"),
    ("sklearn", "HistGradientBoostingClassifier"): ("scikit", "read_histogram_boosting"),
    ("xgboost", "XGBClassifier"): ("xgboost", "read"),
    ("xgboost", "XGBRFClassifier"): ("xgboost", "read"),
    ("lightgbm", "LGBMClassifier"): ("lightgbm", "read_classifier"),
    ("lightgbm", "Booster"): ("lightgbm", "read_booster"),
    ("catboost", "CatBoostClassifier"): ("catboost", "read"),
}


def read(model: Any) -> Ensemble:
    kind = type(model).__module__.partition(".")[0], type(model).__name__
    if kind not in _READERS:
        raise UnsupportedError(f"{type(model).__name__} is not a known tree ensemble")
    module, function = _READERS[kind]
    ensemble: Ensemble = getattr(import_module(f"{__name__}.{module}"), function)(model)
    return ensemble
