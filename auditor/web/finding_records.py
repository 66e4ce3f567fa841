"""Which records stand behind each kind of finding, as a question to the history."""

from typing import NamedTuple

from auditor.analysis.drift import measures
from auditor.analysis.drift.inputs import SHIFT, UNLIKE
from auditor.analysis.outcomes import GROUP_ERRORS_ROSE, PERFORMANCE_FELL
from auditor.api.history import ask
from auditor.store.database import Connection
from auditor.store.records import Finding, StoredModel, StoredRun

_LISTED_BY_THE_RUN = {
    "group_rates": ("Decided “{decision}” in a group with a higher rate", "groups"),
    "group_errors": ("Decided wrongly in a group with a higher rate", "groups"),
    "group_reasons": ("Sent an untrue reason in a group with a higher rate", "groups"),
    "against_worse": ("Decided “{decision}” with a value in that range", None),
}


class Records(NamedTuple):
    title: str
    question: str
    filters: dict[str, object]
    section: str | None = None
    """The page of the model that has the figures behind the finding."""


def feature_of(finding: Finding, model: StoredModel) -> str | None:
    """A topic begins with its feature's name, if it has one."""
    named = [e.name for e in model.features if f"{finding.topic} ".startswith(f"{e.name} ")]
    return max(named, key=len, default=None)


def records_of(
    connection: Connection, finding: Finding, run: StoredRun, model: StoredModel
) -> Records:
    check, topic, feature = finding.check_name, finding.topic, feature_of(finding, model)

    def of_run(title: str, question: str, section: str | None = None, **more: object) -> Records:
        filters = {name: value for name, value in more.items() if value}
        return Records(title, question, {"model": model.name, "run": run.id, **filters}, section)

    if check in _LISTED_BY_THE_RUN:
        title, section = _LISTED_BY_THE_RUN[check]
        title = title.format(decision=model.say_class(model.focus_class))
        own = of_run(title, "concerned", section, finding=finding.id)
        # Version 0.1.0 listed none, and nobody is known to be in a group that is estimated.
        if any(ask(connection, own.question, own.filters | {"limit": 1}).rows):
            return own
    match check:
        case "not_replayed" | "more_not_replayed":
            return of_run(
                "The logged decisions that it decides or scores otherwise", "not-replayed"
            )
        case "broken_rules" | measures.RULES:
            return of_run("The decisions that break a rule", "breaks-rule", "explainers")
        case "failed_rows" | "more_failed_rows":
            return of_run("The audits that failed", "predictions", failed=True)
        case "unseen_combinations" | measures.UNSEEN:
            return of_run("The audited records with such values", "predictions", unseen=True)
        case "what_if":
            return of_run("The what-ifs", "predictions", what_if=True)
        case "contradicted_reasons":
            title = "Who was sent it where it was untrue"
            return of_run(title, "reasons", "reasons", reason=topic, verdict="untrue")
        case measures.UNTRUE_REASONS | "group_reasons":
            return of_run("Who was sent an untrue reason", "reasons", "reasons", verdict="untrue")
        case "reasons_left_out" | measures.LEFT_OUT:
            title = "Where a principal reason, the strongest or not, was left out"
            return of_run(title, "reasons", "reasons", feature=feature, verdict="left out")
        case "protected_reason" if feature:
            return of_run("Where it was sent or left out", "reasons", "reasons", feature=feature)
        case "unknown_reasons" | "protected_reason":
            return of_run("Who was sent such a reason", "reasons", verdict="unknown")
        case "recommendation" | "stock_explainer" | "imported_explanations" | measures.AGREEMENT:
            title, named = "The explanations, least agreement first", check != measures.AGREEMENT
            against = run.method == 1 and "sufficiency"
            return of_run(
                title, "agreement", "explainers", explainer=named and topic, against=against
            )
        case "group_rates" | "group_errors" | measures.GAPS:
            return of_run("The decisions that were compared", "decisions", "groups")
    if check in (PERFORMANCE_FELL, GROUP_ERRORS_ROSE) or run.kind == "outcomes":
        return Records("Performance by period", "performance", {"model": model.name})
    if check in (SHIFT, UNLIKE):
        if finding.figures.get("decisions_changed"):
            return of_run("Whose decision it may have changed", "affected", "inputs", feature=topic)
        return of_run("The decisions whose inputs were compared", "decisions", "inputs")
    if feature:
        title = "The audited records for which it is a principal reason"
        section = "groups" if check == "stand_in" else None
        return of_run(title, "scores", section, feature=feature, principal=True)
    return of_run("The decisions of this run", "decisions")
