"""Gathering a version's decisions that have outcomes, and its reference, to set side by side."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from functools import cache, partial

import numpy as np
import pandas as pd

from auditor.analysis.groups.terms import ClassTerms
from auditor.analysis.outcomes import (
    GroupName,
    Performance,
    PeriodFigures,
    Step,
    TrackRecord,
    find_falls,
)
from auditor.data.codebook import Codebook
from auditor.data.features import FeatureSpec
from auditor.engine.logged import UNKNOWN, class_indices
from auditor.engine.segments import groupings
from auditor.engine.table_columns import TableColumns
from auditor.method.groups.proxies import predictability
from auditor.method.intervals import Estimate
from auditor.method.outcomes import KnownOutcomes
from auditor.method.space import Bools, Floats, Ints
from auditor.settings import Settings
from auditor.store import audits, figures, models, outcomes
from auditor.store.blobs import unpack_frame
from auditor.store.database import Connection
from auditor.store.figures import Kept
from auditor.store.history.filters import Filters
from auditor.store.records import StoredModel

LONGEST_BY_DAY, LONGEST_BY_WEEK = 14, 84
SELDOM = 0.25
"""A decision is left out if its share of those with outcomes is under this much of its share of
all. Whoever was declined and still has an outcome is unlike the rest."""


@dataclass(frozen=True, eq=False)
class _RowsWithOutcomes:
    table: pd.DataFrame
    known: KnownOutcomes

    def take(self, rows: Bools) -> "_RowsWithOutcomes":
        return _RowsWithOutcomes(self.table[rows], self.known.take(rows))


@dataclass(frozen=True)
class MeasuredOutcomes:
    performance: Performance | None = None
    until: datetime | None = None
    """A later decision changes nothing until it has an outcome."""
    sample_weight: float = 0
    """Of all those decisions of the model that stand for others."""
    words: dict[str, str] = field(default_factory=dict)
    """The firm's for the classes, by which an outcome may be read."""


def track_record(
    connection: Connection,
    model: StoredModel,
    step: Step | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
) -> TrackRecord | None:
    """None if no decision that this version made has an outcome. The model is not loaded."""
    kept = None if since or until else kept_outcomes(connection, model)
    found = kept.content.performance if kept else None
    if not kept or (found and step not in (None, found.step)):
        found = measure_outcomes(connection, model, step, since, until).performance
    return TrackRecord(**vars(found), model=model) if found else None


def kept_outcomes(connection: Connection, model: StoredModel) -> Kept[MeasuredOutcomes] | None:
    """None if they are out of date. Before any are kept, it is as if none had been found."""
    nothing = MeasuredOutcomes(words=model.description.classes)
    kept = figures.latest(connection, MeasuredOutcomes, model.id) or Kept(nothing)
    own = kept.content
    if own.words != nothing.words or figures.outcomes_moved(connection, model, kept, own.until):
        return None
    if own.performance and own.sample_weight != sum(
        audits.sample_weights(connection, model.name).values()
    ):
        return None
    return kept


def measure_outcomes(
    connection: Connection,
    model: StoredModel,
    step: Step | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
) -> MeasuredOutcomes:
    filters = Filters.model_construct(model=model.title, since=since, until=until)
    weights, words = audits.sample_weights(connection, model.name), model.description.classes
    if not (decided := _decided(outcomes.known_outcomes(connection, filters), weights, model)):
        return MeasuredOutcomes(words=words)
    last_day = decided.table["day"].max()
    reference = _reference(connection, model)
    counts, terms = outcomes.decision_counts(connection, filters), ClassTerms.of(model)
    so_far = counts[counts["day"] <= last_day]
    adverse_share = np.average(terms.is_named_focus(so_far["decision"]), weights=so_far["count"])
    known_share, only = decided.known.adverse.mean(), None
    if known_share < SELDOM * adverse_share or 1 - known_share < SELDOM * (1 - adverse_share):
        only = bool(known_share > adverse_share)
        decided, reference = (e.take(e.known.adverse == only) for e in (decided, reference))
    days = decided.table["day"]
    step = step or _fitting_step((days.max() - days.min()).days)
    totals = counts["count"].groupby(_periods(counts["day"], step)).sum()
    places = decided.table.groupby(_periods(days, step)).indices
    periods: dict[date, Ints] = {day: places[day] for day in sorted(places)}  # type: ignore[misc, type-var]

    lines = []
    for group, in_reference, in_decided in _groups(model, reference.table, decided.table):
        own = {None: reference.known.take(in_reference)} | {
            period: decided.known.take(rows[in_decided[rows]]) for period, rows in periods.items()
        }
        for period, known in own.items():
            if (found := known.figures(only is None)).measures or (period and not group):
                total = int(totals[period]) if period and not group else None
                lines.append(PeriodFigures(period, group, total, found))
    falls = find_falls(lines, cache(partial(_held_out_auc, model, reference)))
    performance = Performance(step, only, lines, falls, decided.known.figures(only is None))
    end = pd.Period(last_day, step[0].upper()).end_time.floor("us").tz_localize(UTC)
    return MeasuredOutcomes(performance, end.to_pydatetime(), sum(weights.values()), words)


