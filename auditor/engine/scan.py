"""One pass over an audited table, in chunks: decide every row, and keep the sample's inputs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import pandas as pd

from auditor.data.columns import Column
from auditor.data.provenance import column_digests, digest_of
from auditor.data.readers import Table, read_chunks
from auditor.engine.input_counts import InputCounter, input_counters, unfamiliar
from auditor.engine.keeping import OfferedRows
from auditor.engine.logged import LogComparison, check_log, compare_with_log, read_outcomes
from auditor.engine.monitored_rules import MonitoredRule, count_rows
from auditor.engine.record_ids import (
    check_all_found,
    check_lengths,
    chosen_rows,
    record_ids,
)
from auditor.engine.registered import RegisteredModel
from auditor.engine.segments import Grouping, groupings, segment_values
from auditor.engine.table_columns import TableColumns
from auditor.errors import ModelError, UsageError
from auditor.method.space import Bools, Floats, Ints
from auditor.models import Decider
from auditor.models.rejections import REJECTED, decide_each
from auditor.models.trials import SCORE_NOISE
from auditor.settings import Settings
from auditor.wording import listed

ROWS_AT_HAND = 20_000
_IDS = ("record_id", "subject")


@dataclass(frozen=True)
class TableScan:
    fingerprint: str
    rows: pd.DataFrame
    """Every row, by number: its ids, what the table logs, `decision`, `failure` and `priority`."""
    scores: Floats | None
    outcomes: Ints
    log: LogComparison | None
    segments: Sequence[Grouping]
    rules: Sequence[MonitoredRule]
    counters: Sequence[InputCounter]
    """For each feature; none where records were chosen by name."""
    inputs: pd.DataFrame
    """The model's inputs, for the sampled and rejected rows and a random share of the others."""
    sample: "pd.Series[float]"
    """The weight of each sampled row, in the order of auditing."""

    @property
    def decisions(self) -> Ints:
        return self.rows["decision"].to_numpy()

    @property
    def accepted(self) -> Bools:
        return np.asarray(self.decisions != REJECTED)


def scan_table(
    table: Table,
    model: RegisteredModel,
    decider: Decider,
    settings: Settings,
    rules: Sequence[MonitoredRule] = (),
    offered: OfferedRows | None = None,
) -> TableScan:
    """`offered` sees the chunks first, and may leave rows out."""
    if settings.logged_score and not decider.has_scores:
        raise UsageError("The model gives labels only, so logged scores cannot be replayed.")
    wanted = offered.columns if offered else TableColumns.of(model.stored, settings)
    chunks = _chunks(table, wanted, settings)
    digests, decided, scored, levels = [], [], [], []
    kept_rows = kept_inputs = None
    counters = [] if settings.only else input_counters(model.codebook)
    for chunk in offered.admit(chunks) if offered else chunks:
        for counter in counters:
            counter.add(chunk)
        with _naming_odd_columns(counters):
            own, own_scores = _decide(chunk, model, decider, wanted.roles, settings.seed)
        if model.is_served:
            _confirm_differences(chunk, own, own_scores, model, decider)
        digests.append(column_digests(chunk))
        decided.append(own)
        scored.append(own_scores)
        levels.append([segment_values(each, chunk) for each in wanted.segments])
        count_rows(rules, model, chunk, own["decision"].to_numpy())
        inputs = chunk[[column.name for column in model.inputs]]
        candidates = pd.concat([kept_rows, own])
        keep = _worth_keeping(candidates, settings)
        kept_rows, kept_inputs = candidates[keep], pd.concat([kept_inputs, inputs])[keep]
    check_all_found((each for own in decided for each in own["record_id"]), settings.only)
    assert kept_inputs is not None
    model.check_still_served(decider)

    rows, values = pd.concat(decided), [pd.concat(each) for each in zip(*levels, strict=True)]
    scores = np.concatenate(scored) if decider.has_scores else None
    check_log(rows, model.stored, settings)
    is_logged = settings.logged_decision or settings.logged_score
    return TableScan(
        fingerprint=digest_of(digests),
        rows=rows,
        scores=scores,
        outcomes=read_outcomes(rows, model.stored, settings),
        log=compare_with_log(rows, scores, model.stored) if is_logged else None,
        segments=groupings(wanted.segments, values, rows, model.codebook.names),
        rules=rules,
        counters=counters,
        inputs=kept_inputs,
        sample=_sample(rows, settings),
    )


