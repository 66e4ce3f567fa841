from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
import pytest
from scipy.stats import fisher_exact

from auditor.method.draws import IndependentDraws, JointDraws
from auditor.method.rules import (
    Condition,
    Miner,
    ModelCheck,
    find_rules,
    meets,
    rarest,
    single_counts,
)
from auditor.method.rules.cut_points import roundest
from tests.method.rule_tables import encode, labelled
from tests.real_data import real_table


def mine(frame, classes, index=0, inside=None, **options):
    space, rows = encode(frame)
    if inside:
        options["check"] = ModelCheck(inside, IndependentDraws(space), np.random.default_rng(0))
    classes = np.asarray(classes, np.intp)
    return find_rules(Miner(space, classes), rows[index], classes[index], **options)


def features_of(rule):
    return tuple(condition.feature for condition in rule.conditions)


def uniform(rng, rows, width):
    return pd.DataFrame(rng.integers(100, size=(rows, width)))


class Slow:
    """The definitions, row by row."""

    def __init__(self, space, same, other, rare_share):
        self.space, self.same, self.other, self.rare_share = space, same, other, rare_share

    def counts(self, conditions):
        met = meets(self.space, self.space.reference, conditions)
        return int((met & self.same).sum()), int((met & self.other).sum())

    def holds(self, conditions):
        same, other = self.counts(conditions)
        rare = other == 0 or other / self.other.sum() < self.rare_share
        return same > 0 and rare and same * self.other.sum() >= 10 * other * self.same.sum()

    def is_minimal(self, conditions):
        subsets = (part for n in range(len(conditions)) for part in combinations(conditions, n))
        return self.holds(conditions) and not any(map(self.holds, subsets))


def random_case(seed, levels):
    rng = np.random.default_rng(seed)
    count, width = int(rng.integers(20, 400)), int(rng.integers(2, 8))
    values = rng.integers(rng.choice(levels, width), size=(count + 1, width)).astype(float)
    signal = (values > values.mean(axis=0))[:, :3].sum(axis=1)
    classes = np.where(rng.random(count + 1) < 0.1, rng.integers(3, size=count + 1), signal % 3)
    values[rng.random(values.shape) < 0.1] = np.nan
    space, rows = encode(pd.DataFrame(values), count)
    index = count if seed % 2 else 0
    decision, classes = int(classes[index]), classes[:count]
    against = (decision + 1) % 3 if seed % 3 == 0 else None
    others = classes != decision if against is None else classes == against
    options = {"against": against, "rare_share": rng.choice([0, 0.01, 0.2])}
    slow = Slow(space, classes == decision, others, options["rare_share"])
    return Miner(space, classes), rows[index], decision, options, slow


@pytest.mark.parametrize("seed", range(120))
def test_the_miner_equals_brute_force(seed):
    miner, row, decision, options, slow = random_case(seed, [1, 2, 2, 3, 5])
    strength = 1 + seed // 6 % 6
    values = [Condition(feature, int(code)) for feature, code in enumerate(row)]
    expected = {
        conditions: slow.counts(conditions)
        for size in range(1, strength + 1)
        for conditions in combinations(values, size)
        if slow.is_minimal(conditions)
    }
    search = find_rules(miner, row, decision, max_strength=strength, limit=None, **options)
    assert {r.conditions: (r.same_count, r.other_count) for r in search.rules} == expected
    assert (search.found, search.complete) == (len(expected), True)
    assert (search.same_total, search.other_total) == slow.counts(())


@pytest.mark.parametrize("seed", range(60))
def test_widened_rules_are_minimal_and_counted_as_shown(seed):
    miner, row, decision, options, slow = random_case(seed, [2, 3, 30, 1000])
    rules = find_rules(miner, row, decision, limit=None, **options).rules
    assert len({rule.conditions for rule in rules}) == len(rules)
    for rule in rules:
        assert meets(miner.space, row[None], rule.conditions).all()
        assert (rule.same_count, rule.other_count) == slow.counts(rule.conditions)
        assert slow.is_minimal(rule.conditions)

    starts = [rule.conditions[0] for rule in single_counts(miner, row, decision)]
    for conditions in (part for size in (1, 2, 3) for part in combinations(starts, size)):
        if slow.is_minimal(conditions):
            assert any(set(features_of(rule)) <= {c.feature for c in conditions} for rule in rules)


@pytest.fixture
def tortoise():
    path = real_table("zoo")
    frame, classes, names = labelled(path, "type", "animal")
    space, rows = encode(frame)
    index = pd.read_csv(path)["animal"].tolist().index("tortoise")
    return Miner(space, classes), rows[index], names.index("reptile")


def named(miner, rule):
    return "+".join(miner.space.features[feature].name for feature in features_of(rule))


