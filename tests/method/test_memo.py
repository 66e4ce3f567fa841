import numpy as np
import pytest

from auditor.method import bitset, memo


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


def test_members_are_those_that_a_plain_search_finds():
    rng = np.random.default_rng(0)
    sets = rng.random((200, 640)) < rng.uniform(0.02, 1, (200, 1))
    starts = rng.integers(sets.sum(axis=1))
    ends = rng.integers(starts, sets.sum(axis=1)) + 1
    plain = [np.flatnonzero(each)[a:b] for each, a, b in zip(sets, starts, ends, strict=True)]
    assert np.array_equal(bitset.members(bitset.pack(sets), starts, ends), np.concatenate(plain))
