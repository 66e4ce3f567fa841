"""The overlap of two samples under-counts flips, and its weights put that right."""

import numpy as np
import pandas as pd
import pytest

from auditor.api.compare.pairing import shared_rows

ROWS, OF_EACH_DECISION = 1000, 100


def sampled(decisions, lots):
    rows = pd.DataFrame(
        {"record_id": np.arange(ROWS), "decision": decisions, "inputs": [{}] * ROWS}
    )
    rows["weight"] = rows.groupby("decision")["decision"].transform("size") / OF_EACH_DECISION
    return rows.iloc[lots.argsort()].groupby("decision").head(OF_EACH_DECISION)


@pytest.mark.parametrize("same_lots", [True, False])
def test_the_weighted_share_of_flips_is_unbiased(same_lots):
    rng = np.random.default_rng(0)
    before, after = np.arange(ROWS) < 120, (np.arange(ROWS) + ROWS - 40) % ROWS < 120
    plain, weighted = [], []
    for _ in range(60):
        lots = rng.random(ROWS)
        second = sampled(after, lots if same_lots else rng.random(ROWS))
        both = shared_rows(sampled(before, lots), second, same_lots)
        flips = (before != after)[both["record_id"]]
        plain.append(flips.mean())
        weighted.append((both["weight"][flips].sum(), both["weight"].sum()))
    flipped, total = np.mean(weighted, axis=0)
    assert flipped / total == pytest.approx(0.08, abs=0.01)
    assert np.mean(plain) != pytest.approx(0.08, abs=0.015)
