"""What every adapter offers, and the little that they share."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Sequence
from importlib import import_module
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from auditor.data.columns import Column
from auditor.errors import ModelError, RowsRejectedError

Rows: TypeAlias = Any
"""A DataFrame or, for the last step of a Pipeline, whatever the steps before it made."""
Labels: TypeAlias = NDArray[Any]
Scores: TypeAlias = NDArray[np.floating[Any]]


class Threshold(NamedTuple):
    positive: str
    value: float


class Model(ABC):
    """A loaded classifier. Only `labels` and `scores` have to be written for a new kind."""

    columns: tuple[Column, ...] | None = None
    """Its inputs in its own order; None where it has no names for them."""
    width: int | None = None
    by_position: tuple[Column, ...] = ()
    """What it learnt of its inputs, where it has no names for them."""
    confirmed: tuple[Column, ...] | None = None
    """Those inputs under the reference's names, once their order is settled."""
    refuses_objects: bool = False
    """Whether a boolean must come as a number, since missing values make it an object."""
    takes_dtypes: bool = True
    """Whether it can see a pandas dtype, as a server cannot."""
    ignored: frozenset[str] = frozenset()
    """Inputs that it was fitted beside but drops unread, and so can do without."""
    classes: tuple[str, ...] | None = None
    """In the order of its scores; None where only its answers tell."""
    libraries: dict[str, str]
    threshold: Threshold | None = None
    """A threshold that `labels` already applies."""
    estimator: Any = None
    """The scikit-learn estimator, where there is one."""
    score_method: str | None = "predict_proba"
    """scikit-learn's name for the kind of scores that it gives."""
    has_scores: bool = True
    never_missing: Collection[int] = ()
    """The places of inputs that it refuses if missing, so that an `NA` in them was a level."""
    rewrites_names: bool = False
    """Whether its library turned spaces and punctuation in input names into underscores."""

    @abstractmethod
    def labels(self, rows: Rows) -> Labels:
        """The model's own decision for each row, as the model spells it."""

    @abstractmethod
    def scores(self, rows: Rows) -> Scores | None:
        """Rows by classes, in the model's own precision; None where it gives labels only."""

    def as_input(self, rows: Rows) -> Rows:
        """A table in the form in which `estimator` is given it."""
        return rows

    def score_names(self, rows: Rows) -> tuple[str, ...] | None:
        """The class of each column of scores, where the model or its answer says."""
        return self.classes

    def check_policy(self, positive: str | None, threshold: float | None) -> None:  # noqa: B027
        """Refuse a policy that makes no sense for scores of this kind."""

    def check_no_sentinel(self, reference: pd.DataFrame, inputs: Sequence[Column]) -> None:  # noqa: B027
        """Refuse a number that may have stood for missing values, if the model does not say."""

    def take_as_missing(self, number: float) -> None:
        raise ModelError(
            "--missing is for XGBoost's own files and bare Boosters; "
            "this model knows its missing values, so leave it out."
        )

    def columns_among(self, names: Iterable[str]) -> tuple[Column, ...] | None:
        """`columns`, spelt as in a table with these names."""
        if self.columns is None or not self.rewrites_names:
            return self.columns
        present = list(names)
        spellings = {_plain(name): name for name in present}
        return tuple(
            column.model_copy(update={"name": spellings.get(_plain(column.name), column.name)})
            if column.name not in present
            else column
            for column in self.columns
        )


def _plain(name: str) -> str:
    return re.sub(r"\W", "_", name)


def class_name(label: object) -> str:
    """1 and 1.0 are `1`; True is `True`."""
    if isinstance(label, float | np.floating) and float(label).is_integer():
        return str(int(label))
    return label.decode() if isinstance(label, bytes) else str(label)


def both_sides(probability: Scores) -> Scores:
    """A two-class model may give the probability of its second class alone."""
    if probability.ndim == 2 and probability.shape[1] > 1:
        return probability
    return np.column_stack([1 - probability, probability])


def are_certain(scores: Scores) -> bool:
    """Scores of 0 and 1 alone say no more than labels do."""
    return bool(((scores == 0) | (scores == 1)).all())


def check_finite(scores: Scores) -> None:
    if not np.isfinite(scores).all():
        raise RowsRejectedError("The model gave a score that is not a finite number.")


def categorical(name: str, categories: Iterable[Any]) -> Column:
    """An input that the model needs as a pandas category."""
    values = tuple(categories)
    return encoded(name, values).model_copy(update={"dtype": "category", "categories": values})


def encoded(name: str, categories: Iterable[Any]) -> Column:
    """What the values that a model learnt say about the input that held them."""
    learnt = list(categories)
    column = _holding(name, [value for value in learnt if not pd.isna(value)])
    return column.model_copy(update={"gaps_are_none": any(value is None for value in learnt)})


def _holding(name: str, values: list[Any]) -> Column:
    match pd.api.types.infer_dtype(values):
        case "string":
            return Column(name=name, kind="text", levels=tuple(map(str, values)))
        case "interval":
            return Column(name=name, kind="text", levels=tuple(map(str, values)), bands=True)
        case "boolean":
            return Column(name=name, kind="boolean")
        case "integer" | "floating" | "mixed-integer-float":
            return Column(name=name, kind="number")
    return Column(name=name)


def library_of(estimator: Any) -> str:
    modules = {base.__module__.partition(".")[0] for base in type(estimator).__mro__}
    return next(iter(modules & {"xgboost", "lightgbm", "catboost"}), "sklearn")


def need(module: str, package: str | None = None) -> Any:
    """Import a library that is an optional extra."""
    try:
        return import_module(module)
    except ImportError as error:
        raise missing_library(package or module) from error


def missing_library(module: str) -> ModelError:
    package = module.partition(".")[0]
    return ModelError(f"This model needs {package}, which is missing: pip install {package}")


def versions(*modules: str) -> dict[str, str]:
    """The versions in use, under the names that pip knows."""
    return {
        name.replace("sklearn", "scikit-learn"): import_module(name).__version__ for name in modules
    }
