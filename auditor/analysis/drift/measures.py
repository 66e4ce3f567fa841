"""What is measured on a run, to be compared with the same on its baseline."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from auditor.analysis.audited_run import AuditedRun
from auditor.analysis.drivers import push_toward
from auditor.analysis.explainer_names import plain_name
from auditor.analysis.explainers import CELL, own_agreement
from auditor.analysis.letter_tally import Share
from auditor.analysis.sent_reasons import letter_tally
from auditor.analysis.weighting import own_margins
from auditor.data.features import FeatureSpec
from auditor.method.differences import FEWEST_ROWS, Count, Observed, Ratio, WeightedValues
from auditor.method.groups.results import DECISION_RATE
from auditor.method.intervals import effective_counts
from auditor.method.space import Floats
from auditor.store.groups import Segment

DRIVERS, DIRECTIONS, DECISIONS = "driver_drift", "reversed_effect", "decision_drift"
GAPS, AGREEMENT, RULES = "widening_gap", "falling_agreement", "more_broken_rules"
UNSEEN, UNTRUE_REASONS = "more_unseen_combinations", "more_contradicted_reasons"
LEFT_OUT = "more_reasons_left_out"


@dataclass(frozen=True)
class Indicator:
    check: str
    topic: str
    label: str
    observed: Observed
    protected: bool = False
    headline: str | None = None
    """Where the label names a value, which must stay out of alerts."""


def measures(own: AuditedRun, other: AuditedRun) -> Iterator[Indicator]:
    yield from _decisions(own, other)
    yield from _groups(own)
    yield from _whole_table(own)
    if len(own.audited):
        yield from _drivers(own, other)
        yield from _directions(own, other)
        yield from _agreement(own)
        yield from _audited_rows(own)
        yield from _sent_reasons(own, other)


def _drivers(own: AuditedRun, other: AuditedRun) -> Iterator[Indicator]:
    """A feature that only the other version takes has no influence here."""
    signed = own.scores.pivot(index="prediction_id", columns="feature", values=own.signed_score)
    weights = own.audited["weight"][signed.index].to_numpy()
    margins = (
        own_margins(own.scores, own.signed_score).groupby(own.scores["feature"]).mean().dropna()
    )
    for name, feature in (other.features | own.features).items():
        sizes = signed[name].abs().to_numpy() if name in signed else np.zeros(len(signed))
        observed = WeightedValues(sizes, weights, margins.get(name, 0))
        yield Indicator(DRIVERS, name, feature.title, observed, feature.protected)


def _directions(own: AuditedRun, other: AuditedRun) -> Iterator[Indicator]:
    """Which way each kind of value pushes. Only a new version can turn that round."""
    watched = _watched_decisions(own, other)
    if own.model.id == other.model.id or len(watched) > 1:
        return
    theirs = dict(list(other.scores.groupby("feature").value))
    for name, rows in own.scores.groupby("feature"):
        feature, weights = own.features[str(name)], rows["weight"].to_numpy()
        push = push_toward(watched[0], rows[own.signed_score], rows["decision"])
        margin = own_margins(rows, own.signed_score).fillna(0).mean()
        headline = f"The effect of {feature.title} has turned round"
        for key, kind, signs in _kinds_of_value(feature, rows.value, theirs.get(name)):
            label = f"The {own.signed_score} of {kind} toward “{own.model.say_class(watched[0])}”"
            pushes = WeightedValues(push.to_numpy(float) * signs, weights, margin)
            yield Indicator(DIRECTIONS, f"{name} {key}", label, pushes, feature.protected, headline)


def _kinds_of_value(
    feature: FeatureSpec, own: "pd.Series[str]", other: "pd.Series[str] | None"
) -> Iterator[tuple[str, str, Floats]]:
    """A key, words, and each row's sign: 1 for that kind, -1 for its opposite, or else NaN."""
    if feature.kind == "number":
        numbers, both = pd.to_numeric(own).to_numpy(float), pd.to_numeric(pd.concat([own, other]))
        middle = both.median()
        # Values at the median join the smaller side, or one side of a 0/1 flag would be empty.
        high = (numbers > middle) | (numbers == middle) & (np.sign(both - middle).sum() < 0)
        yield "high", f"a high {feature.title}", np.where(np.isnan(numbers), np.nan, 2 * high - 1)
    elif not feature.numeric:
        counts = own.value_counts()
        for level in counts.index[counts >= FEWEST_ROWS]:
            kind = f"{feature.title} = {feature.say(level)}"
            yield level, kind, np.where(own == level, 1, np.nan)


def _watched_decisions(own: AuditedRun, other: AuditedRun) -> list[str]:
    """Of two decisions one says it all, and it is the adverse one if that is known."""
    names = sorted({*own.model.classes, *other.model.classes})
    adverse = filter(None, (own.model.policy.adverse, other.model.policy.adverse))
    return [min(adverse, default=names[1])] if len(names) == 2 else names


