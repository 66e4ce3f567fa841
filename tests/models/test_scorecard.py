"""optbinning's Scorecard. Its solver pins protobuf, so `make test-slow` installs it apart."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

from auditor.errors import ModelError
from tests.models.model_examples import (
    DEFAULTED,
    LOANS,
    assert_added_as,
    decider_for,
    own_configuration,  # noqa: F401
)

pytestmark = pytest.mark.slow

MIN_MAX = {"scaling_method": "min_max", "scaling_method_params": {"min": 300, "max": 850}}
ODDS = {
    "scaling_method": "pdo_odds",
    "scaling_method_params": {"pdo": 20, "odds": 50, "scorecard_points": 600},
}
WITH_MISSING = LOANS.assign(**{"loan amount": LOANS["loan amount"].mask(LOANS.index % 9 == 0)})


def scorecard(estimator=None, target=DEFAULTED, **options):
    """It selects two of its three variables."""
    optbinning = pytest.importorskip("optbinning")
    binning = optbinning.BinningProcess(
        list(LOANS),
        selection_criteria={"quality_score": {"min": 1}},
        fixed_variables=["loan amount", "branch"],
    )
    card = optbinning.Scorecard(binning, estimator or LogisticRegression(), **options)
    return card.fit(WITH_MISSING, target)


def test_its_probabilities_from_a_file_and_a_csv_table(tmp_path):
    card = scorecard(**MIN_MAX)
    card.save(str(tmp_path / "card.pkl"))
    WITH_MISSING.iloc[:, ::-1].to_csv(table := tmp_path / "loans.csv", index=False)
    scores = assert_added_as(tmp_path / "card.pkl", table, card.predict(WITH_MISSING), tmp_path)
    assert np.array_equal(scores, card.predict_proba(WITH_MISSING))


@pytest.mark.parametrize("in_a_file", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {},
        MIN_MAX,
        MIN_MAX | {"reverse_scorecard": True},
        ODDS | {"rounding": True, "intercept_based": True},
        ODDS | {"reverse_scorecard": True},
    ],
)
def test_its_points_with_a_cut_off_that_some_rows_just_reach(options, in_a_file, tmp_path):
    card = scorecard(**options)
    card.save(str(tmp_path / "card.pkl"))
    points = card.score(WITH_MISSING)
    favoured = int(points[DEFAULTED == 1].mean() > points[DEFAULTED == 0].mean())
    cut_off = np.sort(points)[150]
    expected = np.where(points >= cut_off, favoured, 1 - favoured)
    source = f"{tmp_path}/card.pkl:score" if in_a_file else card.score
    policy = {"positive": favoured, "threshold": cut_off}
    scores = assert_added_as(source, WITH_MISSING, expected, tmp_path, **policy)
    assert np.array_equal(scores[:, favoured], points)


def test_a_policy_that_cannot_be_meant_names_the_right_one():
    card, rows = scorecard(**MIN_MAX), LOANS[["loan amount", "branch"]]
    for policy in ({}, {"positive": "1", "threshold": 600}):
        with pytest.raises(ModelError, match="give --positive 0 and, as --threshold"):
            decider_for(card.score, rows, **policy)
    with pytest.raises(ModelError, match="FILE:score"):
        decider_for(card, rows, positive="0", threshold=600)


def test_a_continuous_scorecard_is_refused():
    with pytest.raises(ModelError, match="only classifiers"):
        decider_for(scorecard(LinearRegression(), LOANS["age"] / 7))
