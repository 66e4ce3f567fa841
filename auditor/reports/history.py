"""An answer for the eye, on a terminal or a page: fewer columns, and rounder figures."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import groupby

from auditor.store.history.questions import Row

_FOR_EXPORT = {
    "part", "audited_at", "decided_at", "finished_at", "row_number", "weight", "inputs", "segments",
    "check_name", "topic", "planned", "expected_other",
    "both_outside", "reversed", "decisive", "both_inside",
    "ignored", "changes_decision", "sensitivity_real", "sensitivity_mixed",
}  # fmt: skip
_USUAL = {"what_if": False, "what_ifs": 0, "sampled": True}
_INTERVAL_ENDS = ("_low", "_high")


def sections(
    question: str, rows: Sequence[Row]
) -> Iterator[tuple[str | None, list[str], list[Row]]]:
    """Each part of an answer: its name if there are several, its columns, and its rows."""
    for part, group in groupby(rows, key=lambda row: row.get("part")):
        own = list(group)
        yield part, _worth_showing(question, part or question, own), own


def _worth_showing(question: str, part: str, rows: Sequence[Row]) -> list[str]:
    hidden = _FOR_EXPORT | ({"settings"} if question == "runs" else set())
    if part != "not-replayed":  # Only there is our score for the same class as the log's.
        hidden |= {"logged_score"}
    return [
        name
        for name in rows[0]
        if name not in hidden
        and not name.endswith(_INTERVAL_ENDS)
        and any(row[name] is not None for row in rows)
        and (name not in _USUAL or any(row[name] != _USUAL[name] for row in rows))
    ]


def cell_text(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:.3f}" if value == 0 or abs(value) >= 0.0005 else f"{value:.0e}"
        case datetime():
            return f"{value:%Y-%m-%d %H:%M}"
        case dict():
            return ", ".join(f"{k}={v}" for k, v in value.items() if v not in (None, []))
        case list():
            return ", ".join(map(str, value))
        case _:
            return str(value)
