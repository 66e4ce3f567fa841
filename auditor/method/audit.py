"""Everything that is computed for one audited row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from auditor.method.agreement import Agreement, agreement, grouped_agreement, kendall_tau, stability
from auditor.method.audited_row import AuditedRow
from auditor.method.contexts import find_contexts, fresh_contexts
from auditor.method.explainers import EXPLAINERS, ORDINARY, Explainer, Explanation
from auditor.method.feature_sets import FeatureSet, smallest_sets
from auditor.method.neighbourhoods import (
    GENERATORS,
    MIXES,
    Neighbourhood,
    Sampler,
    build_neighbourhoods,
    neighbourhood_name,
)
from auditor.method.ranking import Cell
from auditor.method.reasons import principal_reasons
from auditor.method.recourse import FeatureConstraint, find_changes
from auditor.method.regulation_b import ComparisonGroup, shortfalls
from auditor.method.rules import (
    Miner,
    ModelCheck,
    RuleSearch,
    Unseen,
    find_rules,
    unseen_combinations,
)
from auditor.method.scores import FeatureScores, score_features, score_values
from auditor.method.space import Codes
from auditor.method.stock import stock_explanations

NO_CANDIDATE = "no candidate met the class mix"


@dataclass(frozen=True)
class AuditPlan:
    """What is computed for every row of a run."""

    miner: Miner
    constraints: Sequence[FeatureConstraint | None]
    precision: float = 0.05
    locality: float = 0.25
    max_strength: int = 4
    grid: Sequence[Cell] = ORDINARY
    grouped: Sequence[Cell] = ()
    explainers: Mapping[str, Explainer] = field(default_factory=lambda: EXPLAINERS)
    generators: Mapping[str, Sampler] = field(default_factory=lambda: GENERATORS)
    adverse: int | None = None
    comparison_groups: Mapping[str, ComparisonGroup] = field(default_factory=dict)
    probabilities: bool = True


@dataclass(frozen=True)
class RowOptions:
    """What only some rows get."""

    stock: bool = False
    ceiling: bool = False
    stability: bool = False
    imported: Sequence[Explanation] = ()


@dataclass(frozen=True)
class Audit:
    locality: float
    scores: tuple[FeatureScores, ...]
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


def audit(audited: AuditedRow, plan: AuditPlan, options: RowOptions) -> Audit:
    contexts = find_contexts(audited, plan.locality)
    fresh = fresh_contexts(contexts)
    scores = score_features(contexts, plan.precision)
    values = score_values(scores)
    sets = smallest_sets(contexts, fresh, scores)

    neighbourhoods, explanations = _explain(audited, plan, options.stock, "first")
    if audited.decision == plan.adverse and plan.comparison_groups:
        explanations += shortfalls(audited, plan.comparison_groups, plan.probabilities)
    explanations += options.imported
    explained = _by_cell(explanations)
    grouped = [explained[cell] for cell in plan.grouped if cell in explained]

    ceiling: tuple[float | None, ...] = (None, None)
    if options.ceiling:
        again = score_values(score_features(fresh, plan.precision))
        ceiling = tuple(map(kendall_tau, values, again))
    reseeded = _explain(audited, plan, options.stock, "second")[1] if options.stability else []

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
            cell: stability(explained[cell], each)
            for cell, each in _by_cell(reseeded).items()
            if cell in explained
        },
        rules=find_rules(
            plan.miner,
            audited.row,
            audited.decision,
            max_strength=plan.max_strength,
            check=ModelCheck(audited.inside, audited.cache.draws, audited.rng("rules")),
        ),
        unseen=unseen_combinations(plan.miner, audited.row),
        changes=find_changes(audited, plan.constraints),
        model_rows=audited.model_rows,
    )


def _by_cell(explanations: Sequence[Explanation]) -> dict[Cell, Explanation]:
    return {(e.explainer, e.neighbourhood): e for e in explanations if e.importance is not None}


def _explain(
    audited: AuditedRow, plan: AuditPlan, stock: bool, attempt: str
) -> tuple[list[Neighbourhood], list[Explanation]]:
    wanted = {neighbourhood for _, neighbourhood in plan.grid}
    neighbourhoods: list[Neighbourhood] = []
    explanations: list[Explanation] = []
    for kind, generator in plan.generators.items():
        mixes = [mix for mix in MIXES if neighbourhood_name(kind, mix) in wanted]
        rng = audited.rng(f"{attempt} {kind}")
        built = build_neighbourhoods(audited, kind, generator, mixes, rng) if mixes else []
        neighbourhoods += built
        for name, explainer in plan.explainers.items():
            asked = [each for each in built if (name, each.name) in plan.grid]
            if filled := [each for each in asked if len(each.rows)]:
                rng = audited.rng(f"{attempt} {kind} {name}")
                explanations += explainer.explain(audited, filled, rng)
            empty = (each.name for each in asked if not len(each.rows))
            explanations += (Explanation(name, each, None, NO_CANDIDATE) for each in empty)
    return neighbourhoods, explanations + (stock_explanations(audited, attempt) if stock else [])
