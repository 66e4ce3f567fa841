"""Skips a Pipeline's encoder: each value is encoded once, and rows are put together from pieces.

That is sound only where no encoded column depends on two features. So every step must be of a
kind known to treat columns apart, and the pieces must give the Pipeline's own matrix and
answers on probe rows. Anything else takes the plain route.
"""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from auditor.inputs import forest, linear
from auditor.inputs.codebook import Codebook
from auditor.inputs.models import Decider
from auditor.inputs.pieces import Matrix, Pieces, cut
from auditor.method.space import Codes, Floats, Ints, Space

PROBE_ROWS = 512
MOST_COLUMNS = 1000
"""Wider than this, a dense matrix costs more than the encoder's own sparse one."""

_COLUMNWISE = {
    "Binarizer",
    "KBinsDiscretizer",
    "MaxAbsScaler",
    "MinMaxScaler",
    "MissingIndicator",
    "OneHotEncoder",
    "OrdinalEncoder",
    "PowerTransformer",
    "QuantileTransformer",
    "RobustScaler",
    "SelectFromModel",
    "SelectKBest",
    "SimpleImputer",
    "SplineTransformer",
    "StandardScaler",
    "TargetEncoder",
    "VarianceThreshold",
}
# These read an absent entry of a sparse matrix as 0, where XGBoost reads it as missing.
_SPARSE_IS_DENSE = ("sklearn.linear_model", "sklearn.ensemble", "sklearn.tree", "sklearn.neural")


class Route(NamedTuple):
    """A way from rows of codes to the model's answers."""

    decider: Decider
    prepare: Callable[[Codes], Any]

    def decide(self, rows: Codes) -> Ints:
        return self.decider.decide(self.prepare(rows))

    def score(self, rows: Codes) -> Floats:
        return np.asarray(self.decider.scores(self.prepare(rows)))


def quickest_route(decider: Decider, codebook: Codebook) -> Route:
    """The shortcut where it is shown to be right, and otherwise the whole model."""
    plain = Route(decider, codebook.decode)
    try:
        with warnings.catch_warnings(action="ignore"):
            return _shortcut(plain, codebook.space) or plain
    except Exception:  # Whatever the cause, the plain route will meet it and report it.
        return plain


def _shortcut(plain: Route, space: Space) -> Route | None:
    model = plain.decider.model.estimator
    if _kind(model) == "Pipeline" and len(model) > 1 and _columnwise(model[:-1]):
        transform, final = model[:-1].transform, model[-1]
    elif _kind(model) in (*forest.KINDS, *linear.KINDS):
        transform, final = np.asarray, model
    else:
        return None

    def encode(rows: Codes) -> Any:
        frame = plain.prepare(rows)
        return transform(frame if hasattr(model, "feature_names_in_") else frame.to_numpy())

    probe = _probe_rows(space)
    encoded, pieces = encode(probe), cut(space, lambda rows: _dense(encode(rows)))
    if not pieces or not np.array_equal(pieces.matrix(probe), _dense(encoded), equal_nan=True):
        return None
    short = _through_last_step(plain.decider, final, pieces, space, like=encoded)
    return short if short and _answer_alike(short, plain, probe) else None


def _probe_rows(space: Space) -> Codes:
    rng = np.random.default_rng(0)
    # Half are uniform over the codes, so that rare and unseen values are tried too.
    uniform = rng.integers([f.size for f in space.features], size=(PROBE_ROWS, space.width))
    return np.concatenate([uniform.astype(np.int32), space.draw(PROBE_ROWS, rng)])


def _through_last_step(
    decider: Decider, final: Any, pieces: Pieces, space: Space, like: Any
) -> Route | None:
    # Our stand-ins check nothing, so they get only what the real step would never refuse.
    finite = np.isfinite(pieces.values).all()
    if _kind(final) in linear.KINDS and len(final.classes_) == 2 and finite:
        margins = pieces.weighted_sum(np.ravel(final.coef_), space)
        return Route(decider.on(linear.quick_linear(final)), margins)
    if len(pieces.features) > MOST_COLUMNS:
        return None
    if _kind(final) in forest.KINDS and not np.isinf(pieces.values).any():
        return Route(decider.on(forest.QuickForest(final)), pieces.matrix)
    container = _container(like, final)
    return Route(decider.on(final), lambda rows: container(pieces.matrix(rows)))


def _answer_alike(short: Route, plain: Route, rows: Codes) -> bool:
    if not np.array_equal(short.decide(rows), plain.decide(rows)):
        return False
    return not plain.decider.has_scores or np.allclose(
        short.score(rows), plain.score(rows), atol=1e-6
    )


def _kind(step: object) -> str | None:
    """Only scikit-learn's own classes count; a subclass may do anything."""
    return type(step).__name__ if type(step).__module__.startswith("sklearn.") else None


def _columnwise(step: Any) -> bool:
    match _kind(step):
        case "Pipeline":
            return all(_columnwise(each) for _, each in step.steps)
        case "ColumnTransformer":
            return all(_columnwise(each) for _, each, _ in step.transformers_)
        case "FunctionTransformer":
            return step.func is None or isinstance(step.func, np.ufunc)
        case kind:
            return kind in _COLUMNWISE or step is None or step in ("drop", "passthrough")


def _dense(encoded: Any) -> Matrix:
    matrix = np.asarray(encoded.toarray() if hasattr(encoded, "toarray") else encoded)
    return matrix if matrix.dtype.kind == "f" else matrix.astype(float)


def _container(encoded: Any, last_step: object) -> Callable[[Matrix], Any]:
    if isinstance(encoded, pd.DataFrame):
        return lambda matrix: pd.DataFrame(matrix, columns=encoded.columns, copy=False)
    if hasattr(encoded, "toarray") and not type(last_step).__module__.startswith(_SPARSE_IS_DENSE):
        return type(encoded)
    return lambda matrix: matrix
