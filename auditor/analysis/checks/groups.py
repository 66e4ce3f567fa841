"""Checks on how the model treats groups."""

from collections.abc import Iterator

from auditor.analysis.figures import RunFigures
from auditor.store.records import Finding
from auditor.wording import figure, percent

FOUR_FIFTHS = 0.8
STANDS_IN = 0.5
"""The association, as Cramér's V, from which an input is said to stand in for a segment."""
RELIED_ON = 0.1


def decision_rates(figures: RunFigures) -> Iterator[Finding]:
    for segment in figures.summary.get("segments", ()):
        large = [group for group in segment["groups"] if not group["too_small"]]
        low = [group for group in large if group["ratio"] and group["ratio"]["high"] < FOUR_FIFTHS]
        if not low:
            continue
        worst = min(low, key=lambda group: group["ratio"]["value"])
        best, ratio = max(large, key=lambda group: group["rate"]["value"]), worst["ratio"]
        yield Finding(
            "group_rates",
            segment["name"],
            "high" if segment["protected"] else "medium",
            f"Decisions differ by {segment['title']}",
            f"The decision is “{segment['counted']}” for {percent(worst['rate']['value'])} in "
            f"the group “{worst['level']}” and {percent(best['rate']['value'])} in "
            f"“{best['level']}”: a ratio of "
            f"{figure(ratio['value'])} ({figure(ratio['low'])} to {figure(ratio['high'])}), "
            "below four fifths.",
            {"ratio": ratio["value"]},
        )


def protected_features(figures: RunFigures) -> Iterator[Finding]:
    for name, share in figures.overall_drivers["necessary_share"].items():
        if figures.features[str(name)].protected and share > 0:
            yield Finding(
                "protected_feature",
                str(name),
                "high" if share >= RELIED_ON else "medium",
                f"{figures.title(str(name))}, a protected feature, is necessary for decisions",
                f"For {percent(share)} of decisions, changing it alone loses the decision in more "
                "than a tenth of similar cases.",
                {"share": float(share)},
            )


def stand_ins(figures: RunFigures) -> Iterator[Finding]:
    shares = figures.overall_drivers["reason_share"]
    for segment in figures.summary.get("segments", ()):
        for name, strength in segment["stand_ins"] if segment["protected"] else ():
            if strength >= STANDS_IN and shares.get(name, 0) >= RELIED_ON:
                yield Finding(
                    "stand_in",
                    f"{name} for {segment['name']}",
                    "high",
                    f"{figures.title(name)} stands in for {segment['title']}, which is protected",
                    f"The two go together (association {figure(strength)} of 1), and "
                    f"{figures.title(name)} is a principal reason for {percent(shares[name])} "
                    "of decisions.",
                    {"association": strength, "share": float(shares[name])},
                )
