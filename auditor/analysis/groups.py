"""How the model treats groups, and which inputs are proxies for them."""

from collections.abc import Iterator
from dataclasses import dataclass
from operator import attrgetter

from auditor.analysis.audited_run import FEWEST_AUDITED, AuditedRun
from auditor.analysis.drivers import leading, mean_scores
from auditor.analysis.explainers import shap_agreement
from auditor.method.intervals import Estimate, bootstrap_mean
from auditor.store.groups import Segment
from auditor.store.records import Finding
from auditor.wording import figure, percent

FOUR_FIFTHS = 0.8
ASSOCIATED, PROXY = 0.2, 0.5
"""The Cramér's V with a segment from which an input is worth naming, and is a proxy for it."""
RELIED_ON = 0.1


@dataclass(frozen=True)
class AuditedGroup:
    drivers: list[str]
    agreement: Estimate | None
    """SHAP's."""


@dataclass(frozen=True)
class SegmentFigures:
    stored: Segment
    """Its groups' rates, over every row of the table."""
    lowest_ratio: Estimate | None
    audited: dict[str, AuditedGroup]
    """By level, for the groups with enough audited rows."""
    associated: list[tuple[str, float]]
    """The titles of the inputs that go with it, and how closely."""


def segment_figures(audit: AuditedRun) -> list[SegmentFigures]:
    found = []
    for segment in audit.segments:
        ratios = [group.rate_ratio for group in segment.groups if group.rate_ratio]
        lowest = min(ratios, key=attrgetter("value"), default=None)
        inputs = [(audit.title(name), v) for name, v in segment.proxies if v >= ASSOCIATED]
        found.append(SegmentFigures(segment, lowest, _by_level(audit, segment.name), inputs))
    return found


def _by_level(audit: AuditedRun, segment: str) -> dict[str, AuditedGroup]:
    levels = audit.audited["segments"].map(lambda own: own[segment]).rename("level")
    means = mean_scores(audit.scores.join(levels, on="prediction_id"), "level")
    shap = shap_agreement(audit).join(levels, on="prediction_id")
    found = {}
    for level, own in means.groupby("level"):
        if (levels == level).sum() >= FEWEST_AUDITED:
            taus = shap[shap["level"] == level]
            agreement = bootstrap_mean(taus[audit.tau].to_numpy(), taus["weight"].to_numpy())
            found[str(level)] = AuditedGroup(leading(audit, own), agreement)
    return found


def check_decision_rates(audit: AuditedRun) -> Iterator[Finding]:
    for segment in audit.segments:
        large = [group for group in segment.groups if not group.too_small]
        low = [(r, group) for group in large if (r := group.rate_ratio) and r.high < FOUR_FIFTHS]
        if not low:
            continue
        ratio, worst = min(low, key=lambda pair: pair[0].value)
        best = max(large, key=lambda group: group.favourable_rate.value)
        yield Finding(
            "group_rates",
            segment.name,
            "high" if segment.protected else "medium",
            f"Decisions differ by {segment.title}",
            f"The decision is “{segment.counted}” for {percent(worst.favourable_rate.value)} in "
            f"the group “{worst.name}” and {percent(best.favourable_rate.value)} in "
            f"“{best.name}”: a ratio of "
            f"{figure(ratio.value)} ({figure(ratio.low)} to {figure(ratio.high)}), "
            "below four fifths.",
            {"ratio": ratio.value},
        )


def check_proxies(audit: AuditedRun) -> Iterator[Finding]:
    shares = mean_scores(audit.scores).set_index("feature")["reason_share"]
    for segment in audit.segments:
        for name, strength in segment.proxies if segment.protected else ():
            if strength >= PROXY and shares.get(name, 0) >= RELIED_ON:
                yield Finding(
                    "stand_in",
                    f"{name} for {segment.name}",
                    "high",
                    f"{audit.title(name)} stands in for {segment.title}, which is protected",
                    f"The two go together (association {figure(strength)} of 1), and "
                    f"{audit.title(name)} is a principal reason for {percent(shares[name])} "
                    "of decisions.",
                    {"association": strength, "share": float(shares[name])},
                )
