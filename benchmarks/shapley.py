"""Error per model row of four Shapley estimators: `python -m benchmarks.shapley`.

Each gets the same `perturb_outside` backgrounds on German credit and the same coalitions to spend.
Those that solve one game for each background row all enumerate the games that are small enough.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from auditor.data.codebook import Codebook
from auditor.data.feature_file import settle_features
from auditor.data.readers import describe, read_table
from auditor.method.audited_row import AuditedRow, DrawCache
from auditor.method.draws import IndependentDraws
from auditor.method.neighbourhoods import build_neighbourhoods, perturb
from auditor.method.shapley import ALWAYS_ENUMERATED, shapley_by_row
from benchmarks.workloads import DATA, german

AUDITED_ROWS = 12
TRUE_PAIRS = 128


def permutations(output, row, background, pairs, rng):
    return shapley_by_row(output, row, background, pairs, rng).mean(axis=0)


def paired_coalitions(players, count, rng):
    """Sizes uniform over 1..players-1, as the leverage scores ask, each with its complement."""
    sizes = rng.integers(1, players, (count // 2, 1))
    masks = rng.random((count // 2, players)).argsort(axis=1) < sizes
    return np.stack([masks, ~masks], axis=1).reshape(-1, players)


def leverage(masks, worth, total):
    """Leverage SHAP (Musco and Witter): weighted least squares, held to sum to the total."""
    players, sizes = masks.shape[1], masks.sum(axis=1)
    scale = 1 / np.sqrt(sizes * (players - sizes))
    design = (masks - sizes[:, None] / players) * scale[:, None]
    target = (worth - total * sizes / players) * scale
    return np.linalg.lstsq(design, target, rcond=1e-8)[0] + total / players


def regression_adjusted(masks, worth, total):
    """A linear fit on one half, corrected by its residuals on the other (Witter, Liu, Musco)."""
    players = masks.shape[1]
    first = np.arange(len(masks)) // 2 % 2 == 0
    estimates = []
    for fit in (first, ~first):
        values = leverage(masks[fit], worth[fit], total)
        held, residual = masks[~fit], worth[~fit] - masks[~fit] @ values
        sizes = held.sum(axis=1, keepdims=True)
        weights = (players - 1) * np.where(held, 1 / sizes, -1 / (players - sizes))
        estimates.append(values + (weights * residual[:, None]).mean(axis=0))
    return np.mean(estimates, axis=0)


def by_row(solve):
    def estimate(output, row, background, pairs, rng):
        players = (background != row).sum(axis=1)
        small = (players <= ALWAYS_ENUMERATED) | (2.0**players <= 2 * pairs * players)
        total = (
            shapley_by_row(output, row, background[small], pairs, rng).sum(axis=0)
            if small.any()
            else np.zeros(len(row))
        )
        games, coalitions = [], []
        for other in background[~small]:
            differs = np.flatnonzero(other != row)
            masks = paired_coalitions(len(differs), 2 * pairs * (len(differs) - 1), rng)
            rows = np.tile(other, (len(masks), 1))
            rows[:, differs] = np.where(masks, row[differs], other[differs])
            games.append((differs, masks))
            coalitions.append(rows)
        answers = output(np.concatenate([row[None], *coalitions]))[1:]
        ends = np.cumsum([len(each) for each in coalitions])
        for (differs, masks), worth in zip(games, np.split(answers, ends), strict=False):
            total[differs] += solve(masks, worth, 1.0)  # From outside, 0, to inside, 1.
        return total / len(background)

    return estimate


def pooled_leverage(output, row, background, pairs, rng):
    """One regression over all features, each pair of coalitions on a random background row."""
    masks = paired_coalitions(len(row), 2 * pairs * int((background != row).sum()), rng)
    others = background[rng.integers(len(background), size=len(masks) // 2).repeat(2)]
    return leverage(masks, output(np.where(masks, row, others)), 1.0)


ESTIMATORS = {
    "paired permutations (ours)": permutations,
    "Leverage SHAP, by row": by_row(leverage),
    "Leverage SHAP, pooled": pooled_leverage,
    "regression-adjusted, by row": by_row(regression_adjusted),
}


def trials(audited):
    def output(rows):
        return audited.inside(rows).astype(float)

    rng = audited.rng("benchmark")
    background = build_neighbourhoods(audited, "perturb", perturb, ["outside"], rng)[0].rows
    truth = permutations(output, audited.row, background, TRUE_PAIRS, rng)
    for pairs in (1, 4):
        for name, estimate in ESTIMATORS.items():
            audited.model_rows = 0
            error = np.mean((estimate(output, audited.row, background, pairs, rng) - truth) ** 2)
            yield {
                "effort": pairs,
                "estimator": name,
                "model rows": audited.model_rows,
                "error": error,
            }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA, help="folder of german.csv")
    workload = german(parser.parse_args().data)
    model, frame = workload.train("boosting"), read_table(workload.inputs)
    columns = describe(frame)
    codebook = Codebook.of(frame, columns, settle_features(frame, columns))
    cache = DrawCache(
        codebook.space,
        IndependentDraws(codebook.space),
        lambda rows: model.predict(codebook.decode(rows)),
        None,
        seed=0,
    )
    rows = codebook.reference[:AUDITED_ROWS]
    cases = (
        AuditedRow(cache, row, int(decision), key)
        for key, (row, decision) in enumerate(zip(rows, cache.decide(rows), strict=True))
    )
    means = (
        pd.DataFrame(t for audited in cases for t in trials(audited))
        .groupby(["effort", "estimator"])
        .mean()
    )
    print(
        means.assign(error=np.sqrt(means["error"])).rename(columns={"error": "RMS error"}).round(4)
    )
