from itertools import permutations

import numpy as np
import pytest

from auditor.method.groups.membership import Membership
from auditor.method.groups.proxies import predictability, switches
from auditor.method.groups.sources import gap_shares
from auditor.method.space import Feature, Space


def is_adverse(rows):
    """The last feature is ignored."""
    return rows[:, 0] + rows[:, 1] * (rows[:, 2] > 1) >= 4


def table(rng, groups):
    chances = np.where(groups[:, None] == 1, [0.65, 0.35, 0.5, 0.9], [0.4, 0.45, 0.5, 0.1])
    return rng.binomial(4, chances).astype(np.int32)


def shares_of(members, rows, at_hand=None, decide=is_adverse):
    at_hand = np.arange(len(rows)) if at_hand is None else at_hand
    weights, rng = members.weights(1) - members.weights(0), np.random.default_rng(0)
    return gap_shares(weights, decide(rows), at_hand, rows[at_hand], decide, rng)


def enumerated(own, control):
    """Every pair of rows, in every order."""
    shares, orders = np.zeros(4), list(permutations(range(4)))
    for order in orders:
        rows, goal = np.tile(control, (len(own), 1)), own.repeat(len(control), axis=0)
        for feature in order:
            before = is_adverse(rows).mean()
            rows[:, feature] = goal[:, feature]
            shares[feature] += is_adverse(rows).mean() - before
    return shares / len(orders)


@pytest.mark.parametrize("seed", range(3))
def test_shares_are_those_of_every_pair_in_every_order(seed):
    groups = (np.arange(250) < 90).astype(int)
    rows = table(np.random.default_rng(seed), groups)
    found = shares_of(Membership.known(groups, 2), rows)
    expected = enumerated(rows[groups == 1], rows[groups == 0])
    assert [each.value for each in found] == pytest.approx(expected, abs=0.015)
    assert (found[3].low, found[3].high) == (0, 0)


def test_shares_add_up_to_the_whole_tables_gap_from_a_part_of_it():
    groups = np.arange(20_000) % 2
    rows = table(np.random.default_rng(0), groups)
    gap = is_adverse(rows[groups == 1]).mean() - is_adverse(rows[groups == 0]).mean()
    found = shares_of(Membership.known(groups, 2), rows, np.arange(300))
    assert sum(each.value for each in found) == pytest.approx(gap)
    assert shares_of(Membership.known(groups, 2), rows, np.arange(2)) is None


def test_a_model_of_one_feature_owes_it_the_whole_gap():
    groups = np.arange(200) % 2
    rows = (np.arange(200, dtype=np.int32) % 4)[:, None]
    (share,) = shares_of(Membership.known(groups, 2), rows, decide=lambda rows: rows[:, 0] == 3)
    assert share.value == pytest.approx(0.5)


def test_estimated_membership_gives_nearly_the_shares_of_the_true_groups():
    rng = np.random.default_rng(0)
    chance = rng.beta(0.6, 0.8, 40_000)
    groups = (rng.random(40_000) < chance).astype(int)
    rows, members = table(rng, groups), Membership.estimated(np.c_[1 - chance, chance])
    found = [each.value for each in shares_of(members, rows)]
    truth = [each.value for each in shares_of(Membership.known(groups, 2), rows)]
    assert found == pytest.approx(truth, abs=0.04)
    assert sum(found) == pytest.approx(np.diff(members.averages(is_adverse(rows)))[0])


def predicted(rows, in_group, people=None):
    features = (Feature("a", 5, np.arange(5.0)), *(Feature(name, 5) for name in "bcd"))
    people = np.arange(len(rows)) if people is None else people
    rng = np.random.default_rng(0)
    return predictability(Space(features, rows), rows, [0, 1, 2, 3], in_group, people, rng)


def test_inputs_that_give_a_group_away_only_together_are_found():
    rows = np.random.default_rng(0).integers(4, size=(2000, 4), dtype=np.int32)
    found = predicted(rows, (rows[:, 0] > 1) != (rows[:, 2] > 1))
    assert found.auc.low > 0.95
    assert set(list(found.losses)[:2]) == {0, 2}


def test_inputs_that_only_know_people_again_predict_nothing():
    rng, people = np.random.default_rng(0), np.arange(200).repeat(10)
    rows = rng.integers(5, size=(200, 4), dtype=np.int32)
    found = predicted(rows[people], (rng.random(200) < 0.5)[people], people)
    assert found.auc.low < 0.5 < found.auc.high


def test_switches_count_the_decisions_that_one_input_changes():
    rng = np.random.default_rng(0)
    rows = table(rng, np.ones(500, int))
    adverse, zero = is_adverse(rows), np.zeros(1, np.int32)
    found = switches(rows, adverse, 1, zero, is_adverse, rng)
    assert found.to_favourable.value == pytest.approx(np.mean(adverse & (rows[:, 0] < 4)))
    assert found.to_adverse.value == 0
    assert switches(rows, adverse, 3, zero, is_adverse, rng).to_favourable.value == 0
