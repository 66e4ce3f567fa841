"""Influence and principal reasons for many rows, at a small part of the cost of their audits."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from auditor.method.audited_row import AuditedRow, DrawCache
from auditor.method.batching import batches
from auditor.method.influence import Influences, influences
from auditor.method.reasons import choose_reasons
from auditor.method.row_batch import RowBatch
from auditor.method.scores import CONSTANT, FeatureScores
from auditor.method.shared_contexts import SharedContexts
from auditor.method.space import Bools, Codes, Ints

VALUES_IN_A_BATCH = 300_000
"""Rows times the reference values that each is given."""
MOST_ASKED_AHEAD, ASKED_IN_A_STEP = 30_000, 2000
"""Values."""


@dataclass(frozen=True, eq=False)
class Explained:
    """Some of the rows that were given."""

    places: Ints
    influences: Influences
    changeable: Bools
    reasons: list[tuple[int, ...]]

    def scores(self, row: int) -> list[FeatureScores]:
        """As far as verdicts need them."""
        return [
            FeatureScores(None, None, None, (0, 0, 0, 0), None, *each)
            if changeable
            else FeatureScores(None, None, None, undefined=CONSTANT)
            for each, changeable in zip(self.influences.of(row), self.changeable[row], strict=True)
        ]


class ManyRows:
    """A row's results come from its values and the seed, whatever came before or beside it."""

    def __init__(self, cache: DrawCache, locality: float) -> None:
        """`cache` is of the reference's values alone."""
        self.cache, self._locality = cache, locality
        self._contexts: dict[int, SharedContexts] = {}

    def contexts(self, decision: int) -> SharedContexts:
        if decision not in self._contexts:
            self._contexts[decision] = SharedContexts(self.cache, decision, self._locality)
        return self._contexts[decision]

    def ask_ahead(
        self, decisions: Sequence[int], alike: Callable[[Codes], Codes]
    ) -> Iterator[None]:
        """A step at a time, ask the model what later rows would about the reference's values.

        That pays only where they are few, or where the model tells few of them apart.
        """
        by_feature = list(map(np.unique, alike(self.cache.space.reference).T))
        if sum(map(len, by_feature)) <= MOST_ASKED_AHEAD:
            places = np.arange(max(map(len, by_feature)))
            rows = np.column_stack([each.take(places, mode="clip") for each in by_feature])
            parts = batches(len(rows), rows.shape[1], ASKED_IN_A_STEP)
            for part, decision in product(parts, decisions):
                self.contexts(decision).ask_ahead(self.cache, rows[part])
                yield

    def explain(
        self, wider: DrawCache, rows: Codes, decisions: Ints, alike: Callable[[Codes], Codes]
    ) -> Iterator[Explained]:
        """`wider` is the cache, including the values of the rows."""
        for decision in np.unique(decisions).tolist():
            places = np.flatnonzero(decisions == decision)
            for part in batches(len(places), len(wider.marginals.codes), VALUES_IN_A_BATCH):
                batch = RowBatch([AuditedRow(wider, row, decision) for row in rows[places[part]]])
                similar = self.contexts(decision).similar_cases(batch, alike)
                found, changeable = influences(batch, similar), similar.other_shares > 0
                sure = found.value * (found.low > 0) * changeable
                reasons = choose_reasons(batch, sure, similar.effects[1], similar.other_shares)
                yield Explained(places[part], found, changeable, reasons)