def _decided(
    table: pd.DataFrame, sample_weights: dict[int, float], model: StoredModel
) -> _RowsWithOutcomes | None:
    terms = ClassTerms.of(model)
    happened = class_indices(table["outcome"], model)
    if (happened == UNKNOWN).all():
        return None
    weights = table["id"].map(sample_weights).fillna(1)
    adverse = terms.is_named_focus(table["decision"])
    scores = _toward_adverse(table["score"].to_numpy(), adverse, model)
    known = KnownOutcomes(adverse, terms.is_focus(happened), scores, np.asarray(weights, float))
    return _RowsWithOutcomes(table, known).take(happened != UNKNOWN)


def _toward_adverse(scores: Floats, adverse: Bools, model: StoredModel) -> Floats | None:
    """A kept score is for the positive class, or without one for the class that was decided."""
    positive, terms = model.class_index(model.policy.positive), ClassTerms.of(model)
    if np.isnan(scores).any() or (len(model.classes) > 2 and positive != terms.index):
        return None
    is_for_adverse = adverse if positive is None else terms.is_focus(np.array([positive]))
    return np.where(is_for_adverse, scores, -scores)


def _reference(connection: Connection, model: StoredModel) -> _RowsWithOutcomes:
    """Its rows that have an outcome, which may be none."""
    answers, terms = (
        unpack_frame(*models.model_blobs(connection, model, "answers")),
        ClassTerms.of(model),
    )
    used = answers["row"].to_numpy()
    columns = [
        unpack_frame(each).iloc[used] for each in models.reference_columns(connection, model)
    ]
    table, happened = pd.concat(columns, axis=1), np.full(len(used), UNKNOWN)
    if (target := model.roles.target) and target in table:
        happened = class_indices(table[target].astype("string"), model)
    stored = "adverse_score" if terms.declared else "focus_score"
    scores = answers[stored].to_numpy(float) if stored in answers else None
    adverse = terms.is_focus(answers["decision"].to_numpy())
    known = KnownOutcomes(adverse, terms.is_focus(happened), scores, np.ones(len(used)))
    return _RowsWithOutcomes(table.reset_index(drop=True), known).take(happened != UNKNOWN)


def _held_out_auc(model: StoredModel, reference: _RowsWithOutcomes) -> Estimate | None:
    codebook = Codebook.of(reference.table, model.inputs, model.features)
    features, people = list(range(codebook.space.width)), np.arange(len(reference.table))
    happened, rng = reference.known.happened, np.random.default_rng(0)
    found = predictability(codebook.space, codebook.reference, features, happened, people, rng)
    return found.auc if found else None


def _fitting_step(days: int) -> Step:
    return "day" if days < LONGEST_BY_DAY else "week" if days < LONGEST_BY_WEEK else "month"


def _periods(days: "pd.Series[date]", step: Step) -> "pd.Series[date]":
    firsts = {day: pd.Period(day, step[0].upper()).start_time.date() for day in days.unique()}
    return days.map(firsts)


def _groups(
    model: StoredModel, reference: pd.DataFrame, decided: pd.DataFrame
) -> Iterator[tuple[GroupName | None, Bools, Bools]]:
    """Everyone, and then each group, with its rows of both. They are cut into groups together."""
    yield None, np.ones(len(reference), bool), np.ones(len(decided), bool)
    codes, distinct = pd.factorize(decided["segments"].fillna("{}"))
    stated = pd.DataFrame(list(map(json.loads, distinct)), dtype=object)
    segments = TableColumns.of(model, Settings(segment=tuple(stated))).segments
    rows = pd.DataFrame({"record_id": range(len(reference) + len(decided))})
    for about in (each for each in segments if each.name in stated and not each.probabilities):
        values = np.concatenate([_texts(about, reference), stated[about.name].to_numpy()[codes]])
        column = pd.DataFrame({about.name: values}, dtype=object)
        for grouping in groupings([about], [column], rows, model.features_by_name):
            assert grouping.groups is not None
            in_reference, in_decided = np.split(grouping.groups, [len(reference)])
            for place in np.unique(in_decided):
                name = GroupName(about.name, about.title, grouping.names[place])
                yield name, (in_reference == place) & _holds(about, reference), in_decided == place


def _holds(about: FeatureSpec, table: pd.DataFrame) -> bool:
    return len(table) > 0 and about.columns[0] in table


def _texts(
    about: FeatureSpec, table: pd.DataFrame
) -> "np.ndarray[tuple[int], np.dtype[np.object_]]":
    return about.texts(table) if _holds(about, table) else np.full(len(table), None)