def test_the_tortoises_single_values(tortoise):
    counts = [rule.other_count for rule in single_counts(*tortoise)]
    assert counts == [53, 76, 55, 55, 72, 61, 44, 39, 78, 76, 90, 79, 36, 70, 83, 43]


def test_the_tortoises_rarest_pairs(tortoise):
    assert [(named(tortoise[0], rule), rule.other_count) for rule in rarest(*tortoise, 2)] == [
        ("toothed+nlegs", 2),
        ("hair+nlegs", 5),
        ("milk+nlegs", 5),
        ("eggs+nlegs", 6),
        ("toothed+catsize", 8),
    ]


def test_the_tortoises_exclusive_triples(tortoise):
    search = find_rules(*tortoise, max_strength=3, limit=None)
    assert sorted(named(tortoise[0], rule) for rule in search.rules) == [
        "aquatic+toothed+nlegs",
        "eggs+aquatic+nlegs",
        "hair+aquatic+nlegs",
        "hair+nlegs+catsize",
        "milk+aquatic+nlegs",
        "milk+nlegs+catsize",
        "predator+toothed+nlegs",
    ]
    assert (search.same_total, search.other_total) == (5, 96)
    assert [rule.same_count for rule in search.rules] == [2, 2, 2, 1, 1, 1, 1]
    assert all(rule.exclusive and not rule.beyond_chance for rule in search.rules)


@pytest.mark.parametrize("seed", range(10))
def test_a_planted_rule_is_found_first_despite_noise(seed):
    rng = np.random.default_rng(seed)
    frame = pd.concat([uniform(rng, 4000, 6), uniform(rng, 4000, 6) % 3], axis=1, ignore_index=True)
    frame.loc[0, [1, 4, 8]] = 80, 20, 2
    planted = (frame[1] >= 60) & (frame[4] <= 50) & (frame[8] == 2)
    classes = planted ^ (rng.random(4000) < 0.03)
    classes[0] = True
    first = mine(frame, classes).rules[0]
    assert first.conditions == (Condition(1, low=60), Condition(4, high=50), Condition(8, 2))
    assert first.beyond_chance


@pytest.mark.parametrize("share", [0.03, 0.5])
def test_shuffled_labels_seldom_give_a_rule_beyond_chance(share):
    rng = np.random.default_rng(0)
    frame = pd.concat([uniform(rng, 300, 3), uniform(rng, 300, 3) % 3], axis=1, ignore_index=True)
    space, rows = encode(frame)
    alarms = found = 0
    for _ in range(200):
        classes = rng.permutation(np.arange(300) < 300 * share).astype(np.intp)
        row = rows[rng.choice(np.flatnonzero(classes))]
        search = find_rules(Miner(space, classes), row, 1, limit=None)
        alarms += any(rule.beyond_chance for rule in search.rules)
        found += search.found
    assert found > 1000
    assert alarms <= 10


@pytest.mark.parametrize("other", [0, 3])
def test_the_p_value_is_fishers_without_the_row_times_the_tests(other):
    flag = np.repeat([1, 0, 1, 0], [40, 60, other, 400 - other])
    frame = pd.DataFrame({"flag": flag, "a": 0, "b": 0})
    (rule,) = mine(frame, np.arange(500) < 100, max_strength=2).rules
    exact = fisher_exact([[39, 60], [other, 400 - other]], "greater").pvalue * 2 * comb(3, 1)
    assert 1 - 1e-9 < rule.p_value / exact < 1.001
    assert rule.expected_other == pytest.approx((40 + other) * 0.8)


def test_an_interval_widens_to_round_edges_and_the_test_pays_for_the_choice():
    amount = np.linspace(0.123, 9999.9, 1000)
    amount[0] = 4321.987
    classes = (amount >= 3000) & (amount <= 6500)
    (rule,) = mine(pd.DataFrame({"amount": amount}), classes, max_strength=1).rules
    assert rule.conditions == (Condition(0, low=3000, high=6500),)
    assert (rule.same_count, rule.other_count) == (classes.sum(), 0)
    assert rule.p_value * comb(999, int(classes.sum()) - 1) == pytest.approx(9 * 12)


def test_a_column_of_mostly_zeros_has_edges_among_its_other_values():
    gain = np.concatenate([np.arange(1000, 0, -10), np.zeros(1900)])
    (rule,) = mine(pd.DataFrame({"gain": gain}), gain >= 500).rules
    assert rule.conditions == (Condition(0, low=500),)


