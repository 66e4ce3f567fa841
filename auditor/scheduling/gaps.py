"""Keeping erased rows from being taken again, with nothing left to know them by.

Any digest of an erased row could confirm a guess. So a job keeps only a gap: the row's number in
its run, and a place that many rows share. That is the hour of the decision, or without a time,
the file or a stretch of the watermark. An unknown row that would fill a gap is held back.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise, takewhile
from typing import Literal

import pandas as pd

from auditor.scheduling.batches import SourceBatch
from auditor.scheduling.rows import PLACE
from auditor.store import seen
from auditor.store.database import Connection
from auditor.store.records import Finding
from auditor.store.seen import SeenRow
from auditor.wording import counted

PlaceKind = Literal["hour", "watermark", "file"]
"""What a job's places are."""


@dataclass
class HeldBack:
    digests: set[str] = field(default_factory=set)
    doubtful: set[str] = field(default_factory=set)
    """Those among which there may be a new row."""
    last_doubtful_place: str = ""

    def findings(self) -> list[Finding]:
        if not self.doubtful:
            return []
        rows = counted(len(self.doubtful), "row")
        return [
            Finding(
                "held_back",
                f"{rows}, {self.last_doubtful_place}",
                "medium",
                f"{rows} could not be told from erased ones, and went unaudited",
                "They stand where erased or purged decisions stood, and nothing is kept to know "
                "those by. Remove the erased rows at the source, and audit any that are new with "
                "a plain run.",
            )
        ]


def hold_back(
    connection: Connection, job: str, batches: Iterable[SourceBatch], kind: PlaceKind
) -> HeldBack:
    held = HeldBack()
    for batch in batches:
        order = batch.order
        if order["taken"].all():
            continue
        # Where no known row is left at a place, only this shows that its unknown ones are not new.
        is_old = batch.same_size or (kind != "file" and bool(order["taken"].any()))
        places = order[PLACE] if kind == "file" else order[PLACE][~order["taken"]]
        for place in seen.places_with_gaps(connection, job, sorted(places.unique())):
            # A file may continue several others, and so hold rows of any of their places.
            rows = order if kind == "file" else order[order[PLACE] == place]
            lineup = _Lineup(rows, seen.rows_at(connection, job, place), batch.rising)
            found, sure = lineup.by_hour(is_old) if kind == "hour" else lineup.by_order(is_old)
            digests = rows.index[found].tolist()
            held.digests.update(digests)
            if digests and not sure:
                held.doubtful.update(digests)
                held.last_doubtful_place = max(held.last_doubtful_place, place)
    return held


class _Lineup:
    """Offered rows beside those that were taken at one place.

    Its answers are the positions of the rows to hold back, and whether it is sure of them.
    """

    def __init__(self, offered: pd.DataFrame, taken: Sequence[SeenRow], rising: bool) -> None:
        self._rising = rising
        self._gaps = sum(each.digest is None for each in taken)
        known = {each.digest for each in taken}
        self._positions: dict[str | None, int] = {}
        self._unknown: list[int] = []
        for position, (digest, is_taken) in enumerate(offered["taken"].items()):
            if digest in known:
                self._positions[str(digest)] = position
            elif not is_taken:
                self._unknown.append(position)
        self._taken = self._as_offered(taken)

    def _as_offered(self, taken: Sequence[SeenRow]) -> Sequence[SeenRow]:
        """Some sources put each delivery above the last."""
        starts = {e.run_id: self._positions[e.digest] for e in taken if e.digest in self._positions}
        if len(starts) > 1 and all(old > new for old, new in pairwise(starts.values())):
            return sorted(taken, key=lambda each: -each.run_id)
        return taken

    def by_hour(self, is_old: bool) -> tuple[list[int], bool]:
        """A decision keeps its time wherever it turns up, so no erased one gets past this."""
        if len(self._unknown) <= self._gaps:
            none_left = self._gaps == len(self._taken)
            return self._unknown, bool(self._positions) or (none_left and is_old)
        found, sure = self.by_order(is_old=False)
        return (found, True) if sure and len(found) == self._gaps else (self._unknown, False)

    def by_order(self, is_old: bool) -> tuple[list[int], bool]:
        """Takes it that the source keeps its order, unless the known rows show otherwise."""
        if self._gaps == len(self._taken):
            return self._unknown[: self._gaps], is_old
        found, sure = [], True
        for size, neighbours in self._stretches():
            before, after = (each and self._positions.get(each.digest) for each in neighbours)
            if before is None and after is None:
                continue
            if not self._is_in_order({each.run_id for each in neighbours if each}):
                return self._unknown, False
            own = self._filling(size, before, after)
            found += own
            sure = sure and len(own) <= size
        return found, sure

    def _stretches(self) -> Iterator[tuple[int, list[SeenRow | None]]]:
        """Each run of gaps: its length, and the known rows before and after it."""
        taken, start = self._taken, 0
        for is_gap, group in groupby(taken, lambda row: row.digest is None):
            end = start + len(list(group))
            if is_gap:
                before = taken[start - 1] if start else None
                after = taken[end] if end < len(taken) else None
                # Only rows that one run took are sure to have stood next to each other.
                closest = [
                    before if before and before.run_id == taken[start].run_id else None,
                    after if after and after.run_id == taken[end - 1].run_id else None,
                ]
                yield end - start, closest if any(closest) else [before, after]
            start = end

    def _is_in_order(self, run_ids: set[int]) -> bool:
        own = (each.digest for each in self._taken if each.run_id in run_ids)
        positions = [self._positions[digest] for digest in own if digest in self._positions]
        return all(first < second for first, second in pairwise(positions))

    def _filling(self, size: int, before: int | None, after: int | None) -> list[int]:
        """The unknown rows between two neighbours, or right beside the only one."""
        reach = size if self._rising else len(self._unknown)
        if before is not None and after is not None:
            first, end = bisect_left(self._unknown, before), bisect_left(self._unknown, after)
            return self._unknown[first:end]
        if before is not None:
            beside = range(before + 1, before + 1 + reach)
        else:
            assert after is not None
            beside = range(after - 1, after - 1 - reach, -1)
        return list(takewhile(set(self._unknown).__contains__, beside))
