"""How a run's inputs and scores were spread over its whole table, and what had shifted."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from sqlalchemy import Connection, func, select

from auditor.store import chain
from auditor.store.documents import INPUT_COUNTS, INPUTS
from auditor.store.records import StoredModel, StoredRun
from auditor.store.rows import frame, insert_rows, parse, records, select_record, values_of
from auditor.store.runs import get_run
from auditor.store.tables.catalogue import flagged_rows, runs
from auditor.store.tables.inputs import (
    InputCounts,
    InputFigures,
    InputProfile,
    input_counts,
    input_figures,
    input_profiles,
)

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["InputCounts", "InputFigures", "InputProfile"]


def insert_profile(
    connection: Connection, run_id: int, profile: InputProfile, counts: InputCounts
) -> None:
    own = {"run_id": run_id}
    insert_rows(connection, input_profiles, [own | values_of(profile, input_profiles)])
    insert_rows(connection, input_figures, [own | vars(each) for each in profile.inputs])
    insert_rows(connection, input_counts, [own | vars(counts)])
    for kind in (INPUTS, INPUT_COUNTS):
        chain.seal(connection, kind, [run_id], run_id)


def run_profile(connection: Connection, run_id: int) -> InputProfile | None:
    """None for a run that has none, or has lost it to an erasure."""
    row = connection.execute(select(input_profiles).filter_by(run_id=run_id)).first()
    if row is None:
        return None
    own = select_record(InputFigures, input_figures).where(input_figures.c.run_id == run_id)
    inputs = records(connection, InputFigures, own.order_by(input_figures.c.feature))
    return parse(InputProfile, row._asdict() | {"inputs": inputs})


def baseline_counts(
    connection: Connection, model: StoredModel, baseline: StoredRun
) -> tuple[int, InputCounts] | None:
    """A run's number and counts: the baseline's, or else those of the first run held to it.

    It must be of this version, since each has its own bins.
    """
    own = select(runs.c.id).join(input_counts).where(runs.c.id >= baseline.id).order_by(runs.c.id)
    own = own.where(runs.c.model_id == model.id, runs.c.status == "complete")
    for run in (get_run(connection, number) for number in connection.scalars(own).all()):
        if run.id == baseline.id or run.settings.baseline == str(baseline.id):
            query = select_record(InputCounts, input_counts).where(input_counts.c.run_id == run.id)
            return run.id, records(connection, InputCounts, query)[0]
    return None


def affected_decisions(connection: Connection, run_id: int, feature: str) -> dict[str, float]:
    """How many of the rows with each decision got it through a shift in this feature."""
    sums = select(flagged_rows.c.decision, func.sum(flagged_rows.c.chance))
    own = sums.filter_by(run_id=run_id, kind="affected", feature=feature)
    own = own.group_by(flagged_rows.c.decision)
    return {decision: float(count) for decision, count in connection.execute(own)}


def profiles_of(connection: Connection, run_ids: Collection[int]) -> "pd.DataFrame":
    return frame(connection, select(input_profiles).where(input_profiles.c.run_id.in_(run_ids)))


def most_shifted(connection: Connection, run_ids: Collection[int], count: int) -> "pd.DataFrame":
    """Each run's figures for a few of the features that shifted in any, the costliest first."""
    own, of_runs = input_figures.c, input_figures.c.run_id.in_(run_ids)
    cost = func.max(own.decisions_changed)
    shifted = select(own.feature).where(of_runs, own.decisions_changed.is_not(None))
    chosen = shifted.group_by(own.feature).order_by(cost.desc(), own.feature).limit(count)
    figures = select(*own["run_id", "feature", "psi", "missing_share", "commonest_share"])
    return frame(connection, figures.where(of_runs, own.feature.in_(chosen)))
