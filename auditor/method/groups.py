"""Decision rates by segment, and how closely an input goes with a segment."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from auditor.method.intervals import Estimate, log_ratio, proportion
from auditor.method.space import Bools, Floats

SMALLEST_GROUP = 30
MOST_BANDS = 12


@dataclass(frozen=True)
class Group:
    level: str
    rows: int
    rate: Estimate
    ratio: Estimate | None
    """Its rate over that of the highest group; None for that group and for small ones."""
    false_negative_rate: float | None = None
    """Of the rows whose outcome was favourable, the share that the decision did not favour.
    None where they are few, or where no outcome is known for those who were not favoured."""

    @property
    def too_small(self) -> bool:
        return self.rows < SMALLEST_GROUP


def group_rates(levels: NDArray[Any], favoured: Bools, deserved: Floats) -> list[Group]:
    """The share of each level that was `favoured`, the largest group first.

    `deserved` is 1 for a favourable outcome, 0 for another, and NaN where none is known.
    """
    table = _counts(levels, favoured).sort_values("rows", ascending=False, kind="stable")
    false_negatives = _false_negative_rates(levels, favoured, deserved)
    large = table[table["rows"] >= SMALLEST_GROUP]
    highest = large.nlargest(1, "rate")
    compared = large.index.difference(highest.index)
    return [
        Group(
            str(level),
            int(row["rows"]),
            proportion(int(row["hits"]), row["rows"]),
            _ratio(row, highest.iloc[0], len(large)) if level in compared else None,
            false_negatives.get(str(level)),
        )
        for level, row in table.iterrows()
    ]


def _false_negative_rates(
    levels: NDArray[Any], favoured: Bools, deserved: Floats
) -> dict[str, float]:
    # A lender learns nothing of those whom it declined, and would seem to have wronged nobody.
    if favoured[~np.isnan(deserved)].all():
        return {}
    table = _counts(levels[deserved == 1], ~favoured[deserved == 1])
    enough = table.loc[table["rows"] >= SMALLEST_GROUP, "rate"]
    return {str(level): float(share) for level, share in enough.items()}


def _counts(levels: NDArray[Any], hits: Bools) -> pd.DataFrame:
    by_level = pd.Series(hits).groupby(levels)
    return pd.DataFrame({"hits": by_level.sum(), "rows": by_level.size(), "rate": by_level.mean()})


def _ratio(group: "pd.Series[float]", highest: "pd.Series[float]", groups: int) -> Estimate | None:
    """The interval holds for all pairs of groups at once, since luck helps to pick the highest."""
    if not highest["rate"]:
        return None
    centre, variance = log_ratio(group["hits"], group["rows"], highest["hits"], highest["rows"])
    spread = NormalDist().inv_cdf(1 - 0.025 / math.comb(groups, 2)) * math.sqrt(variance)
    low, high = math.exp(centre - spread), math.exp(centre + spread)
    value = float(group["rate"] / highest["rate"])
    return Estimate(value, min(value, low), max(value, high))


def quartile_cuts(numbers: Floats, fewest: int) -> list[float]:
    """Round numbers near the quartiles, each the top of a band of `fewest` numbers or more.

    A cut is none of the numbers, unless `fewest` or more are equal to it. It lies within a
    hundredth of the numbers, or two of them, of its quartile.
    """
    ordered = np.sort(numbers[np.isfinite(numbers)])
    count, cuts, used = len(ordered), [], 0
    margin = max(count // 100, fewest // 2)
    for place in ((count - 1) * quarter // 4 for quarter in (1, 2, 3)):
        if not margin <= place < count - margin:
            continue
        for cut in _round_numbers(*ordered[[place - margin, place, place + margin]].tolist()):
            below, up_to = (int(ordered.searchsorted(cut, side)) for side in ("left", "right"))
            if not 0 < up_to - below < fewest:
                if min(up_to - used, count - up_to) >= fewest:
                    cuts.append(cut)
                    used = up_to
                break
    return cuts


def _round_numbers(low: float, centre: float, high: float) -> Iterator[float]:
    """From `low` to `high`: the roundest first, and of those the nearest to `centre`."""
    exact = Decimal(str(centre))
    largest = Decimal(max(abs(low), abs(high))).adjusted() + 1
    for power in range(largest, largest - 16, -1):
        for step in (Decimal(5).scaleb(power), Decimal(1).scaleb(power)):
            around = (math.floor(exact / step) * step, (math.floor(exact / step) + 1) * step)
            nearest = sorted(around, key=lambda each: abs(each - exact))
            yield from (each for each in map(float, nearest) if low <= each <= high)


def association(first: NDArray[Any], second: NDArray[Any]) -> float:
    """Cramér's V from 0 to 1, with Bergsma's correction for what chance alone gives."""
    rows, columns = (_bands(values) for values in (first, second))
    table = np.zeros((rows.max() + 1, columns.max() + 1))
    np.add.at(table, (rows, columns), 1)
    total, free = len(rows), np.array(table.shape) - 1
    scale = (free - free**2 / max(total - 1, 1)).min()
    if scale <= 0:
        return 0.0
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / total
    phi_squared = ((table - expected) ** 2 / expected).sum() / total
    return float(np.sqrt(np.clip((phi_squared - free.prod() / (total - 1)) / scale, 0, 1)))


def _bands(values: NDArray[Any]) -> NDArray[np.intp]:
    if values.dtype.kind == "f" and len(np.unique(values)) > MOST_BANDS:
        edges = np.nanquantile(values, np.linspace(0, 1, MOST_BANDS + 1)[1:-1])
        values = np.where(np.isnan(values), -1, np.searchsorted(edges, values))
    return np.asarray(pd.factorize(values, use_na_sentinel=False)[0])