def _decisions(own: AuditedRun, other: AuditedRun) -> Iterator[Indicator]:
    counts = own.summary.decisions
    for name in _watched_decisions(own, other):
        observed = Count(counts.get(name, 0), sum(counts.values()))
        yield Indicator(DECISIONS, name, f"Rows decided “{own.model.say_class(name)}”", observed)


def _groups(own: AuditedRun) -> Iterator[Indicator]:
    """Of the favourable decision; where none is known to be, of both."""
    for segment in (each for each in own.segments if not (each.parts or each.estimated)):
        rates = {
            place: group.measures[DECISION_RATE].estimate.value
            for place, group in enumerate(segment.groups)
            if DECISION_RATE in group.measures
        }
        yield from _ratios(own, segment, segment.other, {n: 1 - e for n, e in rates.items()})
        if not segment.adverse:
            yield from _ratios(own, segment, segment.decision, rates)


def _ratios(
    own: AuditedRun, segment: Segment, decision: str, rates: Mapping[int, float]
) -> Iterator[Indicator]:
    """Each group's rate of the decision, as a share of everybody else's."""
    groups = [(segment.groups[place], rate) for place, rate in rates.items()]
    counts = [Count(rate * group.row_count, group.row_count) for group, rate in groups]
    hits, rows = sum(each.hits for each in counts), sum(each.total for each in counts)
    headline = f"A gap in decisions by {segment.title} has widened"
    for (group, _), count in zip(groups, counts, strict=True):
        topic = f"{decision} for {segment.name} {group.key}"
        who = f"{segment.title} “{group.name}”"
        label = f"The rate of “{own.model.say_class(decision)}” for {who} as a share of the others’"
        ratio = Ratio(count, Count(hits - count.hits, rows - count.total))
        yield Indicator(GAPS, topic, label, ratio, segment.protected, headline)


def _agreement(own: AuditedRun) -> Iterator[Indicator]:
    for (explainer, neighbourhood), rows in own_agreement(own).groupby(CELL):
        cell = str(explainer), str(neighbourhood)
        taus = WeightedValues(rows[own.tau].to_numpy(), rows["weight"].to_numpy())
        yield Indicator(
            AGREEMENT, " on ".join(cell), f"The agreement of {plain_name(cell, own.origins)}", taus
        )


def _whole_table(own: AuditedRun) -> Iterator[Indicator]:
    summary = own.summary
    rejected = Count(summary.rejected, summary.rows)
    yield Indicator("more_failed_rows", "rejected", "Rows that the model rejects", rejected)
    if replay := summary.replay:
        differing = Count(replay.decisions_differ + replay.scores_differ, replay.compared)
        yield Indicator("more_not_replayed", "", "Logged rows that do not replay", differing)
    # Each version has rules of its own, so these are compared within a version only.
    for number, (broken, met) in enumerate(summary.reference_rules, start=1):
        topic = f"rule {number} of {own.model.title}"
        yield Indicator(RULES, topic, "Exceptions to a rule of the reference", Count(broken, met))


def _audited_rows(own: AuditedRun) -> Iterator[Indicator]:
    sampled = pd.concat([own.audited, own.failed[own.failed["decision"].notna()]])
    failed = _share(sampled, own.failed.index)
    yield Indicator("more_failed_rows", "neighbours", "Rows whose neighbours are rejected", failed)
    unseen = _share(own.audited, own.unseen["prediction_id"])
    yield Indicator(UNSEEN, "", "Rows with an unseen value or pair", unseen)


def _sent_reasons(own: AuditedRun, other: AuditedRun) -> Iterator[Indicator]:
    """By record, since the reasons sent to one person stand or fall together."""
    if not (sent := letter_tally(own)):
        return

    def count(share: Share | None) -> Count:
        return Count(*share.effective) if share else Count(0, sent.untrue_letters.effective[1])

    label = "Records sent a contradicted reason"
    yield Indicator(UNTRUE_REASONS, "", label, count(sent.untrue_letters))
    both = filter(None, (sent, letter_tally(other)))
    for reason in sorted({name for e in both for name, of in e.reasons.items() if of.untrue}):
        wrong = count(sent.reasons[reason].untrue_letters if reason in sent.reasons else None)
        yield Indicator(UNTRUE_REASONS, reason, f"Records wrongly sent the reason {reason}", wrong)
    label = "Records not sent their strongest reason"
    yield Indicator(LEFT_OUT, "", label, count(sent.first_left_out))
    for name, left_out in sent.by_first.items():
        label = f"Records not sent {own.title(name)} as their strongest reason"
        yield Indicator(LEFT_OUT, name, label, count(left_out))


def _share(rows: pd.DataFrame, hits: "pd.Series[int] | pd.Index[int]") -> Count:
    return Count(*effective_counts(rows.index.isin(hits), rows["weight"].to_numpy(float)))
