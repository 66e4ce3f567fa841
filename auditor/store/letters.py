"""The letters of a run's unsampled rows, which are sealed by the thousand."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from sqlalchemy import Connection, select

from auditor.store import batches
from auditor.store.audits import is_what_if_of
from auditor.store.documents import LETTER
from auditor.store.results import SentReason
from auditor.store.rows import frame
from auditor.store.tables.catalogue import models, runs
from auditor.store.tables.letters import letter_reasons, letters

if TYPE_CHECKING:
    import pandas as pd


class JudgedLetter(NamedTuple):
    row_number: int
    decision_id: int
    decision: str | None
    replays: bool | None
    reasons: Sequence[SentReason]
    """With empty verdicts, where it was not judged."""
    principal: Sequence[str] | None


def add(connection: Connection, run_id: int, judged: Sequence[JudgedLetter]) -> None:
    """At most `BATCH_ROWS`."""
    rows = [
        each._asdict() | {"run_id": run_id, "reasons": list(map(_packed, each.reasons))}
        for each in judged
    ]
    batches.add(connection, LETTER, rows, run_id)


def _packed(sent: SentReason) -> list[str | None]:
    # Postgres reads no JSON that holds a NUL.
    return [sent.reason and sent.reason.replace("\0", "\ufffd"), sent.feature, sent.verdict[:1]]


def so_far(connection: Connection, run_id: int) -> int:
    return batches.next_item(connection, LETTER, run_id)


def run_letters(connection: Connection, run_id: int) -> "pd.DataFrame":
    """Each one's `row_number`, its `principal` reasons, and whether it is a `what_if`."""
    what_if = is_what_if_of(letters.c.decision_id, letters.c.replays)
    query = select(*letters.c["row_number", "principal"], what_if)
    return frame(
        connection, query.select_from(letters.join(runs).join(models)).where(runs.c.id == run_id)
    )


def run_reasons(connection: Connection, run_id: int) -> "pd.DataFrame":
    own = letter_reasons.c["row_number", "reason", "feature", "verdict"]
    return frame(connection, select(*own).where(letter_reasons.c.run_id == run_id))
