"""The format of a bundle: a zip file that is written, and verified, without a database."""

import hashlib
import io
import json
import time
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from zipfile import ZIP_DEFLATED, BadZipFile, ZipExtFile, ZipFile, ZipInfo

from auditor.errors import UsageError
from auditor.evidence.verification import Problem, Verification, walk
from auditor.files import PathLike
from auditor.store.batches import BatchedRow, BatchRows, erased_items
from auditor.store.chain import Link
from auditor.store.documents import BATCHED, ERASED_ROWS, ROWS_OF_RUNS
from auditor.store.seals import ERASURE, Document, Entry, canonical

FORMAT = 2
MANIFEST, CHAIN, RECORDS = "manifest.json", "chain.jsonl", "records.jsonl"
ROWS = "rows.jsonl"
"""Decisions and flagged rows, which are sealed in batches. Format 1 has none."""

_UNREADABLE = (
    *(BadZipFile, zlib.error, EOFError),
    RuntimeError,  # Packed again with a password, or by a method that Python lacks.
    *(AttributeError, KeyError, TypeError, ValueError),  # JSON of another shape.
)


def pack(
    about: Document,
    entries: Iterable[Entry],
    links: Iterable[Link],
    rows: Iterable[BatchedRow],
    files: Mapping[str, bytes],
) -> bytes:
    """The whole chain goes in, but a salt only with its record: the other digests say nothing."""
    members: dict[str, Iterable[bytes]] = {
        CHAIN: _lines({k: v for k, v in vars(each).items() if k != "salt"} for each in entries),
        RECORDS: _lines(
            {"position": e.entry.position, "kind": e.entry.kind, "salt": e.entry.salt}
            | {"record": e.document}
            for e in links
        ),
        ROWS: _lines(row._asdict() for row in rows),
        **{name: [content] for name, content in files.items()},
    }
    packed = io.BytesIO()
    with ZipFile(packed, "w", ZIP_DEFLATED) as archive:
        digests = {name: _add(archive, name, parts) for name, parts in members.items()}
        manifest = {"format": FORMAT, **about, "files": digests}
        archive.writestr(MANIFEST, json.dumps(manifest, indent=2))
    return packed.getvalue()


def _add(archive: ZipFile, name: str, parts: Iterable[bytes]) -> str:
    """A part at a time, since the chain of a large database is long. Returns the digest."""
    digest = hashlib.sha256()
    member = ZipInfo(name, time.localtime()[:6])
    member.compress_type = ZIP_DEFLATED
    with archive.open(member, "w", force_zip64=True) as file:
        for part in parts:
            file.write(part)
            digest.update(part)
    return digest.hexdigest()


def _lines(values: Iterable[Document]) -> Iterator[bytes]:
    return (canonical(value) + b"\n" for value in values)


def verify_archive(path: PathLike, head: str | None = None) -> Verification:
    try:
        with ZipFile(path) as archive:
            manifest = json.loads(archive.read(MANIFEST))
            if manifest["format"] not in (1, FORMAT):
                raise UsageError(f"The bundle {path} needs a newer auditor package than this.")
            return _verify(archive, manifest, head)
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.") from error
    except _UNREADABLE as error:
        raise UsageError(f"{path} is not a bundle, or is too damaged to read.") from error


def _verify(archive: ZipFile, manifest: Document, head: str | None) -> Verification:
    try:
        records = {each["position"]: each for each in _read_lines(archive, RECORDS)}
        rows = _Rows(archive, records.values(), manifest)
        found = walk(_links(archive, records, manifest["whole_run"]), rows.take, head)
        more = [Problem("added", f"the rows of batch {each}") for each in rows.by_batch]
        more += [Problem("added", f"the record at position {each}") for each in records]
        if found.head != manifest["head"]:
            more.append(Problem("missing", "the end of the chain that the manifest names"))
    except _UNREADABLE:
        found = Verification()
        more = [Problem("changed", f"{CHAIN}, {RECORDS} or {ROWS}, which cannot be read")]
    return found.with_problems([*more, *_file_problems(archive, manifest["files"])])


class _Rows:
    """Those of an archive that no batch has yet accounted for."""

    def __init__(self, archive: ZipFile, records: Iterable[Document], manifest: Document) -> None:
        self._whole_run = manifest["whole_run"]
        self._erasures = [e["record"] for e in records if e["kind"] == ERASED_ROWS.name]
        self.by_batch: dict[int, dict[int, Document]] = defaultdict(dict)
        for row in _read_lines(archive, ROWS) if manifest["format"] > 1 else ():
            self.by_batch[row["batch"]][row["item"]] = row["record"]

    def take(self, batch: Document) -> BatchRows:
        erased = erased_items(each for each in self._erasures if each["batch_id"] == batch["id"])
        whole = BATCHED.get(batch["kind"]) in ROWS_OF_RUNS and batch["run_id"] == self._whole_run
        return BatchRows(self.by_batch.pop(batch["id"], {}), erased, whole)


def _links(
    archive: ZipFile, records: dict[int, Document], whole_run: int | None
) -> Iterator[tuple[Link, bool]]:
    """Takes each record out of `records` as its entry comes."""
    erased = {each["item"] for each in _read_lines(archive, CHAIN) if each["kind"] == ERASURE}
    latest = {
        _record_of(each): each["position"]
        for each in _read_lines(archive, CHAIN)
        if each["position"] in records
    }
    for values in _read_lines(archive, CHAIN):
        record = records.pop(values["position"], {})
        entry = Entry(salt=record.get("salt"), **values)
        amended = entry.position in erased and entry.position < latest.get(_record_of(values), 0)
        expected = bool(record) or amended or (whole_run is not None and entry.run_id == whole_run)
        yield Link(entry, record.get("record"), entry.position in erased, amended), expected


def _record_of(entry: Document) -> tuple[str, int, int | None]:
    return entry["kind"], entry["item"], entry["run_id"]


def _read_lines(archive: ZipFile, name: str) -> Iterator[Document]:
    with archive.open(name) as file:
        yield from map(json.loads, file)


def _file_problems(archive: ZipFile, digests: Mapping[str, str]) -> Iterator[Problem]:
    unseen = dict(digests)
    for member in archive.infolist():
        if member.is_dir() or member.filename == MANIFEST:
            continue
        if member.filename not in unseen:
            yield Problem("added", f"file {member.filename}")
        elif _digest(archive, member) != unseen.pop(member.filename):
            yield Problem("changed", f"file {member.filename}")
    for name in unseen:
        yield Problem("missing", f"file {name}")


def _digest(archive: ZipFile, member: ZipInfo) -> str:
    with archive.open(member) as file:
        assert isinstance(file, ZipExtFile)
        return hashlib.file_digest(file, "sha256").hexdigest()
