"""The scales of all charts. A place is a share of its axis, from 0 to 1."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

MOST_STEPS, MOST_DATES = 4, 4
_SLACK = 1e-9

Ticks = list[tuple[float, str]]
"""Each place, with its label."""
_Date = TypeVar("_Date")


class Axis(NamedTuple):
    low: float
    high: float
    step: float
    """Between ticks."""

    @classmethod
    def around(cls, values: Sequence[float], margin: float = 0.06) -> "Axis":
        """With some room at each end."""
        room = margin * (max(values) - min(values)) or 0.5
        low, high = min(values) - room, max(values) + room
        return cls(low, high, _round_up((high - low) / MOST_STEPS))

    @classmethod
    def rounded(cls, values: Sequence[float], finest: float = 0.01) -> "Axis":
        """With a tick at each end."""
        step = _round_up(max((max(values) - min(values)) / (MOST_STEPS + 1), finest))
        first = math.floor(min(values) / step + _SLACK)
        last = max(math.ceil(max(values) / step - _SLACK), first + 1)
        return cls(first * step, last * step, step)

    def place(self, value: float) -> float:
        return round((value - self.low) / (self.high - self.low), 4)

    def ticks(self, say: Callable[[float], str]) -> Ticks:
        first = math.ceil(self.low / self.step - _SLACK)
        last = math.floor(self.high / self.step + _SLACK)
        values = (float(f"{n * self.step:.12g}") for n in range(first, last + 1))
        return [(self.place(each), say(each)) for each in values]


def labelled_dates(dates: Sequence[_Date]) -> Sequence[_Date]:
    """As many as have room for a label, evenly spread."""
    return dates[:: math.ceil(len(dates) / MOST_DATES)]


def _round_up(step: float) -> float:
    unit = 10.0 ** math.floor(math.log10(step))
    return next(each * unit for each in (1, 2, 5, 10) if each * unit >= step * (1 - _SLACK))
