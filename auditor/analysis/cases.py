"""The audited rows that are most worth a reviewer's look."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from auditor.analysis.audited_run import AuditedRun
from auditor.analysis.explainers import own_agreement
from auditor.analysis.sent_reasons import SentReasons
from auditor.method.ranking import POOR_AGREEMENT

CASES_OF_A_KIND = 3


@dataclass(frozen=True)
class NotableCase:
    record_id: str
    decision: str
    why: list[str]


def worth_a_look(audit: AuditedRun, sent: SentReasons | None) -> list[NotableCase]:
    why: dict[int, list[str]] = {}
    for reason, cases in _kinds_of_case(audit, sent):
        for each in cases["prediction_id"].unique()[:CASES_OF_A_KIND]:
            why.setdefault(each, []).append(reason)
    ids, decisions = audit.audited["record_id"], audit.audited["decision"]
    return [NotableCase(ids[n], decisions[n], why[n]) for n in why]


def _kinds_of_case(
    audit: AuditedRun, sent: SentReasons | None
) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each kind's cases, the plainest first."""
    differing, scores = audit.audited[audit.audited["replays"].eq(False)], audit.scores
    yield "its log does not replay", differing.reset_index(names="prediction_id")
    if sent:
        yield "a reason that was sent is not true", sent.worst
    protected = [name for name, about in audit.features.items() if about.protected]
    reasons = scores[scores["feature"].isin(protected) & scores["reason_rank"].notna()]
    yield "a protected feature is among its reasons", _largest_first(reasons, audit.signed_score)
    odd = scores[scores["oddity"].isin(["unseen", "out of range"])]
    yield "it holds a value unlike any in the reference", odd
    pairs = audit.unseen[audit.unseen["expected"] > 0]
    yield "it holds a pair of values that the reference lacks", _largest_first(pairs, "expected")
    own = own_agreement(audit).sort_values(audit.tau, kind="stable")
    yield "your explanation of it follows the model poorly", own[own[audit.tau] < POOR_AGREEMENT]


def _largest_first(table: pd.DataFrame, column: str) -> pd.DataFrame:
    return table.sort_values(column, ascending=False, kind="stable")
