"""The viewer's words for the history's questions, filters and columns."""

import re
from typing import NamedTuple

from auditor.errors import AuditorError


class Asked(NamedTuple):
    title: str
    noun: str
    """What one row is."""


QUESTIONS = {
    "decisions": Asked("Decisions, audited or not", "decision"),
    "predictions": Asked("Audited decisions", "audit"),
    "everything": Asked("Everything about a record or subject", "row"),
    "scores": Asked("Scores of features", "score"),
    "trend": Asked("One feature’s mean scores", "row"),
    "agreement": Asked("Where the explainers agreed least", "explanation"),
    "explanations": Asked("The explainers’ importances", "importance"),
    "reasons": Asked("Reasons that were sent or left out", "reason"),
    "rules": Asked("Rules, first and last seen", "rule"),
    "not-replayed": Asked("Logged decisions that do not replay", "decision"),
    "breaks-rule": Asked("Decisions that break a stored rule", "exception"),
    "affected": Asked("Decisions that a shift may have changed", "decision"),
    "concerned": Asked("Decisions that a finding concerns", "decision"),
    "flipped": Asked("Decisions that another version flips", "decision"),
    "performance": Asked("Performance against outcomes, by period", "row"),
    "findings": Asked("Findings", "finding"),
    "runs": Asked("Runs", "run"),
    "in-force": Asked("Version and settings in force", "run"),
}

FILTERS = {
    "record": "Record",
    "subject": "Subject",
    "model": "Model",
    "run": "Run",
    "feature": "Feature",
    "decision": "Decision",
    "since": "From",
    "until": "To",
    "on": "On one day",
    "value": "The feature’s value",
    "side": "Counted for being",
    "min_influence": "Influence at least",
    "min_sufficiency": "Sufficiency at least",
    "min_necessity": "Necessity at least",
    "min_effect": "Effect at least",
    "reason": "Reason as sent",
    "verdict": "Verdict on a reason",
    "explainer": "Explainer",
    "against": "Agreement with",
    "severity": "Severity",
    "finding": "Finding",
    "kept_by": "First kept by version",
    "by": "Summed up by",
    "principal": "Principal reasons only",
    "what_if": "What-ifs only",
    "failed": "Failed audits only",
    "unseen": "Unseen values only",
    "unreliable": "Unreliable rules too",
    "sampled": "Whole audits only",
    "open": "Open findings only",
}

_HEADINGS = {
    "id": "Finding",
    "dated_at": "Decided",
    "started_at": "Begun",
    "first_dated_at": "From",
    "last_dated_at": "To",
    "logged_decision": "In the log",
    "logged_score": "Scores differ by",
    "reasons": "Reasons sent",
    "reason_rank": "Rank as a reason",
    "reason_share": "A principal reason for",
    "predictions": "Audits",
    "row_count": "Rows",
    "chance": "Chance that it was changed",
    "same_count": "Decided alike",
    "other_count": "Decided otherwise",
    "group_name": "Group",
    "kept_by": "First kept by version",
    "kept_decision": "As first kept",
    "auc": "AUC",
    "ks": "KS",
}
_FILTER = re.compile(r"`[^`]*`|(?:--|^In the filters, )([a-z_-]+)")


def heading(column: str, question: str | None = None) -> str:
    if (question, column) == ("not-replayed", "decision"):
        return "Asked again"
    if column == "decision" and question in ("concerned", "flipped"):  # It may be a what-if.
        return "The run’s version decides"
    words = column.removesuffix("_id").replace("tau_", "agreement with ").replace("_", " ")
    return _HEADINGS.get(column) or words.capitalize()


def in_form_words(message: str | AuditorError) -> str:
    """With the form's labels in place of the command's options. A quoted command stays whole."""

    def label(found: re.Match[str]) -> str:
        known = FILTERS.get((found[1] or "").replace("-", "_"))
        return f"“{known}”" if known else found[0]

    return _FILTER.sub(label, str(message))
