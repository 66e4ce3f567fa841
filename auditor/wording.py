"""Numbers, times and lists in a reader's words, for reports, findings and the terminal alike."""

import math
from datetime import datetime

from auditor.display import listed as listed

NOTHING = "–"


def known(value: object) -> bool:
    return value is not None and value == value


def percent(share: float | None) -> str:
    """Never rounds a few to none, nor nearly all to all."""
    if share is None or math.isnan(share):
        return NOTHING
    if 0 < share <= 0.005 or 0.995 <= share < 1 - 1e-9:
        return "<1%" if share < 0.5 else ">99%"
    return f"{share:.0%}"


def figure(value: float | None, places: int = 2) -> str:
    if value is None or math.isnan(value):
        return NOTHING
    return f"{round(value, places) + 0.0:.{places}f}".replace("-", "−")


def score(value: float, threshold: float | None = None) -> str:
    """With as many places as it takes to show on which side of the threshold it lies."""
    places = 3
    if threshold is not None and threshold != value:
        while places < 12 and round(value, places) == round(threshold, places):
            places += 1
    return figure(value, places)


def counted(count: float, noun: str, plural: str | None = None) -> str:
    return f"{count:,.0f} {noun if count == 1 else plural or noun + 's'}"


def moment(time: datetime | str | None) -> str:
    if not time or not known(time):
        return NOTHING
    time = datetime.fromisoformat(time) if isinstance(time, str) else time
    return f"{time:%Y-%m-%d %H:%M} UTC"
