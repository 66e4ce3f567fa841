"""What a decision is, and when two rows state the same one.

Rows of one model, of any version, are the same decision if they have the same record id and
nothing that both state differs. They conflict if they differ, yet have the same id and time or,
where either has no time, the same id and inputs. A row number stands in for a missing id, but is
another person's in each table, and so never conflicts.
"""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, Literal, NamedTuple

from auditor.data.names import loosely
from auditor.store.ids import PADDING
from auditor.store.results import Inputs

Status = Literal["new", "already kept", "conflicting"]

SAME_TIME = timedelta(seconds=1)
"""Exports cut or round the fractions of a second, so times that are closer than this are one."""

_FRACTION_OF_A_SECOND = re.compile(r"(?<=\d\d:\d\d:\d\d)\.\d+")
_LOG = ("logged_decision", "logged_score")
_FIXED = ("subject", *_LOG, "reasons")
"""What no honest export changes. An outcome or a segment may be brought up to date."""


class Decision(NamedTuple):
    record_id: str
    numbered: bool
    """Whether that id is only the row's number in its table."""
    model_id: int
    """The version whose inputs these are, and whose answer `decision` and `score` are."""
    inputs: Inputs
    subject: str | None = None
    decided_at: datetime | None = None
    logged_decision: str | None = None
    logged_score: float | None = None
    reasons: Sequence[str] | None = None
    outcome: str | None = None
    segments: Mapping[str, str] | None = None
    decision: str | None = None
    """None if the version rejects the row."""
    score: float | None = None
    replays: bool | None = None
    """Whether that answer is the one that was logged. None without a log."""
    id: int = 0
    run_id: int = 0
    """The run that first kept it."""

    @property
    def key(self) -> tuple[bool, str]:
        return self.numbered, self.record_id.strip(PADDING)

    @property
    def made_by(self) -> int | None:
        """The version that made it: the first to keep it, unless the log shows otherwise."""
        return None if self.decision is None or self.replays is False else self.model_id


def match(row: Decision, kept: Sequence[Decision]) -> tuple[Status, int]:
    """How a row stands to those with its key; and if it is one of them, which."""
    status: Status = "new"
    for place, other in enumerate(kept):
        timed = False
        if row.decided_at and other.decided_at:
            if abs(row.decided_at - other.decided_at) >= SAME_TIME:
                continue
            timed = True
        same_inputs = _same_inputs(row.inputs, other.inputs)
        if same_inputs and not any(_differ(name, row, other) for name in _FIXED):
            return "already kept", place
        if (timed or same_inputs) and not row.numbered:
            status = "conflicting"
    return status, len(kept)


def time_slot(time: datetime) -> int:
    """A whole second and the fractions on either side of it are neighbours."""
    return 2 * int(time.replace(microsecond=0).timestamp()) + bool(time.microsecond)


def comparable(cell: object) -> str:
    """A cell without what an export changes: padding, a number's type and its last digits."""
    if isinstance(cell, float):
        return f"{cell:.0f}" if cell.is_integer() else f"{cell:.12g}"
    if isinstance(cell, str):
        return _FRACTION_OF_A_SECOND.sub("", cell.strip(PADDING))
    return "" if cell is None else str(int(cell) if isinstance(cell, bool) else cell)


def _same_inputs(one: Inputs, other: Inputs) -> bool:
    return one == other or all(
        one[name] == other[name] or comparable(one[name]) == comparable(other[name])
        for name in one.keys() & other.keys()
    )


def _differ(name: str, row: Decision, kept: Decision) -> bool:
    one, other = getattr(row, name), getattr(kept, name)
    if one is None or other is None or one == other:
        return False
    spelling = loosely if name == "logged_decision" else comparable
    return spelling(one) != spelling(other)


def completed(kept: Decision, row: Decision) -> Decision:
    """A decision with what another row of it states besides; `kept` itself if that is nothing."""
    news: dict[str, Any] = {
        name: getattr(row, name)
        for name in (*_FIXED, "decided_at", "outcome")
        if getattr(kept, name) is None and getattr(row, name) is not None
    }
    if row.segments and row.segments.keys() - (kept.segments or {}).keys():
        news["segments"] = {**row.segments, **(kept.segments or {})}
    if not news.keys().isdisjoint(_LOG) and kept.made_by:
        news["replays"] = _replays(kept, row)
    merged = kept._replace(**news) if news else kept
    if merged.made_by is None and row.made_by not in (None, kept.model_id):
        has_whole_log = all(getattr(row, n) is not None or getattr(kept, n) is None for n in _LOG)
        if has_whole_log:
            answer = ("model_id", "inputs", "decision", "score", "replays")
            return merged._replace(**{name: getattr(row, name) for name in answer})
    return merged


def _replays(kept: Decision, row: Decision) -> bool | None:
    """Whether the answer that was kept fits the log that a later row brings."""
    if (row.decision, row.score) == (kept.decision, kept.score):
        return row.replays
    if row.replays and row.logged_score is not None and row.model_id != kept.model_id:
        return False
    if row.logged_decision is None:
        return kept.replays
    return loosely(row.logged_decision) == loosely(kept.decision or "")
