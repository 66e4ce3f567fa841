"""A typical value of each column, from what a fitted step recorded of its training data."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from pandas.api import types

from auditor.inputs.models.base import library_of

_RECORDS = (
    *("statistics_", "mean_", "center_"),  # One value for each column.
    *("quantiles_", "theta_", "support_vectors_", "_fit_X"),  # Rows of them.
)
_MOST_TREES = 50
_ONLY_GAPS = 1e30
"""A split beyond this parts the gaps from all values."""


def typical_values(step: Any) -> dict[int, float]:
    """By position. NaN where the step has made the later steps' records misleading."""
    if getattr(step, "strategy", None) == "constant" and hasattr(step, "statistics_"):
        return dict.fromkeys(range(step.n_features_in_), np.nan)
    if library_of(step) == "xgboost":
        return _middles(_xgboost_splits(step.get_booster()))
    if library_of(step) == "lightgbm":
        return typical_of_lightgbm(step.booster_)
    if hasattr(step, "data_range_"):
        return dict(enumerate(step.data_min_ + step.data_range_ / 2))
    for name in _RECORDS:
        record = getattr(step, name, None)
        if isinstance(record, np.ndarray) and types.is_float_dtype(record):
            return dict(enumerate(np.median(np.atleast_2d(record), axis=0)))
    return _middles(_scikit_splits(step))


def typical_of_lightgbm(booster: Any) -> dict[int, float]:
    text = booster.model_to_string(_MOST_TREES)
    lines = (
        " ".join(re.findall(rf"^{key}=(.*)", text, re.MULTILINE)).split()
        for key in ("split_feature", "threshold", "decision_type")
    )
    # An odd type is a split on categories.
    return _middles(
        (int(at), float(cut)) for at, cut, kind in zip(*lines, strict=True) if int(kind) % 2 == 0
    )


def _xgboost_splits(booster: Any) -> Iterator[tuple[int, float]]:
    for place, cut in re.findall(r"\[f(\d+)<([^\]]+)\]", "".join(booster.get_dump())):
        yield int(place), float(cut)


def _scikit_splits(step: Any) -> Iterator[tuple[int, float]]:
    if hasattr(step, "_bin_mapper") and step._preprocessor is None:
        for place, cuts in enumerate(step._bin_mapper.bin_thresholds_):
            yield from ((place, cut) for cut in cuts)
    if hasattr(step, "estimators_features_"):  # Bagging gives each tree other columns.
        return
    members = getattr(step, "estimators_", [step])
    for member in members.flat if isinstance(members, np.ndarray) else members[:_MOST_TREES]:
        if hasattr(member, "tree_"):
            is_split = member.tree_.feature >= 0
            yield from zip(
                member.tree_.feature[is_split], member.tree_.threshold[is_split], strict=True
            )


def _middles(splits: Iterable[tuple[int, float]]) -> dict[int, float]:
    cuts = defaultdict(list)
    for place, cut in splits:
        if abs(cut) < _ONLY_GAPS:
            cuts[int(place)].append(cut)
    return {place: float(np.median(own)) for place, own in cuts.items()}
