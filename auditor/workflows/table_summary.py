"""Figures over every row of an audited table, sampled or not."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import pandas as pd

from auditor.errors import TableError, UsageError
from auditor.inputs.features import Description
from auditor.inputs.names import loosely
from auditor.method.groups import MOST_BANDS, association, group_rates
from auditor.method.performance import performance, replay_scores
from auditor.method.space import Bools, Floats, Ints
from auditor.settings import Settings
from auditor.store.records import ANOTHER_CLASS, Fields
from auditor.workflows.registered import Registered
from auditor.workflows.rejections import REJECTED
from auditor.workflows.survey import (
    ROWS_FOR_PROXIES,
    Survey,
    WatchedRule,
    say_rule,
)
from auditor.workflows.table_columns import TableColumns

MOST_GROUPS = 50
STAND_INS_LISTED = 5
MOST_FOREIGN_OUTCOMES = 0.01
UNKNOWN = -1


class TableSummary:
    """Also settles each row's stored facts: its score, whether it replays, and its groups."""

    def __init__(
        self, survey: Survey, model: Registered, settings: Settings, watched: Sequence[WatchedRule]
    ) -> None:
        self._survey, self._model, self._watched = survey, model, watched
        self._settings = settings
        self._accepted = (survey.facts["decision"] != REJECTED).to_numpy()
        self._decisions: Ints = survey.facts["decision"].to_numpy()
        self._segments = {
            each.name: each
            for each in TableColumns.of(model.stored, settings).segments
            if survey.segments[each.name].notna().any()
        }
        self.groups = pd.DataFrame(
            {
                name: _groups(each, survey.segments[name], is_input=each in model.features)
                for name, each in self._segments.items()
            },
            survey.facts.index,
        )
        names = np.array([*model.stored.classes, ANOTHER_CLASS, None], object)
        self.facts = survey.facts.drop(columns="lot").assign(decision=names[self._decisions])
        if survey.scores is not None:
            positive = model.stored.class_index(model.policy.positive)
            scored = self._decisions if positive is None else np.full(len(self.facts), positive)
            self.facts["score"] = survey.scores[np.arange(len(scored)), scored % len(names[:-2])]
        self._replayed_scores = np.full(len(self.facts), np.nan)
        self._decided_otherwise = np.zeros(len(self.facts), bool)
        self._replay = self._replayed()
        self._outcomes = self._read_outcomes()

    def figures(self) -> Fields:
        counts = self.facts["decision"].value_counts()
        return {
            "rows": len(self.facts),
            "rejected": int((~self._accepted).sum()),
            "decisions": {name: int(count) for name, count in counts.sort_index().items()},
            "period": self._period(),
            "replay": self._replay,
            "performance": self._performance(),
            "segments": [self._segment(each) for each in self._segments.values()],
            "rules_watched": len(self._watched),
            "rules_broken": [say_rule(each, self._model) for each in self._broken()],
        }

    def flagged_rows(self) -> list[Fields]:
        wanted = ["record_id", "subject", "decision", "score", "logged_decision", "logged_score"]
        facts = self.facts.reindex(columns=wanted)
        parts = [
            facts.loc[rule.breaking_rows].assign(
                kind="breaks_rule", rule=say_rule(rule, self._model)["conditions"]
            )
            for rule in self._broken()
        ]
        if self._replay:
            parts.append(self._not_replayed(facts).assign(kind="not_replayed", rule=None))
        return [row for part in parts for row in plain_rows(part)]

    def _not_replayed(self, facts: pd.DataFrame) -> pd.DataFrame:
        """Other decisions first, then the widest gaps. Each score is for the log's own class."""
        if "logged_score" in self.facts:
            facts = facts.assign(score=self._replayed_scores)
        gaps = (facts["score"] - facts["logged_score"]).abs().to_numpy(float, na_value=0)
        order = np.lexsort((-gaps, ~self._decided_otherwise))
        differs = self.facts["replays"].eq(False).to_numpy(bool, na_value=False)
        return facts.iloc[order[differs[order]]]

    def _broken(self) -> list[WatchedRule]:
        return sorted((r for r in self._watched if r.broken), key=lambda rule: -rule.broken)

    def _period(self) -> list[str] | None:
        if "decided_at" not in self.facts or self.facts["decided_at"].isna().all():
            return None
        times = pd.to_datetime(self.facts["decided_at"], utc=True)
        return [times.min().isoformat(), times.max().isoformat()]

    def _class_indices(self, fact: str) -> Ints:
        """Letter case aside, and with 1.0 as 1; UNKNOWN for a blank or any other text."""
        places = {loosely(name): place for place, name in enumerate(self._model.stored.classes)}
        places |= {name: place for place, name in enumerate(self._model.stored.classes)}
        codes, texts = pd.factorize(self.facts[fact])
        found = [places.get(text, places.get(loosely(text), UNKNOWN)) for text in texts]
        return np.array([*found, UNKNOWN])[codes]

    def _replayed(self) -> Fields | None:
        if not {"logged_decision", "logged_score"} & set(self.facts):
            return None
        compared, decisions, scores = np.zeros((3, len(self.facts)), bool)
        if "logged_decision" in self.facts:
            logged, given = self._class_indices("logged_decision"), self.facts["logged_decision"]
            if given.notna().any() and (logged == UNKNOWN).all():
                raise TableError(
                    f"No logged decision in {self._settings.logged_decision!r} is one of the "
                    f"model's classes: {', '.join(self._model.stored.classes)}."
                )
            compared = given.notna().to_numpy() & self._accepted
            decisions = compared & (logged != self._decisions)
        if "logged_score" in self.facts:
            written = self.facts["logged_score"].to_numpy(float, na_value=np.nan)
            self._replayed_scores, scores = self._replay_scores(written)
            compared = compared | (~np.isnan(written) & self._accepted)
        self._decided_otherwise = decisions
        self.facts["replays"] = pd.arrays.BooleanArray(~(decisions | scores), ~compared)
        return {
            "compared": int(compared.sum()),
            "decisions_differ": int(decisions.sum()),
            "scores_differ": int((scores & ~decisions).sum()),
        }

    def _replay_scores(self, written: Floats) -> tuple[Floats, Bools]:
        if self._survey.scores is None:
            raise UsageError("The model gives labels only, so logged scores cannot be replayed.")
        foreign = ((written < 0) | (written > 1)).sum() > np.isfinite(written).sum() / 2
        if foreign and self._model.stored.profile["probabilities"]:
            raise TableError(
                f"The scores in {self._settings.logged_score!r} are on another scale than the "
                "model's, which run from 0 to 1."
            )
        return replay_scores(written, self._survey.scores, self._decisions)

    def _read_outcomes(self) -> Ints | None:
        """None unless the outcomes are in the model's own classes."""
        if "outcome" not in self.facts:
            return None
        outcomes = self._class_indices("outcome")
        foreign = (outcomes == UNKNOWN) & self.facts["outcome"].notna().to_numpy()
        known = (outcomes != UNKNOWN) & self._accepted
        if foreign.mean() <= MOST_FOREIGN_OUTCOMES:
            return outcomes if known.any() else None
        if self._settings.outcome:  # The model's own target may well be in other words.
            raise TableError(
                f"The outcome in row {self.facts.index[foreign][0]} (counting from 0) is none of "
                f"the model's classes: {', '.join(self._model.stored.classes)}."
            )
        return None

    def _performance(self) -> Fields | None:
        if (outcomes := self._outcomes) is None:
            return None
        known, model = (outcomes != UNKNOWN) & self._accepted, self._model
        focus = model.policy.positive or model.policy.adverse or model.stored.classes[-1]
        found = performance(
            outcomes[known],
            self._decisions[known],
            len(model.stored.classes),
            None if self._survey.scores is None else self._survey.scores[known],
            model.stored.classes.index(focus),
        )
        return asdict(found) | {"focus": focus}

    def _segment(self, segment: Description) -> Fields:
        model, outcomes = self._model, self._outcomes
        adverse = model.stored.class_index(model.policy.adverse)
        counted = model.policy.positive or model.stored.classes[-1]

        def favourable(classes: Ints) -> Floats:
            own = classes[self._accepted]
            wanted = own == model.stored.class_index(counted) if adverse is None else own != adverse
            return np.where(own == UNKNOWN, np.nan, wanted)

        levels = self.groups[segment.name].to_numpy(object)[self._accepted]
        favoured = favourable(self._decisions) == 1
        deserved = np.full(len(levels), np.nan) if outcomes is None else favourable(outcomes)
        groups = group_rates(levels, favoured, deserved) if len(levels) else []
        return {
            "name": segment.name,
            "title": segment.title,
            "protected": segment.protected,
            "counted": counted if adverse is None else _other_than(adverse, model.stored.classes),
            "groups": [asdict(group) | {"too_small": group.too_small} for group in groups],
            "stand_ins": self._stand_ins(segment),
        }

    def _stand_ins(self, segment: Description) -> list[tuple[str, float]]:
        rows = self._survey.facts["lot"].nsmallest(ROWS_FOR_PROXIES).index
        inputs, levels = self._survey.inputs.loc[rows], self.groups[segment.name].loc[rows]
        strengths = {
            feature.name: association(
                feature.numbers(inputs) if feature.numeric else feature.texts(inputs),
                levels.to_numpy(object),
            )
            for feature in self._model.features
            if feature.name != segment.name
        }
        return sorted(strengths.items(), key=lambda pair: -pair[1])[:STAND_INS_LISTED]


