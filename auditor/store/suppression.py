"""Keeping erased and purged decisions from being stored again.

Each leaves a few digests, under a key that the database does not hold. Without the key, no guess
can be tried against them. They follow `store.identity`: a row is an erased decision if it has its
id and time or, where either has no time, its id and inputs.
"""

import hashlib
import json
import logging
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from secrets import token_hex
from typing import Literal, NamedTuple, Self

from filelock import FileLock
from more_itertools import chunked
from sqlalchemy import Connection, func, insert, select

from auditor.errors import UsageError
from auditor.files import configuration_folder, write_file
from auditor.store import chain
from auditor.store.documents import SUPPRESSION_LIST
from auditor.store.identity import Decision, comparable
from auditor.store.old_rows import Recipe, Trace
from auditor.store.rows import insert_rows
from auditor.store.tables.decisions import suppression_lists, suppressions

log = logging.getLogger(__name__)

KEY_VARIABLE, KEY_FILE = "AUDITOR_SUPPRESSION_KEY", "suppression.key"
SHORTEST_KEY = 32

Suppressed = Literal["suppressed", "doubtful"]
"""A doubtful row has an erased decision's id, and lacks what could show it to be another."""

_DECISIONS_IN_A_LIST = 500
_DIGESTS_IN_A_QUERY = 10_000
_ANY_ROW = ""


class _Shape(NamedTuple):
    """What an erased decision stated."""

    timed: bool
    inputs: tuple[str, ...]
    old_rows: bool | None = None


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
        """A whole second and the fractions on either side of it are neighbours."""
        slot = 2 * int(time.replace(microsecond=0).timestamp()) + bool(time.microsecond)
        return self.digest("time", record_id, str(slot + shift))

    def of_inputs(self, record_id: str, shape: _Shape, row: Decision) -> int:
        cells = (comparable(row.inputs[name]) for name in shape.inputs)
        return self.digest("inputs", str(row.numbered), record_id, str(shape), *cells)

    def of_id(self, record_id: str, shape: _Shape) -> int:
        return self.digest("id", record_id, str(shape))


@dataclass(frozen=True)
class Suppressions:
    """Those of one model, as they stood when they were read."""

    model: str
    last_list: int
    _shapes: Sequence[_Shape]
    _key: _Key | None

    @classmethod
    def read(cls, connection: Connection, model: str) -> Self:
        query = select(*suppression_lists.c[*_Shape._fields]).filter_by(model=model).distinct()
        shapes = [
            _Shape(timed, tuple(names), old) for timed, names, old in connection.execute(query)
        ]
        key = _key(connection, model) if shapes else None
        return cls(model, last_list(connection, model), shapes, key)

    def __bool__(self) -> bool:
        return self._key is not None

    def among(self, connection: Connection, rows: Sequence[Decision]) -> dict[int, Suppressed]:
        """Those of the rows that must not be stored, by their places in the sequence."""
        probes: dict[int, list[tuple[int, Suppressed]]] = defaultdict(list)
        for place, row in enumerate(rows):
            for digest, verdict in self._probes(row):
                probes[digest].append((place, verdict))
        found: dict[int, Suppressed] = {}
        for page in chunked(probes, _DIGESTS_IN_A_QUERY):
            listed = select(suppressions.c.digest).where(suppressions.c.digest.in_(page))
            for place, verdict in (hit for e in connection.scalars(listed) for hit in probes[e]):
                if found.get(place) != "suppressed":
                    found[place] = verdict
        return found

    def _probes(self, row: Decision) -> Iterator[tuple[int, Suppressed]]:
        if (key := self._key) is None:
            return
        _, record_id = row.key
        time = None if row.numbered else row.decided_at
        if time:
            yield from ((key.of_time(record_id, time, n), "suppressed") for n in (-1, 0, 1))
        for shape in self._shapes:
            if shape.old_rows:
                for trace, sure in Recipe(shape.timed, shape.inputs).traces(row):
                    yield key.digest("old", *trace), "suppressed" if sure else "doubtful"
            elif time and shape.timed:
                continue
            elif all(name in row.inputs for name in shape.inputs):
                ids = (record_id, _ANY_ROW) if row.numbered else (record_id,)
                yield from ((key.of_inputs(each, shape, row), "suppressed") for each in ids)
            elif not row.numbered:
                yield key.of_id(record_id, shape), "doubtful"


def last_list(connection: Connection, model: str) -> int:
    """It changes whenever a decision of the model is erased."""
    return connection.scalar(select(func.max(suppression_lists.c.id)).filter_by(model=model)) or 0


def add(
    connection: Connection, model: str, erased: Iterable[Decision], *, any_row: bool = False
) -> None:
    """With `any_row`, one that has no id is kept out wherever in a table it stands."""
    shaped = defaultdict(list)
    for each in erased:
        shaped[_Shape(each.decided_at is not None, tuple(sorted(each.inputs)))].append(each)
    if not shaped:
        return
    key = _key(connection, model)
    for shape, rows in shaped.items():
        for page in chunked(rows, _DECISIONS_IN_A_LIST):
            digests = {each for row in page for each in _digests(key, shape, row, any_row)}
            _add_list(connection, model, key, shape, digests)


def add_old_rows(connection: Connection, model: str, recipe: Recipe, traces: list[Trace]) -> None:
    key, shape = _key(connection, model), _Shape(*recipe, old_rows=True)
    for page in chunked(traces, _DECISIONS_IN_A_LIST):
        _add_list(connection, model, key, shape, {key.digest("old", *each) for each in page})


def _add_list(
    connection: Connection, model: str, key: _Key, shape: _Shape, digests: set[int]
) -> None:
    number = chain.next_id(connection, SUPPRESSION_LIST)
    about = {"id": number, "model": model, "key_check": key.check, **shape._asdict()}
    connection.execute(insert(suppression_lists), about)
    listed = [{"list_id": number, "digest": each} for each in sorted(digests)]
    insert_rows(connection, suppressions, listed)
    chain.seal(connection, SUPPRESSION_LIST, [number])


def _digests(key: _Key, shape: _Shape, row: Decision, any_row: bool) -> Iterator[int]:
    _, record_id = row.key
    yield key.of_inputs(_ANY_ROW if row.numbered and any_row else record_id, shape, row)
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
