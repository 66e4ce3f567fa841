import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from auditor.method import draws
from auditor.method.draws import DRAWS, IndependentDraws, JointDraws
from tests.method.rule_tables import encode


def people(count=4000):
    rng = np.random.default_rng(0)
    sex, married = rng.choice(["f", "m"], count), rng.random(count) < 0.5
    town, age = rng.integers(400, size=count), rng.integers(18, 80, count)
    return pd.DataFrame(
        {
            "sex": sex,
            "role": np.where(married, np.where(sex == "f", "wife", "husband"), "single"),
            "years_married": np.where(married, (age - 18) * rng.random(count), np.nan),
            "age": age,
            "town": town.astype(str),
            "county": rng.integers(25, size=400)[town].astype(str),
            "constant": 1,
        }
    )


def sample(kind, space, count=20_000, seed=0):
    return kind(space).sample(count, np.random.default_rng(seed))


@pytest.mark.parametrize("kind", DRAWS.values())
def test_each_column_keeps_its_values_and_their_shares(kind):
    space, _ = encode(people())
    for drawn, real in zip(sample(kind, space).T, space.reference.T, strict=True):
        assert set(drawn) <= set(real)
        drawn_below, real_below = (
            np.bincount(c, minlength=4000).cumsum() / len(c) for c in (drawn, real)
        )
        assert np.abs(drawn_below - real_below).max() < 0.03


@pytest.mark.parametrize(
    ("kind", "low", "high"), [(JointDraws, 0, 0.01), (IndependentDraws, 0.2, 1)]
)
def test_only_independent_draws_are_people_who_cannot_exist(kind, low, high):
    space, _ = encode(people())

    def pairs(rows):
        missing = np.isnan(space.features[2].numbers[rows[:, 2]])
        return (
            1000 * rows[:, 0] + rows[:, 1],
            1000 * rows[:, 1] + missing,
            1000 * rows[:, 4] + rows[:, 5],
        )

    for drawn, real in zip(pairs(sample(kind, space)), pairs(space.reference), strict=True):
        assert low <= (~np.isin(drawn, real)).mean() <= high


def test_joint_draws_are_new_rows_and_not_copies():
    space, _ = encode(pd.DataFrame(np.random.default_rng(0).normal(size=(500, 6))))
    real = set(map(tuple, space.reference))
    assert np.mean([tuple(row) in real for row in sample(JointDraws, space, 2000)]) < 0.01


def test_joint_draws_depend_on_the_reference_and_the_seed_alone():
    frame = people(600)
    alone, with_audited_rows = encode(frame.head(500))[0], encode(frame, 500)[0]
    copied = pickle.loads(pickle.dumps(JointDraws(with_audited_rows)))
    expected = sample(JointDraws, alone, 300)
    assert (copied.sample(300, np.random.default_rng(0)) == expected).all()
    assert (sample(JointDraws, alone, 300, seed=1) != expected).any()


def test_past_the_caps_rare_values_stay_and_the_closest_features_are_kept(monkeypatch):
    monkeypatch.setattr(draws, "FITTED_ROWS", (300, 300))
    monkeypatch.setattr(draws, "PREDICTORS_IN_ALL", 0)
    frame = pd.DataFrame(np.random.default_rng(0).integers(2, size=(2000, 30)))
    space, _ = encode(frame.assign(twin=frame[20], rare=np.minimum(frame.index, 5)))
    rows = sample(JointDraws, space)
    assert (rows[:, 20] == rows[:, 30]).all()
    assert set(rows[:, 31]) == set(range(6))


@pytest.mark.parametrize("rows", [1, 3])
def test_a_tiny_reference_can_be_drawn_from(rows):
    space, _ = encode(people(50))
    space = replace(space, reference=space.reference[:rows])
    assert set(sample(JointDraws, space, 100)[:, 3]) == set(space.reference[:, 3])
