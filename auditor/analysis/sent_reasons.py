"""Whether the reasons that were sent to people were true."""

import shlex
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from auditor.analysis.audited_run import AuditedRun
from auditor.analysis.drivers import usual_sides
from auditor.analysis.reversal import REVERSALS, beside_principal
from auditor.analysis.weighting import weighted_means, weighted_share
from auditor.data.features import FeatureSpec
from auditor.data.sent_reasons import features_meant
from auditor.method.intervals import Estimate, proportion
from auditor.method.ranking import FEWEST_COMPARED
from auditor.method.verdicts import (
    BACKWARDS,
    CONTRADICTED,
    INCONCLUSIVE,
    JUDGED,
    LEFT_OUT,
    SUPPORTED,
    UNKNOWN,
    UNTRUE,
)
from auditor.store.records import Finding
from auditor.wording import counted, percent

NEARLY_ALWAYS, OFTEN, SOMETIMES = 0.75, 0.2, 0.05
FEWEST_FOR_A_PATTERN = 3


@dataclass(frozen=True, eq=False)
class SentReasons:
    """Over all the letters that were judged, unless a field speaks of the sample."""

    judged: int
    letters: int
    """That were judged, of `letters_sent`."""
    letters_sent: int
    shares: dict[str, Estimate]
    """By verdict."""
    by_reason: pd.DataFrame
    """Each `reason`, its `feature`, the `side` from which that usually works, and how often it was
    `sent`, was `untrue` and got each verdict."""
    untrue: pd.DataFrame
    """Those sent reasons, each with its `row_number`."""
    worst: pd.DataFrame
    """Those of the sample, each with its feature's scores; the one most against is first."""
    left_out: pd.DataFrame
    """Principal reasons that were not sent, for the records whose reasons were judged."""
    first_reasons: pd.DataFrame
    """For each of those records, its `weight`, its first principal `feature`, and `left_out`."""
    reversal: "pd.Series[float]"
    """The mean of each of `REVERSALS`, over those of the sample."""

    @property
    def too_few(self) -> bool:
        return self.judged < FEWEST_COMPARED

    @property
    def mostly_inconclusive(self) -> bool:
        return self.shares[INCONCLUSIVE].value > self.shares[SUPPORTED].value

    @property
    def first_left_out(self) -> Estimate:
        return _share_left_out(self.first_reasons)


def _share_left_out(first_reasons: pd.DataFrame) -> Estimate:
    return weighted_share(first_reasons["left_out"], first_reasons["weight"])


def judged_reasons(audit: AuditedRun) -> pd.DataFrame:
    """The sample's reasons that name a feature, for decisions that this version made."""
    sent = audit.sent_reasons
    return sent[sent["verdict"].isin(JUDGED) & ~sent["prediction_id"].isin(audit.what_ifs)]


def judge_sent_reasons(audit: AuditedRun) -> SentReasons | None:
    """None where no reason can be judged."""
    real = audit.letters[~audit.letters["what_if"].astype(bool)]
    sent = audit.all_reasons.join(real["weight"], on="row_number", how="inner")
    if (judged := sent[sent["verdict"].isin(JUDGED)]).empty:
        return None
    told = real.loc[judged["row_number"].unique()]
    left_out = sent[(sent["verdict"] == LEFT_OUT) & sent["row_number"].isin(told.index)]
    were_first = left_out["feature"] == left_out["row_number"].map(told["first"])
    columns = ["prediction_id", "feature", "value", "side", audit.signed_score]
    sampled = judged_reasons(audit).merge(audit.scores[columns])
    return SentReasons(
        judged=len(judged),
        letters=int(real["judged"].sum()),
        letters_sent=len(real),
        shares={v: weighted_share(judged["verdict"] == v, judged["weight"]) for v in JUDGED},
        by_reason=_by_reason(judged, sampled),
        untrue=judged[judged["verdict"].isin(UNTRUE)],
        worst=sampled[sampled["verdict"].isin(UNTRUE)].sort_values(columns[-1], kind="stable"),
        left_out=left_out,
        first_reasons=told[["weight"]].assign(
            feature=told["first"], left_out=told.index.isin(left_out["row_number"][were_first])
        ),
        reversal=_reversal(audit, audit.audited.loc[sampled["prediction_id"].unique()]),
    )


def _reversal(audit: AuditedRun, told: pd.DataFrame) -> "pd.Series[float]":
    if told.empty:
        return pd.Series(float("nan"), list(REVERSALS))
    letters = told[["weight"]].assign(**{name: told[f"sent_{name}"] for name in REVERSALS[:2]})
    letters = beside_principal(audit, letters.reset_index(names="prediction_id")).assign(all=0)
    return weighted_means(letters, ["all"], REVERSALS).iloc[0]


def _by_reason(judged: pd.DataFrame, sampled: pd.DataFrame) -> pd.DataFrame:
    counts = judged.pivot_table(index="reason", columns="verdict", aggfunc="size", fill_value=0)
    counts = counts.reindex(columns=list(JUDGED), fill_value=0).assign(sent=counts.sum(axis=1))
    counts["untrue"] = counts[list(UNTRUE)].sum(axis=1)
    counts["feature"] = judged.groupby("reason")["feature"].first()
    sides = usual_sides(sampled.dropna(subset="side"), ["reason"]).set_index("reason")["side"]
    return counts.assign(side=sides).sort_values(["untrue", "sent"], ascending=False).reset_index()


