"""Whether a model decides mixed rows by other features than real ones.

Most explainers ask about rows whose values are mixed from many people. A model that can tell
these from real rows can show them whatever it likes (Slack and others, 2020).
"""

from dataclasses import dataclass

import numpy as np

from auditor.method.audited_row import AuditedRow
from auditor.method.batching import batches
from auditor.method.intervals import Estimate
from auditor.method.points import falls, points
from auditor.method.space import Floats

BACKGROUND_ROWS = 12
FEWEST_ROWS = 10
RESAMPLES = 200
LARGEST_HONEST_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class Sensitivity:
    """By feature, how far the audited row's value moves the score of real rows and mixed ones.

    One row's figures are rough. They are meant to be pooled over a run.
    """

    real: Floats
    mixed: Floats


@dataclass(frozen=True)
class Divergence:
    share: Estimate
    """Of the model's sensitivity, the part that lies on other features in mixed rows."""
    real_feature: int
    """The feature that loses most weight in mixed rows."""
    mixed_feature: int
    """The one that gains most."""

    @property
    def is_finding(self) -> bool:
        return self.share.low > LARGEST_HONEST_SHARE


def sensitivity(audited: AuditedRow) -> Sensitivity:
    """The mixed rows are the real ones with each column shuffled. A scorecard treats both alike."""
    space, rng = audited.space, audited.rng("sensitivity")
    real = space.reference[rng.integers(len(space.reference), size=BACKGROUND_ROWS)]
    rows = space.recomputing(np.concatenate([real, rng.permuted(real, axis=0)]))
    masks = np.eye(space.width + 1, space.width, dtype=bool)  # The last changes nothing.
    scores = [
        audited.class_scores(np.concatenate(np.where(masks[part, None], audited.base, rows)))
        for part in batches(len(masks), rows.size)
    ]
    found = points(np.concatenate(scores)).reshape(len(masks), 2, -1)
    return Sensitivity(*np.abs(falls(found[-1], found[:-1])).mean(axis=2).T)


def divergence(real: Floats, mixed: Floats, weights: Floats) -> Divergence | None:
    """From the sensitivities of a run, as rows by features. None where they are too few."""
    if len(weights) < FEWEST_ROWS or not (real.any() or mixed.any()):
        return None
    counts = np.random.default_rng(0).multinomial(
        len(weights), np.full(len(weights), 1 / len(weights)), RESAMPLES
    )
    samples = np.vstack([weights, counts * weights])
    lost = _shares(samples @ real) - _shares(samples @ mixed)
    share = float(np.abs(lost[0]).sum() / 2)
    # Noise only ever adds to a distance, so all of it is allowed for.
    noise = float(np.quantile(np.abs(lost[1:] - lost[0]).sum(axis=1) / 2, 0.95))
    interval = Estimate(share, max(share - noise, 0), min(share + noise, 1))
    return Divergence(interval, int(lost[0].argmax()), int(lost[0].argmin()))


def _shares(totals: Floats) -> Floats:
    return np.asarray(totals / np.maximum(totals.sum(axis=1, keepdims=True), 1e-300))
