"""One audited row, and the decided draws that it shares with the other rows of its run."""

import hashlib
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random.bit_generator import ISeedSequence
from numpy.typing import NDArray

from auditor.method.alternatives import Alternatives
from auditor.method.batching import Model, Scalar, ask
from auditor.method.distance import Metric, Points, standardised
from auditor.method.draws import Draws, RoundedDraws, draw_pool
from auditor.method.points import Marginals, falls, marginals
from auditor.method.space import Bools, Codes, Decide, Floats, Ints, Space

ClassScores = Callable[[Codes], Floats]
"""The model's score for each class, for each row of codes."""


BLOCK_DRAWS, MOST_BLOCKS = 8192, 32
OUTSIDE_DRAWS = range(128, 2048)
"""Blocks are searched for the first number of them, and at most the second are kept."""
MOST_NUMBERS = 64
USE_PROBES = 512
KEPT_VALUES = 56_000_000
"""Of each stream's draws. Later ones, which only wide tables have, are drawn again when needed."""


@dataclass(frozen=True)
class Block:
    """Draws that the model has decided once, for every audited row to pick its contexts from."""

    rows: Codes
    """Laid out by column, so that a look-up for one feature stays in the processor's cache."""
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
    _ignored: dict[int, bool] = field(default_factory=dict, init=False)
    _outside: dict[tuple[int, int], Codes] = field(default_factory=dict, init=False)

    @cached_property
    def marginals(self) -> Marginals:
        return marginals(self.space, self.space.reference, MOST_NUMBERS)

    @cached_property
    def pool(self) -> Codes:
        return draw_pool(self.space, self.draws, np.random.default_rng([self.seed, 2]))

    @cached_property
    def rounded_pool(self) -> Codes:
        """Laid out by column, to be searched."""
        return np.asfortranarray(self.space.rounded(self.pool))

    @cached_property
    def without_formulas(self) -> "DrawCache":
        """The same model as an explainer sees it that takes every input by itself."""
        space, draws = replace(self.space, derived=()), RoundedDraws(self.space, self.draws)
        return DrawCache(space, draws, self.decide, self.score, self.seed)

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

    def including(self, space: Space, decide: Decide, score: ClassScores | None) -> "DrawCache":
        """The same draws and answers, for a space that holds more values. Not for distances."""
        _ = self.marginals, self.metric, self._of_each_decision  # Worked out once, for all copies.
        wider = copy(self)
        wider.space, wider.decide, wider.score = space, decide, score
        return wider

    def block(self, stream: int, index: int) -> Block:
        """Blocks come from the seed alone, and those of different streams are independent."""
        key = stream, index
        if key in self._blocks:
            return self._blocks[key]
        rows = self.draws.sample(BLOCK_DRAWS, np.random.default_rng([self.seed, *key]))
        if key not in self._answers:
            self._answers[key] = ask(self.decide, rows), self.metric.squared_norms(rows)
        block = Block(np.asfortranarray(rows), *self._answers[key])
        if (index + 1) * rows.size <= KEPT_VALUES:
            self._blocks[key] = block
        return block

    def outside(self, decision: int, stream: int) -> Codes:
        """Draws that get any other decision."""
        if (decision, stream) not in self._outside:
            found: list[Codes] = []
            while len(found) < MOST_BLOCKS and sum(map(len, found)) < OUTSIDE_DRAWS.start:
                block = self.block(stream, len(found))
                found.append(block.rows[block.decisions != decision][: OUTSIDE_DRAWS.stop])
            self._outside[decision, stream] = np.concatenate(found)
        return self._outside[decision, stream]

    def ignores(self, feature: int) -> bool:
        """Whether giving draws of every decision each other's values leaves the model unmoved."""
        if feature not in self._ignored:
            rows, before = self._of_each_decision
            moved = rows.copy()
            moved[:, feature] = np.roll(self.space.rounded(rows)[:, feature], len(rows) // 2 + 1)
            unmoved = not falls(before, self._outputs(moved)).any()
            # If every draw gets the same answer, nothing is learnt of what the model uses.
            self._ignored[feature] = unmoved and bool((before != before[0]).any())
        return self._ignored[feature]

    @cached_property
    def _of_each_decision(self) -> tuple[Codes, Floats]:
        block = self.block(0, 0)
        decisions = np.unique(block.decisions)
        each = -(-USE_PROBES // len(decisions))
        rows = np.concatenate([block.rows[block.decisions == one][:each] for one in decisions])
        return rows, self._outputs(rows)

    def _outputs(self, rows: Codes) -> Floats:
        return ask(self.score, rows) if self.score else ask(self.decide, rows).astype(float)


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
    def base(self) -> Codes:
        """The row to make changes to: its derived features follow their parts."""
        return self.space.recomputing(self.row)

    def settled(self, rows: Codes) -> Codes:
        return self.space.settled(rows, self.row) if self.space.derived else rows

    def outside_draws(self, count: int, stream: int) -> Codes:
        """Draws with another decision, from anywhere. Fewer where the model gives few."""
        found, rng = self.cache.outside(self.decision, stream), self.rng(f"outside {stream}")
        return found[rng.choice(len(found), min(count, len(found)), replace=False)]

    @cached_property
    def alternatives(self) -> Alternatives:
        return Alternatives.to(self.space, self.row)

    def rng(self, purpose: str) -> np.random.Generator:
        """A stream for each purpose, so that adding one step changes no other step's result."""
        seed: Any = _Hashed(f"{self.cache.seed} {self.key} {purpose}")
        return np.random.Generator(np.random.PCG64(seed))

    def decisions(self, rows: Codes) -> Ints:
        return self._ask(self.cache.decide, rows)

    def inside(self, rows: Codes) -> Bools:
        inside: Bools = self.decisions(rows) == self.decision
        return inside

    def score(self, rows: Codes) -> Floats:
        """The model's score for this row's decision."""
        assert self.cache.score is not None
        return self._ask(self.cache.score, rows)[:, self.decision]

    def class_scores(self, rows: Codes) -> Floats:
        """The scores by class, this row's decision first. Labels alone count as certainties."""
        if self.cache.score is None:
            inside = self.inside(rows)
            return np.column_stack([inside, ~inside]).astype(float)
        scores = self._ask(self.cache.score, rows)
        return scores.take(np.arange(scores.shape[1]) + self.decision, axis=1, mode="wrap")

    def output(self, rows: Codes) -> Floats:
        """What explainers explain: the score, or the decision as 1 or 0."""
        return self.score(rows) if self.explain_score else self.inside(rows).astype(np.float64)

    def _ask(self, model: Model[Scalar], rows: Codes) -> NDArray[Scalar]:
        self.model_rows += len(rows)
        return ask(model, self.settled(rows))


@dataclass(frozen=True)
class _Hashed(ISeedSequence):
    """Seeds a generator from text, in a fifth of the time that NumPy takes over its own seeds."""

    text: str

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> NDArray[Any]:
        size = n_words * np.dtype(dtype).itemsize
        return np.frombuffer(hashlib.shake_128(self.text.encode()).digest(size), dtype)
