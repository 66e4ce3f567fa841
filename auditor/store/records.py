"""What goes into the store and comes out of it: plain values, with no tie to a connection."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, Literal, overload

from auditor.display import Shown

Fields = dict[str, Any]
"""One row of a table, by column name."""

ANOTHER_CLASS = "another class"

Severity = Literal["high", "medium", "note"]
SEVERITIES: tuple[Severity, ...] = ("high", "medium", "note")


def now() -> datetime:
    return datetime.now(UTC)


def whole_hours(first: datetime, last: datetime) -> list[str]:
    """A period as it is stored. Its exact ends would be the times of two people's decisions."""
    start, end = (each.replace(minute=0, second=0, microsecond=0) for each in (first, last))
    if end < last:
        end += timedelta(hours=1, milliseconds=-1)
    return [start.isoformat(), end.isoformat()]


@dataclass(frozen=True)
class StoredModel(Shown):
    """A row of `models`, without its blobs."""

    id: int
    name: str
    version: str
    reference_id: int
    format: str
    digest: str
    fingerprint: str
    classes: list[str]
    policy: Fields
    roles: dict[str, str | None]
    inputs: list[Fields] = field(repr=False)
    features: list[Fields] = field(repr=False)
    profile: Fields = field(repr=False)
    libraries: dict[str, str]
    created_at: datetime

    @property
    def title(self) -> str:
        return f"{self.name}@{self.version}"

    def class_name(self, index: int) -> str:
        """A model that gives labels only may give one that it never gave on the reference."""
        return self.classes[index] if index < len(self.classes) else ANOTHER_CLASS

    @overload
    def class_index(self, name: str) -> int: ...
    @overload
    def class_index(self, name: None) -> None: ...
    def class_index(self, name: str | None) -> int | None:
        """The inverse of `class_name`. None stands for a class that the policy leaves unnamed."""
        if name is None:
            return None
        return self.classes.index(name) if name in self.classes else len(self.classes)

    def _shown(self) -> Fields:
        return {
            "Model": f"{self.title} ({self.format})",
            "Features": [each["label"] or each["name"] for each in self.features],
            "Decisions on the reference": dict(
                zip(self.classes, self.profile["decisions"], strict=False)
            ),
            **{key.capitalize(): self.policy[key] for key in ("positive", "threshold", "adverse")},
            "SHA-256": self.digest,
        }


@dataclass(frozen=True)
class StoredRun:
    id: int
    model_id: int
    dataset_id: int
    kind: str
    settings: Fields
    seed: int
    grid: list[list[str]]
    planned: int
    summary: Fields | None
    libraries: dict[str, str]
    status: str
    started_at: datetime
    finished_at: datetime | None
    method: int
    evaluator: str | None

    @property
    def sampled(self) -> bool:
        """False for records chosen by name, which do not speak for the whole model."""
        return not self.settings["only"]


@dataclass(frozen=True)
class Prediction:
    """A row of `predictions`, and its rows in each of the detail tables."""

    fields: Fields
    details: dict[str, list[Fields]] = field(default_factory=dict)


@dataclass(frozen=True)
class Finding(Shown):
    """What a check found. It holds no record's id or values."""

    check_name: str
    topic: str
    severity: Severity
    """A note informs; the others set exit status 3."""
    headline: str
    evidence: str
    figures: Fields = field(default_factory=dict)
    id: int | None = None

    def _shown(self) -> Fields:
        names = ("id", "severity", "headline", "evidence")
        return {name.capitalize(): getattr(self, name) for name in names}
