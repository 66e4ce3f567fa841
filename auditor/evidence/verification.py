"""Checking a chain link by link, wherever it is read from, and what comes of that."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from auditor.display import Shown
from auditor.errors import UsageError
from auditor.evidence.signatures import is_genuine
from auditor.store import batches
from auditor.store.batches import BatchRows
from auditor.store.chain import Link
from auditor.store.documents import BATCH, ERASABLE, SIGN_OFF
from auditor.store.seals import ERASURE, ORIGIN, Document, Entry
from auditor.store.sign_offs import key_fingerprint

PROBLEMS_LISTED = 1000
SHORTEST_HEAD = 32


@dataclass(frozen=True)
class Problem:
    fault: Literal["changed", "missing", "added", "reordered", "bad signature"]
    what: str


@dataclass
class Verification(Shown):
    head: str = ORIGIN
    entries: int = 0
    records: Counter[str] = field(default_factory=Counter)
    """By kind, those that match their digests."""
    erased: int = 0
    amended: int = 0
    """Records that an erasure changed and sealed again. No earlier head covers them."""
    signers: dict[str, list[str]] = field(default_factory=dict)
    """By the fingerprint of each key, the names under which it signed."""
    after_kept_head: int | None = None
    """How many of the records came after the head that was kept elsewhere, if it was found."""
    problems: list[Problem] = field(default_factory=list)
    """The first 1,000."""
    problem_count: int = 0

    @property
    def ok(self) -> bool:
        return not self.problem_count

    def _shown(self) -> dict[str, object]:
        return {"Every check passed": self.ok, **super()._shown()}

    def note(self, problems: Iterable[Problem]) -> None:
        for problem in problems:
            self.problem_count += 1
            if len(self.problems) < PROBLEMS_LISTED:
                self.problems.append(problem)

    def to_dict(self) -> dict[str, Any]:
        return {"ok": self.ok} | vars(self) | {"problems": list(map(asdict, self.problems))}


def named(kind: str, item: object, run_id: object = None, record_id: object = None) -> str:
    if kind in ("summary", "work key", "groups", "explainers", "winners"):
        return f"{kind} of run {item}"
    record = "" if record_id is None else f" (record {record_id})"
    return f"{kind} {item}{record}" + (
        "" if run_id is None or kind == "run" else f" of run {run_id}"
    )


def read_head(head: str | None) -> str | None:
    """White space is dropped, since a head copied from a report may have been broken over lines."""
    if head is None:
        return None
    head = "".join(head.split()).lower()
    if not re.fullmatch(f"[0-9a-f]{{{SHORTEST_HEAD},64}}", head):
        raise UsageError(
            f"A head is 64 hexadecimal digits; give at least its first {SHORTEST_HEAD}."
        )
    return head


def walk(
    links: Iterable[tuple[Link, bool]],
    rows_of: Callable[[Document], BatchRows],
    kept_head: str | None,
) -> Verification:
    """Each link comes with whether its record should be there: a bundle holds only some."""
    found, position, covered = Verification(), 0, None
    for link, expected in links:
        entry = link.entry
        found.note(_order_problems(entry, position, found.head))
        if expected:
            _check_record(link, found)
        if entry.kind == BATCH.name and link.document and link.intact:
            _check_rows(link.document, rows_of(link.document), found)
        position, found.head = entry.position, str(entry.head)
        found.entries += 1
        if kept_head and found.head.startswith(kept_head):
            covered = found.records.total()
    if covered is not None:
        found.after_kept_head = found.records.total() - covered
    elif kept_head:
        what = f"head {kept_head}: this chain was cut short or rebuilt, or is another database's"
        found.note([Problem("missing", what)])
    return found


def _order_problems(entry: Entry, previous_position: int, previous_head: str) -> Iterator[Problem]:
    if entry.position > previous_position + 1:
        first, last = previous_position + 1, entry.position - 1
        what = f"entry {first}" if first == last else f"entries {first} to {last}"
        yield Problem("missing", f"chain {what}")
    elif entry.position <= previous_position or entry.head_after(previous_head) != entry.head:
        what = named(entry.kind, entry.item, entry.run_id)
        yield Problem(
            "reordered",
            f"chain entry {entry.position}, for {what}, was moved or altered: it does not follow "
            "from the one before",
        )


def _check_record(link: Link, found: Verification) -> None:
    entry, document = link.entry, link.document
    what = named(entry.kind, entry.item, entry.run_id, (document or {}).get("record_id"))
    if entry.kind == ERASURE or (link.erased and entry.kind in ERASABLE):
        found.erased += link.erased and not link.amended
        found.amended += link.amended
        if document is not None or entry.salt is not None:
            found.note([Problem("added", f"{what}, or its salt, after it was erased")])
    elif document is None:
        found.note([Problem("missing", what)])
    elif not link.intact:
        found.note([Problem("changed", what)])
    else:
        found.records[entry.kind] += 1
        if entry.kind == SIGN_OFF.name:
            _check_signature(document, what, found)


def _check_rows(batch: Document, rows: BatchRows, found: Verification) -> None:
    for item, state in batches.check(batch, rows):
        if state == "intact":
            found.records[batch["kind"]] += 1
        elif state == "erased":
            found.erased += 1
        else:
            record_id = rows.documents.get(item, {}).get("record_id")
            found.note([Problem(state, named(batch["kind"], item, batch.get("run_id"), record_id))])


def _check_signature(sign_off: Document, what: str, found: Verification) -> None:
    """`found.head` is still that of the entry before, which is the one that was signed."""
    if sign_off.get("head") != found.head or not is_genuine(sign_off):
        found.note([Problem("bad signature", f"{what} is not what its key signed")])
        return
    names = found.signers.setdefault(key_fingerprint(sign_off["public_key"]), [])
    if sign_off["reviewer"] not in names:
        names.append(sign_off["reviewer"])
