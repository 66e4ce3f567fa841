"""Figures over every row of an audited table, sampled or not."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import pandas as pd

from auditor.engine.logged import UNKNOWN, Replay, read_outcomes, replay_log
from auditor.engine.registered import Registered
from auditor.engine.segments import Segment
from auditor.engine.survey import Survey
from auditor.engine.table_columns import TableColumns
from auditor.engine.watching import WatchedRule, most_broken_first, rule_figures
from auditor.method.performance import performance
from auditor.settings import Settings
from auditor.store.records import ANOTHER_CLASS, Fields, whole_hours

_FLAGGED = ["record_id", "subject", "decision", "score", "logged_decision", "logged_score"]


class TableSummary:
    """Also settles each row's stored facts: its score, whether it replays, and its groups."""

    def __init__(
        self, survey: Survey, model: Registered, settings: Settings, watched: Sequence[WatchedRule]
    ) -> None:
        self._survey, self._model, self._watched = survey, model, watched
        self._replay = replay_log(survey, model.stored, settings)
        self._outcomes = read_outcomes(survey, model.stored, settings)
        self._segments = {
            each.name: Segment.of(
                each, survey.segments[each.name], survey.facts, each in model.features
            )
            for each in TableColumns.of(model.stored, settings).segments
            if survey.segments[each.name].notna().any()
        }
        self._facts = _row_facts(survey, model, self._replay)

    def figures(self) -> Fields:
        survey, counts = self._survey, self._facts["decision"].value_counts()
        return {
            "rows": len(self._facts),
            "rejected": int((~survey.accepted).sum()),
            "decisions": {name: int(count) for name, count in counts.sort_index().items()},
            "period": self._period(),
            "replay": self._replay and self._replay.figures(),
            "performance": self._performance(),
            "segments": [
                each.figures(survey, self._model, self._outcomes)
                for each in self._segments.values()
            ],
            **rule_figures(self._watched, self._model),
        }

    def stored_facts(self, weights: "pd.Series[float]") -> list[Fields]:
        """What a prediction holds beside its audit, for the row numbers that index `weights`."""
        rows = _plain_rows(self._facts.loc[weights.index].assign(weight=weights))
        for row in rows:
            groups = {name: s.groups.at[row["row_number"]] for name, s in self._segments.items()}
            row["segments"] = groups or None
            if row.get("decided_at"):
                row["decided_at"] = row["decided_at"].to_pydatetime(warn=False)
        return rows

    def flagged_rows(self) -> list[Fields]:
        facts = self._facts.reindex(columns=_FLAGGED)
        parts = [
            facts.loc[rule.breaking_rows].assign(
                kind="breaks_rule", rule=rule.conditions(self._model)
            )
            for rule in most_broken_first(self._watched)
        ]
        if self._replay:
            parts.append(_not_replayed(facts, self._replay).assign(kind="not_replayed", rule=None))
        return [row for part in parts for row in _plain_rows(part)]

    def _period(self) -> list[str] | None:
        if "decided_at" not in self._facts or self._facts["decided_at"].isna().all():
            return None
        times = pd.to_datetime(self._facts["decided_at"], utc=True)
        return whole_hours(*(each.to_pydatetime(warn=False) for each in (times.min(), times.max())))

    def _performance(self) -> Fields | None:
        survey, classes, policy = self._survey, self._model.stored.classes, self._model.policy
        known = (self._outcomes != UNKNOWN) & survey.accepted
        if not known.any():
            return None
        focus = policy.positive or policy.adverse or classes[-1]
        found = performance(
            self._outcomes[known],
            survey.decisions[known],
            len(classes),
            None if survey.scores is None else survey.scores[known],
            classes.index(focus),
        )
        return asdict(found) | {"focus": focus}


def _row_facts(survey: Survey, model: Registered, replay: Replay | None) -> pd.DataFrame:
    classes = model.stored.classes
    names = np.array([*classes, ANOTHER_CLASS, None], object)  # REJECTED picks the last.
    facts = survey.facts.drop(columns="lot").assign(decision=names[survey.decisions])
    if survey.scores is not None:
        positive = model.stored.class_index(model.policy.positive)
        scored = survey.decisions % len(classes) if positive is None else positive
        facts["score"] = survey.scores[np.arange(len(facts)), scored]
    if replay:
        facts["replays"] = pd.arrays.BooleanArray(~replay.differs, ~replay.compared)
    return facts


def _not_replayed(facts: pd.DataFrame, replay: Replay) -> pd.DataFrame:
    """Other decisions first, then the widest gaps. Each score is for the log's own class."""
    if replay.scores is not None:
        facts = facts.assign(score=replay.scores)
    gaps = (facts["score"] - facts["logged_score"]).abs().to_numpy(float, na_value=0)
    order = np.lexsort((-gaps, ~replay.other_decision))
    return facts.iloc[order[replay.differs[order]]]


def _plain_rows(facts: pd.DataFrame) -> list[Fields]:
    """Rows with their row numbers, and None for whatever is missing."""
    table = facts.rename_axis("row_number").reset_index().astype(object)
    return table.where(table.notna(), None).to_dict("records")  # type: ignore[return-value]
