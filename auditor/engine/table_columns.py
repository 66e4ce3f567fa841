"""Which columns a run reads from an audited table, and what it takes each for."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import pandas as pd

from auditor.data.columns import Column, label_column
from auditor.data.features import FeatureSpec
from auditor.data.groups import as_segment, group_columns
from auditor.data.names import folded, loosely
from auditor.engine.logged import names_by_word
from auditor.errors import UsageError
from auditor.settings import Settings
from auditor.store.records import StoredModel


@dataclass(frozen=True)
class TableColumns:
    roles: dict[str, Column]
    """The column behind each role, such as `record_id`, that the table fills."""
    segments: list[FeatureSpec]
    """Those named by `--segment`, and those that the feature file marks as protected."""
    columns: list[Column]
    optional: list[str]
    """The model's target and protected columns, unless the settings ask for them."""
    names_by_word: dict[str, str]

    @classmethod
    def of(cls, model: StoredModel, settings: Settings) -> "TableColumns":
        inputs = model.inputs
        roles, segments = _roles(model, settings, inputs), _segments(model, settings)
        grouping = [column for segment in segments for column in group_columns(segment)]
        columns = {each.name: each for each in (*grouping, *roles.values(), *inputs)}
        needed = [*inputs, *(column for role, column in roles.items() if role != "outcome")]
        names = [*(each.name for each in needed), *settings.segment, settings.outcome or ""]
        asked = [each for each in segments if folded(each.name) in map(folded, settings.segment)]
        names += [name for each in asked for name in each.probabilities.values()]
        required = set(map(folded, names))
        optional = [name for name in columns if folded(name) not in required]
        return cls(roles, segments, list(columns.values()), optional, names_by_word(model))

    def with_optional(self, more: Iterable[Column]) -> "TableColumns":
        """One that is also a segment is read as it is given here."""
        own, roles = {e.name: e for e in self.columns}, {e.name for e in self.roles.values()}
        added = {each.name: each for each in more if each.name not in roles}
        optional = [*self.optional, *(name for name in added if name not in own)]
        return replace(self, columns=list((own | added).values()), optional=optional)

    def with_class_names(self, rows: pd.DataFrame) -> pd.DataFrame:
        """A decision that is logged in the firm's words is kept under the model's name for it."""
        if not self.names_by_word or "logged_decision" not in self.roles:
            return rows
        logged = rows[self.roles["logged_decision"].name]
        names = {t: self.names_by_word.get(loosely(t), t) for t in logged.dropna().unique()}
        return rows.assign(**{str(logged.name): logged.map(names).astype(logged.dtype)})


def _roles(model: StoredModel, settings: Settings, inputs: list[Column]) -> dict[str, Column]:
    labels = {
        "record_id": settings.id or model.roles.id,
        "subject": settings.subject or model.roles.subject,
        "outcome": settings.outcome or model.roles.target,
        "logged_decision": settings.logged_decision,
    }
    roles = {role: label_column(name) for role, name in labels.items() if name}
    if settings.logged_score:
        roles["logged_score"] = Column(name=settings.logged_score, kind="number")
    if settings.decided_at:
        roles["decided_at"] = Column(name=settings.decided_at, kind="timestamp")
    kinds = {column.name: column.kind for column in inputs}
    for role, column in roles.items():
        if column.name in kinds and (role, kinds[column.name]) != ("decided_at", "timestamp"):
            raise UsageError(f"The model takes {column.name!r} as an input, so it is no {role}.")
    return roles


def _segments(model: StoredModel, settings: Settings) -> list[FeatureSpec]:
    others = [as_segment(each) for each in model.profile.other_columns]
    known = {folded(each.name): each for each in [*others, *model.features]}
    asked = [
        known.get(folded(name), FeatureSpec(name=name, columns=(name,), kind="category"))
        for name in settings.segment
    ]
    protected = [each for each in known.values() if each.protected]
    return list({each.name: each for each in (*asked, *protected)}.values())
