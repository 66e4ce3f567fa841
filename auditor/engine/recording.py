"""From the method's results to the rows that are stored."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from auditor.data.codebook import Codebook
from auditor.data.features import say_terms
from auditor.data.sent_reasons import features_meant
from auditor.method.audit import Audit
from auditor.method.intervals import Estimate
from auditor.method.reasons import LEFT_OUT, judge_reason
from auditor.method.rules import Condition
from auditor.method.space import Codes
from auditor.store.blobs import pack_neighbourhood
from auditor.store.records import Fields

Details = dict[str, list[Fields]]

_CELLS = ("both_outside", "reversed", "decisive", "both_inside")
# A pair of values that chance would hardly bring together is not surprising by its absence.
FEWEST_EXPECTED = 5


def audit_fields(audit: Audit) -> Fields:
    search = vars(audit.rules)
    return {
        "locality": audit.locality,
        "ceiling_sufficiency": audit.ceiling[0],
        "ceiling_necessity": audit.ceiling[1],
        "rule_search": {name: value for name, value in search.items() if name != "rules"},
        "model_rows": audit.model_rows,
    }


def audit_details(audit: Audit, codebook: Codebook, row: Codes, sent: Sequence[str]) -> Details:
    return {
        "scores": _scores(audit, codebook, row),
        "feature_sets": [
            {"kind": each.kind, "features": [codebook.names[j] for j in each.features]}
            | estimate_fields("score", each.score)
            for each in audit.sets
        ],
        "neighbourhoods": [
            {
                "name": each.name,
                "size": len(each.rows),
                "outside": int((~each.inside).sum()),
                "content": pack_neighbourhood(each, row),
            }
            for each in audit.neighbourhoods
        ],
        **_explanations(audit, codebook.names),
        **_rules(audit, codebook),
        "sent_reasons": _sent_reasons(audit, codebook, sent),
    }


def change_details(
    codebook: Codebook, row: Codes, changed: Codes, decisions: Sequence[str]
) -> list[Fields]:
    return [
        {
            "rank": rank,
            "feature": codebook.names[j],
            "value": codebook.domains[j].text(new[j]),
            "decision": decision,
        }
        for rank, (new, decision) in enumerate(zip(changed, decisions, strict=True), start=1)
        for j in np.flatnonzero(new != row).tolist()
    ]


def estimate_fields(name: str, estimate: Estimate | None) -> Fields:
    values = (estimate.value, estimate.low, estimate.high) if estimate else (None,) * 3
    return dict(zip((name, f"{name}_low", f"{name}_high"), values, strict=True))


def say_conditions(conditions: Sequence[Condition], codebook: Codebook) -> str:
    return say_terms(map(codebook.term, conditions), codebook.descriptions)


def _scores(audit: Audit, codebook: Codebook, row: Codes) -> list[Fields]:
    ranks = {feature: rank for rank, feature in enumerate(audit.reasons, start=1)}
    return [
        {
            "feature": domain.description.name,
            "value": domain.text(code),
            "oddity": domain.oddity(code),
            **estimate_fields("sufficiency", scores.sufficiency),
            **estimate_fields("necessity", scores.necessity),
            **estimate_fields("effect", scores.effect),
            "undefined": scores.undefined,
            "reason_rank": ranks.get(feature),
            **dict(zip(_CELLS, scores.counts, strict=True)),
        }
        for feature, (domain, code, scores) in enumerate(
            zip(codebook.domains, row.tolist(), audit.scores, strict=True)
        )
    ]


def _explanations(audit: Audit, names: Sequence[str]) -> Details:
    cells = [
        ({"explainer": e.explainer, "neighbourhood": e.neighbourhood}, e)
        for e in audit.explanations
    ]
    return {
        "explanations": [
            cell
            | {
                "failure": each.failure,
                "fit": each.fit,
                "stability": audit.stability.get((each.explainer, each.neighbourhood)),
            }
            for cell, each in cells
        ],
        "importances": [
            cell | {"feature": name, "importance": importance}
            for cell, each in cells
            if each.importance is not None
            for name, importance in zip(names, each.importance.tolist(), strict=True)
            if importance == importance  # An imported explanation has NaN for what it leaves out.
        ],
        "agreement": [asdict(each) for each in audit.agreement],
    }


def _rules(audit: Audit, codebook: Codebook) -> Details:
    ranked = list(enumerate(audit.rules.rules, start=1))
    surprises = [u for u in audit.unseen if len(u.conditions) == 1 or u.expected >= FEWEST_EXPECTED]
    return {
        "rules": [
            {
                "rank": rank,
                "strength": rule.strength,
                "conditions": say_conditions(rule.conditions, codebook),
                "same_count": rule.same_count,
                "other_count": rule.other_count,
                "expected_other": rule.expected_other,
                "p_value": rule.p_value,
                **estimate_fields("precision", rule.precision),
                "reliable": bool(rule.reliable),
            }
            for rank, rule in ranked
        ],
        "rule_conditions": [
            {"rank": rank, **codebook.term(condition)._asdict()}
            for rank, rule in ranked
            for condition in rule.conditions
        ],
        "unseen_combinations": [
            {
                "rank": rank,
                "conditions": say_conditions(u.conditions, codebook),
                "expected": u.expected,
            }
            for rank, u in enumerate(surprises, start=1)
        ],
    }


def _sent_reasons(audit: Audit, codebook: Codebook, sent: Sequence[str]) -> list[Fields]:
    features = list(codebook.descriptions.values())
    meant = {reason: features_meant(reason, features) for reason in sent}
    judged: list[tuple[str | None, str, int | None]] = [
        (reason, *judge_reason(its, audit.scores)) for reason, its in meant.items()
    ]
    if sent:
        covered = {feature for its in meant.values() for feature in its}
        judged += [(None, LEFT_OUT, feature) for feature in audit.reasons if feature not in covered]
    return [
        {
            "rank": rank,
            "reason": reason,
            "verdict": verdict,
            "feature": None if j is None else codebook.names[j],
        }
        for rank, (reason, verdict, j) in enumerate(judged, start=1)
    ]
