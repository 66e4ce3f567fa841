"""Whether the reasons that were sent to people were true."""

import shlex
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from auditor.analysis.audited_run import AuditedRun
from auditor.analysis.drivers import usual_sides
from auditor.analysis.letter_tally import LetterTally, ReasonTally, tally_letters
from auditor.analysis.reversal import REVERSALS, beside_principal
from auditor.analysis.weighting import weighted_means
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
from auditor.store import figures
from auditor.store.records import Finding
from auditor.wording import counted, percent

NEARLY_ALWAYS, OFTEN, SOMETIMES = 0.75, 0.2, 0.05
FEWEST_FOR_A_PATTERN = 3


@dataclass(frozen=True, eq=False)
class SentReasons:
    tally: LetterTally
    sides: dict[str, str]
    """By reason, the side from which its feature usually works in the sample."""
    worst: pd.DataFrame
    """Those of the sample, each with its feature's scores; the one most against is first."""
    reversal: "pd.Series[float]"
    """The mean of each of `REVERSALS`, over those of the sample."""

    @property
    def judged(self) -> int:
        return self.tally.verdicts[SUPPORTED].rows

    @property
    def untrue(self) -> int:
        return sum(self.tally.verdicts[each].hits for each in UNTRUE)

    @property
    def shares(self) -> dict[str, Estimate]:
        return {verdict: share.estimate for verdict, share in self.tally.verdicts.items()}

    @property
    def by_reason(self) -> list[tuple[str, ReasonTally]]:
        """The most often untrue first."""
        return sorted(self.tally.reasons.items(), key=lambda e: (-e[1].untrue, -e[1].sent))

    @property
    def too_few(self) -> bool:
        return self.judged < FEWEST_COMPARED

    @property
    def mostly_inconclusive(self) -> bool:
        return self.shares[INCONCLUSIVE].value > self.shares[SUPPORTED].value


def judged_reasons(audit: AuditedRun) -> pd.DataFrame:
    """The sample's reasons that name a feature, for decisions that this version made."""
    sent = audit.sent_reasons
    return sent[sent["verdict"].isin(JUDGED) & ~sent["prediction_id"].isin(audit.what_ifs)]


def letter_tally(audit: AuditedRun) -> LetterTally | None:
    """None where no reason can be judged."""
    kept = figures.of_letters(audit.connection, LetterTally, audit.model.id, audit.run.id)
    tally = kept or tally_letters(audit)
    return tally if tally.reasons else None


def judge_sent_reasons(audit: AuditedRun) -> SentReasons | None:
    if not (tally := letter_tally(audit)):
        return None
    columns = ["prediction_id", "feature", "value", "side", audit.signed_score]
    sampled = judged_reasons(audit).merge(audit.scores[columns])
    sides = usual_sides(sampled.dropna(subset="side"), ["reason"])
    return SentReasons(
        tally=tally,
        sides=dict(zip(sides["reason"], sides["side"], strict=True)),
        worst=sampled[sampled["verdict"].isin(UNTRUE)].sort_values(columns[-1], kind="stable"),
        reversal=_reversal(audit, audit.audited.loc[sampled["prediction_id"].unique()]),
    )


def _reversal(audit: AuditedRun, told: pd.DataFrame) -> "pd.Series[float]":
    if told.empty:
        return pd.Series(float("nan"), list(REVERSALS))
    letters = told[["weight"]].assign(**{name: told[f"sent_{name}"] for name in REVERSALS[:2]})
    letters = beside_principal(audit, letters.reset_index(names="prediction_id")).assign(all=0)
    return weighted_means(letters, ["all"], REVERSALS).iloc[0]


def check_letters(audit: AuditedRun) -> Iterator[Finding]:
    """A code that is sent in another's place is one finding with the omission of that other."""
    if not (sent := judge_sent_reasons(audit)):
        return
    omissions = {each.topic: each for each in _omissions(audit, sent)}
    for reason, each in sent.by_reason:
        share = proportion(each.untrue, each.sent)
        if share.low <= SOMETIMES:  # Accepted methods differ now and then over a weak reason.
            continue
        title = audit.title(each.feature)
        named = title if reason in (each.feature, title) else f"{reason} ({title})"
        fault, cause, omission = "it did not work toward the decision", "", None
        if each.verdicts[BACKWARDS] > each.verdicts[CONTRADICTED]:
            text = audit.features[each.feature].reason_text
            fault, cause = "the opposite was true", f" It reads “{text}”." if text else ""
        elif meant := _meant(each):
            name, count = meant
            cause = (
                f" For {count:,} of those, {audit.title(name)} is a principal reason and was not "
                "sent."
            )
            omission = omissions.pop(name, None)
        listing = _listing(audit, "--reason", reason, "--verdict", "untrue")
        # A rare code's one or two letters are no habit, unless just those were asked about.
        is_stray = audit.run.sampled and each.untrue < FEWEST_FOR_A_PATTERN
        if omission:
            listing = f"{listing} · {omission.headline}. {omission.evidence}"
        yield Finding(
            "contradicted_reasons",
            reason,
            "note" if is_stray else "high" if share.low > OFTEN else "medium",
            f"The reason {named} was sent where {fault}",
            f"It was sent in {counted(each.sent, 'judged letter')}, and the audit finds it "
            f"untrue in {each.untrue:,}{_of_all(sent.tally, share)}.{cause} {listing}",
            {"contradicted": each.untrue, "sent": each.sent},
        )
    yield from omissions.values()


def _of_all(tally: LetterTally, share: Estimate) -> str:
    """Nothing, where every letter was judged."""
    if tally.letters_judged == tally.letters_sent and not tally.only_sample:
        return ""
    return f" (so likely {percent(share.low)} to {percent(share.high)} of all)"


def _listing(audit: AuditedRun, *filters: str) -> str:
    command = ["auditor", "history", "reasons", "--run", str(audit.run.id), *filters]
    return f"To list them with their true reasons: {shlex.join(command)} --format csv"


def _meant(reason: ReasonTally) -> tuple[str, int] | None:
    """A code that is wired to the wrong feature leaves the right one out, time after time."""
    name, count = next(iter(reason.left_out_instead.items()), ("", 0))
    fewest = max(FEWEST_FOR_A_PATTERN, NEARLY_ALWAYS * reason.untrue)
    return (name, count) if count >= fewest else None


def _omissions(audit: AuditedRun, sent: SentReasons) -> Iterator[Finding]:
    """Accepted methods differ on which reason is first, so only a habit of omission counts."""
    if not audit.run.sampled:
        return
    # Among very many letters, a minor feature leads for a few, and no accepted method need name it.
    overall = sent.tally.first_left_out
    habits = {
        name: own
        for name, own in sent.tally.by_first.items()
        if own.weight >= SOMETIMES * overall.weight and own.estimate.low > NEARLY_ALWAYS
    }
    if len(habits) != 1 and overall.estimate.low > NEARLY_ALWAYS:
        habits = {"": overall}
    for name, own in habits.items():
        share, what = own.estimate, audit.title(name) if name else "The strongest reason"
        listing = _listing(audit, *(["--feature", name] if name else []), "--verdict", LEFT_OUT)
        where = " is the strongest reason for" if name else " is known for"
        yield Finding(
            "reasons_left_out",
            name,
            "medium",
            f"{what} is left out of the reasons that were sent",
            f"It{where} {counted(own.rows, 'judged letter')}, and is missing from "
            f"{own.hits:,} of them{_of_all(sent.tally, share)}. {listing}",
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
