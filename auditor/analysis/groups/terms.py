"""A model's classes as two: adverse and favourable."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from auditor.method.space import Bools, Floats, Ints
from auditor.store.records import StoredModel


@dataclass(frozen=True)
class Terms:
    adverse: str
    favourable: str
    index: int
    """Of the class that is set against the rest."""
    declared: bool
    """Whether that is the adverse class. With none declared, the positive one is favourable."""

    @classmethod
    def of(cls, model: StoredModel) -> "Terms":
        policy, classes = model.policy, list(model.classes)
        own = policy.adverse or policy.positive or classes[-1]
        others = [name for name in classes if name != own]
        rest = others[0] if len(others) == 1 else f"other than {own}"
        adverse, favourable = (own, rest) if policy.adverse else (rest, own)
        return cls(adverse, favourable, classes.index(own), bool(policy.adverse))

    def is_adverse(self, classes: Ints) -> Bools:
        return np.asarray((classes == self.index) == self.declared)

    def is_named_adverse(self, decisions: "pd.Series[str]") -> Bools:
        own = self.adverse if self.declared else self.favourable
        return np.asarray(decisions.eq(own) == self.declared)

    def adverse_scores(self, scores: Floats, are_probabilities: bool) -> Floats:
        own = scores[:, self.index]
        return own if self.declared else are_probabilities - own
