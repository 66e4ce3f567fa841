"""What every evaluator offers, and the one that is always right."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from auditor.method.space import Codes, Floats, Ints, Space
from auditor.models.decision import Decider


class Evaluator(ABC):
    """A model's answers on rows of codes. Evaluators differ in speed, and never in a decision."""

    name: ClassVar[str]
    rounding: float = 0.0
    """How far a score may be from the model's."""
    is_cheap: bool = False
    """Whether it answers a row sooner than an earlier answer could be found."""

    @abstractmethod
    def decide(self, rows: Codes) -> Ints:
        """Each row's class, as `Decider.decide` numbers them."""

    @abstractmethod
    def score(self, rows: Codes) -> Floats:
        """Rows by classes. Only for a model that has scores."""

    def alike(self, rows: Codes) -> Codes:
        """For each code, the first that the model is known to treat in the same way."""
        return rows

    def including(self, whole: "WholeModel", space: Space) -> "Evaluator":
        """For a space with more values, without starting again. `whole` takes its codes."""
        raise UnsupportedError("it holds only the values that it was built for")


class UnsupportedError(Exception):
    """An evaluator does not cover this model. Nothing is wrong with either."""


class WholeModel(Evaluator):
    name = "whole model"

    def __init__(self, decider: Decider, prepare: Callable[[Codes], Any]) -> None:
        """`prepare` gives rows as the decider takes them."""
        self.decider, self.prepare = decider, prepare

    def as_input(self, rows: Codes | pd.DataFrame) -> Any:
        """Rows as the model's estimator takes them. A frame is already prepared."""
        prepared = rows if isinstance(rows, pd.DataFrame) else self.prepare(rows)
        return self.decider.model.as_input(prepared)

    def decide(self, rows: Codes) -> Ints:
        return self.decider.decide(self.prepare(rows))

    def score(self, rows: Codes) -> Floats:
        return np.asarray(self.decider.scores(self.prepare(rows)))
