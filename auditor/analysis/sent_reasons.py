"""Whether the reasons that were sent to people were true."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from auditor.analysis.audited_run import AuditedRun
from auditor.analysis.weighting import weighted_share
from auditor.method.intervals import Estimate, proportion
from auditor.method.reasons import CONTRADICTED, INCONCLUSIVE, LEFT_OUT, SUPPORTED, UNKNOWN
from auditor.store.records import Finding
from auditor.wording import counted, percent

VERDICTS = (SUPPORTED, INCONCLUSIVE, CONTRADICTED)
OFTEN, SOMETIMES = 0.2, 0.05
FEWEST_FOR_A_PATTERN = 3


@dataclass(frozen=True, eq=False)
class SentReasons:
    judged: int
    shares: dict[str, Estimate]
    """By verdict."""
    by_reason: pd.DataFrame
    """Each `reason`, its `feature`, and how often it was `sent` and got each verdict."""
    contradicted: pd.DataFrame
    """Those sent reasons, with the feature's `value` and `effect`; the lowest effect is first."""
    left_out: pd.DataFrame
    """Principal reasons that were not sent, for the records whose reasons were judged."""
    first_left_out: Estimate
    """Of those records, the share not told their strongest reason."""


def judged_reasons(audit: AuditedRun) -> pd.DataFrame:
    """Reasons that name a feature, for decisions that the model does give."""
    sent = audit.sent_reasons
    replays = audit.audited["replays"].ne(False).reindex(sent["prediction_id"]).to_numpy(bool)
    return sent[sent["verdict"].isin(VERDICTS) & replays]


def judge_sent_reasons(audit: AuditedRun) -> SentReasons | None:
    """None where no reason can be judged."""
    sent, judged, scores = audit.sent_reasons, judged_reasons(audit), audit.scores
    if judged.empty:
        return None
    told = audit.audited.loc[judged["prediction_id"].unique()]
    left_out = sent[(sent["verdict"] == LEFT_OUT) & sent["prediction_id"].isin(told.index)]
    first = scores.loc[scores["reason_rank"] == 1, ["prediction_id", "feature"]]
    not_told_first = told.index.to_series().isin(left_out.merge(first)["prediction_id"])
    effects = scores[["prediction_id", "feature", "value", "effect"]]
    wrong = judged[judged["verdict"] == CONTRADICTED].merge(effects)
    return SentReasons(
        judged=len(judged),
        shares={v: weighted_share(judged["verdict"] == v, judged["weight"]) for v in VERDICTS},
        by_reason=_by_reason(judged),
        contradicted=wrong.sort_values("effect", kind="stable"),
        left_out=left_out,
        first_left_out=weighted_share(not_told_first, told["weight"]),
    )


def _by_reason(judged: pd.DataFrame) -> pd.DataFrame:
    counts = pd.crosstab(judged["reason"], judged["verdict"])
    counts = counts.reindex(columns=list(VERDICTS), fill_value=0).assign(sent=counts.sum(axis=1))
    counts["feature"] = judged.groupby("reason")["feature"].first()
    return counts.sort_values([CONTRADICTED, "sent"], ascending=False).reset_index()


def check_contradicted(audit: AuditedRun) -> Iterator[Finding]:
    if not (sent := judge_sent_reasons(audit)):
        return
    for each in sent.by_reason[sent.by_reason[CONTRADICTED] > 0].to_dict("records"):
        share = proportion(each["contradicted"], each["sent"])
        reason, title = each["reason"], audit.title(each["feature"])
        named = title if reason in (each["feature"], title) else f"{reason} ({title})"
        overall = f" (so likely for {percent(share.low)} to {percent(share.high)} of all)"
        yield Finding(
            "contradicted_reasons",
            reason,
            "high" if share.low > OFTEN else "medium" if share.low > SOMETIMES else "note",
            f"The reason {named} was sent where it did not work toward the decision",
            f"It was sent for {counted(each['sent'], 'audited record')}, and the audit contradicts "
            f"it for {each['contradicted']}{overall if audit.run.sampled else ''}."
            f"{_meant(audit, sent, reason)}",
            {"contradicted": int(each["contradicted"]), "sent": int(each["sent"])},
        )


def _meant(audit: AuditedRun, sent: SentReasons, reason: str) -> str:
    """A code that is wired to the wrong feature leaves the right one out, time after time."""
    wrong, omitted = sent.contradicted[sent.contradicted["reason"] == reason], sent.left_out
    counts = omitted[omitted["prediction_id"].isin(wrong["prediction_id"])].value_counts("feature")
    if counts.empty or counts.iloc[0] < max(FEWEST_FOR_A_PATTERN, 0.75 * len(wrong)):
        return ""
    title = audit.title(str(counts.index[0]))
    return f" For {counts.iloc[0]} of those, {title} is a principal reason and was not sent."


def check_left_out(audit: AuditedRun) -> Iterator[Finding]:
    sent = judge_sent_reasons(audit)
    if audit.run.sampled and sent and (share := sent.first_left_out).low > OFTEN:
        yield Finding(
            "reasons_left_out",
            "",
            "medium",
            f"{percent(share.value)} of those who were sent reasons were not told the strongest",
            "The first principal reason is missing from the reasons that were sent "
            f"({percent(share.low)} to {percent(share.high)} of records).",
            {"share": share.value},
        )


def check_unknown(audit: AuditedRun) -> Iterator[Finding]:
    if count := int((audit.sent_reasons["verdict"] == UNKNOWN).sum()):
        yield Finding(
            "unknown_reasons",
            "",
            "note",
            f"{counted(count, 'sent reason')} could not be judged",
            "They match no feature's name, label, reason code or reason text.",
            {"reasons": count},
        )
