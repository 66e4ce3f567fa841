"""Figures that are slow to work out, kept until something that they rest on changes.

They are never the only copy of anything. A reader who finds none in date works them out afresh.
"""

from dataclasses import dataclass
from datetime import datetime
from typing import Generic, NamedTuple, TypeVar

from sqlalchemy import Connection, func, select

from auditor.store import batches, chain
from auditor.store.decisions import merged
from auditor.store.documents import ADDITION, DECISION, ERASED_ROWS, FIGURES, LETTER
from auditor.store.history.decisions import decided_on, of_decisions
from auditor.store.history.filters import Filters
from auditor.store.records import StoredModel
from auditor.store.rows import parse
from auditor.store.seals import ERASURE
from auditor.store.tables import evidence
from auditor.store.tables.catalogue import models, runs
from auditor.store.tables.decisions import additions, decisions, spans
from auditor.store.tables.figures import kept_figures

Content = TypeVar("Content")


class Snapshot(NamedTuple):
    """How far the database had come when figures were worked out."""

    last_entry: int
    last_decision: int
    last_addition: int

    @classmethod
    def of(cls, connection: Connection) -> "Snapshot":
        lasts = (batches.next_item(connection, kind) - 1 for kind in (DECISION, ADDITION))
        return cls(chain.tip(connection)[0], *lasts)


@dataclass(frozen=True)
class Kept(Generic[Content]):
    content: Content
    last_decision: int = 0
    last_addition: int = 0


def add(
    connection: Connection, content: object, model_id: int, run_id: int | None, taken: Snapshot
) -> None:
    """Nothing is stored if there has been an erasure since, which they would undo in part."""
    entries = evidence.chain.c
    erasures = entries.kind.in_([ERASURE, ERASED_ROWS.name]) & (entries.position > taken.last_entry)
    if not connection.scalar(select(select(1).where(erasures).exists())):
        lasts = {"last_decision": taken.last_decision, "last_addition": taken.last_addition}
        own = {"model_id": model_id, "run_id": run_id, "content": content}
        chain.add(connection, FIGURES, own | lasts)


def latest(
    connection: Connection, shape: type[Content], model_id: int, run_id: int | None = None
) -> Kept[Content] | None:
    own = select(kept_figures).filter_by(model_id=model_id, run_id=run_id)
    found = connection.execute(own.order_by(kept_figures.c.id.desc()).limit(1)).first()
    if found is None:
        return None
    return Kept(parse(shape, found.content), found.last_decision, found.last_addition)


def outcomes_moved(
    connection: Connection, model: StoredModel, kept: Kept[Content], until: datetime | None
) -> bool:
    """Whether a decision has been added to since, or kept with an outcome or dated by `until`."""
    versions = select(models.c.id).where(models.c.name == model.name)
    added = select(1).where(additions.c.id > kept.last_addition, additions.c.model_id.in_(versions))
    counts = merged["outcome"].is_not(None) | (decided_on <= until if until else False)
    newer = of_decisions(Filters.model_construct(model=model.title), decisions.c.id)
    newer = newer.where(decisions.c.id > kept.last_decision, counts)
    return any(connection.scalar(select(each.exists())) for each in (added, newer))


def of_letters(
    connection: Connection, shape: type[Content], model_id: int, run_id: int
) -> Content | None:
    """An addition to one of the run's decisions may show that another version made it."""
    if (kept := latest(connection, shape, model_id, run_id)) is None:
        return None
    if kept.last_addition == Snapshot.of(connection).last_addition:
        return kept.content
    first = spans.c.first_decision
    ends = select(func.min(first), func.max(first + spans.c.length - 1)).filter_by(run_id=run_id)
    held = additions.c.decision_id.between(*connection.execute(ends).one())
    own, later = decisions.c, additions.c
    # Outcomes come every night, and say nothing of that.
    telling = (later.model_id != own.model_id) | later.replays.is_distinct_from(own.replays)
    added = select(1).where(
        held, later.id > kept.last_addition, own.id == later.decision_id, telling
    )
    return None if connection.scalar(select(added.exists())) else kept.content


def runs_with_letters(connection: Connection, model_id: int, fewest: int) -> list[int]:
    own = evidence.batches.c
    query = select(own.run_id).join(runs, runs.c.id == own.run_id).distinct().order_by(own.run_id)
    many = own.kind == LETTER.name, own.first + own.length >= fewest
    return list(connection.scalars(query.where(runs.c.model_id == model_id, *many)))


def latest_ids(connection: Connection, model_id: int, run_id: int) -> list[int]:
    """Of those that a run's report may draw on."""
    own = select(func.max(kept_figures.c.id)).filter_by(model_id=model_id)
    found = (connection.scalar(own.filter_by(run_id=each)) for each in (None, run_id))
    return list(filter(None, found))


def erase(connection: Connection, run_id: int | None) -> None:
    """The run's and every version's. Set against the rows that stay, they would show the rest."""
    own = kept_figures.c.run_id.is_(None) | (kept_figures.c.run_id == run_id)
    chain.erase(
        connection, FIGURES, connection.scalars(select(FIGURES.item).where(own)).all(), None
    )
