"""Reviewers' verdicts on runs and findings."""

from base64 import b64decode, b64encode
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from auditor.display import Shown
from auditor.store import chain
from auditor.store.documents import COMMENT, SIGN_OFF
from auditor.store.rows import records
from auditor.store.seals import Document
from auditor.store.tables import evidence
from auditor.store.tables.evidence import comments, sign_offs
from auditor.store.types import now


@dataclass(frozen=True)
class SignOff(Shown):
    id: int
    run_id: int
    finding_id: int | None
    verdict: str
    reviewer: str
    signed_at: datetime
    head: str
    """What was signed: the chain as it stood."""
    public_key: str
    """In OpenSSH's form."""
    signature: str
    comment: str | None
    """None once it has been erased."""
    own_head: str | None
    """The head that covers this sign-off too."""

    @property
    def fingerprint(self) -> str:
        return key_fingerprint(self.public_key)


def key_fingerprint(public_key: str) -> str:
    """As `ssh-keygen -l` prints it."""
    try:
        key = b64decode(public_key.rpartition(" ")[2])
    except ValueError:
        return "unreadable"
    return "SHA256:" + b64encode(sha256(key).digest()).decode().rstrip("=")


class Statement(NamedTuple):
    """What a reviewer says."""

    run_id: int
    finding_id: int | None
    verdict: str
    reviewer: str
    public_key: str


def insert_sign_off(
    connection: Connection, said: Statement, comment: str, sign: Callable[[Document], str]
) -> SignOff:
    """The comment is sealed first, so that the head which is signed covers it."""
    run_id = said.run_id
    number = chain.add(connection, COMMENT, {"run_id": run_id, "text": comment}, run_id)
    head = chain.tip(connection)[1]
    statement = said._asdict() | {"id": number, "signed_at": now(), "head": head}
    chain.add(connection, SIGN_OFF, statement | {"signature": sign(statement)}, run_id)
    return run_sign_offs(connection, run_id)[-1]


def run_sign_offs(connection: Connection, run_id: int) -> list[SignOff]:
    """Oldest first."""
    entry = evidence.chain.c
    own_head = select(func.max(entry.head)).filter_by(kind=SIGN_OFF.name, item=sign_offs.c.id)
    query = select(sign_offs, comments.c.text.label("comment"), own_head.label("own_head"))
    query = query.outerjoin(comments, comments.c.id == sign_offs.c.id)
    return records(
        connection, SignOff, query.where(sign_offs.c.run_id == run_id).order_by(sign_offs.c.id)
    )
