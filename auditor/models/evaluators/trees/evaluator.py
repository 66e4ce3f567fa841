"""Decisions from a proxy's scores, except where rounding could tip them."""

from copy import copy
from functools import cached_property
from threading import Lock

import numpy as np

from auditor.method.space import Codes, Floats, Ints, Space
from auditor.models.evaluators.base import Evaluator, UnsupportedError, WholeModel
from auditor.models.evaluators.encoding import spot_check_rows
from auditor.models.evaluators.trees.bins import Bins
from auditor.models.evaluators.trees.ensemble import Matrix
from auditor.models.evaluators.trees.equivalents import Equivalents
from auditor.models.evaluators.trees.proxy import ensembles_in, including, proxy_for

CHEAP_STEPS, STEPS_FOR_A_VALUE = 250, 4
"""About what it takes to look for a row among earlier ones."""

# A call of the whole model changes the process's warning filters and thread pools while it lasts.
_ONE_AT_A_TIME = Lock()


class Trees(Evaluator):
    """Threads can share it."""

    name = "trees"

    def __init__(self, whole: WholeModel, space: Space) -> None:
        decider, model, policy = whole.decider, whole.decider.model, whole.decider.policy
        if not decider.has_scores:
            raise UnsupportedError("it gives no scores")
        trained = getattr(model, "booster", model.estimator)  # LightGBM's has no wrapper.
        self.proxy = proxy_for(trained, whole.as_input, space)
        self._whole, self._space = whole, space
        ensembles = ensembles_in(self.proxy)
        self.rounding = max(each.rounding for each in ensembles)
        cost = sum(own.cost for each in ensembles for own in each.groups)
        self.is_cheap = cost < CHEAP_STEPS + STEPS_FOR_A_VALUE * space.width
        held = model.threshold if policy.threshold is None or policy.built_in else None
        positive, threshold = held or (str(policy.positive), policy.threshold)
        self._threshold = (
            None if threshold is None else (decider.classes.index(positive), threshold)
        )

        # Where the last digits are not the model's, a result could depend on the evaluator.
        rows = spot_check_rows(space)
        difference = np.abs(self._scores(rows) - whole.score(rows)).max()
        self._leaves_scores_to_model = 0 < difference <= self.rounding

    def decide(self, rows: Codes) -> Ints:
        decisions, leads = self._decisions(self._scores(rows))
        if (close := leads < self.rounding).any():
            with _ONE_AT_A_TIME:
                decisions[close] = self._whole.decide(rows[close])
        return decisions

    def score(self, rows: Codes) -> Floats:
        if self._leaves_scores_to_model:
            with _ONE_AT_A_TIME:
                return self._whole.score(rows)
        return self._scores(rows).astype(np.float64, copy=False)

    def alike(self, rows: Codes) -> Codes:
        # A part of a formula also acts through its result.
        return rows if self._space.derived else self._equivalents.first(self._bins(), rows)

    def including(self, whole: WholeModel, space: Space) -> Evaluator:
        wider = copy(self)
        wider.proxy, wider._whole = including(self.proxy, whole, space), whole
        if not space.derived:
            wider._equivalents = self._equivalents
        return wider

    @cached_property
    def _equivalents(self) -> Equivalents:
        return Equivalents(self._bins(), self._space)

    def _bins(self) -> list[Bins]:
        return [group.bins for each in ensembles_in(self.proxy) for group in each.groups]

    def _scores(self, rows: Codes) -> Matrix:
        self._whole.decider.count(len(rows))
        scores: Matrix = getattr(self.proxy, str(self._whole.decider.model.score_method))(rows)
        return np.column_stack([-scores, scores]) if scores.ndim == 1 else scores

    def _decisions(self, scores: Matrix) -> tuple[Ints, Matrix]:
        """Each row's decision, and how far its scores would have to move to change it."""
        if self._threshold is None:
            return _highest(scores)
        positive, threshold = self._threshold
        others = np.delete(np.arange(scores.shape[1]), positive)
        runner_up, lead = _highest(scores[:, others])
        excess = scores[:, positive] - threshold
        decisions = np.where(excess >= 0, positive, others[runner_up])
        return decisions, np.where(excess >= 0, excess, np.minimum(-excess, lead))


def _highest(scores: Matrix) -> tuple[Ints, Matrix]:
    """The first of each row's highest scores, and half of its lead over the next."""
    winners, best = np.zeros(len(scores), np.intp), scores[:, 0]
    second = np.full_like(best, -np.inf)
    for index, column in enumerate(scores.T[1:], 1):  # NumPy is slow along short rows.
        winners = np.where(column > best, index, winners)
        best, second = np.maximum(best, column), np.maximum(second, np.minimum(best, column))
    return winners, (best - second) / 2
