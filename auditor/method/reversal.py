"""Reversal: how often the decision changes when some features are as for other decisions."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from auditor.method.audited_row import AuditedRow
from auditor.method.batching import batches, distinct
from auditor.method.row_batch import RowBatch
from auditor.method.space import Bools, Codes, Floats, Ints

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
    members = np.zeros((len(sets), audited.space.width), np.int32)
    for mask, features in zip(members, sets, strict=True):
        mask[features] = 1
    first, places = distinct(members)
    shares = reversed_shares(RowBatch([audited]), 0 * first, members[first] > 0, outside)
    return [Reversal(*each) for each in shares[places].reshape(-1, 2).tolist()]


def reversed_shares(batch: RowBatch, owners: Ints, sets: Bools, outside: Codes) -> Floats:
    """For each row and set of features, the share of `outside` whose values change the decision."""
    values, shares = batch.space.rounded(outside), np.zeros(len(sets))
    for part in batches(len(sets), outside.size) if len(outside) else ():
        probes = batch.bases.take(owners[part], axis=0)[:, None].repeat(len(values), axis=1)
        which, features = np.nonzero(sets[part])
        probes[which, :, features] = values.T[features]
        inside = batch.inside(probes.reshape(-1, sets.shape[1]), owners[part].repeat(len(values)))
        shares[part] = 1 - inside.reshape(-1, len(values)).mean(axis=1)
    return shares
