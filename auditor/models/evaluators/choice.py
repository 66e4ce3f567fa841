"""Picks the fastest evaluator that covers a model and passes a spot check against it."""

import logging
import warnings

import numpy as np

from auditor.data.codebook import Codebook
from auditor.method.space import Space
from auditor.models.decision import Decider
from auditor.models.evaluators.base import Evaluator, UnsupportedError, WholeModel
from auditor.models.evaluators.encoding import spot_check_rows
from auditor.models.evaluators.last_step import LastStep
from auditor.models.evaluators.linear import Linear
from auditor.models.evaluators.trees.evaluator import Trees

log = logging.getLogger(__name__)

FASTEST_FIRST = (Linear, Trees, LastStep)


def choose_evaluator(decider: Decider, codebook: Codebook) -> Evaluator:
    """An evaluator for rows of this codebook; at worst, the whole model."""
    whole = WholeModel(decider, codebook.decode)
    for kind in FASTEST_FIRST:
        try:
            with warnings.catch_warnings(action="ignore"):
                evaluator = kind(whole, codebook.space)
                if _answers_alike(evaluator, whole, codebook.space):
                    return evaluator
            failure = "failed its spot check against the model"
        except UnsupportedError as reason:
            log.debug("The %s evaluator does not cover this model: %s.", kind.name, reason)
            continue
        except Exception as error:  # Without its message, in which a library may quote a record.
            failure = f"could not be built ({type(error).__name__})"
        log.warning(
            "The %s evaluator %s. The run is slower, with the same results.", kind.name, failure
        )
    return whole


def _answers_alike(evaluator: Evaluator, whole: WholeModel, space: Space) -> bool:
    rows = spot_check_rows(space)
    # A model's last digits may depend on the batch, and so may its decision on an exact tie.
    differing = rows[evaluator.decide(rows) != whole.decide(rows)]
    if len(differing) and not np.array_equal(evaluator.decide(differing), whole.decide(differing)):
        return False
    return not whole.decider.has_scores or np.allclose(
        evaluator.score(rows), whole.score(rows), evaluator.rounding, evaluator.rounding
    )
