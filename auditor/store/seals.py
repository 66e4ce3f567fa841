"""The arithmetic of the chain. Stored digests depend on every byte of it: it must never change."""

import hashlib
import hmac
import json
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

Document = dict[str, Any]
"""A record as the JSON that is digested."""

ORIGIN = "0" * 64
"""The head of an empty chain."""

ERASURE = "erasure"
"""The kind of entry that marks an earlier one as erased."""


@dataclass(frozen=True)
class Entry:
    """A row of `chain`."""

    position: int
    kind: str
    item: int
    run_id: int | None
    written_at: datetime | str
    salt: str | None
    digest: str
    head: str

    def head_after(self, previous: str) -> str:
        """The salt is left out, so that erasing it changes no head."""
        linked = [self.position, self.kind, self.item, self.run_id, self.written_at, self.digest]
        return hashlib.sha256(canonical([previous, *linked])).hexdigest()


def digest(document: Document, salt: str) -> str:
    return hmac.new(str(salt).encode(), canonical(document), "sha256").hexdigest()


def canonical(value: Any) -> bytes:
    return _ENCODER.encode(value).encode()


def _as_json(value: Any) -> Any:
    """A time is spelt as SQLite stores it, and a blob is known by its digest."""
    if isinstance(value, datetime):
        return value.astimezone(UTC).replace(tzinfo=None).isoformat(" ", "microseconds")
    return {"sha256": hashlib.sha256(value).hexdigest()}


_ENCODER = json.JSONEncoder(sort_keys=True, separators=(",", ":"), default=_as_json)
