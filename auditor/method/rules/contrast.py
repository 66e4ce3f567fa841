"""One decision against the others: when a rule holds, and whether it is more than chance."""

from typing import Any, NamedTuple

import numpy as np

from auditor.method.bitset import Bitset, size
from auditor.method.jit import compilable
from auditor.method.rules.miner import Miner
from auditor.method.rules.results import Condition, Rule
from auditor.method.space import Floats, Ints

RARE_SHARE = 0.01
ENRICHMENT = 10
"""A rule is at least this many times as common with its decision as among the others."""
ALPHA = 0.05


class Criteria(NamedTuple):
    """What it takes to judge a rule by its two counts, in a form that compiled code can read."""

    same_total: int
    other_total: int
    rare_share: float
    n_log_n: Floats


@compilable
def is_rare(criteria: Criteria, other: int) -> bool:
    return other == 0 or other / max(criteria.other_total, 1) < criteria.rare_share


@compilable
def holds(criteria: Criteria, same: int, other: int) -> bool:
    enriched = same * criteria.other_total >= other * (ENRICHMENT * criteria.same_total)
    return same > 0 and enriched and is_rare(criteria, other)


@compilable
def evidence(criteria: Criteria, same: Ints | int, other: Ints | int) -> Any:
    """The log-likelihood of the 2x2 table, up to a constant: a quick way to compare rules."""
    term = criteria.n_log_n
    same_left, other_left = criteria.same_total - same, criteria.other_total - other
    within = term[same] + term[other] - term[same + other]
    return within + (term[same_left] + term[other_left] - term[same_left + other_left])


class Contrast:
    def __init__(
        self,
        miner: Miner,
        decision: int,
        against: int | None = None,
        rare_share: float = RARE_SHARE,
    ) -> None:
        if against == decision:
            raise ValueError("a decision cannot be contrasted with itself")
        self._miner, words = miner, np.arange(len(miner.everything))
        own = miner.words_of(decision)
        self._same = words[own]
        self._other = np.delete(words, own) if against is None else words[miner.words_of(against)]
        self.same_total, self.other_total = map(int, self.counts(miner.everything))
        self.criteria = Criteria(
            self.same_total, self.other_total, float(rare_share), miner.n_log_n
        )

    def same(self, bitset: Bitset) -> Bitset:
        return bitset.take(self._same, axis=-1)

    def other(self, bitset: Bitset) -> Bitset:
        return bitset.take(self._other, axis=-1)

    def counts(self, bitset: Bitset) -> tuple[Ints, Ints]:
        return size(self.same(bitset)), size(self.other(bitset))

    def log_p(self, same: Ints, other: Ints) -> Floats:
        """Fisher's one-sided test: exact for an exclusive rule, else a close upper bound.

        One row of the same decision is left out. It may be the audited row, which meets its own
        conditions whatever its decision.
        """
        same, same_total = np.maximum(same - 1, 0), max(self.same_total - 1, 0)
        log_first = (
            self._log_choose(same_total, same)
            + self._log_choose(self.other_total, other)
            - self._log_choose(same_total + self.other_total, same + other)
        )
        # The tail's terms fall ever faster, so a geometric series bounds their sum.
        ratio = other * (same_total - same) / ((same + 1) * (self.other_total - other + 1))
        log_tail = log_first - np.log1p(-np.where(ratio < 1, ratio, 0))
        return np.where(ratio < 1, np.minimum(log_tail, 0), 0)

    def rule(self, conditions: tuple[Condition, ...], same: int, other: int, log_p: float) -> Rule:
        p_value = float(np.exp(min(log_p, 0)))
        expected = (same + other) * self.other_total / max(self.same_total + self.other_total, 1)
        return Rule(conditions, int(same), int(other), float(expected), p_value, p_value <= ALPHA)

    def _log_choose(self, total: int, chosen: Ints) -> Floats:
        log_factorial = self._miner.log_factorial
        ways: Floats = log_factorial[total] - log_factorial[chosen] - log_factorial[total - chosen]
        return ways
