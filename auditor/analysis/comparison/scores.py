"""How the scores of two sides differ."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from auditor.analysis.audited_run import SCORES
from auditor.analysis.comparison.sides import Side, Sides
from auditor.analysis.drivers import LEAST_TURN, push_toward
from auditor.data.features import FeatureSpec
from auditor.method.differences import holm, paired_difference, unpaired_difference
from auditor.method.intervals import bootstrap_mean
from auditor.method.space import Floats

SIGNIFICANCE = 0.01
SMALLEST_MOVE = 0.02

_COLUMNS = ["feature", "title", "score", "before", "after", "change", "low", "high", "noise"]


def score_changes(
    sides: Sides, old: Sequence[FeatureSpec], new: Sequence[FeatureSpec]
) -> pd.DataFrame:
    """A line for each feature and score: those that moved first, influence leading, by size."""
    titles = {feature.name: feature.title for feature in (*old, *new)}
    lines = [
        {"feature": name, "title": title, "score": score} | found
        for name, title in titles.items()
        for score in SCORES
        if (found := _change(sides, name, score))
    ]
    table = pd.DataFrame(lines, columns=[*_COLUMNS, "p_value"])
    table["p_value"] = holm(table["p_value"])
    size = table["change"].abs()
    table["moved"] = (table["p_value"] < SIGNIFICANCE) & (size > table["noise"])
    return table.iloc[
        np.lexsort((-size, table["score"] != "influence", ~table["moved"]))
    ].reset_index(drop=True)


def turned_round(sides: Sides, features: Sequence[FeatureSpec]) -> list[str]:
    """The titles of the features whose values now push the other way, between two decisions."""
    names = {*sides.before.rows["decision"], *sides.after.rows["decision"]}
    if not sides.same_rows or len(names) != 2:
        return []
    weights = sides.before.rows["weight"] if sides.sample is None else sides.sample

    def pushes(side: Side, feature: str) -> Floats:
        own = side.scores[side.scores["feature"] == feature]
        signed = own["influence"].astype(float).fillna(own["effect"])  # Method 1 had no influence.
        pushed = push_toward(min(names), signed, side.rows["decision"])
        return np.asarray(pushed.reindex(weights.index), float)

    def has_turned(feature: str) -> bool:
        alike = pushes(sides.after, feature) * np.sign(pushes(sides.before, feature))
        mean = bootstrap_mean(alike, np.asarray(weights, float))
        return mean is not None and mean.high < -LEAST_TURN

    return [feature.title for feature in features if has_turned(feature.name)]


def _change(sides: Sides, feature: str, score: str) -> dict[str, float] | None:
    before, old_weights, old_margin = _column(sides.before, sides.sample, feature, score)
    after, new_weights, new_margin = _column(sides.after, sides.sample, feature, score)
    if sides.same_rows:
        found = paired_difference(before, after, old_weights)
    else:
        found = unpaired_difference(before, old_weights, after, new_weights)
    if found is None:
        return None
    return {
        "before": found.before,
        "after": found.after,
        "change": found.change.value,
        "low": found.change.low,
        "high": found.change.high,
        # A run's rows share their draws, so part of their error does not average out over rows.
        "noise": max(SMALLEST_MOVE, old_margin, new_margin),
        "p_value": found.p_value,
    }


def _column(
    side: Side, sample: "pd.Series[float] | None", feature: str, score: str
) -> tuple[Floats, Floats, float]:
    """A score's size by row, the rows' weights, and the mean half-width of its intervals."""
    weights = side.rows["weight"] if sample is None else sample
    own = side.scores[side.scores["feature"] == feature].reindex(weights.index)
    by_row = np.asarray(weights, float)
    if own["feature"].isna().all():  # A version cannot rely on what it is not given.
        unused = np.where(weights.index.isin(side.scores.index), 0.0, np.nan)
        return unused, by_row, 0.0
    margins = ((own[f"{score}_high"] - own[f"{score}_low"]) / 2).astype(float).dropna()
    margin = np.average(margins, weights=weights[margins.index]) if len(margins) else 0.0
    return np.abs(np.asarray(own[score], float)), by_row, float(margin)
