"""Means and shares of audited rows, weighted back to the table that they were sampled from."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from auditor.method.intervals import Estimate, effective_counts, proportion


def weighted_means(table: pd.DataFrame, by: list[str], columns: Sequence[str]) -> pd.DataFrame:
    """For each group, its `rows` and the mean of each column by `weight`, leaving out NaN."""
    values, groups = table[list(columns)].astype(float), [table[name] for name in by]
    sums = values.mul(table["weight"], axis=0).groupby(groups).sum(min_count=1)
    weights = values.notna().mul(table["weight"], axis=0).groupby(groups).sum()
    return (sums / weights).assign(rows=values.groupby(groups).size()).reset_index()


def weighted_share(hits: "pd.Series[bool]", weights: "pd.Series[float]") -> Estimate:
    return proportion(*effective_counts(hits.to_numpy(bool), np.asarray(weights, float)))
