"""scikit-learn classifiers and Pipelines, and the XGBoost and LightGBM wrappers."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, is_regressor
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import ThreadpoolController

from auditor.errors import ModelError
from auditor.models.adapters.scikit_columns import (
    input_columns,
    input_places,
    learnt_by_position,
    unwrap,
)
from auditor.models.base import (
    Labels,
    Model,
    Rows,
    Scores,
    Threshold,
    class_name,
    library_of,
    versions,
)


class FinalStep(Model):
    """A fitted classifier that is given its rows untouched."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator
        self.classes = tuple(map(class_name, estimator.classes_))
        self._threads = ThreadpoolController()
        deciding = _deciding_step(estimator)
        self.score_method = _score_method(deciding)
        self.has_scores = self.score_method is not None
        self.threshold = _held_threshold(deciding, self.score_method)

    def labels(self, rows: Rows) -> Labels:
        return self._call("predict", rows)

    def scores(self, rows: Rows) -> Scores | None:
        if self.score_method is None:
            return None
        scores = self._call(self.score_method, rows)
        return np.column_stack([-scores, scores]) if scores.ndim == 1 else scores

    def _call(self, method: str, rows: Rows) -> Labels:
        # Histogram boosting has no `n_jobs`, and its threads spin when the cores are busy.
        with warnings.catch_warnings(), self._threads.limit(limits=1):
            warnings.filterwarnings("ignore", "X (has|does not have valid) feature names")
            warnings.filterwarnings("ignore", "Found unknown categories")
            return np.asarray(getattr(self.estimator, method)(self.as_input(rows)))


class ScikitModel(FinalStep):
    def __init__(self, estimator: Any) -> None:
        _check_fitted_classifier(estimator)
        super().__init__(estimator)
        parts = list(_parts(estimator, set()))
        for part in parts:
            _use_one_thread(part)
        used = {"xgboost", "lightgbm"} & set(map(library_of, parts))
        self.libraries = versions("sklearn", "numpy", "pandas", *sorted(used))
        self.columns = input_columns(estimator)
        self.width = len(self.columns or ()) or getattr(estimator, "n_features_in_", 0) or None
        self.ignored = _dropped(_first(estimator))
        self.rewrites_names = "lightgbm" in used and library_of(_first(estimator)) == "lightgbm"
        self._fitted_on_array = self.columns is None and self.width is not None
        self.refuses_objects = library_of(_first(estimator)) in ("xgboost", "lightgbm")
        if library_of(step := unwrap(estimator)) == "catboost":
            self.never_missing = step.get_cat_feature_indices()
        if self.width and self._fitted_on_array:
            self.by_position = learnt_by_position(estimator, self.width)

    def as_input(self, rows: Rows) -> Rows:
        return np.asarray(rows) if self._fitted_on_array and not _has_categories(rows) else rows


def _has_categories(rows: Rows) -> bool:
    return any(dtype.name == "category" for dtype in getattr(rows, "dtypes", ()))


def _check_fitted_classifier(estimator: Any) -> None:
    step = _deciding_step(estimator)
    name = type(step).__name__
    if isinstance(step, BaseEstimator) and is_regressor(step):
        raise ModelError(f"The model is a regressor ({name}); only classifiers can be audited.")
    if not len(getattr(estimator, "classes_", ())):
        try:
            check_is_fitted(step)
        except NotFittedError:
            raise ModelError(f"The model ({name}) has not been fitted.") from None
        raise ModelError(f"The model ({name}) has no classes; only classifiers can be audited.")
    if np.ndim(estimator.classes_[0]):
        raise ModelError(f"The model ({name}) has several outputs; only one can be audited.")


def _first(estimator: Any) -> Any:
    inner = unwrap(estimator)
    return _first(inner.steps[0][1]) if isinstance(inner, Pipeline) else inner


def _dropped(step: Any) -> frozenset[str]:
    if not isinstance(step, ColumnTransformer) or not hasattr(step, "feature_names_in_"):
        return frozenset()
    places = input_places(step)
    read = [at for name, inner, _ in step.transformers_ if inner != "drop" for at in places[name]]
    return frozenset(np.delete(step.feature_names_in_, read))


def _deciding_step(estimator: Any) -> Any:
    """The estimator whose `predict` has the last word."""
    if isinstance(estimator, Pipeline):
        return _deciding_step(estimator.steps[-1][1])
    if isinstance(estimator, FrozenEstimator):
        return _deciding_step(estimator.estimator)
    if hasattr(estimator, "best_estimator_"):
        return _deciding_step(estimator.best_estimator_)
    return estimator


def _score_method(step: Any) -> str | None:
    methods = ["predict_proba", "decision_function"]
    if getattr(step, "response_method", None) == "decision_function":
        methods.remove("predict_proba")
    if getattr(step, "decision_function_shape", None) == "ovo" and len(step.classes_) > 2:
        methods.remove("decision_function")  # Its columns are pairs of classes.
    return next((method for method in methods if hasattr(step, method)), None)


def _held_threshold(step: Any, score_method: str | None) -> Threshold | None:
    if isinstance(step, TunedThresholdClassifierCV):
        # No public attribute tells which class its scorer took for the positive one.
        positive, value = step._curve_scorer._get_pos_label(), step.best_threshold_
    elif isinstance(step, FixedThresholdClassifier):
        positive, value = step.pos_label, step.threshold
    else:
        return None
    if value == "auto":
        value = 0.5 if score_method == "predict_proba" else 0.0
    position = 1 if positive is None else list(step.classes_).index(positive)
    return Threshold(class_name(step.classes_[position]), float(value))


def _parts(thing: Any, seen: set[int]) -> Iterator[Any]:
    """Every estimator inside this one. `get_params` would miss the fitted clones."""
    if id(thing) in seen:
        return
    if isinstance(thing, BaseEstimator) or type(thing).__name__ == "_CalibratedClassifier":
        seen.add(id(thing))
        yield thing
        thing = list(vars(thing).values())
    if isinstance(thing, list | tuple):
        for item in thing:
            yield from _parts(item, seen)


def _use_one_thread(part: Any) -> None:
    if "n_jobs" in vars(part):
        part.n_jobs = 1
    if library_of(part) == "xgboost" and part.__sklearn_is_fitted__():
        part.get_booster().set_param("nthread", 1)
    if library_of(part) == "lightgbm":
        part.set_params(num_threads=1, verbosity=-1)  # These outrank their aliases.
