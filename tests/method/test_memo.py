import numpy as np
import pytest

from auditor.method import memo


@pytest.mark.parametrize("bits", [3, 22])
def test_a_memo_gives_the_models_decisions_however_crowded_it_is(bits, monkeypatch):
    monkeypatch.setattr(memo, "SLOT_BITS", bits)
    rng, asked = np.random.default_rng(0), []

    def decide(rows):
        asked.extend(map(tuple, rows))
        return (rows.sum(axis=1) + 1) % 3

    remembering = memo.DecisionMemo(decide)
    for _ in range(20):
        rows = rng.integers(-1, 3, size=(100, 4), dtype=np.int32)
        assert np.array_equal(remembering(rows), (rows.sum(axis=1) + 1) % 3)
    assert (len(asked) == len(set(asked))) == (bits == 22)
