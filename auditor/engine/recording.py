"""From the method's results to the rows that are stored."""

from collections.abc import Sequence
from dataclasses import replace
from math import isnan

from auditor.data.codebook import Codebook
from auditor.data.features import say_terms
from auditor.engine.letters import Letter, sent_reasons
from auditor.method.audit import Audit
from auditor.method.explainers import Explanation
from auditor.method.intervals import Estimate
from auditor.method.plausibility import FEWEST_EXPECTED
from auditor.method.rules import Condition, Rule
from auditor.method.scores import FeatureScores
from auditor.method.space import Codes
from auditor.store import results
from auditor.store.blobs import pack_neighbourhood
from auditor.store.results import Prediction


def with_audit(
    prediction: Prediction,
    audit: Audit,
    codebook: Codebook,
    row: Codes,
    sent: Letter,
    adverse: bool,
) -> Prediction:
    names, rules = codebook.names, list(enumerate(audit.rules.rules, start=1))
    surprises = [u for u in audit.unseen if len(u.conditions) == 1 or u.expected >= FEWEST_EXPECTED]
    return replace(
        prediction,
        locality=audit.locality,
        ceiling_sufficiency=audit.ceiling[0],
        ceiling_necessity=audit.ceiling[1],
        ceiling_influence=audit.ceiling[2],
        reversal_2=audit.reversal.at_2 if audit.reversal else None,
        reversal_4=audit.reversal.at_4 if audit.reversal else None,
        sent_reversal_2=audit.sent_reversal.at_2 if audit.sent_reversal else None,
        sent_reversal_4=audit.sent_reversal.at_4 if audit.sent_reversal else None,
        rule_search=results.RuleSearch(
            **{k: v for k, v in vars(audit.rules).items() if k != "rules"}
        ),
        model_rows=audit.model_rows,
        scores=_scores(audit, codebook, row),
        feature_sets=[
            results.FeatureSet(each.kind, [names[j] for j in each.features], *ends(each.score))
            for each in audit.sets
        ],
        neighbourhoods=[
            results.PackedNeighbourhood(
                each.name, len(each.rows), int((~each.inside).sum()), pack_neighbourhood(each, row)
            )
            for each in audit.neighbourhoods
        ],
        explanations=[
            results.Explanation(*cell, each.failure, each.fit, audit.stability.get(cell))
            for each in audit.explanations
            for cell in [(each.explainer, each.neighbourhood)]
        ],
        importances=[own for each in audit.explanations for own in _importances(each, names)],
        agreement=[results.Agreement(**vars(each)) for each in audit.agreement],
        rules=[_rule(rank, rule, codebook) for rank, rule in rules],
        rule_conditions=[
            results.RuleCondition(rank, *codebook.term(condition))
            for rank, rule in rules
            for condition in rule.conditions
        ],
        unseen_combinations=[
            results.UnseenCombination(rank, say_conditions(u.conditions, codebook), u.expected)
            for rank, u in enumerate(surprises, start=1)
        ],
        sent_reasons=sent_reasons(sent, audit.scores, audit.reasons, codebook, adverse),
    )


def ends(estimate: Estimate | None) -> tuple[float | None, float | None, float | None]:
    """A figure, and the low and high end of its interval."""
    return (estimate.value, estimate.low, estimate.high) if estimate else (None, None, None)


def say_conditions(conditions: Sequence[Condition], codebook: Codebook) -> str:
    return say_terms(map(codebook.term, conditions), codebook.descriptions)


def feature_scores(
    found: Sequence[FeatureScores], codebook: Codebook, row: Codes
) -> list[results.Score]:
    """Without the reasons' ranks and the sensitivities, which take the rest of an audit."""
    return [
        results.Score(
            domain.description.name,
            domain.text(code),
            domain.oddity(code),
            *ends(scores.sufficiency),
            *ends(scores.necessity),
            *ends(scores.effect),
            scores.undefined,
            None,
            *scores.counts,
            *ends(scores.influence),
            scores.side,
            bool(scores.ignored),
            bool(scores.changes_decision),
        )
        for domain, code, scores in zip(codebook.domains, row.tolist(), found, strict=True)
    ]


def _scores(audit: Audit, codebook: Codebook, row: Codes) -> list[results.Score]:
    ranks = {feature: rank for rank, feature in enumerate(audit.reasons, start=1)}
    real, mixed = audit.sensitivity.real.tolist(), audit.sensitivity.mixed.tolist()
    return [
        each._replace(
            reason_rank=ranks.get(j), sensitivity_real=real[j], sensitivity_mixed=mixed[j]
        )
        for j, each in enumerate(feature_scores(audit.scores, codebook, row))
    ]


def _importances(explanation: Explanation, names: Sequence[str]) -> list[results.Importance]:
    """Of the features that it does not leave out."""
    if explanation.importance is None:
        return []
    cell = explanation.explainer, explanation.neighbourhood
    figures = zip(names, explanation.importance.tolist(), explanation.signed.tolist(), strict=True)
    return [
        results.Importance(*cell, name, importance, None if isnan(signed) else signed)
        for name, importance, signed in figures
        if not isnan(importance)
    ]


def _rule(rank: int, rule: Rule, codebook: Codebook) -> results.StoredRule:
    return results.StoredRule(
        rank,
        rule.strength,
        say_conditions(rule.conditions, codebook),
        rule.same_count,
        rule.other_count,
        rule.expected_other,
        rule.p_value,
        *ends(rule.precision),
        bool(rule.reliable),
        *ends(rule.forced_precision),
        bool(rule.rests_on_correlate),
    )
