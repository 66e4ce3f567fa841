"""Means and shares of audited rows, weighted back to the table that they were sampled from."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from auditor.method.intervals import SHARED_ERROR, Estimate, effective_counts, proportion


def weighted_means(table: pd.DataFrame, by: list[str], columns: Sequence[str]) -> pd.DataFrame:
    """For each group, its `rows` and the mean of each column by `weight`, leaving out NaN."""
    values, groups = table[list(columns)].astype(float), [table[name] for name in by]
    sums = values.mul(table["weight"], axis=0).groupby(groups).sum(min_count=1)
    weights = values.notna().mul(table["weight"], axis=0).groupby(groups).sum()
    return (sums / weights).assign(rows=values.groupby(groups).size()).reset_index()


def weighted_margins(table: pd.DataFrame, by: list[str], column: str) -> "pd.Series[float]":
    """For each group, half the width of its mean score's 95% interval; NaN for a single row."""
    values, groups = table[column].astype(float), [table[name] for name in by]
    weights = table["weight"].where(values.notna())
    shares = weights / weights.groupby(groups).transform("sum")
    errors = shares * (values - (shares * values).groupby(groups).transform("sum"))
    count = values.groupby(groups).count().where(lambda rows: rows > 1)
    variance = (errors**2).groupby(groups).sum() * count / (count - 1)
    shared = SHARED_ERROR * own_margins(table, column).groupby(groups).mean()
    return pd.Series(np.hypot(stdtrit(count - 1, 0.975) * variance**0.5, shared), dtype=float)


def own_margins(scores: pd.DataFrame, column: str) -> "pd.Series[float]":
    """Half the width of each row's interval."""
    return (scores[f"{column}_high"] - scores[f"{column}_low"]).astype(float) / 2


def weighted_share(hits: "pd.Series[bool]", weights: "pd.Series[float]") -> Estimate:
    return proportion(*effective_counts(hits.to_numpy(bool), np.asarray(weights, float)))
