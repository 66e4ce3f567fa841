"""The rules behind one decision, and the paper's plain counts of its row's values."""

import math
from itertools import chain, combinations

import numpy as np

from auditor.method.bitset import intersection_sizes, size
from auditor.method.rules.candidates import Candidates
from auditor.method.rules.contrast import RARE_SHARE, Contrast, evidence
from auditor.method.rules.miner import NO_BOUND, Miner, Terms
from auditor.method.rules.precision import ModelCheck, with_precision
from auditor.method.rules.results import Rule, RuleSearch
from auditor.method.rules.search import BOOKKEEPING, BUDGET, LARGE_BUDGET, minimal_rules
from auditor.method.rules.widening import widen
from auditor.method.space import Codes, Ints

MAX_OVERLAP = 0.7
"""Rules are near-duplicates where more than this share of the rows in either are in both."""


def find_rules(
    miner: Miner,
    row: Codes,
    decision: int,
    *,
    against: int | None = None,
    max_strength: int = 4,
    rare_share: float = RARE_SHARE,
    budget: int = BUDGET,
    limit: int | None = 10,
    check: ModelCheck | None = None,
) -> RuleSearch:
    """Minimal combinations of the row's values that go with its decision and hardly any other.

    A rule is met by no other row, or by under `rare_share` of the others and by a share of the
    same decision that is ten times as large. With a `limit`, the best come first and
    near-duplicates are dropped. With None, all are returned, by strength and then support.
    """
    if max_strength < 1 or not 0 <= rare_share <= 1 or (limit is not None and limit < 0):
        raise ValueError("max_strength must be 1 or more, rare_share 0 to 1, and limit 0 or more")
    contrast = Contrast(miner, decision, against, rare_share)
    search = minimal_rules(Terms(miner, row), contrast, max_strength, budget)
    if limit is None:
        candidates = widen(search.candidates)
        candidates = candidates[
            np.lexsort((candidates.other, -candidates.same, candidates.strengths))
        ]
    else:
        candidates = widen(_shortlist(search.candidates, 2 * limit))
        order = candidates.log_p(max_strength).argsort(stable=True)
        candidates = _without_near_duplicates(candidates[order], limit)
    rules = candidates.rules(max_strength)
    if check and rules:
        rules = with_precision(miner, rules, check)
    if limit is not None:
        rules = tuple(sorted(rules, key=lambda rule: (not rule.reliable, rule.rests_on_correlate)))
    return RuleSearch(
        rules,
        contrast.same_total,
        contrast.other_total,
        search.searched,
        found=len(rules) if limit is None else len(search.candidates),
        completed_strength=search.completed_strength,
        complete=search.completed_strength == max_strength,
    )


def _shortlist(candidates: Candidates, count: int) -> Candidates:
    """The best with no, one and more intervals, apart: each interval hides support till widened."""
    order = np.argsort(
        -evidence(candidates.contrast.criteria, candidates.same, candidates.other), stable=True
    )
    intervals = np.minimum((candidates.ends[..., 0] != NO_BOUND).sum(axis=1), 2)[order]
    return candidates[np.concatenate([order[intervals == group][:count] for group in range(3)])]


def _without_near_duplicates(candidates: Candidates, limit: int) -> Candidates:
    """The first rules that are not near-duplicates of earlier ones."""
    rows = candidates.contrast.same(candidates.rows())
    kept: list[int] = []
    available = np.ones(len(candidates), bool)
    while len(kept) < limit and available.any():
        kept.append(best := int(available.argmax()))
        shared = size(rows & rows[best])
        available &= shared <= MAX_OVERLAP * (candidates.same + candidates.same[best] - shared)
    return candidates[np.array(kept, np.intp)]


def single_counts(
    miner: Miner, row: Codes, decision: int, against: int | None = None
) -> tuple[Rule, ...]:
    """The counts for each of the row's values, in the order of the features."""
    terms, contrast = Terms(miner, row), Contrast(miner, decision, against)
    return _counted(terms, contrast, np.arange(len(row))[:, None]).rules(1)


def rarest(
    miner: Miner,
    row: Codes,
    decision: int,
    strength: int,
    *,
    against: int | None = None,
    limit: int = 5,
    budget: int = LARGE_BUDGET,
) -> tuple[Rule, ...]:
    """The combinations that fewest other rows hold, minimal or not, of those that have support.

    None are returned where counting them all would pass the budget.
    """
    terms, contrast = Terms(miner, row), Contrast(miner, decision, against)
    if math.comb(len(row), strength) * (terms.bitsets.shape[1] + BOOKKEEPING * strength) > budget:
        return ()
    flat = chain.from_iterable(combinations(range(len(row)), strength))
    features = np.fromiter(flat, np.intp).reshape(-1, strength)
    candidates = _counted(terms, contrast, features)
    order = np.lexsort((-candidates.same, candidates.other))
    return candidates[order[candidates.same[order] > 0][:limit]].rules(1)


def _counted(terms: Terms, contrast: Contrast, features: Ints) -> Candidates:
    same = intersection_sizes(contrast.same(terms.bitsets), features)
    other = intersection_sizes(contrast.other(terms.bitsets), features)
    return Candidates.start(terms, contrast, features, same, other)
