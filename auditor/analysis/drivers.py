"""Which features drive a model's decisions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from auditor.analysis.audited_run import SCORES, AuditedRun
from auditor.analysis.weighting import weighted_margins, weighted_means
from auditor.method.reasons import SMALLEST_SHARE
from auditor.store.records import Finding
from auditor.store.results import Score
from auditor.wording import counted, percent

LEADING_DRIVERS, MAIN_FEATURES = 3, 6
NECESSARY = 0.1
"""A value counts as necessary for a decision where its necessity is above this with confidence."""
LEAST_TURN = 0.01
"""How far past 0 an effect must be, to count as pushing the other way."""
USUAL_SIDE = 0.8
"""The share of a number's reasons that must have one side, for it to be named."""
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


def is_necessary(scores: pd.DataFrame) -> "pd.Series[bool]":
    return (scores["necessity_low"] > NECESSARY) & (scores["effect_low"] > 0)


def working_against(scores: Sequence[Score], signed: str) -> list[str]:
    """The features that clearly work against a decision by more than a trifle, the most first."""
    sizes = {each.feature: getattr(each, signed) or 0 for each in scores}
    least = SMALLEST_SHARE * max(map(abs, sizes.values()), default=0)
    sure = [each.feature for each in scores if (getattr(each, f"{signed}_high") or 0) < 0]
    return sorted((name for name in sure if sizes[name] <= -least), key=sizes.__getitem__)


def push_toward(
    decision: str, effects: "pd.Series[float]", decisions: "pd.Series[str]"
) -> "pd.Series[float]":
    """Signed scores, which point toward each row's own decision, turned toward one of the two."""
    return effects.astype(float) * (2 * decisions.eq(decision) - 1)


def mean_scores(scores: pd.DataFrame, *by: str) -> pd.DataFrame:
    """For each `feature` within `by`, the one of most influence first.

    Its `rows` and mean scores; the interval and mean size of its influence; the shares of rows in
    which it is a principal reason, the first one, and necessary; and its usual `side` as a reason.
    """
    keys, is_reason = [*by, "feature"], scores["reason_rank"].notna()
    figures = {
        "influence_size": scores["influence"].abs(),
        "reason_share": is_reason,
        "first_share": scores["reason_rank"] == 1,
        "necessary_share": is_necessary(scores),
    }
    means = weighted_means(scores.assign(**figures), keys, [*SCORES, "effect", *figures])
    margins = weighted_margins(scores, keys, "influence").to_numpy()
    means["influence_low"] = (means["influence"] - margins).clip(lower=-1)
    means["influence_high"] = (means["influence"] + margins).clip(upper=1)
    means = means.merge(usual_sides(scores[is_reason], keys), how="left", on=keys)
    order = [*by, "influence", "reason_share", "sufficiency"]
    return means.sort_values(order, ascending=[name in by for name in order], ignore_index=True)


def usual_sides(scores: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """The `side` of each group in which most rows have the same."""
    shares = scores["weight"] / scores.groupby(by)["weight"].transform("sum")
    sides = scores.assign(share=shares).groupby([*by, "side"], as_index=False)[["share"]].sum()
    return sides.loc[sides["share"] >= USUAL_SIDE, [*by, "side"]]


def overall(audit: AuditedRun) -> pd.DataFrame:
    """As from `mean_scores`, by feature, the largest influence in either direction first."""
    means = mean_scores(audit.scores).set_index("feature")
    return means.sort_values("influence_size", ascending=False, kind="stable")


def main_features(audit: AuditedRun) -> list[str]:
    means = overall(audit)
    return list(means.index[means["reason_share"] > 0][:MAIN_FEATURES])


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
    return [audit.model.say_class(name) for name in counts if counts[name] and name not in audited]


def never_relied_on(audit: AuditedRun) -> list[str]:
    """The titles of the features whose change did not once change a decision."""
    counts = audit.scores.groupby("feature")[["decisive", "reversed"]].sum().sum(axis=1)
    return [audit.title(name) for name in audit.features if counts.get(name) == 0]


def check_one_feature(audit: AuditedRun) -> Iterator[Finding]:
    sizes = overall(audit)["influence_size"]
    if len(sizes) >= FEWEST_FEATURES and not audit.too_few_audited and sizes.max() > DOMINANT:
        name, share = str(sizes.idxmax()), float(sizes.max())
        yield Finding(
            "one_feature",
            name,
            "note",
            f"The model leans on one feature: {audit.title(name)}",
            f"It carries {percent(share)} of the influence of all {len(sizes)} features.",
            {"share": share},
        )


def check_protected_features(audit: AuditedRun) -> Iterator[Finding]:
    for each in mean_scores(audit.scores).to_dict("records"):
        name, title = each["feature"], audit.title(each["feature"])
        if not audit.features[name].protected:
            continue
        if share := each["reason_share"]:
            ranks = audit.scores.loc[audit.scores["feature"] == name, "reason_rank"]
            yield Finding(
                "protected_feature",
                name,
                "high",
                f"{title}, a protected feature, is among the reasons for decisions",
                f"It is a principal reason for {counted(ranks.count(), 'audited record')}, or "
                f"{percent(share)} of decisions, and carries {percent(each['influence_size'])} of "
                "the influence of all features.",
                {"share": share},
            )
        elif share := each["necessary_share"]:
            yield Finding(
                "protected_feature",
                name,
                "medium",
                f"{title}, a protected feature, can tip decisions",
                f"It is a principal reason for none. But for {percent(share)} of decisions, "
                "changing it alone loses the decision in more than a tenth of similar cases.",
                {"share": share},
            )
