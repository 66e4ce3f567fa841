"""Where the sides of a comparison come from: stored runs, or scores measured afresh."""

from collections.abc import Sequence
from contextlib import suppress

import pandas as pd

from auditor.analysis.comparison.sides import SCORE_COLUMNS, Side, Sides
from auditor.engine.registered import RegisteredModel
from auditor.engine.worker import RunContext, Worker
from auditor.errors import NotFoundError, RowsRejectedError, UsageError
from auditor.models import Decider
from auditor.models.rejections import REJECTED, decide_each
from auditor.progress import progress_bar
from auditor.settings import Settings
from auditor.store import predictions
from auditor.store.database import Connection
from auditor.store.records import StoredRun


def check_comparable(used: Sequence[StoredRun]) -> None:
    for run in used:
        if run.method != used[0].method:
            raise UsageError(
                f"Runs {used[0].id} and {run.id} were made by different versions of the method."
            )
        for name in ("locality", "draws"):
            if getattr(run.settings, name) != getattr(used[0].settings, name):
                raise UsageError(
                    f"Runs {used[0].id} and {run.id} differ in --{name}, so their scores measure "
                    "different things."
                )


def apart(before: Side, after: Side, one_version: bool) -> Sides:
    if empty := [side.label for side in (before, after) if side.rows.empty]:
        raise NotFoundError(f"There is no audited row left in {empty[0]} to compare.")
    basis = (
        f"Each is measured on its own audited rows, {len(before.rows):,} and "
        f"{len(after.rows):,}, weighted back to their tables."
    )
    mixed = "The rows differ too, so a change may come from them and not from the version."
    return Sides(before, after, False, basis, () if one_version else (mixed,))


def stored_side(connection: Connection, label: str, runs: Sequence[StoredRun]) -> Side:
    """The rows that these runs audited, which also have their `inputs` and times."""
    rows = pd.concat(predictions.run_predictions(connection, run, inputs=True) for run in runs)
    scores = pd.concat(predictions.run_details(connection, run, "scores") for run in runs)
    audited = rows[rows["failure"].isna()]
    return Side(label, audited, scores.set_index("prediction_id")[SCORE_COLUMNS])


def decisions_of(
    model: RegisteredModel, decider: Decider, inputs: pd.DataFrame
) -> "pd.Series[int]":
    """Class indices, without the rows that the model rejects."""
    decisions = pd.Series(decide_each(decider, model.for_model(inputs))[0], inputs.index)
    return decisions[decisions != REJECTED]


def measure_scores(
    model: RegisteredModel, decider: Decider, inputs: pd.DataFrame, settings: Settings
) -> pd.DataFrame:
    """The scores that a run would store for these rows, without the rest of an audit."""
    decisions = decisions_of(model, decider, inputs)
    model, rows = model.including(inputs.loc[decisions.index])
    worker = Worker(RunContext(model, settings), decider)

    lines: list[dict[str, object]] = []
    for place in progress_bar(range(len(rows)), unit="row"):
        with suppress(RowsRejectedError):
            found = worker.score_row(rows[place], int(decisions.iloc[place]))
            lines += ({"row": decisions.index[place]} | each._asdict() for each in found)
    model.check_still_served(decider)
    return pd.DataFrame(lines, columns=["row", *SCORE_COLUMNS]).set_index("row")
