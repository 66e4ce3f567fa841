"""What a run is asked to do, and what it may spend."""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from auditor.data.readers import Table
from auditor.engine.plugins import CustomExplainer, CustomNeighbourhood
from auditor.errors import UsageError
from auditor.settings import Execution, Options, Settings
from auditor.store.intakes import RowCounts
from auditor.validation import validated


@dataclass(frozen=True)
class RunRequest:
    kind: str
    table: Table | None
    """None for kept decisions, until `kept_request` has made their table."""
    settings: Settings
    execution: Execution
    reasons: Table | None = None
    explanations: Mapping[str, Any] = field(default_factory=dict)
    explainers: Sequence[CustomExplainer] = ()
    neighbourhoods: Sequence[CustomNeighbourhood] = ()
    job: str | None = None
    """The name of the job that asks. Its reasons and explanations go by row number, since a record
    may be decided twice in one run."""
    left_out: RowCounts = field(default_factory=RowCounts)
    """Rows that were offered too, but are not in the table."""
    decision_ids: Sequence[int] | None = None
    """For a table that was made of stored decisions, which one each row is."""
    kept_reasons: Sequence[Sequence[str] | None] | None = None
    """For such a table, the reasons that were sent with each row."""


class RunOptions(Options, total=False):
    reasons: Table | None
    """The reasons that were sent: a table of ids and reason codes or feature names."""
    explanations: Mapping[str, Any]
    """Attributions made elsewhere, by name: each a table or a `shap.Explanation`."""
    explainers: Sequence[CustomExplainer]
    neighbourhoods: Sequence[CustomNeighbourhood]


def make_request(kind: str, table: Table | None, options: Mapping[str, Any]) -> RunRequest:
    rest = {name: value for name, value in options.items() if value is not None}
    objects = ("reasons", "explanations", "explainers", "neighbourhoods")
    given = {name: rest.pop(name) for name in objects if name in rest}
    how = {name: rest.pop(name) for name in Execution.model_fields if name in rest}
    settings = validated(Settings, rest, "the options")
    if "only" in rest and not settings.only:
        raise UsageError("The list of records for `only` is empty.")
    if settings.only and "sample" in rest:
        raise UsageError("Give --sample or --only, not both.")
    return RunRequest(kind, table, settings, validated(Execution, how, "the options"), **given)


class Budget:
    """The time and the model rows that one call has used, over all of its runs."""

    def __init__(self, execution: Execution) -> None:
        self.execution, self._model_rows, self._started = execution, 0, time.monotonic()
        self.deadline = self._started + (execution.max_seconds or math.inf)

    def spend(self, model_rows: int) -> None:
        self._model_rows += model_rows

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @property
    def spent(self) -> bool:
        most_rows = self.execution.max_model_rows or math.inf
        return time.monotonic() >= self.deadline or self._model_rows >= most_rows