def check_letters(audit: AuditedRun) -> Iterator[Finding]:
    """A code that is sent in another's place is one finding with the omission of that other."""
    if not (sent := judge_sent_reasons(audit)):
        return
    omissions = {each.topic: each for each in _omissions(audit, sent)}
    for each in sent.by_reason[sent.by_reason["untrue"] > 0].to_dict("records"):
        share = proportion(each["untrue"], each["sent"])
        if share.low <= SOMETIMES:  # Accepted methods differ now and then over a weak reason.
            continue
        reason, title = each["reason"], audit.title(each["feature"])
        named = title if reason in (each["feature"], title) else f"{reason} ({title})"
        fault, cause, omission = "it did not work toward the decision", "", None
        if each[BACKWARDS] > each[CONTRADICTED]:
            text = audit.features[each["feature"]].reason_text
            fault, cause = "the opposite was true", f" It reads “{text}”." if text else ""
        elif meant := _meant(sent, reason):
            name, count = meant
            cause = (
                f" For {count:,} of those, {audit.title(name)} is a principal reason and was not "
                "sent."
            )
            omission = omissions.pop(name, None)
        listing = _listing(audit, "--reason", reason, "--verdict", "untrue")
        # A rare code's one or two letters are no habit, unless just those were asked about.
        is_stray = audit.run.sampled and each["untrue"] < FEWEST_FOR_A_PATTERN
        if omission:
            listing = f"{listing} · {omission.headline}. {omission.evidence}"
        yield Finding(
            "contradicted_reasons",
            reason,
            "note" if is_stray else "high" if share.low > OFTEN else "medium",
            f"The reason {named} was sent where {fault}",
            f"It was sent in {counted(each['sent'], 'judged letter')}, and the audit finds it "
            f"untrue in {each['untrue']:,}{_of_all(audit, sent, share)}.{cause} {listing}",
            {"contradicted": int(each["untrue"]), "sent": int(each["sent"])},
        )
    yield from omissions.values()


def _of_all(audit: AuditedRun, sent: SentReasons, share: Estimate) -> str:
    """Nothing, where every letter was judged."""
    if sent.letters == sent.letters_sent and (audit.letters["weight"] == 1).all():
        return ""
    return f" (so likely {percent(share.low)} to {percent(share.high)} of all)"


def _listing(audit: AuditedRun, *filters: str) -> str:
    command = ["auditor", "history", "reasons", "--run", str(audit.run.id), *filters]
    return f"To list them with their true reasons: {shlex.join(command)} --format csv"


def _meant(sent: SentReasons, reason: str) -> tuple[str, int] | None:
    """A code that is wired to the wrong feature leaves the right one out, time after time."""
    wrong, omitted = sent.untrue[sent.untrue["reason"] == reason], sent.left_out
    counts = omitted[omitted["row_number"].isin(wrong["row_number"])].value_counts("feature")
    if counts.empty or counts.iloc[0] < max(FEWEST_FOR_A_PATTERN, 0.75 * len(wrong)):
        return None
    return str(counts.index[0]), int(counts.iloc[0])


def _omissions(audit: AuditedRun, sent: SentReasons) -> Iterator[Finding]:
    """Accepted methods differ on which reason is first, so only a habit of omission counts."""
    if not audit.run.sampled:
        return
    # Among very many letters, a minor feature leads for a few, and no accepted method need name it.
    fewest = SOMETIMES * sent.first_reasons["weight"].sum()
    by_first = sent.first_reasons.groupby("feature")
    groups = {str(name): rows for name, rows in by_first if rows["weight"].sum() >= fewest}
    habits = {n: rows for n, rows in groups.items() if _share_left_out(rows).low > NEARLY_ALWAYS}
    if len(habits) != 1 and sent.first_left_out.low > NEARLY_ALWAYS:
        habits = {"": sent.first_reasons}
    for name, rows in habits.items():
        share, what = _share_left_out(rows), audit.title(name) if name else "The strongest reason"
        listing = _listing(audit, *(["--feature", name] if name else []), "--verdict", LEFT_OUT)
        where = " is the strongest reason for" if name else " is known for"
        yield Finding(
            "reasons_left_out",
            name,
            "medium",
            f"{what} is left out of the reasons that were sent",
            f"It{where} {counted(len(rows), 'judged letter')}, and is missing from "
            f"{rows['left_out'].sum():,} of them{_of_all(audit, sent, share)}. {listing}",
            {"share": share.value},
        )


def check_protected(audit: AuditedRun) -> Iterator[Finding]:
    """True or not, such a reason tells a person that they were judged on it."""

    def finding(about: FeatureSpec, count: int, *filters: str) -> Finding:
        return Finding(
            "protected_reason",
            about.name,
            "high",
            f"{about.title}, a protected feature, was sent as a reason",
            f"It was sent in {counted(count, 'letter')}. {_listing(audit, *filters)}",
            {"sent": count},
        )

    sent = audit.all_reasons.dropna(subset="reason")
    for name, count in sent.value_counts("feature").items():
        if (about := audit.features[str(name)]).protected:
            yield finding(about, int(count), "--feature", about.name)
    unknown = sent.loc[sent["verdict"] == UNKNOWN, "reason"]
    others = audit.model.profile.other_columns  # The model does not take them.
    named = Counter[int]()
    for reason, count in unknown.value_counts().items():
        named.update(dict.fromkeys(features_meant(str(reason), others), int(count)))
    for index, count in named.items():
        if others[index].protected:
            yield finding(others[index], count, "--verdict", UNKNOWN)


def check_unknown(audit: AuditedRun) -> Iterator[Finding]:
    if count := int((audit.all_reasons["verdict"] == UNKNOWN).sum()):
        yield Finding(
            "unknown_reasons",
            "",
            "note",
            f"{counted(count, 'sent reason')} could not be judged",
            "They match no feature's name, label, reason code or reason text.",
            {"reasons": count},
        )
