"""What a run is asked to do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from auditor.data.readers import Table
from auditor.engine.plugins import CustomExplainer, CustomNeighbourhood
from auditor.errors import UsageError
from auditor.settings import Execution, Options, Settings
from auditor.validation import validated


@dataclass(frozen=True)
class Request:
    kind: str
    table: Table
    settings: Settings
    execution: Execution
    reasons: Table | None = None
    explanations: Mapping[str, Any] = field(default_factory=dict)
    explainers: Sequence[CustomExplainer] = ()
    neighbourhoods: Sequence[CustomNeighbourhood] = ()
    occasion: str | None = None
    """Sets a job's run apart from any other run of the same rows."""
    claims_by_row: bool = False
    """Whether the reasons and explanations hold row numbers where the ids would be."""


class RunOptions(Options, total=False):
    reasons: Table | None
    """The reasons that were sent: a table of ids and reason codes or feature names."""
    explanations: Mapping[str, Any]
    """Attributions made elsewhere, by name: each a table or a `shap.Explanation`."""
    explainers: Sequence[CustomExplainer]
    neighbourhoods: Sequence[CustomNeighbourhood]


def make_request(kind: str, table: Table, options: Mapping[str, Any]) -> Request:
    rest = {name: value for name, value in options.items() if value is not None}
    objects = ("reasons", "explanations", "explainers", "neighbourhoods")
    given = {name: rest.pop(name) for name in objects if name in rest}
    how = {name: rest.pop(name) for name in Execution.model_fields if name in rest}
    settings = validated(Settings, rest, "the options")
    if "only" in rest and not settings.only:
        raise UsageError("The list of records for `only` is empty.")
    if settings.only and "sample" in rest:
        raise UsageError("Give --sample or --only, not both.")
    return Request(kind, table, settings, validated(Execution, how, "the options"), **given)
