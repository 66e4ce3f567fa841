"""Checking a chain link by link, wherever it is read from, and what comes of that."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass, field, replace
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


@dataclass(frozen=True)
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

    def with_problems(self, more: Iterable[Problem]) -> "Verification":
        problems, count = list(self.problems), self.problem_count
        for problem in more:
            count += 1
            if count <= PROBLEMS_LISTED:
                problems.append(problem)
        return replace(self, problems=problems, problem_count=count)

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
    tally = _Tally()
    noted = Verification().with_problems(tally.check_chain(links, rows_of, kept_head))
    return replace(noted, **vars(tally))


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


@dataclass
class _Tally:
    """The fields of a `Verification` that are counted along the chain."""

    head: str = ORIGIN
    entries: int = 0
    records: Counter[str] = field(default_factory=Counter)
    erased: int = 0
    amended: int = 0
    signers: dict[str, list[str]] = field(default_factory=dict)
    after_kept_head: int | None = None

    def check_chain(
        self,
        links: Iterable[tuple[Link, bool]],
        rows_of: Callable[[Document], BatchRows],
        kept_head: str | None,
    ) -> Iterator[Problem]:
        position, covered = 0, None
        for link, expected in links:
            entry = link.entry
            yield from _order_problems(entry, position, self.head)
            if expected:
                yield from self._check_record(link)
            if entry.kind == BATCH.name and link.document and link.intact:
                yield from self._check_rows(link.document, rows_of(link.document))
            position, self.head = entry.position, str(entry.head)
            self.entries += 1
            if kept_head and self.head.startswith(kept_head):
                covered = self.records.total()
        if covered is not None:
            self.after_kept_head = self.records.total() - covered
        elif kept_head:
            why = "this chain was cut short or rebuilt, or is another database's"
            yield Problem("missing", f"head {kept_head}: {why}")

    def _check_record(self, link: Link) -> Iterator[Problem]:
        entry, document = link.entry, link.document
        what = named(entry.kind, entry.item, entry.run_id, (document or {}).get("record_id"))
        if entry.kind == ERASURE or (link.erased and entry.kind in ERASABLE):
            self.erased += link.erased and not link.amended
            self.amended += link.amended
            if document is not None or entry.salt is not None:
                yield Problem("added", f"{what}, or its salt, after it was erased")
        elif document is None:
            yield Problem("missing", what)
        elif not link.intact:
            yield Problem("changed", what)
        else:
            self.records[entry.kind] += 1
            if entry.kind == SIGN_OFF.name:
                yield from self._check_signature(document, what)

    def _check_rows(self, batch: Document, rows: BatchRows) -> Iterator[Problem]:
        for item, state in batches.check(batch, rows):
            if state == "intact":
                self.records[batch["kind"]] += 1
            elif state == "erased":
                self.erased += 1
            else:
                record_id = rows.documents.get(item, {}).get("record_id")
                yield Problem(state, named(batch["kind"], item, batch.get("run_id"), record_id))

    def _check_signature(self, sign_off: Document, what: str) -> Iterator[Problem]:
        """`head` is still that of the entry before, which is the one that was signed."""
        if sign_off.get("head") != self.head or not is_genuine(sign_off):
            yield Problem("bad signature", f"{what} is not what its key signed")
            return
        names = self.signers.setdefault(key_fingerprint(sign_off["public_key"]), [])
        if sign_off["reviewer"] not in names:
            names.append(sign_off["reviewer"])
