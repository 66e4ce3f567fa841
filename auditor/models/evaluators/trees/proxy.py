"""Puts compiled trees where a model's own stood, inside whatever wraps them."""

from collections.abc import Callable
from copy import copy
from typing import Any

from auditor.method.space import Space
from auditor.models.evaluators.base import WholeModel
from auditor.models.evaluators.encoding import Matrix, tabulate
from auditor.models.evaluators.pipelines import Encode, arithmetic_in, last_step, scikit_kind
from auditor.models.evaluators.trees import readers
from auditor.models.evaluators.trees.sums import CompiledEnsemble

MOST_MASK_BYTES = 64_000_000
"""For a whole model. Past it, trees are walked, which takes about as much memory as the model."""


def proxy_for(model: Any, encode: Encode, space: Space, mask_bytes: int = MOST_MASK_BYTES) -> Any:
    """A classifier that takes rows of codes. A threshold is left for the caller to apply.

    `encode` gives rows as `model` takes them.
    """
    model, encode = last_step(model, encode)
    match scikit_kind(model):
        case "CalibratedClassifierCV":
            share = mask_bytes // len(model.calibrated_classifiers_)
            return _with_folds(model, lambda fold: proxy_for(fold, encode, space, share))
        case "FrozenEstimator" | "FixedThresholdClassifier" | "TunedThresholdClassifierCV":
            inner = vars(model).get("estimator_", model.estimator)
            return proxy_for(inner, encode, space, mask_bytes)
        case str() if hasattr(model, "best_estimator_"):
            return proxy_for(model.best_estimator_, encode, space, mask_bytes)
    ensemble = readers.read(model)

    def numbers(rows: Any) -> Matrix:
        return ensemble.as_numbers(encode(rows))

    table = tabulate(space, numbers, arithmetic_in(encode, model))
    return CompiledEnsemble(model, ensemble, table, mask_bytes)


def ensembles_in(proxy: Any) -> list[CompiledEnsemble]:
    if isinstance(proxy, CompiledEnsemble):
        return [proxy]
    return [each for fold in proxy.calibrated_classifiers_ for each in ensembles_in(fold.estimator)]


def including(proxy: Any, whole: WholeModel, space: Space) -> Any:
    """The proxy, for a space with more values."""
    if isinstance(proxy, CompiledEnsemble):
        return proxy.including(whole, space)
    return _with_folds(proxy, lambda fold: including(fold, whole, space))


def _with_folds(calibrated: Any, replaced: Callable[[Any], Any]) -> Any:
    """scikit-learn's own calibration, over what stands in for the classifier of each fold."""
    calibrated = copy(calibrated)
    calibrated.calibrated_classifiers_ = list(map(copy, calibrated.calibrated_classifiers_))
    for fold in calibrated.calibrated_classifiers_:
        fold.estimator = replaced(fold.estimator)
    return calibrated
