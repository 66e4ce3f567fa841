"""Fast, exact stand-ins for a model, on rows of codes."""

from auditor.models.evaluators.base import Evaluator, WholeModel
from auditor.models.evaluators.choice import choose_evaluator

__all__ = ["Evaluator", "WholeModel", "choose_evaluator"]
