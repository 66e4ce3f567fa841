"""Whether some groups are told worse reasons, judged on audited decisions of the focus class."""

from dataclasses import dataclass, replace

import pandas as pd

from auditor.analysis.audited_run import FEWEST_AUDITED, AuditedRun
from auditor.analysis.drivers import leading, mean_scores
from auditor.analysis.explainers import shap_agreement
from auditor.analysis.sent_reasons import judged_reasons
from auditor.method.groups.measures import share_among
from auditor.method.groups.membership import Membership
from auditor.method.groups.results import FEWEST_PEOPLE, UNTRUE_REASON
from auditor.method.intervals import Estimate, bootstrap_mean
from auditor.method.verdicts import UNTRUE
from auditor.store.groups import Segment


@dataclass(frozen=True)
class GroupReasons:
    name: str
    audited: int
    frequent: list[str]
    """The titles of the commonest principal reasons."""
    reversal: Estimate | None
    """By the first two principal reasons."""
    sent_reversal: Estimate | None
    untrue: Estimate | None
    """Of those who were sent reasons, the share who were sent one that is not true."""
    agreement: Estimate | None
    """SHAP's."""
    helped: Estimate | None
    """The share for whom a change was found that gives another decision."""
    features_to_change: float | None
    """In the smallest such change, on average."""


def group_reasons(audit: AuditedRun, segment: Segment) -> list[GroupReasons]:
    """For the groups with enough of them."""
    rows, found = _of_focus_class(audit, _grouped_rows(audit, segment)), []
    changes = audit.details("changes").groupby(["prediction_id", "rank"]).size()
    rows = rows.assign(
        tau=shap_agreement(audit).set_index("prediction_id")[audit.tau],
        to_change=changes.groupby("prediction_id").min(),
    )
    rows["helped"] = rows["to_change"].notna() if len(changes) else None
    for place, group in enumerate(with_untrue_reasons(audit, segment).groups):
        own = rows[rows["group"] == place]
        if len(own) < FEWEST_AUDITED or own["person"].nunique() < FEWEST_PEOPLE:
            continue
        scores = audit.scores[audit.scores["prediction_id"].isin(own.index)]
        untrue, to_change = group.measures.get(UNTRUE_REASON), _mean(own, "to_change")
        found.append(
            GroupReasons(
                name=group.name,
                audited=len(own),
                frequent=leading(audit, mean_scores(scores)),
                reversal=_mean(own, "reversal_2"),
                sent_reversal=_mean(own, "sent_reversal_2"),
                untrue=untrue.estimate if untrue else None,
                agreement=_mean(own, "tau"),
                helped=_mean(own, "helped"),
                features_to_change=to_change.value if to_change else None,
            )
        )
    return found


def with_untrue_reasons(audit: AuditedRun, segment: Segment) -> Segment:
    """With one more measure: the share of those sent reasons who were sent an untrue one."""
    rows, judged = _grouped_rows(audit, segment), judged_reasons(audit)
    rows = _of_focus_class(audit, rows) if segment.adverse else rows
    if rows.empty or judged.empty or segment.control is None:
        return segment
    untrue = judged.loc[judged["verdict"].isin(UNTRUE), "prediction_id"]
    people = pd.factorize(rows["person"])[0]
    members = Membership.known(rows["group"].to_numpy(), len(segment.groups), people)
    told = rows.index.isin(judged["prediction_id"])
    shares = share_among(members, segment.control, rows.index.isin(untrue), told)
    groups = [
        replace(each, measures=each.measures | {UNTRUE_REASON: shares[n]}) if n in shares else each
        for n, each in enumerate(segment.groups)
    ]
    return replace(segment, groups=groups)


def _of_focus_class(audit: AuditedRun, rows: pd.DataFrame) -> pd.DataFrame:
    return rows[rows["decision"] == audit.model.focus_class]


def _grouped_rows(audit: AuditedRun, segment: Segment) -> pd.DataFrame:
    """With each one's `person`, and its `group` by place. No row has one where it is estimated."""
    rows = audit.audited
    places = {group.name: place for place, group in enumerate(segment.groups)}
    groups = [places.get((own or {}).get(segment.name, ""), -1) for own in rows["segments"]]
    rows = rows.assign(group=groups, person=rows["subject"].fillna(rows["record_id"]))
    return rows[rows["group"] >= 0]


def _mean(rows: pd.DataFrame, column: str) -> Estimate | None:
    known = rows.dropna(subset=column)
    if known["person"].nunique() < FEWEST_PEOPLE:
        return None
    return bootstrap_mean(known[column].to_numpy(float), known["weight"].to_numpy(float))
