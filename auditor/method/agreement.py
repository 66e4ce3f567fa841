"""How well an explainer's ranking agrees with sufficiency and necessity, for one row."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from auditor.method.contexts import Contexts
from auditor.method.explainers import Explanation
from auditor.method.feature_sets import Members, rough_scores
from auditor.method.space import Floats

GROUP_SIZES = (2, 3, 4)
WINDOW_PROBES = 64


@dataclass(frozen=True)
class Agreement:
    explainer: str
    neighbourhood: str
    group_size: int
    tau_sufficiency: float | None
    tau_necessity: float | None


def kendall_tau(first: Floats, second: Floats) -> float | None:
    """Tau-b over the places where both have a value; None where either is all ties."""
    known = ~(np.isnan(first) | np.isnan(second))
    a, b = (np.sign(values[known, None] - values[known]) for values in (first, second))
    untied = np.count_nonzero(a) * np.count_nonzero(b)
    return float((a * b).sum() / np.sqrt(untied)) if untied else None


def magnitude(importance: Floats) -> Floats:
    """|importance|, rounded so that a solver's noise around 0 does not break a tie."""
    size = np.abs(importance)
    rounded: Floats = np.round(size / (np.nanmax(size, initial=0) or 1), 10)
    return rounded


def agreement(explanation: Explanation, scores: Floats) -> Agreement:
    """`scores` holds sufficiency and necessity by feature, as two rows."""
    assert explanation.importance is not None
    return _agreement(explanation, 1, magnitude(explanation.importance), scores)


def stability(first: Explanation, second: Explanation) -> float | None:
    assert first.importance is not None and second.importance is not None
    return kendall_tau(magnitude(first.importance), magnitude(second.importance))


def grouped_agreement(contexts: Contexts, explanations: Sequence[Explanation]) -> list[Agreement]:
    """Slide windows over each ranking, score each window as a set, and compare their orders."""
    windows = [
        (explanation, size, its_windows)
        for explanation in explanations
        for size in GROUP_SIZES
        if len(its_windows := _windows(contexts, explanation, size)) > 1
    ]
    sets = list(dict.fromkeys(window for *_, each in windows for window in each))
    if not sets:
        return []
    scores = dict(zip(sets, rough_scores(contexts, sets, WINDOW_PROBES, "windows").T, strict=True))
    return [
        _agreement(
            explanation,
            size,
            -np.arange(len(each), dtype=float),
            np.column_stack([scores[window] for window in each]),
        )
        for explanation, size, each in windows
    ]


def _windows(contexts: Contexts, explanation: Explanation, size: int) -> list[Members]:
    assert explanation.importance is not None
    strength = magnitude(explanation.importance)
    ranked = contexts.audited.alternatives.exist & ~np.isnan(strength)
    order = [j for j in np.argsort(-strength, kind="stable").tolist() if ranked[j]]
    return [tuple(sorted(order[start : start + size])) for start in range(len(order) - size + 1)]


def _agreement(explanation: Explanation, size: int, ranking: Floats, scores: Floats) -> Agreement:
    sufficiency, necessity = (kendall_tau(ranking, values) for values in scores)
    return Agreement(explanation.explainer, explanation.neighbourhood, size, sufficiency, necessity)
