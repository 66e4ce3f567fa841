"""A run's letters, counted. The tally is small however many there are, so it can be kept."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from auditor.analysis.audited_run import AuditedRun
from auditor.method.intervals import Estimate, effective_counts, proportion
from auditor.method.verdicts import JUDGED, LEFT_OUT, UNTRUE


@dataclass(frozen=True)
class Share:
    """So many `hits` of so many `rows`, which stand for `weight` rows of the table."""

    hits: int
    rows: int
    weight: float
    effective: tuple[float, float]
    """The hits and size of a plain sample that is as precise."""

    @classmethod
    def of(cls, hits: "pd.Series[bool]", weights: "pd.Series[float]") -> "Share":
        effective = effective_counts(hits.to_numpy(bool), np.asarray(weights, float))
        return cls(int(hits.sum()), len(hits), float(weights.sum()), effective)

    @property
    def estimate(self) -> Estimate:
        return proportion(*self.effective)


@dataclass(frozen=True)
class ReasonTally:
    feature: str
    verdicts: dict[str, int]
    untrue_letters: Share
    """Of all the letters that were judged, those in which it is untrue."""
    left_out_instead: dict[str, int]
    """Of those, how many lack each principal reason; the commonest first."""

    @property
    def sent(self) -> int:
        return sum(self.verdicts.values())

    @property
    def untrue(self) -> int:
        return sum(self.verdicts[each] for each in UNTRUE)


@dataclass(frozen=True)
class LetterTally:
    """Of the decisions that the version made, and of their reasons that could be judged."""

    letters_sent: int
    letters_judged: int
    only_sample: bool
    verdicts: dict[str, Share]
    reasons: dict[str, ReasonTally]
    untrue_letters: Share
    left_out: dict[str, int]
    """How often each principal reason was not sent; the commonest first."""
    first_left_out: Share
    by_first: dict[str, Share]
    """The same, among the letters with each first principal reason."""


def tally_letters(audit: AuditedRun) -> LetterTally:
    real = audit.letters[~audit.letters["what_if"].astype(bool)]
    sent = audit.all_reasons.join(real["weight"], on="row_number", how="inner")
    judged = sent[sent["verdict"].isin(JUDGED)]
    told = real.loc[judged["row_number"].unique()]
    omitted = sent[(sent["verdict"] == LEFT_OUT) & sent["row_number"].isin(told.index)]
    firsts = omitted[omitted["feature"] == omitted["row_number"].map(told["first"])]

    def letters_of(reasons: pd.DataFrame, among: pd.DataFrame = told) -> Share:
        return Share.of(among.index.to_series().isin(reasons["row_number"]), among["weight"])

    def tally(own: pd.DataFrame) -> ReasonTally:
        untrue, counts = own[own["verdict"].isin(UNTRUE)], _counts(own["verdict"])
        instead = omitted.loc[omitted["row_number"].isin(untrue["row_number"]), "feature"]
        verdicts = {each: counts.get(each, 0) for each in JUDGED}
        return ReasonTally(own["feature"].iloc[0], verdicts, letters_of(untrue), _counts(instead))

    return LetterTally(
        letters_sent=len(real),
        letters_judged=int(real["judged"].sum()),
        only_sample=bool((audit.letters["weight"] != 1).any()),
        verdicts={each: Share.of(judged["verdict"] == each, judged["weight"]) for each in JUDGED},
        reasons={str(reason): tally(own) for reason, own in judged.groupby("reason")},
        untrue_letters=letters_of(judged[judged["verdict"].isin(UNTRUE)]),
        left_out=_counts(omitted["feature"]),
        first_left_out=letters_of(firsts),
        by_first={str(name): letters_of(firsts, own) for name, own in told.groupby("first")},
    )


def _counts(values: "pd.Series[str]") -> dict[str, int]:
    counts = values.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    return {str(name): int(count) for name, count in counts.items()}
