"""Everything that is computed for one audited row."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from auditor.method.agreement import (
    Agreement,
    agreement,
    grouped_agreement,
    kendall_tau,
    magnitude,
)
from auditor.method.bench import Case
from auditor.method.contexts import find_contexts, fresh_contexts
from auditor.method.explainers import EXPLAINERS, ORDINARY, Explainer, Explanation
from auditor.method.neighbourhoods import (
    GENERATORS,
    MIXES,
    Generator,
    Neighbourhood,
    build_neighbourhoods,
    neighbourhood_name,
)
from auditor.method.ranking import Cell
from auditor.method.recourse import Freedom, find_changes
from auditor.method.regulation_b import ComparisonGroup, shortfalls
from auditor.method.rules import Miner, RuleSearch, Unseen, find_rules, unseen_combinations
from auditor.method.scores import Scores, principal_reasons, score_features, score_values
from auditor.method.sets import FeatureSet, smallest_sets
from auditor.method.shapley import Output
from auditor.method.space import Codes
from auditor.method.stock import stock_explanations


@dataclass(frozen=True)
class Plan:
    """What is computed for every row of a run."""

    miner: Miner
    freedoms: Sequence[Freedom | None]
    precision: float = 0.05
    locality: float = 0.25
    explain_score: bool = False
    max_strength: int = 4
    grid: Sequence[Cell] = ORDINARY
    grouped: Sequence[Cell] = ()
    explainers: Mapping[str, Explainer] = field(default_factory=lambda: EXPLAINERS)
    generators: Mapping[str, Generator] = field(default_factory=lambda: GENERATORS)
    adverse: int | None = None
    comparison_groups: Mapping[str, ComparisonGroup] = field(default_factory=dict)
    probabilities: bool = True


@dataclass(frozen=True)
class Extras:
    """What only some rows get."""

    stock: bool = False
    ceiling: bool = False
    stability: bool = False
    imported: Sequence[Explanation] = ()


@dataclass(frozen=True)
class Audit:
    locality: float
    scores: tuple[Scores, ...]
    reasons: tuple[int, ...]
    sets: tuple[FeatureSet, ...]
    neighbourhoods: list[Neighbourhood]
    explanations: list[Explanation]
    agreement: list[Agreement]
    ceiling: tuple[float | None, ...]
    """For sufficiency and for necessity: tau between two independent estimates."""
    stability: dict[Cell, float | None]
    """Tau between an explainer's rankings under two seeds."""
    rules: RuleSearch
    unseen: tuple[Unseen, ...]
    changes: Codes
    model_rows: int


def audit(case: Case, plan: Plan, extras: Extras) -> Audit:
    contexts = find_contexts(case, plan.locality)
    fresh = fresh_contexts(contexts)
    scores = score_features(contexts, plan.precision)
    values = score_values(scores)
    sets = smallest_sets(contexts, fresh, scores)

    neighbourhoods, explanations = _explain(case, plan, extras.stock, "first")
    if case.decision == plan.adverse and plan.comparison_groups:
        explanations += shortfalls(case, plan.comparison_groups, plan.probabilities)
    explanations += extras.imported
    explained = _by_cell(explanations)
    grouped = [explained[cell] for cell in plan.grouped if cell in explained]

    ceiling: tuple[float | None, ...] = (None, None)
    if extras.ceiling:
        again = score_values(score_features(fresh, plan.precision))
        ceiling = tuple(map(kendall_tau, values, again))
    reseeded = _explain(case, plan, extras.stock, "second")[1] if extras.stability else []

    return Audit(
        locality=contexts.locality,
        scores=scores,
        reasons=principal_reasons(scores),
        sets=sets,
        neighbourhoods=neighbourhoods,
        explanations=explanations,
        agreement=[
            *(agreement(each, values) for each in explained.values()),
            *grouped_agreement(contexts, grouped),
        ],
        ceiling=ceiling,
        stability={
            cell: _rank_correlation(explained[cell], each)
            for cell, each in _by_cell(reseeded).items()
            if cell in explained
        },
        rules=find_rules(
            plan.miner,
            case.row,
            case.decision,
            max_strength=plan.max_strength,
            inside=case.inside,
            rng=case.rng("rules"),
        ),
        unseen=unseen_combinations(plan.miner, case.row),
        changes=find_changes(case, plan.freedoms),
        model_rows=case.model_rows,
    )


def _by_cell(explanations: Sequence[Explanation]) -> dict[Cell, Explanation]:
    return {(e.explainer, e.neighbourhood): e for e in explanations if e.importance is not None}


def _rank_correlation(first: Explanation, second: Explanation) -> float | None:
    assert first.importance is not None and second.importance is not None
    return kendall_tau(magnitude(first.importance), magnitude(second.importance))


def _explain(
    case: Case, plan: Plan, stock: bool, attempt: str
) -> tuple[list[Neighbourhood], list[Explanation]]:
    output: Output = (
        case.score if plan.explain_score else lambda rows: case.inside(rows).astype(np.float64)
    )
    wanted = {neighbourhood for _, neighbourhood in plan.grid}
    neighbourhoods: list[Neighbourhood] = []
    explanations: list[Explanation] = []
    for name, generator in plan.generators.items():
        if mixes := [mix for mix in MIXES if neighbourhood_name(name, mix) in wanted]:
            purpose = f"{attempt} {name}"
            built = build_neighbourhoods(case, name, generator, mixes, case.rng(purpose))
            neighbourhoods += built
            explanations += _explain_on(case, plan, output, built, purpose)
    if stock:
        explanations += stock_explanations(case, output, attempt)
    return neighbourhoods, explanations


def _explain_on(
    case: Case, plan: Plan, output: Output, built: Sequence[Neighbourhood], purpose: str
) -> Iterator[Explanation]:
    for name, explainer in plan.explainers.items():
        asked = [each for each in built if (name, each.name) in plan.grid]
        if filled := [each for each in asked if len(each.rows)]:
            yield from explainer.explain(case, output, filled, case.rng(f"{purpose} {name}"))
        for each in asked:
            if not len(each.rows):
                yield Explanation(name, each.name, None, "no candidate met the class mix")
