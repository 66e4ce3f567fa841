"""Finds the rows of a table that a model refuses."""

import numpy as np
import pandas as pd

from auditor.errors import ModelError, RowsRejectedError
from auditor.method.space import Ints
from auditor.models import Decider

REJECTED = -1
TRIAL_ROWS = 16


def decide_each(decider: Decider, rows: pd.DataFrame) -> tuple[Ints, dict[int, str]]:
    """Each row's decision, or REJECTED; and the reasons, by the labels of the frame's index."""
    decisions = np.full(len(rows), REJECTED)
    reasons: dict[int, str] = {}
    pending = [(0, len(rows))]
    while pending:
        start, stop = pending.pop()
        try:
            decisions[start:stop] = decider.decide(rows.iloc[start:stop])
        except RowsRejectedError as error:
            if stop - start == len(rows) > TRIAL_ROWS:
                _refuse_a_misfit(decider, rows)
            if stop - start > 1:
                pending += [((start + stop) // 2, stop), (start, (start + stop) // 2)]
            else:
                reasons[rows.index[start]] = str(error)
    return decisions, reasons


def _refuse_a_misfit(decider: Decider, rows: pd.DataFrame) -> None:
    trial = rows.iloc[np.linspace(0, len(rows) - 1, TRIAL_ROWS).astype(int)]
    decisions, reasons = decide_each(decider, trial)
    if (decisions == REJECTED).all():
        raise ModelError(reasons[trial.index[0]]) from None
