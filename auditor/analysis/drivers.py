"""Which features drive a model's decisions."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from auditor.analysis.audited_run import SCORES, AuditedRun
from auditor.analysis.weighting import weighted_means
from auditor.store.records import Finding, StoredModel
from auditor.store.results import Score
from auditor.wording import known, percent

LEADING_DRIVERS = 3
NECESSARY = 0.1
"""A value counts as necessary for a decision where its necessity is above this with confidence."""
LEAST_TURN = 0.01
"""How far past 0 an effect must be, to count as pushing the other way."""
DOMINANT, FEWEST_FEATURES = 0.6, 4


@dataclass(frozen=True, eq=False)
class DecisionDrivers:
    name: str
    share: float
    """Of the table's rows."""
    audited: int
    drivers: pd.DataFrame
    """As from `mean_scores`."""
    leading: list[str]


@dataclass(frozen=True)
class CommonValue:
    title: str
    said: str
    common: float
    """The share of the reference that holds it."""


def is_necessary(scores: pd.DataFrame) -> "pd.Series[bool]":
    return (scores["necessity_low"] > NECESSARY) & (scores["effect_low"] > 0)


def works_against(scores: Score) -> bool:
    return scores.effect_high is not None and scores.effect_high < 0


def push_toward(
    decision: str, effects: "pd.Series[float]", decisions: "pd.Series[str]"
) -> "pd.Series[float]":
    """Effects, which point toward each row's own decision, turned toward one of the two."""
    return effects.astype(float) * (2 * decisions.eq(decision) - 1)


def mean_scores(scores: pd.DataFrame, *by: str) -> pd.DataFrame:
    """For each `feature` within `by`, the most frequent reason first: its `rows`, its mean scores,
    and the shares of rows in which it is a principal reason, the first one, and necessary."""
    shares = {
        "reason_share": scores["reason_rank"].notna(),
        "first_share": scores["reason_rank"] == 1,
        "necessary_share": is_necessary(scores),
    }
    means = weighted_means(scores.assign(**shares), [*by, "feature"], [*SCORES, "effect", *shares])
    ascending = dict.fromkeys(by, True) | {"reason_share": False, "sufficiency": False}
    return means.sort_values([*ascending], ascending=[*ascending.values()], ignore_index=True)


def leading(audit: AuditedRun, means: pd.DataFrame) -> list[str]:
    """The titles of the first few drivers that were ever a principal reason."""
    reasons = means.loc[means["reason_share"] > 0, "feature"]
    return [audit.title(name) for name in reasons.head(LEADING_DRIVERS)]


def by_decision(audit: AuditedRun) -> list[DecisionDrivers]:
    """The adverse decision first, and then the commonest."""
    counts, adverse = audit.summary.decisions, audit.model.policy.adverse
    found = [
        DecisionDrivers(
            name=str(name),
            share=counts.get(str(name), 0) / max(sum(counts.values()), 1),
            audited=int(own["rows"].max()),
            drivers=own,
            leading=leading(audit, own),
        )
        for name, own in mean_scores(audit.scores, "decision").groupby("decision")
    ]
    return sorted(found, key=lambda each: (each.name != adverse, -each.share))


def unaudited_decisions(audit: AuditedRun) -> list[str]:
    audited, counts = set(audit.audited["decision"]), audit.summary.decisions
    return [name for name, count in counts.items() if count and name not in audited]


def never_relied_on(audit: AuditedRun) -> list[str]:
    """The titles of the features whose change did not once change a decision."""
    counts = audit.scores.groupby("feature")[["decisive", "reversed"]].sum().sum(axis=1)
    return [audit.title(name) for name in audit.features if counts.get(name) == 0]


def common_share(model: StoredModel, feature: str, value: str | None) -> float | None:
    """The share of the reference that holds this value, if that is nearly all of it."""
    common = model.profile.common_values.get(feature)
    return common.share if common and common.value == value else None


def common_reasons(audit: AuditedRun) -> list[CommonValue]:
    """Values that are among a decision's leading reasons though nearly everyone has them."""
    first = mean_scores(audit.scores, "decision").groupby("decision").head(LEADING_DRIVERS)
    reasons = audit.scores.dropna(subset="reason_rank").merge(first[["decision", "feature"]])
    found = []
    for feature, stored in reasons[["feature", "value"]].drop_duplicates().to_numpy():
        about, value = audit.features[feature], stored if known(stored) else None
        if share := common_share(audit.model, feature, value):
            found.append(CommonValue(about.title, about.say(value), share))
    return found


def check_one_feature(audit: AuditedRun) -> Iterator[Finding]:
    scores = audit.scores
    sizes = (scores["effect"].abs() * scores["weight"]).groupby(scores["feature"]).sum()
    enough = len(sizes) >= FEWEST_FEATURES and not audit.too_few_audited
    if enough and sizes.max() > DOMINANT * sizes.sum():
        name, share = str(sizes.idxmax()), float(sizes.max() / sizes.sum())
        yield Finding(
            "one_feature",
            name,
            "note",
            f"The model leans on one feature: {audit.title(name)}",
            f"It carries {percent(share)} of the effect of all {len(sizes)} features.",
            {"share": share},
        )
