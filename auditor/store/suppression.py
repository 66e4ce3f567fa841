"""Keeping erased and purged decisions from being stored again.

Each leaves a few digests, under a key that the database does not hold. Without the key, no guess
can be tried against them. They follow `store.identity`: a row is an erased decision if it has its
id and time or, where either has no time, its id and inputs. Someone whose decisions may never have
been stored leaves their ids instead, which keep out whatever was decided before the erasure.
"""

import hashlib
import json
import logging
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from secrets import token_hex
from typing import Literal, NamedTuple, Self

from filelock import FileLock
from more_itertools import chunked
from sqlalchemy import Connection, func, insert, select

from auditor.data.names import listed
from auditor.errors import UsageError
from auditor.files import configuration_folder, write_file
from auditor.store import chain
from auditor.store.documents import SUPPRESSION_LIST
from auditor.store.identity import Decision, comparable, time_slot
from auditor.store.ids import plain_id
from auditor.store.noted_rows import Recipe, Trace
from auditor.store.rows import insert_rows
from auditor.store.tables.decisions import suppression_lists, suppressions
from auditor.store.types import now

log = logging.getLogger(__name__)

KEY_VARIABLE, KEY_FILE = "AUDITOR_SUPPRESSION_KEY", "suppression.key"
SHORTEST_KEY = 32

Suppressed = Literal["suppressed", "doubtful"]
"""A doubtful row has an erased decision's id, and lacks what could show it to be another."""

_DECISIONS_IN_A_LIST = 500
_DIGESTS_IN_A_QUERY = 10_000

_Kind = Literal["decisions", "rows without ids", "names", "noted rows"]
_UNTIL_LISTED = ("rows without ids", "names")
"""These match too loosely to keep out a decision that is known to be later than the erasure."""


class Name(NamedTuple):
    role: Literal["subject", "record_id"]
    id: str


class _Shape(NamedTuple):
    """What an erased decision stated."""

    kind: _Kind
    timed: bool = False
    inputs: tuple[str, ...] = ()


class _Key:
    """Of one model."""

    def __init__(self, secret: str, model: str) -> None:
        key = hashlib.sha256(json.dumps([secret, model]).encode()).digest()
        self._keyed = hashlib.blake2b(key=key, digest_size=8)
        self.check = self.digest("check")

    def digest(self, *parts: str) -> int:
        own = self._keyed.copy()
        own.update("\0".join(parts).encode())
        return int.from_bytes(own.digest(), signed=True)

    def of_time(self, record_id: str, time: datetime, shift: int = 0) -> int:
        return self.digest("time", record_id, str(time_slot(time) + shift))

    def of_inputs(self, shape: _Shape, row: Decision) -> int:
        """A person's row that has no id is kept out wherever in a table it stands."""
        whose = "" if shape.kind == "rows without ids" else str(row.key)
        cells = (comparable(row.inputs[name]) for name in shape.inputs)
        return self.digest("inputs", whose, str(shape), *cells)

    def of_name(self, name: Name) -> int:
        return self.digest("name", name.role, plain_id(name.id))

    def of_id(self, record_id: str, shape: _Shape) -> int:
        return self.digest("id", record_id, str(shape))


@dataclass(frozen=True)
class Suppressions:
    """Those of one model, as they stood when they were read."""

    model: str
    last_list: int
    _shapes: Mapping[_Shape, datetime]
    """Each with when it was last listed."""
    _key: _Key | None

    @classmethod
    def read(cls, connection: Connection, model: str) -> Self:
        shape, last = suppression_lists.c[*_Shape._fields], func.max(suppression_lists.c.listed_at)
        query = select(*shape, last.label("at")).filter_by(model=model).group_by(*shape)
        shapes = {_Shape(e.kind, e.timed, tuple(e.inputs)): e.at for e in connection.execute(query)}
        key = _key(connection, model) if shapes else None
        return cls(model, last_list(connection, model), shapes, key)

    def __bool__(self) -> bool:
        return self._key is not None

    @property
    def inputs(self) -> set[str]:
        """Those by which an erased row without an id is known, whichever a version takes."""
        return {n for each in self._shapes if each.kind == "rows without ids" for n in each.inputs}

    def among(self, connection: Connection, rows: Sequence[Decision]) -> dict[int, Suppressed]:
        """Those of the rows that must not be stored, by their places in the sequence."""
        probes: dict[int, list[tuple[int, Suppressed]]] = defaultdict(list)
        for place, row in enumerate(rows):
            for digest, verdict in self._probes(row):
                probes[digest].append((place, verdict))
        found: dict[int, Suppressed] = {}
        entries = select(suppressions.c.digest, *suppression_lists.c["kind", "listed_at"])
        for page in chunked(probes, _DIGESTS_IN_A_QUERY):
            hits = entries.join(suppression_lists).where(suppressions.c.digest.in_(page))
            for digest, kind, listed_at in connection.execute(hits):
                for place, verdict in probes[digest]:
                    is_spared = kind in _UNTIL_LISTED and _is_later(rows[place], listed_at)
                    if not is_spared and found.get(place) != "suppressed":
                        found[place] = verdict
        return found

    def _probes(self, row: Decision) -> Iterator[tuple[int, Suppressed]]:
        if (key := self._key) is None:
            return
        _, record_id = row.key
        time = None if row.numbered else row.decided_at
        if time:
            yield from ((key.of_time(record_id, time, n), "suppressed") for n in (-1, 0, 1))
        for shape, listed_at in self._shapes.items():
            lacking = [name for name in shape.inputs if name not in row.inputs]
            match shape.kind:
                case "decisions" if not (time and shape.timed):
                    if not lacking:
                        yield key.of_inputs(shape, row), "suppressed"
                    elif not row.numbered:
                        yield key.of_id(record_id, shape), "doubtful"
                case "rows without ids" if not lacking:
                    yield key.of_inputs(shape, row), "suppressed" if row.numbered else "doubtful"
                case "rows without ids" if row.numbered and not _is_later(row, listed_at):
                    raise UsageError(
                        f"An erased row of {self.model} is known only by its inputs, so the table "
                        f"needs {listed(lacking)} too, or a --decided-at that shows its rows to be "
                        "later than the erasure."
                    )
                case "names":
                    for name in names_in(row.subject, None if row.numbered else record_id):
                        yield key.of_name(name), "suppressed" if row.decided_at else "doubtful"
                case "noted rows":
                    for trace, sure in Recipe(shape.timed, shape.inputs).traces(row):
                        yield key.digest("old", *trace), "suppressed" if sure else "doubtful"


