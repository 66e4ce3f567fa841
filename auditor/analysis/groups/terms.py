"""A model's classes as two: adverse and favourable."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from auditor.method.space import Bools, Floats, Ints
from auditor.store.records import OTHER_THAN, StoredModel


@dataclass(frozen=True)
class ClassTerms:
    adverse: str
    favourable: str
    """Both in the firm's words."""
    counted: str
    """The favourable one as the model names it, which is how a run stores it."""
    name: str
    index: int
    """Of the class that is set against the rest."""
    declared: bool
    """Whether that is the adverse class. With none declared, the positive one is favourable."""

    @classmethod
    def of(cls, model: StoredModel) -> "ClassTerms":
        policy, classes = model.policy, list(model.classes)
        own = model.watched_class
        others = [name for name in classes if name != own]
        rest = others[0] if len(others) == 1 else f"{OTHER_THAN}{own}"
        adverse, favourable = (own, rest) if policy.adverse else (rest, own)
        words = model.say_class(adverse), model.say_class(favourable)
        return cls(*words, favourable, own, classes.index(own), bool(policy.adverse))

    def is_adverse(self, classes: Ints) -> Bools:
        return np.asarray((classes == self.index) == self.declared)

    def is_named_adverse(self, decisions: "pd.Series[str]") -> Bools:
        return np.asarray(decisions.eq(self.name) == self.declared)

    def adverse_scores(self, scores: Floats, are_probabilities: bool) -> Floats:
        own = scores[:, self.index]
        return own if self.declared else are_probabilities - own
