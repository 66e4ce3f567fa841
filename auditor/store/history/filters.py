"""What narrows a question. The command line, the Python call and the viewer share these."""

from datetime import UTC, date, datetime, time
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, Field, model_validator

from auditor.store.ids import plain_id
from auditor.store.names import Severity


def _moment(value: Any, time_of_day: time) -> datetime:
    """In UTC. A date alone stands for `time_of_day` on that date."""
    try:
        if isinstance(value, str):
            alone = len(value) <= len("2026-03-31")
            value = date.fromisoformat(value) if alone else datetime.fromisoformat(value)
        moment = value if isinstance(value, datetime) else datetime.combine(value, time_of_day)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(
            "should be a date or time such as 2026-03-31 or 2026-03-31T09:30"
        ) from error


Start = Annotated[datetime, BeforeValidator(lambda value: _moment(value, time.min))]
End = Annotated[datetime, BeforeValidator(lambda value: _moment(value, time.max))]
Text = Annotated[str, BeforeValidator(str)]
Id = Annotated[str, BeforeValidator(plain_id)]
Bound = Annotated[float, Field(ge=-1, le=1)]
Count = Annotated[int, Field(ge=0, lt=2**62)]
Verdict = Literal[
    "supported", "inconclusive", "backwards", "contradicted", "untrue", "left out", "unknown"
]


class Filters(BaseModel, frozen=True, extra="forbid"):
    """Both ends of a period, and every bound, are inclusive."""

    model: Text | None = None
    run: Count | None = None
    since: Start | None = None
    until: End | None = None
    record: Id | None = None
    subject: Id | None = None
    decision: Text | None = None
    feature: Text | None = None
    value: Text | None = None
    principal: bool = False
    side: Literal["high", "low", "band"] | None = None
    min_influence: Bound | None = None
    min_sufficiency: Bound | None = None
    min_necessity: Bound | None = None
    min_effect: Bound | None = None
    explainer: Text | None = None
    against: Literal["influence", "sufficiency", "necessity"] | None = None
    reason: Text | None = None
    verdict: Verdict | None = None
    finding: Count | None = None
    kept_by: Text | None = None
    severity: Severity | None = None
    by: Literal["day", "week", "month", "version"] | None = None
    unreliable: bool = False
    what_if: bool = False
    sampled: bool = False
    failed: bool = False
    unseen: bool = False
    open: bool = False
    limit: Count | None = None
    offset: Count = 0

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if self.since and self.until and self.since > self.until:
            raise ValueError("the period ends before it begins")
        if self.value is not None and self.feature is None:
            raise ValueError("value needs a feature")
        return self

    @property
    def given(self) -> set[str]:
        return set(self.model_dump(exclude_defaults=True))

    @property
    def end(self) -> int | None:
        """How many rows there are up to the end of the page."""
        return None if self.limit is None else self.offset + self.limit

    @property
    def model_name(self) -> str | None:
        return self.model and self.model.partition("@")[0]

    @property
    def model_version(self) -> str | None:
        """None where every version is meant."""
        return (self.model or "").partition("@")[2] or None
