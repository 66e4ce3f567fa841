"""A run's inputs and scores over its whole table. These are counts and shares, never values."""

from dataclasses import dataclass

from sqlalchemy import Table

from auditor.store.tables.base import columns_of, link, metadata


@dataclass(frozen=True, kw_only=True)
class InputFigures:
    feature: str
    missing_share: float
    commonest_share: float
    new_share: float
    out_of_range_share: float
    psi: float
    """Against the reference."""
    baseline_psi: float | None = None
    shifted_from: str | None = None
    """The `baseline` or else the `reference`, if it differs from that beyond chance."""
    symptom: str | None = None
    """Of that shift; `mended` for one that leads back to the reference."""
    usual_share: float | None = None
    """The share that the symptom had before the shift, if it is one of those above."""
    factor: float | None = None
    """By which it seems to be rescaled."""
    decisions_changed: float | None = None
    """An estimate, where the shift was costed."""


@dataclass(frozen=True, kw_only=True)
class InputProfile:
    inputs: list[InputFigures]
    baseline_run: int | None = None
    decisions_changed: float | None = None
    """By all the costed shifts together."""
    rows_costed: int | None = None
    score_psi: float | None = None
    score_baseline_psi: float | None = None
    scores_shifted: bool = False
    """Since the baseline. Scores on a reference that the model was fitted to are no yardstick."""


@dataclass(frozen=True)
class InputCounts:
    """In bins that the model's reference sets, for later runs to be compared with.

    Taking the kept decisions from them would leave an erased person's bins, so any erasure from
    the run takes them too.
    """

    by_feature: dict[str, list[int]]
    scores: list[int] | None


input_counts = Table(
    "input_counts", metadata, link("run_id", "runs", primary_key=True), *columns_of(InputCounts)
)

input_profiles = Table(
    "input_profiles",
    metadata,
    link("run_id", "runs", primary_key=True),
    *columns_of(InputProfile, without=["inputs"]),
)

input_figures = Table(
    "input_figures",
    metadata,
    link("run_id", "runs", primary_key=True),
    *columns_of(InputFigures, ["feature"]),
)
