"""What a fitted estimator learnt about its inputs, found by following them through its steps."""

import re
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer

from auditor.data.columns import Column
from auditor.models.base import encoded, library_of

Sources: TypeAlias = list[str | None]
"""For each column that reaches a step, the input that it still is, if any."""

EASILY_MISREAD = re.compile(r"[-+]?\d*\.?\d+|n/?a|none|null|true|false", re.IGNORECASE)


def input_columns(estimator: Any) -> tuple[Column, ...] | None:
    names = _input_names(estimator)
    return None if names is None else _Tracer().trace(estimator, names)


def learnt_by_position(estimator: Any, width: int) -> tuple[Column, ...]:
    return _Tracer().trace(estimator, [f"x{place}" for place in range(width)])


def steps_reached(estimator: Any, names: list[str]) -> list[tuple[Any, Sources]]:
    """Each step, with the inputs that come to it unchanged."""
    tracer = _Tracer()
    tracer.follow(estimator, list(names))
    return tracer.visits


def input_places(step: ColumnTransformer) -> dict[str, list[int]]:
    """The places of the columns that go to each of its transformers."""
    every = pd.Series(range(step.n_features_in_), getattr(step, "feature_names_in_", None))
    places: dict[str, list[int]] = {}
    for name, _, chosen in step.transformers_:
        if name == "remainder":
            places[name] = sorted(set(every).difference(*places.values()))
        else:
            keys = [chosen.start, chosen.stop] if isinstance(chosen, slice) else np.ravel(chosen)
            by_name = any(isinstance(key, str) for key in keys)
            picker = every.loc if by_name else every.iloc
            places[name] = picker[chosen if isinstance(chosen, slice) else keys].tolist()
    return places


def unwrap(estimator: Any) -> Any:
    """Look through wrappers that hand their input on unchanged."""
    if isinstance(
        estimator, FrozenEstimator | FixedThresholdClassifier | TunedThresholdClassifierCV
    ):
        return unwrap(vars(estimator).get("estimator_", estimator.estimator))
    if hasattr(estimator, "best_estimator_"):
        return unwrap(estimator.best_estimator_)
    if hasattr(estimator, "calibrated_classifiers_"):
        return unwrap(estimator.calibrated_classifiers_[0].estimator)
    return estimator


def _input_names(estimator: Any) -> list[str] | None:
    step = unwrap(estimator)
    if isinstance(step, Pipeline):
        return _input_names(next(s for _, s in step.steps if s not in (None, "passthrough")))
    if library_of(step) == "lightgbm":
        from auditor.models.adapters.lightgbm_file import feature_names

        return feature_names(step.booster_)
    if library_of(step) == "catboost":  # It numbers the columns of an array.
        return None if all(map(str.isdecimal, step.feature_names_)) else list(step.feature_names_)
    names = getattr(step, "feature_names_in_", None)
    return None if names is None else list(map(str, names))


class _Tracer:
    def __init__(self) -> None:
        self.learnt: dict[str, Column] = {}
        self.visits: list[tuple[Any, Sources]] = []

    def trace(self, estimator: Any, names: list[str]) -> tuple[Column, ...]:
        self.follow(estimator, list(names))
        return tuple(self.learnt.get(name, Column(name=name)) for name in names)

    def follow(self, step: Any, sources: Sources) -> Sources:
        """Note what a step learnt, and return the inputs that come out of it unchanged."""
        step = unwrap(step)
        if step in (None, "passthrough") or (
            isinstance(step, FunctionTransformer) and not step.func
        ):
            return sources
        if isinstance(step, Pipeline):
            for _, inner in step.steps:
                sources = self.follow(inner, sources)
            return sources
        if len(sources) != getattr(step, "n_features_in_", len(sources)):
            sources = [None] * step.n_features_in_
        if isinstance(step, ColumnTransformer):
            return self._follow_columns(step, sources)
        self.visits.append((step, sources))
        if isinstance(step, SimpleImputer) or hasattr(step, "get_support"):
            return _kept(step, sources)
        for branch in _branches(step):
            self.follow(branch, sources)
        self._note(step, sources)
        return []

    def _follow_columns(self, step: Any, sources: Sources) -> Sources:
        out: Sources = [None] * max(span.stop for span in step.output_indices_.values())
        places = input_places(step)
        for label, inner, _ in step.transformers_:
            span = step.output_indices_[label]
            if span.stop > span.start:
                taken = [sources[index] for index in places[label]]
                passed = self.follow(inner, taken)
                if len(passed) == span.stop - span.start:
                    out[span] = passed
        return out

    def _note(self, step: Any, sources: Sources) -> None:
        seen_as = getattr(step, "feature_names_in_", [None] * len(sources))
        for source, name, column in zip(sources, seen_as, _learnt_by(step), strict=False):
            if source is not None and (column.kind or column.dtype):
                self._add(column.model_copy(update={"name": source}))
            elif name is not None and any(map(EASILY_MISREAD.fullmatch, column.levels)):
                # An opaque step came between and may have made these levels, say by banding
                # a number. Only those that the reference could not settle are worth that risk.
                self._add(Column(name=str(name), levels=column.levels))

    def _add(self, column: Column) -> None:
        known = self.learnt.get(column.name, column)
        levels = tuple(dict.fromkeys(known.levels + column.levels))
        fuller = column if column.dtype or not known.kind else known
        self.learnt[column.name] = fuller.model_copy(update={"levels": levels})


def _kept(step: Any, sources: Sources) -> Sources:
    names = getattr(step, "feature_names_in_", [f"x{index}" for index in range(len(sources))])
    by_name = dict(zip(names, sources, strict=True))
    return [by_name.get(name) for name in step.get_feature_names_out()]


def _branches(step: Any) -> list[Any]:
    """Inner estimators that each receive the whole input."""
    if isinstance(step, FeatureUnion):
        return [inner for _, inner in step.transformer_list]
    if hasattr(step, "named_estimators_"):
        return list(step.estimators_)
    if getattr(step, "_preprocessor", None) is not None:  # Histogram boosting's own encoder.
        return [step._preprocessor]
    return []


def _learnt_by(step: Any) -> list[Column]:
    if library_of(step) == "xgboost":
        from auditor.models.adapters import xgboost_file

        return xgboost_file.learnt_columns(step.get_booster())
    if library_of(step) == "lightgbm":
        from auditor.models.adapters import lightgbm_categories

        return lightgbm_categories.learnt_columns(step.booster_)
    return [encoded("", values) for values in getattr(step, "categories_", ())]
