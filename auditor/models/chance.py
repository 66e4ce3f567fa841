"""A model that cannot predict its own reference is most likely being fed wrongly."""

import numpy as np
import pandas as pd

from auditor.data.names import loosely
from auditor.errors import ModelError
from auditor.models.decision import Floats, Ints
from auditor.models.validation import Examination

FEWEST_ROWS = 20
"""An outcome on fewer rows is too rare to judge by."""
SIGNIFICANCE = 0.05


def check_better_than_chance(
    found: Examination, scores: Floats | None, target: "pd.Series[str]"
) -> None:
    """Some class must score higher on the rows of its outcome, by a Mann-Whitney test."""
    from scipy.stats import norm

    counts = target.value_counts()
    outcomes = counts.index[counts >= FEWEST_ROWS]
    if len(outcomes) < 2:
        return
    judged = target.isin(outcomes).to_numpy()
    signal = _indicators(found.decisions, len(found.classes)) if scores is None else scores
    z = _standardised_ranks(signal[judged], outcomes.get_indexer(pd.Index(target[judged])))
    same = np.array([[loosely(each) == loosely(c) for c in found.classes] for each in outcomes])
    # Where the target is in other words than the classes, any pair may belong together.
    pairs = z[same] if same.any(axis=1).all() else z.ravel()
    if pairs.max() < norm.isf(SIGNIFICANCE / len(pairs)):
        raise ModelError(
            f"On its own reference the model predicts {target.name!r} no better than chance; check "
            "the order and units of its columns, and that its classes mean what the target's do, "
            "or add it all the same with --allow-chance."
        )


def _indicators(decisions: Ints, classes: int) -> Floats:
    return np.asarray(decisions[:, None] == np.arange(classes), float)


def _standardised_ranks(signal: Floats, outcomes: Ints) -> Floats:
    """Outcomes by classes: how many standard errors the mean rank lies above that of all rows."""
    ranks = pd.DataFrame(signal).rank()
    sizes, total = np.bincount(outcomes)[:, None], len(outcomes)
    excess = (ranks.groupby(outcomes).mean() - ranks.mean()).to_numpy()
    error = ranks.std().to_numpy() * np.sqrt(1 / sizes - 1 / total)
    return np.asarray(np.divide(excess, error, out=np.zeros(excess.shape), where=error > 0))
