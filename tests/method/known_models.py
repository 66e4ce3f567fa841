"""Small spaces and known models for the tests of the numerics."""

import itertools

import numpy as np

from auditor.method.audited_row import AuditedRow, DrawCache
from auditor.method.draws import IndependentDraws
from auditor.method.space import Feature, Space


def discrete_space(shares, rows=200, numeric=()):
    """Feature j takes code c in exactly the share `shares[j][c]` of the rows."""
    rng = np.random.default_rng(0)
    columns = [
        rng.permutation(
            np.repeat(np.arange(len(each)), np.round(np.multiply(each, rows)).astype(int))
        )
        for each in shares
    ]
    features = tuple(
        Feature(f"f{j}", len(each), np.arange(len(each), dtype=float) if j in numeric else None)
        for j, each in enumerate(shares)
    )
    return Space(features, np.column_stack(columns).astype(np.int32))


def audited_row(space, model, row, seed=0, score=None):
    def decide(rows):
        return np.asarray(model(rows)).astype(np.intp)

    row = np.array(row, np.int32)
    return AuditedRow(
        DrawCache(space, IndependentDraws(space), decide, score, seed),
        row,
        int(decide(row[None])[0]),
    )


def exact_scores(shares, model, row, members):
    """Sufficiency, necessity and effect at locality 1, by going through every context."""
    row = np.array(row)
    contexts = np.array(list(itertools.product(*(range(len(each)) for each in shares))))
    chance = np.prod([np.array(each)[contexts[:, j]] for j, each in enumerate(shares)], axis=0)
    # Changing leaves the other features alone, and makes each member a draw other than the row's.
    chance = np.where((contexts[:, members] != row[members]).all(axis=1), chance, 0)
    chance /= chance.sum()
    kept = contexts.copy()
    kept[:, members] = row[members]
    decision = model(row[None])[0]
    kept_inside, changed_inside = model(kept) == decision, model(contexts) == decision
    decisive = chance[kept_inside & ~changed_inside].sum()
    return (
        decisive / chance[~changed_inside].sum(),
        decisive / chance[kept_inside].sum(),
        chance[kept_inside].sum() - chance[changed_inside].sum(),
    )
