"""Models, runs and findings as they enter and leave the store, with no tie to a connection."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Annotated, Any, Literal, NamedTuple, Self, overload

from pydantic import BeforeValidator

from auditor.data.columns import Column
from auditor.data.features import FeatureSpec, Term
from auditor.data.names import loosely
from auditor.description import Description
from auditor.display import Shown
from auditor.errors import ExitStatus
from auditor.method.intervals import Estimate
from auditor.method.performance import Performance
from auditor.policy import Policy
from auditor.settings import Settings
from auditor.store.names import ANOTHER_CLASS as ANOTHER_CLASS
from auditor.store.names import SEVERITIES as SEVERITIES
from auditor.store.names import Severity as Severity

OTHER_THAN = "other than "
"""Before a class, it names all the others together."""

Cell = tuple[str, str]
"""An explainer, and the neighbourhood that it is given."""

Origin = Literal["ours", "stock", "regulation_b", "imported", "plug_in"]
"""Whose an explainer is."""
Origins = Mapping[Cell, Origin]


@dataclass(frozen=True)
class Roles:
    """The columns that are no inputs."""

    id: str | None = None
    subject: str | None = None
    target: str | None = None


@dataclass(frozen=True)
class ReferenceRule:
    conditions: list[Term]
    same_count: int
    other_count: int
    expected_other: float
    p_value: float
    beyond_chance: bool


@dataclass(frozen=True)
class ReferenceRuleSet:
    decision: int
    rules: list[ReferenceRule]
    coverage: Estimate
    fidelity: Estimate | None


@dataclass(frozen=True)
class ReferenceCoverage:
    strength: int
    held: int
    possible: int
    sampled: bool


@dataclass(frozen=True)
class Profile:
    """How a model decides its reference."""

    rows: int
    rejected: int
    decisions: list[int]
    probabilities: bool
    other_columns: list[FeatureSpec]
    rule_sets: list[ReferenceRuleSet]
    coverage: list[ReferenceCoverage]


@dataclass(frozen=True)
class NewModel:
    name: str
    format: str
    digest: str
    fingerprint: str
    classes: list[str]
    policy: Policy
    roles: Roles
    inputs: list[Column] = field(repr=False)
    features: list[FeatureSpec] = field(repr=False)
    profile: Profile = field(repr=False)
    libraries: dict[str, str]


@dataclass(frozen=True)
class StoredModel(NewModel, Shown):
    """A row of `models`, without its blobs."""

    id: int
    version: str
    reference_id: int
    created_at: datetime
    description: Description = field(default_factory=Description)

    @property
    def title(self) -> str:
        return f"{self.name}@{self.version}"

    @property
    def features_by_name(self) -> dict[str, FeatureSpec]:
        return {each.name: each for each in self.features}

    def class_name(self, index: int) -> str:
        """A model that gives labels only may give one that it never gave on the reference."""
        return self.classes[index] if index < len(self.classes) else ANOTHER_CLASS

    def say_class(self, name: str) -> str:
        """A class in the firm's words, or else as the model names it."""
        words = self.description.classes
        if name in self.classes:
            return words.get(name, name)
        if name.startswith(OTHER_THAN):
            return OTHER_THAN + self.say_class(name.removeprefix(OTHER_THAN))
        return {loosely(each): words[each] for each in words}.get(loosely(name), name)  # As logged.

    @property
    def focus_class(self) -> str:
        return self.policy.focus_among(self.classes)

    def other_than(self, name: str) -> str:
        """All the other classes together."""
        others = [each for each in self.classes if each != name]
        return others[0] if len(others) == 1 else OTHER_THAN + name

    @overload
    def class_index(self, name: str) -> int: ...
    @overload
    def class_index(self, name: None) -> None: ...
    def class_index(self, name: str | None) -> int | None:
        """The inverse of `class_name`. None stands for a class that the policy leaves unnamed."""
        if name is None:
            return None
        return self.classes.index(name) if name in self.classes else len(self.classes)

    def _shown(self) -> dict[str, object]:
        decisions = dict(
            zip(map(self.say_class, self.classes), self.profile.decisions, strict=False)
        )
        return {
            "Model": f"{self.title} ({self.format})",
            "Features": [each.title for each in self.features],
            "Decisions on the reference": decisions,
            "Positive": self.policy.positive,
            "Threshold": self.policy.threshold,
            "Adverse": self.policy.adverse,
            "SHA-256": self.digest,
        }


class Period(NamedTuple):
    first: datetime
    last: datetime

    @classmethod
    def in_whole_hours(cls, first: datetime, last: datetime) -> Self:
        """Its exact ends would be the times of two people's decisions."""
        start, end = (each.replace(minute=0, second=0, microsecond=0) for each in (first, last))
        return cls(start, end + timedelta(hours=1, milliseconds=-1) if end < last else end)


@dataclass(frozen=True)
class ReplayCounts:
    compared: int
    decisions_differ: int
    scores_differ: int


@dataclass(frozen=True)
class ClassPerformance(Performance):
    focus: str
    """The class that the figures on scores are for."""


@dataclass(frozen=True)
class BrokenRule:
    conditions: str
    decision: str
    met: int
    broken: int


@dataclass(frozen=True)
class Summary:
    """Figures over every row of an audited table. Those of its groups are in `store.groups`."""

    rows: int
    rejected: int = 0
    decisions: Mapping[str, int] = field(default_factory=dict)
    period: Period | None = None
    replay: ReplayCounts | None = None
    performance: ClassPerformance | None = None
    rules_watched: int = 0
    rules_broken: Sequence[BrokenRule] = field(default_factory=list)
    reference_rules: Sequence[tuple[int, int]] = field(default_factory=list)
    """For each exclusive rule of the reference, the rows that break it and that meet it."""


@dataclass(frozen=True)
class NewRun:
    model_id: int
    kind: str
    settings: Settings
    grid: Sequence[Cell]
    planned: int
    summary: Summary
    libraries: dict[str, str]
    method: int
    evaluator: str | None


@dataclass(frozen=True)
class StoredRun(NewRun):
    id: int
    dataset_id: int
    settings: Annotated[Settings, BeforeValidator(Settings.from_recorded)]
    chosen: int
    """How many records `only` named. Their ids are personal, so the settings come without them."""
    status: str
    started_at: datetime
    finished_at: datetime | None

    @property
    def sampled(self) -> bool:
        """Whether it speaks for its model, as neither chosen records nor added outcomes do."""
        return not self.chosen and self.kind != "outcomes"


@dataclass(frozen=True)
class Finding(Shown):
    """What a check found. It holds no record's id or values."""

    check_name: str
    topic: str
    severity: Severity
    """A note informs; the others set exit status 3, unless they are `quiet`."""
    headline: str
    evidence: str
    figures: dict[str, Any] = field(default_factory=dict)
    """For `--json`; each check has its own."""
    id: int | None = None
    quiet: str | None = None
    """`standing` or `muted`, for one that does not fail its job although it is no note."""

    @property
    def needs_attention(self) -> bool:
        return self.severity != "note" and not self.quiet

    def _shown(self) -> dict[str, object]:
        names = ("id", "severity", "headline", "evidence")
        return {name.capitalize(): getattr(self, name) for name in names}


def exit_status(findings: Iterable[Finding], finished: bool = True) -> ExitStatus:
    if not finished:
        return ExitStatus.INCOMPLETE
    found = any(each.needs_attention for each in findings)
    return ExitStatus.FOUND_SOMETHING if found else ExitStatus.DONE
