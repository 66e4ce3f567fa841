"""Legal holds. Releasing one adds a record; it changes none."""

from dataclasses import asdict, dataclass
from datetime import datetime

from sqlalchemy import Connection, select

from auditor.display import Shown
from auditor.store import chain
from auditor.store.documents import HOLD, RELEASE
from auditor.store.ids import plain_id
from auditor.store.people import Scope
from auditor.store.rows import records
from auditor.store.tables.evidence import holds, releases
from auditor.store.types import now


@dataclass(frozen=True)
class Hold(Shown):
    id: int
    subject: str | None
    record_id: str | None
    model: str | None
    run_id: int | None
    reason: str
    placed_at: datetime
    released_at: datetime | None

    @property
    def scope(self) -> Scope:
        subject, record_id = (each and plain_id(each) for each in (self.subject, self.record_id))
        return Scope(subject, record_id, self.model, self.run_id)


def insert_hold(connection: Connection, scope: Scope, reason: str) -> Hold:
    chain.add(connection, HOLD, asdict(scope) | {"reason": reason, "placed_at": now()})
    return list_holds(connection)[-1]


def insert_release(connection: Connection, hold: Hold) -> Hold:
    chain.add(connection, RELEASE, {"id": hold.id, "released_at": now()})
    return next(each for each in list_holds(connection) if each.id == hold.id)


def list_holds(connection: Connection) -> list[Hold]:
    """Oldest first, released ones included."""
    query = select(holds, releases.c.released_at).outerjoin(releases, releases.c.id == holds.c.id)
    return records(connection, Hold, query.order_by(holds.c.id))


def holds_in_force(connection: Connection) -> list[Hold]:
    return [each for each in list_holds(connection) if each.released_at is None]
