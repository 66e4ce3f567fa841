"""From rows of a table to their decisions, influence and principal reasons."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from auditor.data.codebook import Codebook
from auditor.engine.registered import RegisteredModel
from auditor.errors import RowsRejectedError
from auditor.method.audited_row import DrawCache
from auditor.method.draws import DRAWS
from auditor.method.many_rows import Explained, ManyRows
from auditor.method.space import Codes, Ints
from auditor.models import Decider
from auditor.models.evaluators import Evaluator, choose_evaluator
from auditor.models.evaluators.base import UnsupportedError, WholeModel
from auditor.models.rejections import REJECTED, decide_each
from auditor.settings import Settings

FEWEST_FOR_AN_EVALUATOR = 20
"""Fewer rows with new values are over before another evaluator is built."""
WARM_UP_SECONDS = 3
MOST_IN_A_TASK, FEWEST_IN_A_TASK, TASKS = 5000, 500, 8


class Reasoned(NamedTuple):
    """One row, which has this `place` in `explained`."""

    codebook: Codebook
    row: Codes
    decision: int
    explained: Explained
    place: int

    @property
    def reasons(self) -> tuple[int, ...]:
        return self.explained.reasons[self.place]


class Unexplained(NamedTuple):
    """The model rejects the row, or else a synthetic row that holds one of its values."""

    decision: int


class ReasonFinder:
    def __init__(self, model: RegisteredModel, decider: Decider, settings: Settings) -> None:
        self.model, self.decider, self.threads = model, decider, ThreadpoolController()
        with self.threads.limit(limits=1):
            self.evaluator = choose_evaluator(decider, model.codebook)
        space, score = model.codebook.space, self.evaluator.score if decider.has_scores else None
        draws = DRAWS[settings.draws](space)
        cache = DrawCache(space, draws, self.evaluator.decide, score, settings.seed)
        self.many = ManyRows(cache, settings.locality)

    def find(self, inputs: pd.DataFrame) -> Sequence[Reasoned | Unexplained]:
        """For each row of a table that was read."""
        # One thread: workers do not crowd the cores, and sums come out the same in each of them.
        with self.threads.limit(limits=1):
            found = self._find(inputs)
        self.model.check_still_served(self.decider)
        return found

    def warm_up(self) -> None:
        """Do now what would hold up the first rows to come."""
        codebook, decisions = self.model.codebook, self.model.answers["decision"].to_numpy()
        decisions, first = np.unique(decisions, return_index=True)
        self.find(
            self.model.stored_rows([codebook.cells(row) for row in codebook.reference[first]])
        )
        if not isinstance(self.evaluator, WholeModel):  # Which may be paid for by the row.
            deadline = time.process_time() + WARM_UP_SECONDS
            with self.threads.limit(limits=1):
                for _ in self.many.ask_ahead(decisions.tolist(), self.evaluator.alike):
                    if time.process_time() > deadline:
                        break

    def _find(self, inputs: pd.DataFrame) -> list[Reasoned | Unexplained]:
        codebook, rows = self.model.codebook.including(inputs)
        whole = WholeModel(self.decider, codebook.decode)
        with suppress(UnsupportedError, RowsRejectedError):
            evaluator = self.evaluator
            if codebook is not self.model.codebook:
                evaluator = evaluator.including(whole, codebook.space)
            return self._explain(codebook, evaluator, rows, evaluator.decide(rows))

        decisions = decide_each(self.decider, self.model.for_model(inputs))[0]
        if not (accepted := decisions != REJECTED).all():
            found = iter(self._find(inputs[accepted]) if accepted.any() else [])
            return [next(found) if each else Unexplained(REJECTED) for each in accepted]
        are_few = len(rows) < FEWEST_FOR_AN_EVALUATOR
        evaluator = whole if are_few else choose_evaluator(self.decider, codebook)
        for decision in np.unique(decisions).tolist():
            self.many.contexts(decision)  # If the model rejects these, no row is at fault.
        return self._explain_each(codebook, evaluator, rows, decisions)

    def _explain_each(
        self, codebook: Codebook, evaluator: Evaluator, rows: Codes, decisions: Ints
    ) -> list[Reasoned | Unexplained]:
        try:
            return self._explain(codebook, evaluator, rows, decisions)
        except RowsRejectedError:
            if len(rows) == 1:
                return [Unexplained(int(decisions[0]))]
        halves = zip(np.array_split(rows, 2), np.array_split(decisions, 2), strict=True)
        return [row for half in halves for row in self._explain_each(codebook, evaluator, *half)]

    def _explain(
        self, codebook: Codebook, evaluator: Evaluator, rows: Codes, decisions: Ints
    ) -> list[Reasoned | Unexplained]:
        score = evaluator.score if self.decider.has_scores else None
        wider = self.many.cache.including(codebook.space, evaluator.decide, score)
        found = {
            place: Reasoned(codebook, rows[place], int(decisions[place]), explained, index)
            for explained in self.many.explain(wider, rows, decisions, evaluator.alike)
            for index, place in enumerate(explained.places.tolist())
        }
        return [found[place] for place in range(len(rows))]


def task_size(rows: int) -> int:
    """Enough tasks to share among workers, each large enough to be worth an evaluator."""
    return int(np.clip(-(-rows // TASKS), FEWEST_IN_A_TASK, MOST_IN_A_TASK))
