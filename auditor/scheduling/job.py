"""The job file."""

import os
import re
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, Field, StrictInt, model_validator

from auditor.analysis.checks import ALARMS
from auditor.errors import UsageError
from auditor.files import PathLike, with_home
from auditor.reports.rendering import check_suffix
from auditor.settings import Execution, Names, OutcomeColumns, Settings
from auditor.validation import read_toml, validated

FIRST, NONE = "first", "none"

_VARIABLE = re.compile(r"\$\{(\w+)\}")


def expanded(text: str) -> str:
    """With each ${NAME} taken from the environment, so that the file need hold no secret."""
    if unset := [name for name in _VARIABLE.findall(text) if not os.environ.get(name)]:
        raise UsageError(f"The job needs the environment variable {unset[0]}, which is not set.")
    return _VARIABLE.sub(lambda match: os.environ[match[1]], text)


def _alarms(names: tuple[str, ...]) -> tuple[str, ...]:
    if unknown := [name for name in names if name not in ALARMS]:
        raise ValueError(f"holds {unknown[0]!r}, which is none of {', '.join(ALARMS)}")
    return names


class JobSection(BaseModel, frozen=True, extra="forbid"):
    pass


class JobSource(JobSection, frozen=True):
    files: str | None = Field(None, min_length=1)
    settle_seconds: float = Field(0, ge=0)
    url: str | None = Field(None, repr=False)
    query: str | None = None
    watermark: str | None = None
    start: StrictInt | date | None = None
    overlap: int | None = Field(None, ge=1)
    recount: bool = True
    reasons: Names = ()
    explanations: dict[str, Annotated[str, Field(min_length=1)]] = {}

    @model_validator(mode="after")
    def _is_files_or_a_query(self) -> Self:
        for_query = [
            each is not None for each in (self.url, self.query, self.watermark, self.start)
        ]
        if any(for_query) if self.files else not all(for_query):
            raise ValueError("needs either files, or else url, query, watermark and start")
        if self.query and ":watermark" not in self.query:
            raise ValueError("needs :watermark in its query, as in WHERE added_at >= :watermark")
        return self


class JobOutcomes(OutcomeColumns, frozen=True):
    files: str = Field(min_length=1)


class Checks(JobSection, frozen=True):
    baseline: str = Field(FIRST, coerce_numbers_to_str=True)
    significance: float = Field(Settings().significance, gt=0, le=0.5)
    mute: Annotated[Names, AfterValidator(_alarms)] = ()


class Reports(JobSection, frozen=True):
    model: Names = ()
    predictions: str | None = None
    subjects: str | None = None
    firm: str | None = None

    @model_validator(mode="after")
    def _can_be_written(self) -> Self:
        for_records = [name for name in (self.predictions, self.subjects) if name]
        for name in (*self.model, *for_records):
            check_suffix(name)
        if not all("{id}" in name for name in for_records):
            raise ValueError("on predictions and subjects need {id} in their file names")
        return self


class Job(JobSection, frozen=True):
    name: str = Field(min_length=1)
    model: str
    db: str | None = Field(None, repr=False)
    every_hours: float = Field(24, gt=0)
    source: JobSource
    outcomes: JobOutcomes | None = None
    settings: Settings
    execution: Execution
    checks: Checks = Checks()
    reports: Reports = Reports()
    alerts: dict[str, str] = Field({}, repr=False)
    folder: Path
    """The file's own, from which its relative paths start."""

    def path(self, name: str) -> Path:
        return self.folder / with_home(name)

    @property
    def database(self) -> str | Path | None:
        location = self.db and expanded(self.db)
        return self.path(location) if location and "://" not in location else location


def read_job(path: PathLike, overrides: dict[str, Any]) -> Job:
    """`overrides` are fields of `Execution`, which take the place of those in the file."""
    values, where = read_toml(path), str(path)
    options = values.pop("run", {})
    if not isinstance(options, dict) or values.keys() & {"settings", "execution", "folder"}:
        raise UsageError(f"In {where}, the options of the run belong in a [run] section.")
    if misplaced := options.keys() & {"only", "baseline", "significance"}:
        raise UsageError(f"In {where}, {min(misplaced)} cannot be set under [run].")
    if options.get("keep") == "sample" and not options.get("decided_at"):
        raise UsageError(
            f"In {where}, keep = 'sample' needs decided_at, since the job then knows the rows that "
            "it has met by their ids and times alone."
        )
    how = {name: options.pop(name) for name in Execution.model_fields if name in options}
    parts = {
        "settings": validated(Settings, options, f"[run] of {where}"),
        "execution": validated(Execution, how | overrides, f"[run] of {where}"),
        "folder": Path(path).absolute().parent,
    }
    return validated(Job, values | parts, where)
