import numpy as np
import pytest

from auditor.method.groups.bands import cells_to_show, quantile_cuts


@pytest.mark.parametrize("seed", range(40))
def test_a_cut_is_near_a_quartile_and_is_nobodys_own_number(seed):
    rng = np.random.default_rng(seed)
    size, scale = rng.choice([13, 40, 101, 2000]), 10.0 ** rng.integers(-4, 9)
    numbers = (rng.normal(rng.choice([0, 100]), 30, size).round(rng.integers(0, 4)) * scale).clip(
        rng.choice([-np.inf, 0])
    )
    cuts, margin = quantile_cuts(numbers, 4, 5), max(size // 100, 2) + 1
    assert np.bincount(np.searchsorted(cuts, numbers)).min() >= 5
    assert len(cuts) == 3 or size < 50 or numbers.min() == 0
    for cut in cuts:
        assert (numbers == cut).sum() not in range(1, 5)
        below, up_to = (numbers < cut).sum(), (numbers <= cut).sum()
        assert any(below - margin <= size * q <= up_to + margin for q in (0.25, 0.5, 0.75))


def test_cuts_are_round():
    assert quantile_cuts(np.arange(1000) * 79.9 + 0.37, 4, 5) == [20_000, 40_000, 60_000]
    assert quantile_cuts(np.arange(21.0, 61), 4, 5) == [30.5, 40.5, 50.5]
    assert quantile_cuts(np.r_[np.zeros(80), np.arange(20) + 7654.321], 4, 5) == [0]


@pytest.mark.parametrize("seed", range(20))
def test_no_total_of_a_cross_table_gives_a_few_people_away(seed):
    people = np.random.default_rng(seed).choice([0, 2, 12, 50, 80, 300], (3, 4))
    shown = cells_to_show(people, people >= 30, 5)
    assert not shown[people < 30].any()
    for axis in (0, 1):
        hidden = (people * ~shown).sum(axis=axis)
        assert not ((hidden > 0) & (hidden < 5) & shown.any(axis=axis)).any()
    assert (shown == (people >= 30)).all() or (people == 2).any()