def _is_later(row: Decision, time: datetime) -> bool:
    return row.decided_at is not None and row.decided_at > time


def names_in(subject: str | None, record_id: str | None) -> set[Name]:
    return {e for e in (Name("subject", subject or ""), Name("record_id", record_id or "")) if e.id}


def last_list(connection: Connection, model: str) -> int:
    """It changes whenever a decision of the model is erased."""
    return connection.scalar(select(func.max(suppression_lists.c.id)).filter_by(model=model)) or 0


def add(
    connection: Connection, model: str, erased: Iterable[Decision], *, of_person: bool = False
) -> None:
    shaped = defaultdict(list)
    for each in erased:
        kind: _Kind = "rows without ids" if each.numbered and of_person else "decisions"
        shaped[_Shape(kind, each.decided_at is not None, tuple(sorted(each.inputs)))].append(each)
    if not shaped:
        return
    key = _key(connection, model)
    for shape, rows in shaped.items():
        for page in chunked(rows, _DECISIONS_IN_A_LIST):
            digests = {each for row in page for each in _digests(key, shape, row)}
            _add_list(connection, model, key, shape, digests)


def add_names(connection: Connection, model: str, names: Iterable[Name]) -> None:
    key = _key(connection, model)
    _add_list(connection, model, key, _Shape("names"), set(map(key.of_name, names)))


def add_noted_rows(connection: Connection, model: str, recipe: Recipe, traces: list[Trace]) -> None:
    key, shape = _key(connection, model), _Shape("noted rows", *recipe)
    for page in chunked(traces, _DECISIONS_IN_A_LIST):
        _add_list(connection, model, key, shape, {key.digest("old", *each) for each in page})


def _add_list(
    connection: Connection, model: str, key: _Key, shape: _Shape, digests: set[int]
) -> None:
    number = chain.next_id(connection, SUPPRESSION_LIST)
    about = {"id": number, "model": model, "key_check": key.check, "listed_at": now()}
    connection.execute(insert(suppression_lists), about | shape._asdict())
    entries = [{"list_id": number, "digest": each} for each in sorted(digests)]
    insert_rows(connection, suppressions, entries)
    chain.seal(connection, SUPPRESSION_LIST, [number])


def _digests(key: _Key, shape: _Shape, row: Decision) -> Iterator[int]:
    _, record_id = row.key
    yield key.of_inputs(shape, row)
    if not row.numbered:
        yield key.of_id(record_id, shape)
        if row.decided_at:
            yield key.of_time(record_id, row.decided_at)


def key_file() -> Path:
    return configuration_folder() / KEY_FILE


def _key(connection: Connection, model: str) -> _Key:
    """The one that made the model's digests. Before there are any, one is made if need be."""
    check = connection.scalar(select(suppression_lists.c.key_check).filter_by(model=model).limit(1))
    secret = os.environ.get(KEY_VARIABLE, "").strip() or _from_file(make=check is None)
    if secret and len(secret) < SHORTEST_KEY:
        raise UsageError(f"A suppression key needs at least {SHORTEST_KEY} random characters.")
    key = _Key(secret, model)
    if not secret or check not in (None, key.check):
        fault = "the suppression key here is another one" if secret else "there is no key here"
        raise UsageError(
            f"Decisions of {model} have been erased, and only the key that was used then can keep "
            f"them out, but {fault}; put it in {key_file()} or in {KEY_VARIABLE}."
        )
    return key


def _from_file(make: bool) -> str:
    path = key_file()
    try:
        if make and not path.exists():
            with FileLock(f"{path}.lock"):  # Or two first erasures would each make a key.
                if not path.exists():
                    write_file(path, f"{token_hex(32)}\n".encode(), private=True)
                    log.warning("Back up %s: later runs need this new suppression key.", path)
        return path.read_text("utf-8-sig", "replace").strip() if path.exists() else ""
    except OSError as error:
        raise UsageError(f"The suppression key {path} cannot be used: {error.strerror}.") from error
