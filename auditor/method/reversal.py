"""Reversal: how often the decision changes when some features are as for other decisions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from auditor.method.audited_row import AuditedRow
from auditor.method.batching import batches, distinct
from auditor.method.space import Codes, Floats

DRAWS = 128


@dataclass(frozen=True)
class Reversal:
    """The share of outside draws whose first 2, or 4, features would change the decision."""

    at_2: float
    at_4: float


def reversals(
    audited: AuditedRow, rankings: Sequence[Sequence[int | None]]
) -> list[Reversal | None]:
    """For each ranking of features, on the same draws. None where no draw is outside.

    A None in a ranking takes up a place and changes nothing.
    """
    # Not the draws that chose the principal reasons, which would flatter them.
    outside = audited.outside_draws(DRAWS, stream=1)
    if not len(outside):
        return [None] * len(rankings)
    sets = [[j for j in ranking[:k] if j is not None] for ranking in rankings for k in (2, 4)]
    shares = reversed_shares(audited, sets, outside).reshape(-1, 2)
    return [Reversal(*each) for each in shares.tolist()]


def reversed_shares(audited: AuditedRow, sets: Sequence[Sequence[int]], outside: Codes) -> Floats:
    """For each set of features, the share of `outside` whose values change the decision."""
    members = np.zeros((len(sets), audited.space.width), np.int32)
    for mask, features in zip(members, sets, strict=True):
        mask[list(features)] = 1
    first, places = distinct(members)
    masks = members[first] > 0
    values = audited.space.rounded(outside)
    inside = [
        audited.inside(np.concatenate(np.where(masks[part, None], values, audited.base)))
        for part in batches(len(masks), outside.size)
    ]
    return np.asarray(1 - np.concatenate(inside).reshape(len(masks), -1).mean(axis=1)[places])
