"""Everything that is computed for one audited row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from auditor.method.agreement import (
    Agreement,
    agreement,
    grouped_agreement,
    kendall_tau,
    stability,
    strongest,
)
from auditor.method.audited_row import AuditedRow
from auditor.method.contexts import find_contexts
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
from auditor.method.points import Marginals
from auditor.method.ranking import Cell
from auditor.method.reasons import judge_reason, principal_reasons
from auditor.method.regulation_b import shortfalls
from auditor.method.reversal import Reversal, reversals
from auditor.method.rules import (
    Miner,
    ModelCheck,
    RuleSearch,
    Unseen,
    find_rules,
    unseen_combinations,
)
from auditor.method.scores import FeatureScores, influence_values, score_features, score_values
from auditor.method.sensitivity import Sensitivity, sensitivity
from auditor.method.stock import stock_explanations

NO_CANDIDATE = "no candidate met the class mix"


@dataclass(frozen=True)
class AuditPlan:
    """What is computed for every row of a run."""

    miner: Miner
    precision: float = 0.05
    locality: float = 0.25
    max_strength: int = 4
    grid: Sequence[Cell] = ORDINARY
    grouped: Sequence[Cell] = ()
    explainers: Mapping[str, Explainer] = field(default_factory=lambda: EXPLAINERS)
    generators: Mapping[str, Sampler] = field(default_factory=lambda: GENERATORS)
    adverse: int | None = None
    comparison_groups: Mapping[str, Marginals] = field(default_factory=dict)


@dataclass(frozen=True)
class RowOptions:
    """What only some rows get."""

    stock: bool = False
    ceiling: bool = False
    stability: bool = False
    imported: Sequence[Explanation] = ()
    sent: Sequence[Sequence[int]] = ()
    """For each reason that was sent, in order, the features that it may mean."""


@dataclass(frozen=True)
class Audit:
    locality: float
    scores: tuple[FeatureScores, ...]
    reasons: tuple[int, ...]
    reversal: Reversal | None
    """By the principal reasons. None where no draw is outside."""
    sent_reversal: Reversal | None
    sensitivity: Sensitivity
    sets: tuple[FeatureSet, ...]
    neighbourhoods: list[Neighbourhood]
    explanations: list[Explanation]
    agreement: list[Agreement]
    ceiling: tuple[float | None, ...]
    """For sufficiency, necessity and influence: tau between two independent estimates."""
    stability: dict[Cell, float | None]
    """Tau between an explainer's rankings under two seeds."""
    rules: RuleSearch
    unseen: tuple[Unseen, ...]
    model_rows: int


def audit(audited: AuditedRow, plan: AuditPlan, options: RowOptions) -> Audit:
    contexts = find_contexts(audited, plan.locality)
    scores = score_features(contexts, plan.precision)
    reasons = principal_reasons(audited, scores)

    neighbourhoods, explanations = _explain(audited, plan, options.stock, "first")
    if audited.decision == plan.adverse:
        explanations += shortfalls(audited, plan.comparison_groups)
    explanations += options.imported
    explained = _by_cell(explanations)
    sent = [judge_reason(meant, scores)[1] for meant in options.sent]
    rankings = [reasons, sent, *map(strongest, explained.values())]
    ours, of_sent, *of_explainers = reversals(audited, rankings)
    grouped = [explained[cell] for cell in plan.grouped if cell in explained]

    ceiling: tuple[float | None, ...] = (None, None, None)
    if options.ceiling:
        both = scores, score_features(contexts.fresh, plan.precision)
        first, second = ((*score_values(each), influence_values(each)) for each in both)
        ceiling = tuple(map(kendall_tau, first, second))
    reseeded = _explain(audited, plan, options.stock, "second")[1] if options.stability else []
    cache, rng = audited.cache, audited.rng("rules")
    check = ModelCheck(audited.inside, cache.draws, rng, cache.pool, cache.rounded_pool)

    return Audit(
        locality=contexts.locality,
        scores=scores,
        reasons=reasons,
        reversal=ours,
        sent_reversal=of_sent if sent else None,
        sensitivity=sensitivity(audited),
        sets=smallest_sets(contexts, scores),
        neighbourhoods=[replace(each, rows=audited.settled(each.rows)) for each in neighbourhoods],
        explanations=explanations,
        agreement=[
            *_judged(audited, plan, scores, list(explained.values()), of_explainers),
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
            check=check,
        ),
        unseen=unseen_combinations(plan.miner, audited.row),
        model_rows=audited.model_rows,
    )


def _judged(
    audited: AuditedRow,
    plan: AuditPlan,
    scores: Sequence[FeatureScores],
    explanations: Sequence[Explanation],
    their_reversals: Sequence[Reversal | None],
) -> list[Agreement]:
    """Each explanation beside scores of its own kind.

    One that gives a derived feature a figure has taken every input by itself. It rightly denies
    the parts what they do through the formula, so the scores that it is held to do likewise.
    """
    derived = audited.space.is_derived
    apart = [not np.isnan(np.asarray(each.importance)[derived]).all() for each in explanations]
    direct = scores
    if any(apart):
        alone = replace(audited, cache=audited.cache.without_formulas)
        direct = score_features(find_contexts(alone, plan.locality), plan.precision)
        audited.model_rows += alone.model_rows
    theirs = (direct if each else scores for each in apart)
    return list(map(agreement, explanations, theirs, their_reversals))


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
