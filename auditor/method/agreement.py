"""How well an explainer's ranking agrees with the scores, for one row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import isnan

import numpy as np

from auditor.method.contexts import Contexts
from auditor.method.explainers import Explanation
from auditor.method.feature_sets import Members, rough_scores
from auditor.method.jit import compiled
from auditor.method.reversal import Reversal
from auditor.method.scores import FeatureScores, influence_values, score_values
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
    tau_influence: float | None = None
    """Unlike the two above it heeds signs. This and the reversals are for single features only."""
    reversal_2: float | None = None
    reversal_4: float | None = None


def kendall_tau(first: Floats, second: Floats) -> float | None:
    """Tau-b over the places where both have a value; None where either is all ties."""
    tau = _tau(np.ascontiguousarray(first, float), np.ascontiguousarray(second, float))
    return None if isnan(tau) else tau


@compiled
def _tau(first: Floats, second: Floats) -> float:
    balance = first_untied = second_untied = 0.0
    for later in range(len(first)):
        for earlier in range(later):
            one, two = (
                np.sign(first[later] - first[earlier]),
                np.sign(second[later] - second[earlier]),
            )
            if not np.isnan(one * two):
                balance += one * two
                first_untied += abs(one)
                second_untied += abs(two)
    return float(balance / np.sqrt(first_untied * second_untied))


def _rounded(values: Floats) -> Floats:
    """Rounded, so that a solver's noise around 0 does not break a tie."""
    return np.asarray(values / (np.fmax.reduce(np.abs(values), initial=0) or 1)).round(10)


def magnitude(importance: Floats) -> Floats:
    return np.abs(_rounded(importance))


def strongest(explanation: Explanation) -> list[int]:
    """The features that it says work toward the decision, in its order."""
    signed = _rounded(explanation.signed)
    return [j for j in np.argsort(-signed, kind="stable").tolist() if signed[j] > 0]


def agreement(
    explanation: Explanation, scores: Sequence[FeatureScores], reversal: Reversal | None
) -> Agreement:
    assert explanation.importance is not None
    by_size = _agreement(explanation, 1, magnitude(explanation.importance), score_values(scores))
    if np.isnan(explanation.signed).all():
        return by_size
    return replace(
        by_size,
        tau_influence=kendall_tau(_rounded(explanation.signed), _rounded(influence_values(scores))),
        reversal_2=reversal.at_2 if reversal else None,
        reversal_4=reversal.at_4 if reversal else None,
    )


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
