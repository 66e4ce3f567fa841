"""The options of a run. The command line, the Python API and job files all read them from here."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, TypedDict

from pydantic import BaseModel, BeforeValidator, Field

from auditor.notation import DecimalMark, Notation


def _one_or_many(value: Any) -> Any:
    many = hasattr(value, "__iter__") and not isinstance(value, str)
    return tuple(map(str, value if many else [value]))


Names = Annotated[tuple[str, ...], BeforeValidator(_one_or_many)]

# Stored keys hold these even at their defaults. Never add to them.
_IN_EVERY_KEY = {
    *("sample", "only", "seed", "stock", "precision", "locality", "output", "max_strength"),
    *("id", "subject", "outcome", "logged_decision", "logged_score", "decided_at", "segment"),
    *("baseline", "significance"),
}
_UNLESS_RECORDED = {"draws": "independent"}


class Settings(Notation, frozen=True):
    """What decides a run's results."""

    sample: int = Field(200, ge=1, description="Rows to audit, spread evenly over the decisions.")
    only: Names = Field((), description="Audit this record alone. May be repeated.")
    keep: Literal["all", "sample"] = Field(
        "all", description="Keep every row as a decision, or only the audited ones."
    )
    letters: int | None = Field(
        None, ge=0, description="Letters to judge beyond the sample: all, or 1,000 by a server."
    )
    seed: int = Field(0, ge=0, lt=2**63, description="Seed of every random choice.")
    stock: int = Field(10, ge=0, description="Rows that shap, lime and dice-ml also explain.")
    precision: float = Field(0.05, ge=0.005, le=0.5, description="Half-width of each interval.")
    locality: float = Field(0.25, ge=0.01, le=1, description="Share of draws that count as near.")
    draws: Literal["joint", "independent"] = Field(
        "joint", description="Keep how features go together, or draw each by itself."
    )
    output: Literal["decision", "score"] = Field("decision", description="What explainers explain.")
    explanations_class: Annotated[str, BeforeValidator(str)] | None = Field(
        None, description="Class that positive attributions point to, if not the positive or last."
    )
    max_strength: int = Field(4, ge=1, le=6, description="Most conditions in a rule.")
    id: str | None = Field(None, description="Column of record ids, if not the model's.")
    subject: str | None = Field(None, description="Column of subjects, if not the model's.")
    outcome: str | None = Field(None, description="Column of outcomes, if not the model's target.")
    logged_decision: str | None = Field(None, description="Column of logged decisions, to replay.")
    logged_score: str | None = Field(None, description="Column of logged scores, to replay.")
    decided_at: str | None = Field(None, description="Column of the times of the decisions.")
    segment: Names = Field((), description="Compare the groups in this column. May be repeated.")
    baseline: Annotated[str, BeforeValidator(str)] | None = Field(
        None, description="Check for change since this run: its number, or NAME@VERSION."
    )
    significance: float = Field(
        0.02, gt=0, le=0.5, description="Chance of a false finding of change, in a whole run."
    )

    @property
    def notation(self) -> Notation:
        return Notation(decimal=self.decimal, date_format=self.date_format)

    def recorded(self) -> dict[str, Any]:
        """As a run stores them. The ids of `only` are personal, and its predictions hold them."""
        unstated = {name for name, value in self.notation if value is None}
        return self.model_dump(mode="json", exclude=unstated) | {"only": len(self.only)}

    @classmethod
    def from_recorded(cls, recorded: Mapping[str, Any]) -> Self:
        """A setting that is newer than the run has the value that describes what it did."""
        known = (recorded.keys() & cls.model_fields) - {"only"}
        return cls.model_validate(_UNLESS_RECORDED | {name: recorded[name] for name in known})

    def keyed(self) -> dict[str, Any]:
        """As a run's key holds them. A new setting leaves every key alone until it is used."""
        changed = self.model_dump(mode="json", exclude_defaults=True)
        return self.model_dump(mode="json", include=_IN_EVERY_KEY) | changed


class OutcomeColumns(Notation, frozen=True):
    """How a table of outcomes is read."""

    id: str | None = Field(None, description="Column of record ids, if not the model's.")
    outcome: str | None = Field(None, description="Column of outcomes, if not the model's target.")
    decided_at: str | None = Field(None, description="Column of the decisions' times or dates.")
    decision_id: str | None = Field(None, description="Column of the kept decisions' numbers.")

    @property
    def notation(self) -> Notation:
        return Notation(decimal=self.decimal, date_format=self.date_format)


class Execution(BaseModel, frozen=True, extra="forbid"):
    """How a run is carried out. None of this changes a result."""

    jobs: int = Field(1, ge=-1, description="Worker processes; -1 for one on each core.")
    scheduler: str | None = Field(None, description="Address of a Dask scheduler to work on.")
    max_seconds: float | None = Field(None, gt=0, description="Stop as incomplete after this time.")
    max_model_rows: int | None = Field(None, gt=0, description="Stop after this many model rows.")
    trust: bool = Field(False, description="Let the stored model run its code on this machine.")
    progress: bool = Field(True, description="Show a progress bar on a terminal.")


class Options(TypedDict, total=False):
    """The fields of `Settings` and `Execution`, as keywords of `run` and `study`."""

    decimal: DecimalMark | None
    date_format: str | None
    sample: int
    only: Any
    keep: Literal["all", "sample"]
    letters: int | None
    seed: int
    stock: int
    precision: float
    locality: float
    draws: Literal["joint", "independent"]
    output: Literal["decision", "score"]
    explanations_class: object
    max_strength: int
    id: str | None
    subject: str | None
    outcome: str | None
    logged_decision: str | None
    logged_score: str | None
    decided_at: str | None
    segment: str | list[str] | tuple[str, ...]
    baseline: int | str | None
    significance: float
    jobs: int
    scheduler: str | None
    max_seconds: float | None
    max_model_rows: int | None
    trust: bool
    progress: bool
