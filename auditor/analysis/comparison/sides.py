"""The sides of a comparison: each is some rows, with one version's decisions and scores."""

from dataclasses import dataclass, replace

import pandas as pd

from auditor.analysis.audited_run import SCORES
from auditor.analysis.comparison.groups import GroupChanges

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
    groups: GroupChanges | None = None

    def swapped(self) -> "Sides":
        return replace(self, before=self.after, after=self.before)

    def noting(self, *notes: str) -> "Sides":
        return replace(self, notes=(*notes, *self.notes))
