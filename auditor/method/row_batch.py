"""Several audited rows with one decision, whose probes go to the model together."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from auditor.method.audited_row import AuditedRow
from auditor.method.batching import batches
from auditor.method.space import Bools, Codes, Floats, Ints


class RowBatch:
    """A probe's *owner* is the place of the row that it was made from.

    The members share their cache, decision and key. An audit is a batch of one.
    """

    def __init__(self, members: Sequence[AuditedRow]) -> None:
        self.members, self.first = members, members[0]
        self.cache, self.space = self.first.cache, self.first.space
        self.rows: Codes = np.array([each.row for each in members])

    def __len__(self) -> int:
        return len(self.members)

    @cached_property
    def bases(self) -> Codes:
        return self.space.recomputing(self.rows)

    def inside(self, probes: Codes, owners: Ints) -> Bools:
        if len(self) == 1:
            return self.first.inside(probes)
        inside: Bools = self.cache.decide(self._settled(probes, owners)) == self.first.decision
        return inside

    def class_scores(self, probes: Codes, owners: Ints) -> Floats:
        """As `AuditedRow.class_scores`."""
        if len(self) == 1:
            return self.first.class_scores(probes)
        if self.cache.score is None:
            inside = self.inside(probes, owners)
            return np.column_stack([inside, ~inside]).astype(float)
        return np.roll(
            self.cache.score(self._settled(probes, owners)), -self.first.decision, axis=1
        )

    def scores_with(self, features: Ints, codes: Ints) -> Floats:
        """By row, entry and class: with each entry's value put in, and last as the row is."""
        features, count = np.append(features, 0), len(features) + 1
        values = np.column_stack([np.tile(codes, (len(self), 1)), self.bases[:, 0]])
        parts = batches(values.size, self.space.width)
        owners, features = np.arange(len(self)).repeat(count), np.tile(features, len(self))
        scores = [
            self.class_scores(
                self.with_one(owners[part], features[part], values.ravel()[part]), owners[part]
            )
            for part in parts
        ]
        return np.concatenate(scores).reshape(len(self), count, -1)

    def with_one(self, owners: Ints, features: Ints, codes: Ints) -> Codes:
        probes = self.bases.take(owners, axis=0)
        probes.put(np.arange(0, probes.size, self.space.width) + features, codes)
        return probes

    def _settled(self, probes: Codes, owners: Ints) -> Codes:
        return self.space.settled(probes, self.rows[owners]) if self.space.derived else probes
