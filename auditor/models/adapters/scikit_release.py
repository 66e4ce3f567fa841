"""An estimator saved by another release of scikit-learn may crash, or quietly answer otherwise."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import sklearn
from sklearn.exceptions import InconsistentVersionWarning

from auditor.errors import ModelError


@contextmanager
def same_scikit_learn() -> Iterator[None]:
    """Refuse the estimators of another release that are unpickled meanwhile."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", InconsistentVersionWarning)
        try:
            yield
        finally:
            for warning in caught:
                if isinstance(warning.message, InconsistentVersionWarning):
                    check_release(warning.message.original_sklearn_version)


def check_release(saved: str) -> None:
    if saved.split(".")[:2] != sklearn.__version__.split(".")[:2]:
        raise ModelError(
            f"The model was saved by scikit-learn {saved}, which {sklearn.__version__} cannot "
            "load reliably. In the environment that saved it, either serve it with `mlflow models "
            "serve` and add the URL, or export it with skl2onnx and add the ONNX file."
        )