def test_not_missing_is_shown_as_a_bound_that_every_value_meets():
    age = np.concatenate([np.arange(18.0, 68), np.full(50, np.nan)])
    (rule,) = mine(pd.DataFrame({"age": age}), age > 0, index=20).rules
    assert (rule.conditions, rule.same_count) == ((Condition(0, low=18),), 50)


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [(4870, 5230, 5000), (1431, 1577, 1500), (0.291, 0.312, 0.3), (-73, -68, -70), (-2, 5, 0)],
)
def test_roundest(low, high, expected):
    assert roundest(low, high) == expected


def test_a_cut_point_is_found_beside_the_largest_double():
    assert 8e307 <= roundest(8e307, largest := float(np.finfo(float).max)) <= largest
    assert roundest(largest, largest) == largest


def test_a_search_that_would_pass_its_budget_stops_at_a_whole_strength():
    rng = np.random.default_rng(0)
    frame, classes = uniform(rng, 200, 20) % 6, rng.integers(2, size=200)
    stopped = mine(frame, classes, budget=60_000, limit=None)
    assert (stopped.complete, stopped.completed_strength, stopped.searched) == (False, 2, 210)
    whole = mine(frame, classes, max_strength=2, limit=None)
    assert [r.conditions for r in stopped.rules] == [r.conditions for r in whole.rules] != []
    space, rows = encode(frame)
    assert rarest(Miner(space, classes), rows[0], classes[0], 3, budget=60_000) == ()
    nothing = mine(frame, classes, budget=0)
    assert (nothing.rules, nothing.complete, nothing.completed_strength) == ((), False, 0)


def test_a_proxy_that_the_model_ignores_goes_last_and_its_twin_is_dropped():
    proxy = np.repeat([1, 0, 1, 0], [40, 60, 200, 700])
    frame = pd.DataFrame({"proxy": proxy, "twin": proxy, "used": np.repeat([1, 0], [100, 900])})
    calls = []

    def inside(rows):
        calls.append(len(rows))
        return rows[:, 2] == 1

    classes = np.arange(1000) < 300
    assert [features_of(rule) for rule in mine(frame, classes).rules] == [(0,), (2,)]
    real, proxy_rule = mine(frame, classes, inside=inside).rules
    assert calls == [400]
    assert (features_of(real), real.precision.value, real.reliable) == ((2,), 1, True)
    assert proxy_rule.precision.low < 0.1 < proxy_rule.precision.high
    assert proxy_rule.beyond_chance and not proxy_rule.reliable


def test_a_rule_that_holds_only_through_a_correlate_says_so():
    used = np.repeat([1, 0], [200, 800])
    space, rows = encode(pd.DataFrame({"correlate": np.arange(1000) < 80, "used": used}))
    check = ModelCheck(lambda x: x[:, 1] == 1, JointDraws(space), np.random.default_rng(0))
    real, correlate = find_rules(Miner(space, used), rows[0], 1, check=check).rules
    assert (real.precision.value, real.forced_precision.value, real.rests_on_correlate) == (
        1,
        1,
        False,
    )
    assert (correlate.precision.value, correlate.rests_on_correlate) == (1, True)
    assert correlate.forced_precision.low < 0.2 < correlate.forced_precision.high


def test_precision_draws_are_reference_values_from_the_whole_interval():
    ages = np.tile(np.arange(40, 61), 20)
    ages[0] = 50
    seen = []

    def inside(rows):
        seen.extend(rows[:, 0] + 40)
        return np.ones(len(rows), bool)

    mine(pd.DataFrame({"age": ages}), (ages >= 48) & (ages <= 52), inside=inside)
    assert set(seen) == {48, 49, 50, 51, 52}


def test_results_depend_neither_on_unseen_codes_nor_on_earlier_rows():
    rng = np.random.default_rng(0)
    reference = uniform(rng, 500, 3).assign(kind=rng.choice(list("ab"), 500))
    classes = (reference[0] >= 70).to_numpy(np.intp)
    audited = pd.DataFrame([[-5, 0.5, 7, "y"], [150.5, 3, 8, "z"]], columns=reference.columns)
    results = []
    for batch in (audited, audited[1:]):
        space, rows = encode(pd.concat([reference, batch]), 500)
        miner = Miner(space, classes)
        results.append([find_rules(miner, row, 1) for row in rows[500:]][-1])
    assert results[0] == results[1]
    assert results[0].rules[0].conditions == (Condition(0, low=70),)


def test_no_rules_where_one_side_is_empty():
    space, rows = encode(uniform(np.random.default_rng(0), 50, 3))
    miner = Miner(space, np.zeros(50, np.intp))
    for decision, against in [(0, None), (0, 4), (2, None)]:
        search = find_rules(miner, rows[0], decision, against=against)
        assert (search.rules, search.complete) == ((), True)
    assert rarest(miner, rows[0], 0, 4) == ()
    with pytest.raises(ValueError, match="itself"):
        find_rules(miner, rows[0], 0, against=0)
