"""Findings on explainers, and on a model that can mislead them."""

from collections.abc import Iterator

from auditor.analysis.audited_run import AuditedRun
from auditor.analysis.explainer_names import plain_name
from auditor.analysis.explainers import (
    USERS_OWN,
    JudgedExplainer,
    best_of_each,
    judge_each,
    judge_explainers,
    model_divergence,
    ranking,
    winners,
)
from auditor.analysis.reversal import say_mean_reversal
from auditor.store.records import Finding
from auditor.wording import counted, figure, known, percent


def check_recommendation(audit: AuditedRun) -> Iterator[Finding]:
    if audit.run.kind == "study":
        yield Finding(
            "recommendation",
            "",
            "note",
            "Which explainer to trust",
            judge_explainers(audit).recommendation,
            {"winners": winners(audit)},
        )


def check_explainers(audit: AuditedRun) -> Iterator[Finding]:
    """A stock library is only a note, since nothing says that the firm relies on it."""
    for each in best_of_each(judge_each(audit, ranking(audit)), *USERS_OWN, "stock"):
        if each.fault:
            cell, is_stock = each.standing.cell, each.origin == "stock"
            name = plain_name(cell, audit.origins)
            yield Finding(
                "stock_explainer" if is_stock else "imported_explanations",
                cell[0],
                "note" if is_stock else "medium",
                f"{name[0].upper()}{name[1:]} {each.verdict}",
                _evidence(audit, each),
                {"tau": each.standing.tau.value, "fault": each.fault},
            )


def _evidence(audit: AuditedRun, judged: JudgedExplainer) -> str:
    tau, rows = judged.standing.tau, counted(judged.standing.rows, "row")
    sentences = [
        f"On {rows} its agreement with the audit is {figure(tau.value)} "
        f"({figure(tau.low)} to {figure(tau.high)}), where 1 is the same order and 0 is chance."
    ]
    if judged.fault == "reversed" and judged.origin == "imported":
        sentences.append(
            "Either its signs are wrong, or its figures are for another class than the audit "
            "assumed. If so, name that class with --explanations-class."
        )
    elif judged.fault == "reversed":
        sentences.append("Either its signs are wrong, or it explains another decision.")
    elif known(judged.reversal):
        shares = judged.reversal, judged.principal_reversal
        sentences.append(say_mean_reversal(*shares, "its first two reasons", audit.model))
    return " ".join(sentences)


def check_synthetic_rows(audit: AuditedRun) -> Iterator[Finding]:
    if (found := model_divergence(audit)) and found.is_finding:
        features, share = audit.model.features, found.share
        real, mixed = features[found.real_feature], features[found.mixed_feature]
        yield Finding(
            "synthetic_rows",
            "",
            "high" if real.protected else "medium",
            "The model decides synthetic rows by other features than real ones",
            f"On real rows it leans more on {real.title}, and on rows that mix the values of many "
            f"people, on {mixed.title}: {percent(share.value)} of its reliance moves "
            f"({percent(share.low)} to {percent(share.high)}). SHAP, LIME and every other "
            "explainer that asks about such rows can be misled.",
            {"share": share.value, "real": real.name, "mixed": mixed.name},
        )
