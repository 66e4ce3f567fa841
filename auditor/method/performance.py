"""How decisions and scores compare with outcomes, and with what was logged."""

from dataclasses import dataclass

import numpy as np

from auditor.method.intervals import Estimate, proportion
from auditor.method.points import are_probabilities as are_probabilities
from auditor.method.space import Bools, Floats, Ints

CALIBRATION_BINS = 10
SCORE_NOISE = 1e-6


@dataclass(frozen=True)
class CalibrationBin:
    mean_score: float
    observed: Estimate


@dataclass(frozen=True)
class Performance:
    rows: int
    accuracy: Estimate
    confusion: list[list[int]]
    """Rows by outcome, then by decision."""
    auc: float | None
    brier: float | None
    calibration: list[CalibrationBin]


def performance(
    outcomes: Ints, decisions: Ints, classes: int, scores: Floats | None, focus: int
) -> Performance:
    """The figures on scores are for the class `focus` against the rest."""
    from sklearn.metrics import confusion_matrix, roc_auc_score

    happened = outcomes == focus
    ranked = scores is not None and 0 < happened.sum() < len(happened)
    chances = scores[:, focus] if scores is not None and are_probabilities(scores) else None
    return Performance(
        rows=len(outcomes),
        accuracy=proportion(int((outcomes == decisions).sum()), len(outcomes)),
        confusion=confusion_matrix(outcomes, decisions, labels=range(classes)).tolist(),
        auc=float(roc_auc_score(happened, scores[:, focus]))
        if ranked and scores is not None
        else None,
        brier=None if chances is None else float(np.mean((chances - happened) ** 2)),
        calibration=[] if chances is None else _calibration(chances, happened),
    )


def _calibration(chances: Floats, happened: Bools) -> list[CalibrationBin]:
    count = int(np.clip(len(chances) // 30, 1, CALIBRATION_BINS))
    bins = np.searchsorted(np.quantile(chances, np.arange(1, count) / count), chances)
    members = (bins == each for each in np.unique(bins))
    return [
        CalibrationBin(
            float(chances[own].mean()), proportion(int(happened[own].sum()), int(own.sum()))
        )
        for own in members
    ]


def replay_scores(logged: Floats, scores: Floats, decisions: Ints) -> tuple[Floats, Bools]:
    """The model's score that the log records, and where the two differ by more than rounding.

    A log does not say which class its score is for, so the reading that fits it best is taken.
    """
    own = np.take_along_axis(scores, np.minimum(decisions, scores.shape[1] - 1)[:, None], axis=1)
    readings = np.hstack([scores, own])
    best = readings[:, np.nansum(np.abs(readings - logged[:, None]), axis=0).argmin()]
    return best, np.abs(best - logged) > _last_digit(logged) / 2 + SCORE_NOISE


def _last_digit(logged: Floats) -> Floats:
    """The step of each number's last digit, whether the log keeps places or significant digits."""
    sizes = 10 ** np.ceil(np.log10(np.fmax(np.abs(logged), SCORE_NOISE)))
    steps = np.zeros(len(logged))
    for scale in (np.ones(len(logged)), sizes):
        for step in (scale / 10**digits for digits in range(1, 7)):
            if not (np.abs(logged - step * np.round(logged / step)) > 1e-7 * scale).any():
                steps = np.maximum(steps, step)
                break
    return steps
