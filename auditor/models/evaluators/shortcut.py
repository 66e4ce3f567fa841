"""Skips a Pipeline's encoder: each value is encoded once, and rows are put together from pieces.

That is sound only where no encoded column depends on two features. So every step must be of a
kind known to treat columns apart, and the pieces must give the Pipeline's own matrix and
answers on probe rows. The last step gets that matrix in the form that the Pipeline would give it,
since the form can change its answer. Anything else takes the plain route.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from auditor.data.codebook import Codebook
from auditor.method.draws import IndependentDraws
from auditor.method.space import Bools, Codes, Floats, Ints, Space
from auditor.models import Decider
from auditor.models.evaluators import forest, linear
from auditor.models.evaluators.pieces import Matrix, Pieces, cut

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
_TREES = (*forest.KINDS, "DecisionTreeClassifier", "GradientBoostingClassifier")


@dataclass(frozen=True)
class Route:
    """A way from rows of codes to the model's answers."""

    decider: Decider
    prepare: Callable[[Codes], Any]

    def decide(self, rows: Codes) -> Ints:
        return self.decider.decide(self.prepare(rows))

    def score(self, rows: Codes) -> Floats:
        return np.asarray(self.decider.scores(self.prepare(rows)))


@dataclass(frozen=True)
class LinearRoute(Route):
    """Adds up in another order than the model, so it leaves rows on the threshold to the model."""

    plain: Route
    on_threshold: Callable[[Floats], Bools]

    def decide(self, rows: Codes) -> Ints:
        margins = self.prepare(rows)
        decisions = self.decider.decide(margins)
        if (close := self.on_threshold(margins)).any():
            decisions[close] = self.plain.decide(rows[close])
        return decisions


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
        encoded = transform(frame if hasattr(model, "feature_names_in_") else frame.to_numpy())
        _check_only_numbers_matter(encoded, final)
        return encoded

    probe = _probe_rows(space)
    encoded, pieces = encode(probe), cut(space, lambda rows: _dense(encode(rows)))
    if not pieces or not np.array_equal(pieces.matrix(probe), _dense(encoded), equal_nan=True):
        return None
    short = _through_last_step(plain, final, pieces, space, like=encoded)
    return short if short and _answer_alike(short, plain, probe) else None


def _probe_rows(space: Space) -> Codes:
    rng = np.random.default_rng(0)
    # Half are uniform over the codes, so that rare and unseen values are tried too.
    uniform = rng.integers([f.size for f in space.features], size=(PROBE_ROWS, space.width))
    return np.concatenate(
        [uniform.astype(np.int32), IndependentDraws(space).sample(PROBE_ROWS, rng)]
    )


def _through_last_step(
    plain: Route, final: Any, pieces: Pieces, space: Space, like: Any
) -> Route | None:
    # Our stand-ins check nothing, so they get only what the real step would never refuse.
    decider, finite = plain.decider, np.isfinite(pieces.values).all()
    if finite and _is_linear_in_doubles(final, pieces):
        quick, weights = linear.quick_linear(final), np.ravel(final.coef_)
        on_threshold = quick.on_threshold(decider.policy, pieces.largest_sum(weights))
        margins = pieces.weighted_sum(weights, space)
        return LinearRoute(decider.on(quick), margins, plain, on_threshold)
    if len(pieces.features) > MOST_COLUMNS:
        return None
    # Trees refuse a missing value in a sparse matrix, and are otherwise blind to the form.
    if _is_of_own_trees(final) and (finite or not issparse(like)):
        if _kind(final) in forest.KINDS and not np.isinf(pieces.values.astype(np.float32)).any():
            return Route(decider.on(forest.QuickForest(final)), pieces.matrix)
        return Route(decider.on(final), pieces.matrix)
    container = _container(like)
    return Route(decider.on(final), lambda rows: container(pieces.matrix(rows)))


def _is_linear_in_doubles(step: Any, pieces: Pieces) -> bool:
    if _kind(step) not in linear.KINDS or len(step.classes_) != 2:
        return False
    return bool(np.result_type(step.coef_, pieces.values) == np.float64)


def _is_of_own_trees(step: Any) -> bool:
    """Boosting may start from any estimator."""
    return _kind(step) in _TREES and getattr(step, "init", None) is None


def _check_only_numbers_matter(encoded: Any, last_step: Any) -> None:
    """Pieces hold numbers alone: no pandas category, and no stored zero beside an absent one."""
    if isinstance(encoded, pd.DataFrame) and any(t.kind not in "biuf" for t in encoded.dtypes):
        raise ValueError("The last step may read a column by its dtype.")
    zero_is_absent = _kind(last_step) in linear.KINDS or _is_of_own_trees(last_step)
    if issparse(encoded) and not zero_is_absent and not encoded.data.all():
        raise ValueError("The last step may read an absent entry as missing, as XGBoost does.")


def _answer_alike(short: Route, plain: Route, rows: Codes) -> bool:
    if not np.array_equal(short.decide(rows), plain.decide(rows)):
        return False
    rounding = linear.ROUNDING if isinstance(short, LinearRoute) else 0
    return not plain.decider.has_scores or np.allclose(
        short.score(rows), plain.score(rows), rounding, rounding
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


def _container(encoded: Any) -> Callable[[Matrix], Any]:
    """Even the order in memory counts, since it sets the order of a sum."""
    if issparse(encoded):
        return type(encoded)
    in_order = np.asfortranarray if np.isfortran(np.asarray(encoded)) else np.ascontiguousarray
    if isinstance(encoded, pd.DataFrame):
        return lambda matrix: pd.DataFrame(in_order(matrix), columns=encoded.columns, copy=False)
    return in_order
