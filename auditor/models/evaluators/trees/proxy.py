"""Puts compiled trees where a model's own stood, inside whatever wraps them."""

from copy import copy
from typing import Any, NamedTuple

from auditor.method.space import Space
from auditor.models.evaluators.encoding import Matrix, tabulate
from auditor.models.evaluators.pipelines import Encode, arithmetic_in, last_step, scikit_kind
from auditor.models.evaluators.trees import readers
from auditor.models.evaluators.trees.signatures import Signatures

MOST_MASK_BYTES = 64_000_000
"""For a whole model. Past it, trees are walked, which takes about as much memory as the model."""


class Proxy(NamedTuple):
    classifier: Any
    """It takes rows of codes."""
    rounding: float
    signatures: list[Signatures]
    cost: float
    """For one row, in steps of a walk."""


def proxy_for(model: Any, encode: Encode, space: Space, mask_bytes: int = MOST_MASK_BYTES) -> Proxy:
    """`encode` gives rows as `model` takes them. A threshold is left for the caller to apply."""
    model, encode = last_step(model, encode)
    match scikit_kind(model):
        case "CalibratedClassifierCV":
            return _calibrated(model, encode, space, mask_bytes)
        case "FrozenEstimator" | "FixedThresholdClassifier" | "TunedThresholdClassifierCV":
            inner = vars(model).get("estimator_", model.estimator)
            return proxy_for(inner, encode, space, mask_bytes)
        case str() if hasattr(model, "best_estimator_"):
            return proxy_for(model.best_estimator_, encode, space, mask_bytes)
    ensemble = readers.read(model)

    def numbers(rows: Any) -> Matrix:
        return ensemble.as_numbers(encode(rows))

    table = tabulate(space, numbers, arithmetic_in(encode))

    # Imported late, so that only a tree ensemble waits for numba.
    from auditor.models.evaluators.trees.sums import CompiledEnsemble

    compiled = CompiledEnsemble(model, ensemble, table, mask_bytes)
    cost = sum(group.cost for group in compiled.groups)
    return Proxy(compiled, ensemble.rounding, [Signatures(ensemble, table, numbers)], cost)


def _calibrated(model: Any, encode: Encode, space: Space, mask_bytes: int) -> Proxy:
    """scikit-learn's own calibration, over a proxy for the classifier of each fold."""
    model = copy(model)
    model.calibrated_classifiers_ = folds = list(map(copy, model.calibrated_classifiers_))
    signatures = []
    for fold in folds:
        fold.estimator, rounding, own, cost = proxy_for(
            fold.estimator, encode, space, mask_bytes // len(folds)
        )
        signatures += own
    return Proxy(model, rounding, signatures, cost * len(folds))
