"""The decision policy, which a model is added with and stored with."""

import math
from collections.abc import Sequence

from pydantic import BaseModel

from auditor.errors import UsageError


class Policy(BaseModel, frozen=True):
    """How a model's answers become decisions. `examine` fills in the last two fields."""

    positive: str | None = None
    threshold: float | None = None
    """The decision is `positive` where its score is at least this."""
    adverse: str | None = None
    worst_to_best: tuple[str, ...] = ()
    """Every class, as a person would rank them."""
    missing: float | None = None
    """The number that the model is told to take for a missing value."""
    built_in: bool = False
    """The threshold is held inside the estimator, whose own `predict` applies it."""
    labels_only: bool = False

    def positive_among(self, classes: Sequence[str]) -> str:
        """By the libraries' convention, a single score or attribution is for the last class."""
        return self.positive or classes[-1]

    def focus_among(self, classes: Sequence[str]) -> str:
        """Rates, errors and curves are of this class, which is adverse only if declared so."""
        return self.adverse or self.positive_among(classes)

    def sought(self, decision: str, classes: Sequence[str]) -> list[str]:
        """What a change may lead to: a class known to be better; with none adverse, any other."""
        if decision in self.worst_to_best:
            return list(self.worst_to_best[self.worst_to_best.index(decision) + 1 :])
        return [each for each in classes if each != decision and self.adverse in (None, decision)]


def parse_missing(given: float | str | None) -> float | None:
    """None where nothing was said, and where it was said that only a blank is missing."""
    if given is None or str(given).casefold() in ("none", "nan"):
        return None
    try:
        if math.isfinite(number := float(given)):
            return number
    except (TypeError, ValueError):
        pass
    raise UsageError(f"--missing takes a number or the word none, not {given!r}.")
