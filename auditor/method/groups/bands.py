"""Where to cut numbers and cross groups, so that no label or figure is about a few people."""

import math
from collections.abc import Iterator
from decimal import Decimal

import numpy as np

from auditor.method.space import Bools, Floats


def quantile_cuts(numbers: Floats, parts: int, fewest: int) -> list[float]:
    """Round numbers near the quantiles, each the top of a band of `fewest` numbers or more.

    A cut is none of the numbers, unless `fewest` or more are equal to it. It lies within a
    hundredth of the numbers, or two of them, of its quantile.
    """
    ordered = np.sort(numbers[np.isfinite(numbers)])
    count, cuts, used = len(ordered), [], 0
    margin = max(count // 100, fewest // 2)
    for place in ((count - 1) * part // parts for part in range(1, parts)):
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


def cells_to_show(people: Floats, large: Bools, fewest: int) -> Bools:
    """The `large` cells of a cross table, less those that would give a small one away.

    The totals of rows and columns are known, so what a line hides must be nobody or `fewest`.
    """
    shown = large.copy()
    lines = [*zip(people, shown, strict=True), *zip(people.T, shown.T, strict=True)]
    while telling := [(n, own) for n, own in lines if own.any() and 0 < n[~own].sum() < fewest]:
        counts, own = telling[0]
        own[np.where(own, counts, np.inf).argmin()] = False
    return shown
