"""A model's classes as two: its focus class, which counts as positive, and the rest."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from auditor.method.space import Bools, Ints
from auditor.store.records import StoredModel


@dataclass(frozen=True)
class ClassTerms:
    focus: str
    rest: str
    """Both in the firm's words."""
    name: str
    index: int
    """Both of the focus class, as the model has it."""
    declared: bool
    """Whether it was declared adverse. If not, nothing says which side is the better one."""

    @classmethod
    def of(cls, model: StoredModel) -> "ClassTerms":
        own = model.focus_class
        words = model.say_class(own), model.say_class(model.other_than(own))
        return cls(*words, own, model.class_index(own), bool(model.policy.adverse))

    def is_focus(self, classes: Ints) -> Bools:
        return np.asarray(classes == self.index)

    def is_named_focus(self, decisions: "pd.Series[str]") -> Bools:
        return np.asarray(decisions.eq(self.name))