@contextmanager
def _naming_odd_columns(counters: Sequence[InputCounter]) -> Iterator[None]:
    """A model that rejects a whole table seldom says which column it minds."""
    try:
        yield
    except ModelError as error:
        if type(error) is not ModelError or not (names := unfamiliar(counters)):
            raise
        raise ModelError(
            f"{error} Most rows are missing, unknown or out of range in {listed(names, 5)}."
        ) from None


def _chunks(table: Table, wanted: TableColumns, settings: Settings) -> Iterator[pd.DataFrame]:
    for chunk in read_chunks(
        table, wanted.columns, optional=wanted.optional, rest=False, notation=settings.notation
    ):
        if settings.only:
            chunk = chosen_rows(chunk, wanted.roles, settings.only)
        check_lengths(chunk, (c.name for role, c in wanted.roles.items() if role in _IDS))
        if len(chunk):
            yield wanted.with_class_names(chunk)


def _decide(
    chunk: pd.DataFrame,
    model: RegisteredModel,
    decider: Decider,
    roles: dict[str, Column],
    seed: int,
) -> tuple[pd.DataFrame, Floats]:
    given = model.for_model(chunk)
    decisions, reasons = decide_each(decider, given)
    scores = np.full((len(chunk), len(decider.classes)), np.nan)
    if decider.has_scores and (accepted := decisions != REJECTED).any():
        scores[accepted] = decider.scores(given[accepted])
    ids = record_ids(chunk, roles)
    rows = pd.DataFrame(
        {role: chunk[c.name] for role, c in roles.items() if c.name in chunk}, chunk.index
    )
    # A record's place in the queue comes from its id and the seed, wherever it stands in the table.
    priorities = pd.util.hash_array(ids.to_numpy(object), hash_key=f"{seed:016x}")
    failure = pd.Series(reasons, dtype=object)
    return rows.assign(
        record_id=ids, decision=decisions, failure=failure, priority=priorities
    ), scores


def _confirm_differences(
    chunk: pd.DataFrame,
    rows: pd.DataFrame,
    scores: Floats,
    model: RegisteredModel,
    decider: Decider,
) -> None:
    """A difference from the log is evidence against someone, so the server must repeat it."""
    decisions = rows["decision"].to_numpy()
    log = compare_with_log(rows, scores if decider.has_scores else None, model.stored)
    if not (doubted := log.differs & log.compared).any():
        return
    model.check_still_served(decider)
    given, first = model.for_model(chunk[doubted]), scores[doubted]
    repeated = decide_each(decider, given)[0] == decisions[doubted]
    if (threshold := model.policy.threshold) is not None:  # Rounding may differ between batches.
        repeated |= np.isclose(first, threshold, SCORE_NOISE, 0).any(axis=1)
    if (second := decider.scores(given)) is not None:
        repeated &= np.isclose(first, second, SCORE_NOISE, SCORE_NOISE).all(axis=1)
    if not repeated.all():
        raise model.changed_meanwhile()


def _turns(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows in the order of auditing: the decisions take turns, each by priority."""
    queue = rows[["decision", "priority"]].sort_values("priority", kind="stable")
    queue["turn"] = queue.groupby("decision").cumcount()
    return queue.sort_values(["turn", "decision"], kind="stable")


def _worth_keeping(rows: pd.DataFrame, settings: Settings) -> "pd.Series[bool]":
    return (
        (_turns(rows)["turn"].reindex(rows.index) < settings.sample)
        | (rows["priority"].rank(method="first") <= ROWS_AT_HAND)
        | (rows["decision"] == REJECTED)
        | bool(settings.only)
    )


def _sample(rows: pd.DataFrame, settings: Settings) -> "pd.Series[float]":
    decisions = _turns(rows[rows["decision"] != REJECTED])["decision"]
    chosen = decisions if settings.only else decisions.head(settings.sample)
    return chosen.map(decisions.value_counts() / chosen.value_counts()).astype(float)
