"""Checks on the reasons that were sent."""

from collections.abc import Iterator

from auditor.analysis.figures import RunFigures
from auditor.method.intervals import proportion
from auditor.method.reasons import CONTRADICTED, UNKNOWN
from auditor.store.records import Finding
from auditor.wording import counted, percent

OFTEN, SOMETIMES = 0.2, 0.05
FEWEST_FOR_A_PATTERN = 3


def contradicted(figures: RunFigures) -> Iterator[Finding]:
    for each in figures.verdicts_by_reason.to_dict("records"):
        if not each["contradicted"]:
            continue
        share = proportion(each["contradicted"], each["sent"])
        reason, title = each["reason"], figures.title(each["feature"])
        named = title if reason in (each["feature"], title) else f"{reason} ({title})"
        overall = f" (so likely for {percent(share.low)} to {percent(share.high)} of all)"
        yield Finding(
            "contradicted_reasons",
            reason,
            "high" if share.low > OFTEN else "medium" if share.low > SOMETIMES else "note",
            f"The reason {named} was sent where it did not work toward the decision",
            f"It was sent for {counted(each['sent'], 'audited record')}, and the audit contradicts "
            f"it for {each['contradicted']}{overall if figures.run.sampled else ''}."
            f"{_meant(figures, reason)}",
            {"contradicted": int(each["contradicted"]), "sent": int(each["sent"])},
        )


def _meant(figures: RunFigures, reason: str) -> str:
    """A code that is wired to the wrong feature leaves the right one out, time after time."""
    judged, omitted = figures.judged_reasons, figures.left_out_reasons
    wrong = judged[(judged["reason"] == reason) & (judged["verdict"] == CONTRADICTED)]
    counts = omitted[omitted["prediction_id"].isin(wrong["prediction_id"])].value_counts("feature")
    if counts.empty or counts.iloc[0] < max(FEWEST_FOR_A_PATTERN, 0.75 * len(wrong)):
        return ""
    title = figures.title(str(counts.index[0]))
    return f" For {counts.iloc[0]} of those, {title} is a principal reason and was not sent."


def left_out(figures: RunFigures) -> Iterator[Finding]:
    share = figures.first_reason_left_out
    if figures.run.sampled and share and share.low > OFTEN:
        yield Finding(
            "reasons_left_out",
            "",
            "medium",
            f"{percent(share.value)} of those who were sent reasons were not told the strongest",
            "The first principal reason is missing from the reasons that were sent "
            f"({percent(share.low)} to {percent(share.high)} of records).",
            {"share": share.value},
        )


def unknown(figures: RunFigures) -> Iterator[Finding]:
    if count := int((figures.sent_reasons["verdict"] == UNKNOWN).sum()):
        yield Finding(
            "unknown_reasons",
            "",
            "note",
            f"{counted(count, 'sent reason')} could not be judged",
            "They match no feature's name, label, reason code or reason text.",
            {"reasons": count},
        )