def plain_rows(facts: pd.DataFrame) -> list[Fields]:
    """Rows with their row numbers, and None for whatever is missing."""
    table = facts.rename_axis("row_number").reset_index().astype(object)
    return table.where(table.notna(), None).to_dict("records")  # type: ignore[return-value]


def _other_than(adverse: int, classes: Sequence[str]) -> str:
    return classes[1 - adverse] if len(classes) == 2 else f"other than {classes[adverse]}"


def _groups(segment: Description, values: "pd.Series[str]", is_input: bool) -> "pd.Series[str]":
    """Levels in the reader's words; many numbers as quartiles; rare levels of many pooled."""
    numbers = pd.to_numeric(values, errors="coerce")
    are_codes = bool(segment.wording or segment.levels) or (is_input and not segment.numeric)
    if numbers.nunique() > MOST_BANDS and numbers.count() == values.count() and not are_codes:
        bands = numbers.groupby(pd.qcut(numbers, 4, labels=False, duplicates="drop"))
        low, high = (bands.transform(end).map("{:.10g}".format) for end in ("min", "max"))
        return (low + " to " + high).where(numbers.notna(), "missing")
    said = values.map({value: segment.say(value) for value in values.dropna().unique()})
    said = said.astype(object).fillna("missing")
    return said.where(said.isin(said.value_counts().index[:MOST_GROUPS]), "all others")
