"""One audited row, and the decided draws that it shares with the other rows of its run."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from auditor.method.batching import Scalar, ask, distinct
from auditor.method.distance import Metric, Points, standardised
from auditor.method.draws import Draws
from auditor.method.space import Alternatives, Bools, Codes, Decide, Floats, Ints, Space

ClassScores = Callable[[Codes], Floats]
"""The model's score for each class, for each row of codes."""


BLOCK_DRAWS = 8192
KEPT_VALUES = 16_000_000
"""Of each stream's draws. Later ones, which only wide tables have, are drawn again when needed."""


@dataclass(frozen=True)
class Block:
    """Draws that the model has decided once, for every audited row to pick its contexts from."""

    rows: Codes
    points: csr_array
    decisions: Ints
    squared_norms: Points


@dataclass(eq=False)
class DrawCache:
    """The model, and blocks of draws that it decides once for a whole run."""

    space: Space
    draws: Draws
    decide: Decide
    score: ClassScores | None
    seed: int
    _blocks: dict[tuple[int, int], Block] = field(default_factory=dict, init=False)
    _answers: dict[tuple[int, int], tuple[Ints, Points]] = field(default_factory=dict, init=False)

    @cached_property
    def metric(self) -> Metric:
        return Metric(self.space)

    @cached_property
    def standardised(self) -> dict[int, Floats]:
        """For each numeric feature, its standardised number by code."""
        return {
            index: standardised(feature, self.space.reference[:, index])
            for index, feature in enumerate(self.space.features)
            if feature.numbers is not None
        }

    def block(self, stream: int, index: int) -> Block:
        """Blocks come from the seed alone, and those of different streams are independent."""
        key = stream, index
        if key in self._blocks:
            return self._blocks[key]
        rows = self.draws.sample(BLOCK_DRAWS, np.random.default_rng([self.seed, *key]))
        points = self.metric.locate(rows)
        if key not in self._answers:
            self._answers[key] = ask(self.decide, rows), self.metric.squared_norms(points)
        block = Block(rows, points, *self._answers[key])
        if (index + 1) * rows.size <= KEPT_VALUES:
            self._blocks[key] = block
        return block


@dataclass(eq=False)
class AuditedRow:
    """One audited row. `key` stands for the record in its random streams."""

    cache: DrawCache
    row: Codes
    decision: int
    key: int = 0
    explain_score: bool = False
    model_rows: int = field(default=0, init=False)

    @property
    def space(self) -> Space:
        return self.cache.space

    @cached_property
    def alternatives(self) -> Alternatives:
        return self.space.alternatives(self.row)

    def rng(self, purpose: str) -> np.random.Generator:
        """A stream for each purpose, so that adding one step changes no other step's result."""
        return np.random.default_rng([self.cache.seed, self.key, zlib.crc32(purpose.encode())])

    def decisions(self, rows: Codes) -> Ints:
        return self._ask(self.cache.decide, rows)

    def inside(self, rows: Codes) -> Bools:
        inside: Bools = self.decisions(rows) == self.decision
        return inside

    def score(self, rows: Codes) -> Floats:
        """The model's score for this row's decision."""
        assert self.cache.score is not None
        return self._ask(self.cache.score, rows)[:, self.decision]

    def output(self, rows: Codes) -> Floats:
        """What explainers explain: the score, or the decision as 1 or 0."""
        return self.score(rows) if self.explain_score else self.inside(rows).astype(np.float64)

    def _ask(self, model: Callable[[Codes], NDArray[Scalar]], rows: Codes) -> NDArray[Scalar]:
        first, inverse = distinct(rows)
        self.model_rows += len(first)
        return ask(model, rows[first])[inverse]
