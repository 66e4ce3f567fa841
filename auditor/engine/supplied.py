"""What the firm says about its decisions: its own attributions, and the reasons that it sent."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from auditor.data.attributions import read_attributions
from auditor.data.provenance import column_digests, digest_of
from auditor.data.sent_reasons import read_reasons
from auditor.display import listed
from auditor.engine.registered import RegisteredModel
from auditor.engine.request import RunRequest
from auditor.errors import TableError, UsageError
from auditor.method.explainers import STANDARD, Explanation, imported
from auditor.store.records import StoredModel


@dataclass(frozen=True)
class SuppliedExplanations:
    """Each method takes some of the `rows` of a `TableScan`."""

    attributions: dict[str, pd.DataFrame]
    reasons: dict[str, list[str]] | None
    of_job: bool
    toward: int
    """The class that positive attributions work toward, unless they have a layer for each."""
    kept_reasons: Sequence[Sequence[str] | None] | None
    """By row number, in place of `reasons`."""

    @classmethod
    def read(cls, model: RegisteredModel, request: RunRequest) -> "SuppliedExplanations":
        id_column, features = request.settings.id or model.stored.roles.id, model.features
        notation, sent = request.settings.notation, request.reasons
        attributions = {
            name: read_attributions(
                source, features, id_column, model.stored.classes, notation, model.inputs
            )
            for name, source in request.explanations.items()
        }
        reasons = None if sent is None else read_reasons(sent, features, id_column, notation)
        toward = _class_pointed_to(model.stored, request.settings.explanations_class)
        return cls(attributions, reasons, request.job is not None, toward, request.kept_reasons)

    def _keys(self, rows: pd.DataFrame, attributions: pd.DataFrame | None = None) -> pd.Index:
        """What each row goes by, in these attributions or else in the reasons."""
        if attributions is not None and _has_no_ids(attributions):
            return rows.index
        return rows.index.astype(str) if self.of_job else pd.Index(rows["record_id"])

    def check_against(self, rows: pd.DataFrame, whole_table: bool) -> None:
        for name, table in self.attributions.items():
            keys = table.index.unique(0)
            if not _has_no_ids(table) and not keys.isin(self._keys(rows)).any():
                raise TableError(f"The attributions {name!r} share no record id with the table.")
            if _has_no_ids(table) and whole_table and len(keys) != len(rows):
                raise TableError(
                    f"{name!r} explains {len(keys)} rows, but the table has {len(rows)}."
                )
        if self.reasons and whole_table and not self._keys(rows).isin(self.reasons).any():
            raise TableError("The reasons share no record id with the table.")

    def sent_reasons(self, rows: pd.DataFrame) -> list[Sequence[str] | None]:
        if self.kept_reasons:
            return [self.kept_reasons[row] for row in rows.index]
        return [(self.reasons or {}).get(key) for key in self._keys(rows)]

    def imported(self, rows: pd.DataFrame, model: StoredModel) -> list[list[Explanation]]:
        found: list[list[Explanation]] = [[] for _ in rows.index]
        for name, table in self.attributions.items():
            by_class = table.index.nlevels > 1
            for own, row, decision in zip(
                found, self._keys(rows, table), rows["decision"], strict=True
            ):
                key = (row, model.class_name(decision)) if by_class else row
                if key in table.index:
                    values = np.asarray(table.loc[key], float)
                    toward = decision if by_class else self.toward
                    own.append(imported(name, values, toward, decision, len(model.classes)))
                else:
                    own.append(Explanation(name, STANDARD, None, "none was given for this record"))
        return found

    def digest(self, rows: pd.DataFrame, kept: pd.DataFrame) -> str:
        """Of what is stored, so that additions for other rows start no new run."""
        said = {
            name: column_digests(
                table[table.index.isin(self._keys(rows, table), level=0)].sort_index()
            )
            for name, table in self.attributions.items()
        }
        return digest_of([said, self.kept_reasons or (self.reasons and self.sent_reasons(kept))])


def _class_pointed_to(model: StoredModel, named: str | None) -> int:
    if named is not None and named not in model.classes:
        raise UsageError(
            f"--explanations-class is {named!r}, but the classes are {listed(model.classes)}."
        )
    return model.class_index(named or model.policy.positive_among(model.classes))


def _has_no_ids(attributions: pd.DataFrame) -> bool:
    return pd.api.types.is_integer_dtype(attributions.index.get_level_values(0))
