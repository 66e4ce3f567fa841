import numpy as np
import pytest

from auditor.method.groups import group_rates


def ratios(levels, favoured):
    groups = group_rates(levels, favoured, np.full(len(levels), np.nan))
    return [group.ratio for group in groups if group.ratio]


def test_two_groups_get_katzs_interval():
    favoured = np.concatenate([np.arange(1000) < 300, np.arange(1000) < 600])
    (ratio,) = ratios(np.repeat(["a", "b"], 1000), favoured)
    factor = np.exp(1.96 * np.sqrt(1 / 300 + 1 / 600 - 2 / 1000))
    expected = 0.5, 0.5 / factor, 0.5 * factor
    assert (ratio.value, ratio.low, ratio.high) == pytest.approx(expected, abs=1e-3)


def test_many_groups_that_are_treated_alike_seldom_seem_to_differ():
    rng, levels = np.random.default_rng(0), np.arange(30).repeat(40).astype(str)
    differ = [
        any(ratio.high < 1 for ratio in ratios(levels, rng.random(len(levels)) < 0.5))
        for _ in range(20)
    ]
    assert sum(differ) <= 1
