"""From the method's results to the rows that are stored."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from auditor.data.codebook import Codebook
from auditor.data.features import say_terms
from auditor.data.sent_reasons import features_meant
from auditor.method.audit import Audit
from auditor.method.intervals import Estimate
from auditor.method.reasons import LEFT_OUT, judge_reason
from auditor.method.rules import Condition, Rule
from auditor.method.space import Codes
from auditor.store import results
from auditor.store.blobs import pack_neighbourhood
from auditor.store.results import Prediction

# A pair of values that chance would hardly bring together is not surprising by its absence.
FEWEST_EXPECTED = 5


def with_audit(
    prediction: Prediction, audit: Audit, codebook: Codebook, row: Codes, sent: Sequence[str]
) -> Prediction:
    names, rules = codebook.names, list(enumerate(audit.rules.rules, start=1))
    surprises = [u for u in audit.unseen if len(u.conditions) == 1 or u.expected >= FEWEST_EXPECTED]
    return replace(
        prediction,
        locality=audit.locality,
        ceiling_sufficiency=audit.ceiling[0],
        ceiling_necessity=audit.ceiling[1],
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
        importances=[
            results.Importance(each.explainer, each.neighbourhood, name, importance)
            for each in audit.explanations
            if each.importance is not None
            for name, importance in zip(names, each.importance.tolist(), strict=True)
            if importance == importance  # An imported explanation has NaN for what it leaves out.
        ],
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
        sent_reasons=_sent_reasons(audit, codebook, sent),
    )


def suggested_changes(
    codebook: Codebook, row: Codes, changed: Codes, decisions: Sequence[str]
) -> list[results.Change]:
    return [
        results.Change(rank, codebook.names[j], codebook.domains[j].text(new[j]), decision)
        for rank, (new, decision) in enumerate(zip(changed, decisions, strict=True), start=1)
        for j in np.flatnonzero(new != row).tolist()
    ]


def ends(estimate: Estimate | None) -> tuple[float | None, float | None, float | None]:
    """A figure, and the low and high end of its interval."""
    return (estimate.value, estimate.low, estimate.high) if estimate else (None, None, None)


def say_conditions(conditions: Sequence[Condition], codebook: Codebook) -> str:
    return say_terms(map(codebook.term, conditions), codebook.descriptions)


def _scores(audit: Audit, codebook: Codebook, row: Codes) -> list[results.Score]:
    ranks = {feature: rank for rank, feature in enumerate(audit.reasons, start=1)}
    return [
        results.Score(
            domain.description.name,
            domain.text(code),
            domain.oddity(code),
            *ends(scores.sufficiency),
            *ends(scores.necessity),
            *ends(scores.effect),
            scores.undefined,
            ranks.get(feature),
            *scores.counts,
        )
        for feature, (domain, code, scores) in enumerate(
            zip(codebook.domains, row.tolist(), audit.scores, strict=True)
        )
    ]


def _rule(rank: int, rule: Rule, codebook: Codebook) -> results.Rule:
    return results.Rule(
        rank,
        rule.strength,
        say_conditions(rule.conditions, codebook),
        rule.same_count,
        rule.other_count,
        rule.expected_other,
        rule.p_value,
        *ends(rule.precision),
        bool(rule.reliable),
    )


def _sent_reasons(
    audit: Audit, codebook: Codebook, sent: Sequence[str]
) -> list[results.SentReason]:
    features = list(codebook.descriptions.values())
    meant = {reason: features_meant(reason, features) for reason in sent}
    judged: list[tuple[str | None, str, int | None]] = [
        (reason, *judge_reason(its, audit.scores)) for reason, its in meant.items()
    ]
    if sent:
        covered = {feature for its in meant.values() for feature in its}
        judged += [(None, LEFT_OUT, feature) for feature in audit.reasons if feature not in covered]
    return [
        results.SentReason(rank, reason, None if j is None else codebook.names[j], verdict)
        for rank, (reason, verdict, j) in enumerate(judged, start=1)
    ]
