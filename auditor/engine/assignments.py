"""Turns a surveyed table into what each sampled row needs for its audit."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from auditor.data.attributions import read_attributions
from auditor.data.features import plain
from auditor.data.provenance import column_digests, digest_of
from auditor.data.sent_reasons import read_reasons
from auditor.engine.examiner import Assignment
from auditor.engine.registered import Registered
from auditor.engine.request import Request
from auditor.engine.survey import Survey
from auditor.engine.table_summary import TableSummary
from auditor.errors import TableError
from auditor.method.audit import RowOptions
from auditor.method.explainers import STANDARD, Explanation
from auditor.settings import Settings
from auditor.store.records import Fields, Prediction, now

STABILITY_ROWS = 10


@dataclass(frozen=True)
class Claims:
    """What the firm said about these decisions."""

    attributions: dict[str, pd.DataFrame]
    reasons: dict[str, list[str]] | None
    by_row: bool

    @classmethod
    def read(cls, model: Registered, request: Request) -> "Claims":
        id_column, features = request.settings.id or model.stored.roles["id"], model.features
        notation = request.settings.notation
        return cls(
            {
                name: read_attributions(source, features, id_column, model.stored.classes, notation)
                for name, source in request.explanations.items()
            },
            None
            if request.reasons is None
            else read_reasons(request.reasons, features, id_column, notation),
            request.claims_by_row,
        )

    def _ids(self, facts: pd.DataFrame) -> "pd.Series[str]":
        return facts.index.to_series().astype(str) if self.by_row else facts["record_id"]

    def id_of(self, facts: Fields) -> str:
        return str(facts["row_number" if self.by_row else "record_id"])

    def check_against(self, survey: Survey, settings: Settings) -> None:
        ids = self._ids(survey.facts)
        for name, table in self.attributions.items():
            keys = table.index.unique(0)
            if not _by_row_number(table) and not keys.isin(ids).any():
                raise TableError(f"The attributions {name!r} share no record id with the table.")
            if _by_row_number(table) and not settings.only and len(keys) != len(ids):
                raise TableError(
                    f"{name!r} explains {len(keys)} rows, but the table has {len(ids)}."
                )
        if self.reasons and not settings.only and not ids.isin(self.reasons).any():
            raise TableError("The reasons share no record id with the table.")

    def explanations(self, facts: Fields) -> list[Explanation]:
        found = []
        for name, table in self.attributions.items():
            key = facts["row_number"] if _by_row_number(table) else self.id_of(facts)
            key = (key, facts["decision"]) if table.index.nlevels > 1 else key
            if key in table.index:
                found.append(Explanation(name, STANDARD, np.asarray(table.loc[key], float)))
            else:
                found.append(Explanation(name, STANDARD, None, "none was given for this record"))
        return found

    def digest(self, survey: Survey) -> str:
        """Of what is said about the sampled rows, so that additions for others start no new run."""
        ids = self._ids(survey.facts.loc[survey.sample.index])
        said = {}
        for name, table in self.attributions.items():
            sampled = table.index.isin(ids.index if _by_row_number(table) else ids, level=0)
            said[name] = column_digests(table[sampled].sort_index())
        return digest_of([said, self.reasons and [self.reasons.get(each) for each in ids]])


def _by_row_number(attributions: pd.DataFrame) -> bool:
    return pd.api.types.is_integer_dtype(attributions.index.get_level_values(0))


def extras_for(place: int, settings: Settings, study: bool) -> RowOptions:
    """The first rows of a run get a closer look."""
    stock = place < settings.stock
    return RowOptions(stock, ceiling=study or stock, stability=study and place < STABILITY_ROWS)


def assign(
    model: Registered,
    survey: Survey,
    summary: TableSummary,
    claims: Claims,
    settings: Settings,
    study: bool,
) -> tuple[Registered, list[Assignment]]:
    """The model with the sampled rows' values in its codebook, and an assignment for each row."""
    chosen = survey.sample.index
    codebook, rows = model.codebook.including(survey.inputs.loc[chosen])
    decisions = survey.facts["decision"][chosen].tolist()
    assignments = [
        Assignment(
            facts,
            rows[place],
            decisions[place],
            replace(extras_for(place, settings, study), imported=claims.explanations(facts)),
            (claims.reasons or {}).get(claims.id_of(facts), ()),
        )
        for place, facts in enumerate(summary.stored_facts(survey.sample))
    ]
    return replace(model, codebook=codebook), assignments


def rejected_rows(survey: Survey, summary: TableSummary) -> list[Prediction]:
    rejected = survey.facts.index[survey.facts["failure"].notna()]
    inputs = survey.inputs.loc[rejected].to_dict("records")
    return [
        Prediction(facts | {"inputs": {k: plain(v) for k, v in own.items()}, "audited_at": now()})
        for facts, own in zip(summary.stored_facts(pd.Series(1.0, rejected)), inputs, strict=True)
    ]
