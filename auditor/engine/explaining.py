"""The principal reasons for a table's rows, as lines that a letter can be written from."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import closing
from typing import Any

import numpy as np
import pandas as pd

from auditor.data.readers.dtypes import TEXT
from auditor.engine.parallel import Pool
from auditor.engine.reason_finder import Reasoned, Unexplained, task_size
from auditor.engine.worker import Worker
from auditor.models.rejections import REJECTED
from auditor.store.records import StoredModel
from auditor.wording import counted

log = logging.getLogger(__name__)

COLUMNS: dict[str, Any] = {
    "record_id": TEXT,
    "decision": TEXT,
    "rank": pd.Int64Dtype(),
    "feature": TEXT,
    "value": TEXT,
    "influence": np.dtype(float),
    "side": TEXT,
    "reason_code": TEXT,
    "reason_text": TEXT,
}
DECIMALS = 4

Records = tuple[list[str], pd.DataFrame]
"""Ids, and their rows."""


def reason_lines(worker: Worker, records: Records) -> pd.DataFrame:
    """A line for each reason. A row that has none gets one line, without a rank."""
    ids, inputs = records
    model = worker.context.model.stored
    lines = [
        (record, *line)
        for record, found in zip(ids, worker.reason_finder.find(inputs), strict=True)
        for line in _lines(found, model)
    ]
    columns = zip(COLUMNS.items(), zip(*lines, strict=True), strict=True)
    return pd.DataFrame(
        {name: pd.array(list(cells), dtype) for (name, dtype), cells in columns}, copy=False
    )


def _lines(found: Reasoned | Unexplained, model: StoredModel) -> Iterator[tuple[Any, ...]]:
    decision = None if found.decision == REJECTED else model.class_name(found.decision)
    if isinstance(found, Unexplained) or not found.reasons:
        yield decision, None, None, None, np.nan, None, None, None
        return
    influences, adverse = found.explained.influences, decision == model.policy.adverse
    for rank, j in enumerate(found.reasons, start=1):
        domain, side = found.codebook.domains[j], influences.side[found.place, j]
        about, influence = (
            domain.description,
            round(influences.value.item(found.place, j), DECIMALS),
        )
        # The firm's text says what was wrong, and so is for the adverse decision alone.
        text = about.true_text(side) if adverse else None
        # A letter that is written from the code would say "too high" of a value that was low.
        backwards = adverse and {side, about.worse} == {"high", "low"}
        code, value = None if backwards else about.reason_code, domain.text(found.row[j])
        yield decision, rank, about.name, value, influence, side, code, text


def stream_reasons(pool: Pool, chunks: Iterable[Records]) -> Iterator[pd.DataFrame]:
    """The lines of all chunks, in order, a task at a time."""
    rejected = without_reasons = 0
    for ids, inputs in chunks:
        size = task_size(len(ids))
        tasks = [(ids[at : at + size], inputs[at : at + size]) for at in range(0, len(ids), size)]
        with closing(pool.map(reason_lines, tasks)) as results:
            for lines, _ in results:
                undecided = int(lines["decision"].isna().sum())
                rejected += undecided
                without_reasons += int(lines["rank"].isna().sum()) - undecided
                yield lines
    if rejected:
        log.warning(
            "The model rejects %s; each has a line with no decision.", counted(rejected, "row")
        )
    if without_reasons:
        log.warning(
            "No reason was found for %s; each has a line with no rank.",
            counted(without_reasons, "row"),
        )
