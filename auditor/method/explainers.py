"""The three explainers, each on neighbourhoods that it is given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from auditor.method.audited_row import AuditedRow
from auditor.method.batching import distinct, split_like
from auditor.method.neighbourhoods import MIXES, SIZE, Neighbourhood
from auditor.method.shapley import shapley_by_row
from auditor.method.space import Codes, Floats

STANDARD = "standard"
"""In place of a neighbourhood's name: what the explainer does when left to itself."""


@dataclass(frozen=True)
class Explanation:
    explainer: str
    neighbourhood: str
    importance: Floats | None
    """By feature; None where `failure` says why there is no explanation."""
    failure: str | None = None
    fit: float | None = None
    """The weighted R² of a local linear fit."""
    contribution: Floats | None = None
    """What each value did toward the decision, where `importance` does not already say so."""

    @property
    def signed(self) -> Floats:
        """By feature, positive toward the decision, and NaN for one that is left out."""
        signed = self.importance if self.contribution is None else self.contribution
        assert signed is not None
        return signed


def imported(name: str, values: Floats, toward: int, decision: int, classes: int) -> Explanation:
    """A user's attributions, of which positive ones work toward the class `toward`.

    Among several classes, what works against one says nothing of another, so they get no sign.
    """
    turn = 1 if toward == decision else -1 if classes == 2 else np.nan
    return Explanation(name, STANDARD, values, contribution=turn * values)


@dataclass(frozen=True)
class Explainer:
    explain: Callable[[AuditedRow, Sequence[Neighbourhood], np.random.Generator], list[Explanation]]
    """Gets all the neighbourhoods of a generator at once, to share work between them."""
    mixes: tuple[str, ...]


def shap(
    audited: AuditedRow, neighbourhoods: Sequence[Neighbourhood], rng: np.random.Generator
) -> list[Explanation]:
    """Shapley values with each neighbourhood as the background; a shared row is solved once."""
    rows = np.concatenate([each.rows for each in neighbourhoods])
    first, inverse = distinct(rows)
    # A short background gets the effort of a full one, so that its values are as precise.
    pairs = -(-SIZE // len(first))
    values = shapley_by_row(audited.output, audited.base, rows[first], pairs, rng)[inverse]
    parts = split_like(values, (each.rows for each in neighbourhoods))
    return [
        Explanation("shap", each.name, _without_derived(audited, part.mean(axis=0)))
        for each, part in zip(neighbourhoods, parts, strict=True)
    ]


def _without_derived(audited: AuditedRow, values: Floats) -> Floats:
    """In a neighbourhood a derived feature follows its parts, and they get the credit."""
    return np.where(audited.space.is_derived, np.nan, values)


def lime(
    audited: AuditedRow, neighbourhoods: Sequence[Neighbourhood], _: np.random.Generator
) -> list[Explanation]:
    """The lime library's fit: ridge regression, weighted by its kernel around the audited row."""
    samples = [np.concatenate([audited.base[None], each.rows]) for each in neighbourhoods]
    targets = split_like(audited.output(np.concatenate(samples)), samples)
    return [
        _linear_fit(audited, each.name, lime_design(audited, rows), target)
        for each, rows, target in zip(neighbourhoods, samples, targets, strict=True)
    ]


def lime_design(audited: AuditedRow, rows: Codes) -> Floats:
    """Numbers standardised; a category is 1 where it is the audited row's."""
    design: Floats = (rows == audited.base).astype(float)
    for feature, scaled in audited.cache.standardised.items():
        design[:, feature] = scaled[rows[:, feature]]
    return design


def _linear_fit(
    audited: AuditedRow, neighbourhood: str, design: Floats, target: Floats
) -> Explanation:
    if not np.ptp(target):
        return Explanation("lime", neighbourhood, None, "the output is the same on every row")
    above_average = design[0] - design.mean(axis=0)
    kernel_width, offsets = 0.75 * np.sqrt(design.shape[1]), design - design[0]
    weights = np.exp(-np.vecdot(offsets, offsets) / (2 * kernel_width**2))
    design, target = (each - weights @ each / weights.sum() for each in (design, target))
    weighted = design.T * weights
    slopes = np.linalg.solve(weighted @ design + np.eye(design.shape[1]), weighted @ target)
    total, residual = weights @ target**2, weights @ (target - design @ slopes) ** 2
    fit = float(1 - residual / total) if total > 0 else None
    slopes = _without_derived(audited, slopes)
    return Explanation("lime", neighbourhood, slopes, fit=fit, contribution=slopes * above_average)


def dice(
    audited: AuditedRow, neighbourhoods: Sequence[Neighbourhood], _: np.random.Generator
) -> list[Explanation]:
    """The share of the counterfactuals in which each feature differs from the audited row.

    It has no sign, but ranks as one would: what has to change is what holds the decision.
    """
    return [
        Explanation(
            "dice", each.name, _without_derived(audited, (each.rows != audited.base).mean(axis=0))
        )
        for each in neighbourhoods
    ]


EXPLAINERS = {
    "shap": Explainer(shap, tuple(MIXES)),
    "lime": Explainer(lime, tuple(mix for mix in MIXES if mix not in ("inside", "outside"))),
    "dice": Explainer(dice, ("outside",)),
}

ORDINARY = (("shap", "perturb_outside"), ("lime", "perturb_balanced"), ("dice", "perturb_outside"))
"""What every run computes: each explainer on the neighbourhood that the paper found best."""
