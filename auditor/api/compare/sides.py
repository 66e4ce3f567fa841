"""The sides of a comparison: each is some rows, with one version's decisions and scores."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import pandas as pd
from threadpoolctl import threadpool_limits

from auditor.analysis.figures import SCORES
from auditor.engine.examiner import Brief, Examiner
from auditor.engine.recording import estimate_fields
from auditor.engine.registered import Registered
from auditor.errors import NotFoundError, RowsRejectedError, UsageError
from auditor.method.contexts import find_contexts
from auditor.method.scores import score_features
from auditor.models import Decider
from auditor.models.rejections import REJECTED, decide_each
from auditor.progress import progress_bar
from auditor.settings import Settings
from auditor.store import predictions
from auditor.store.database import Connection
from auditor.store.records import Fields, StoredRun

SCORE_COLUMNS = [
    "feature",
    "effect",
    *(f"{of}{end}" for of in SCORES for end in ("", "_low", "_high")),
]


@dataclass(frozen=True)
class Side:
    label: str
    rows: pd.DataFrame
    """Each row's `record_id`, `decision` and `weight`."""
    scores: pd.DataFrame
    """`SCORE_COLUMNS` for each feature of some or all of those rows, under the row's label."""

    def on(self, rows: pd.Index, like: pd.DataFrame) -> "Side":
        """Only these rows, under the labels and with the weights of their partners in `like`."""
        labels = dict(zip(rows, like.index, strict=True))
        return replace(
            self,
            rows=self.rows.loc[rows].rename(index=labels).assign(weight=like["weight"]),
            scores=self.scores[self.scores.index.isin(rows)].rename(index=labels),
        )


@dataclass(frozen=True)
class Sides:
    before: Side
    after: Side
    same_rows: bool
    """If so, the two have the same row labels and weights."""
    basis: str
    """A sentence that says which rows these are."""
    notes: tuple[str, ...] = ()
    sample: "pd.Series[float] | None" = None
    """The weights of the rows that have scores, where not all do."""

    def swapped(self) -> "Sides":
        return replace(self, before=self.after, after=self.before)

    def noting(self, *notes: str) -> "Sides":
        return replace(self, notes=(*notes, *self.notes))


def check_one_locality(used: Sequence[StoredRun]) -> None:
    for run in used:
        if run.settings["locality"] != used[0].settings["locality"]:
            raise UsageError(
                f"Runs {used[0].id} and {run.id} differ in --locality, so their scores measure "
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


def decisions_of(model: Registered, decider: Decider, inputs: pd.DataFrame) -> "pd.Series[int]":
    """Class indices, without the rows that the model rejects."""
    decisions = pd.Series(decide_each(decider, model.for_model(inputs))[0], inputs.index)
    return decisions[decisions != REJECTED]


def measure_scores(
    model: Registered, decider: Decider, inputs: pd.DataFrame, settings: Settings
) -> pd.DataFrame:
    """The scores that a run would store for these rows, without the rest of an audit."""
    decisions = decisions_of(model, decider, inputs)
    codebook, rows = model.codebook.including(inputs.loc[decisions.index])
    examiner = Examiner(Brief(replace(model, codebook=codebook), settings, (), False), decider)

    def measured(place: int) -> Iterator[Fields]:
        audited = examiner.audited(rows[place], int(decisions.iloc[place]))
        try:
            found = score_features(find_contexts(audited, settings.locality), settings.precision)
        except RowsRejectedError:
            return
        for name, scores in zip(codebook.names, found, strict=True):
            yield (
                {"row": decisions.index[place], "feature": name}
                | estimate_fields("sufficiency", scores.sufficiency)
                | estimate_fields("necessity", scores.necessity)
                | estimate_fields("effect", scores.effect)
            )

    places = progress_bar(range(len(rows)), unit="row")
    with threadpool_limits(1):  # As in a run, so that sums come out the same.
        lines = [line for place in places for line in measured(place)]
    model.check_still_served(decider)
    return pd.DataFrame(lines, columns=["row", *SCORE_COLUMNS]).set_index("row")
