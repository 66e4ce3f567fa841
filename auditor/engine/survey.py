"""One pass over an audited table, in pieces: decide every row, and keep only the sample."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from auditor.data.columns import Column
from auditor.data.features import FeatureSpec
from auditor.data.provenance import column_digests, digest_of
from auditor.data.readers import Table, read_chunks
from auditor.engine.logged import unlike_the_log
from auditor.engine.record_ids import check_lengths, plain_ids
from auditor.engine.registered import Registered
from auditor.engine.table_columns import TableColumns
from auditor.engine.watching import WatchedRule, watch
from auditor.errors import NotFoundError, TableError
from auditor.method.space import Bools, Floats, Ints
from auditor.models import Decider
from auditor.models.rejections import REJECTED, decide_each
from auditor.models.trials import SCORE_NOISE
from auditor.settings import Settings
from auditor.store.ids import plain_id

ROWS_FOR_STAND_INS = 20_000
_IDS = ("record_id", "subject")


@dataclass(frozen=True)
class Survey:
    fingerprint: str
    facts: pd.DataFrame
    """For every row, by row number: its ids, `decision`, `failure`, and what the table logs."""
    scores: Floats | None
    segments: pd.DataFrame
    """For every row, its value in each segment column."""
    inputs: pd.DataFrame
    """The model's inputs, for the sampled and rejected rows and a random share of the others."""
    sample: "pd.Series[float]"
    """The weight of each sampled row, in the order of auditing."""

    @property
    def decisions(self) -> Ints:
        return self.facts["decision"].to_numpy()

    @property
    def accepted(self) -> Bools:
        return np.asarray(self.decisions != REJECTED)


def survey(
    table: Table,
    model: Registered,
    decider: Decider,
    settings: Settings,
    watched: Sequence[WatchedRule] = (),
) -> Survey:
    wanted = TableColumns.of(model.stored, settings)
    roles, segments = wanted.roles, wanted.segments
    digests, facts, scores, levels = [], [], [], []
    kept_facts = kept_inputs = None
    for piece in _pieces(table, wanted, settings):
        digests.append(column_digests(piece))
        own, own_scores = _decide(piece, model, decider, roles, settings.seed)
        if model.is_served:
            _confirm_differences(piece, own, own_scores, model, decider)
        facts.append(own)
        scores.append(own_scores)
        levels.append(pd.DataFrame({s.name: _levels(s, piece) for s in segments}, piece.index))
        watch(watched, model, piece, own["decision"].to_numpy())
        inputs = piece[[column.name for column in model.inputs]]
        candidates = pd.concat([kept_facts, own])
        keep = _worth_keeping(candidates, settings)
        kept_facts, kept_inputs = candidates[keep], pd.concat([kept_inputs, inputs])[keep]
    found = set(plain_ids(pd.concat(facts)["record_id"])) if facts and settings.only else set()
    if absent := [n for n, record in enumerate(settings.only, 1) if plain_id(record) not in found]:
        which = "that id" if len(settings.only) == 1 else f"id number {absent[0]} of those given"
        raise NotFoundError(f"The table holds no record with {which}.")
    assert kept_inputs is not None
    model.check_still_served(decider)
    everything = pd.concat(facts)
    return Survey(
        fingerprint=digest_of(digests),
        facts=everything,
        scores=np.concatenate(scores) if decider.has_scores else None,
        segments=pd.concat(levels),
        inputs=kept_inputs,
        sample=_sample(everything, settings),
    )


def _pieces(table: Table, wanted: TableColumns, settings: Settings) -> Iterator[pd.DataFrame]:
    for piece in read_chunks(
        table, wanted.columns, optional=wanted.optional, rest=False, notation=settings.notation
    ):
        if settings.only:
            piece = piece[plain_ids(_ids(piece, wanted.roles)).isin(map(plain_id, settings.only))]
        check_lengths(piece, (c.name for fact, c in wanted.roles.items() if fact in _IDS))
        if len(piece):
            yield piece


def _ids(piece: pd.DataFrame, roles: dict[str, Column]) -> "pd.Series[str]":
    if "record_id" not in roles:
        return piece.index.to_series().astype(str)
    ids = piece[roles["record_id"].name]
    if ids.hasnans:
        raise TableError(f"Row {ids.isna().idxmax()} has no id in column {ids.name!r}.")
    return ids


def _decide(
    piece: pd.DataFrame, model: Registered, decider: Decider, roles: dict[str, Column], seed: int
) -> tuple[pd.DataFrame, Floats]:
    given = model.for_model(piece)
    decisions, reasons = decide_each(decider, given)
    scores = np.full((len(piece), len(decider.classes)), np.nan)
    if decider.has_scores and (accepted := decisions != REJECTED).any():
        scores[accepted] = decider.scores(given[accepted])
    ids = _ids(piece, roles)
    facts = pd.DataFrame(
        {fact: piece[c.name] for fact, c in roles.items() if c.name in piece}, piece.index
    )
    # A record's place in the queue comes from its id and the seed, wherever it stands in the table.
    lots = pd.util.hash_array(ids.to_numpy(object), hash_key=f"{seed:016x}")
    failure = pd.Series(reasons, dtype=object)
    return facts.assign(record_id=ids, decision=decisions, failure=failure, lot=lots), scores


def _confirm_differences(
    piece: pd.DataFrame, facts: pd.DataFrame, scores: Floats, model: Registered, decider: Decider
) -> None:
    """A difference from the log is evidence against someone, so the server must repeat it."""
    decisions = facts["decision"].to_numpy()
    unlike = unlike_the_log(facts, scores if decider.has_scores else None, model.stored)
    if not (doubted := unlike & (decisions != REJECTED)).any():
        return
    model.check_still_served(decider)
    given, first = model.for_model(piece[doubted]), scores[doubted]
    repeated = decide_each(decider, given)[0] == decisions[doubted]
    if (threshold := model.policy.threshold) is not None:  # Rounding may differ between batches.
        repeated |= np.isclose(first, threshold, SCORE_NOISE, 0).any(axis=1)
    if (second := decider.scores(given)) is not None:
        repeated &= np.isclose(first, second, SCORE_NOISE, SCORE_NOISE).all(axis=1)
    if not repeated.all():
        raise model.changed_meanwhile()


def _levels(segment: FeatureSpec, piece: pd.DataFrame) -> np.ndarray | None:
    return segment.texts(piece) if segment.columns[0] in piece else None


def _turns(facts: pd.DataFrame) -> pd.DataFrame:
    """The rows in the order of auditing: the decisions take turns, each by its own lots."""
    queue = facts[["decision", "lot"]].sort_values("lot", kind="stable")
    queue["turn"] = queue.groupby("decision").cumcount()
    return queue.sort_values(["turn", "decision"], kind="stable")


def _worth_keeping(facts: pd.DataFrame, settings: Settings) -> "pd.Series[bool]":
    return (
        (_turns(facts)["turn"].reindex(facts.index) < settings.sample)
        | (facts["lot"].rank(method="first") <= ROWS_FOR_STAND_INS)
        | (facts["decision"] == REJECTED)
        | bool(settings.only)
    )


def _sample(facts: pd.DataFrame, settings: Settings) -> "pd.Series[float]":
    decisions = _turns(facts[facts["decision"] != REJECTED])["decision"]
    chosen = decisions if settings.only else decisions.head(settings.sample)
    return chosen.map(decisions.value_counts() / chosen.value_counts()).astype(float)
