"""How the score moves with each feature over a run's table. The points are round numbers."""

from dataclasses import dataclass

from sqlalchemy import Table

from auditor.store.tables.base import columns_of, link, metadata


@dataclass(frozen=True)
class Stretch:
    """A range of a number over which the model runs against its `worse`."""

    low: float
    high: float
    people: int
    size: float
    """How far the score moves over it."""


@dataclass(frozen=True)
class ResponseCurve:
    feature: str
    points: list[float] | list[str | None]
    """Rising numbers, or a category's levels."""
    effects: list[float]
    """On the score at each point, against the average."""
    shares: list[float]
    """Of the rows: those nearest to each number, or at each level."""
    stretches: list[Stretch]


response_curves = Table(
    "response_curves",
    metadata,
    link("run_id", "runs", primary_key=True),
    *columns_of(ResponseCurve, ["feature"]),
)
