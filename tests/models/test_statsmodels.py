"""A statsmodels result is given its columns by name, whatever their order in the table."""

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from statsmodels.miscmodels.ordinal_model import OrderedModel

from tests.models.model_examples import (
    DEFAULTED,
    GRADE,
    LOANS,
    NUMBERS,
    assert_added_as,
    decider_for,
    own_configuration,  # noqa: F401
)

BACKWARDS = LOANS.iloc[:, ::-1]
MATRICES = {
    "first": sm.add_constant(NUMBERS),
    "last": sm.add_constant(NUMBERS, prepend=False),
    "none": NUMBERS,
}


def assert_same_probabilities(source, table, expected, folder):
    scores = assert_added_as(source, table, (expected > 0.5).astype(int), folder)
    assert np.allclose(scores[:, 1], expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("constant", MATRICES)
@pytest.mark.parametrize("table", [BACKWARDS, sm.add_constant(NUMBERS).iloc[:, ::-1]])
def test_columns_are_picked_by_name_and_the_constant_is_supplied(constant, table, tmp_path):
    result = sm.Logit(DEFAULTED, MATRICES[constant]).fit(disp=0)
    assert_same_probabilities(result, table, result.predict(MATRICES[constant]), tmp_path)


def test_a_file_saved_without_its_training_rows(tmp_path):
    result = sm.GLM(DEFAULTED, MATRICES["first"], sm.families.Binomial()).fit()
    expected = result.predict(MATRICES["first"])
    result.summary()  # Otherwise the names go with the rows.
    result.save(tmp_path / "model.pickle", remove_data=True)
    assert_same_probabilities(tmp_path / "model.pickle", BACKWARDS, expected, tmp_path)


def test_its_predict_method_is_the_same_model(tmp_path):
    result = sm.Probit(DEFAULTED, MATRICES["first"]).fit(disp=0)
    assert_same_probabilities(result.predict, BACKWARDS, result.predict(), tmp_path)


@pytest.mark.parametrize("dtype", ["object", "category"])
@pytest.mark.parametrize("remove_data", [False, True])
def test_a_formula_takes_its_own_variables_and_levels_from_a_csv_file(dtype, remove_data, tmp_path):
    training = LOANS.astype({"branch": dtype}).assign(bad=DEFAULTED, unused=GRADE)
    result = smf.logit("bad ~ Q('loan amount') + C(branch) * np.log(age)", training).fit(disp=0)
    expected = result.predict(training)
    result.save(tmp_path / "model.pickle", remove_data=remove_data)
    BACKWARDS.to_csv(tmp_path / "loans.csv", index=False)
    assert_same_probabilities(tmp_path / "model.pickle", tmp_path / "loans.csv", expected, tmp_path)


@pytest.mark.parametrize(("kind", "constant"), [(sm.MNLogit, "first"), (OrderedModel, "none")])
def test_several_classes(kind, constant, tmp_path):
    result = kind(GRADE, MATRICES[constant]).fit(method="bfgs", disp=0)
    expected = np.asarray(result.predict(MATRICES[constant]))
    assert np.allclose(assert_added_as(result, BACKWARDS, expected.argmax(1), tmp_path), expected)


@pytest.mark.parametrize("training", [MATRICES["first"].to_numpy(), MATRICES["last"]])
def test_a_result_that_never_had_names_or_lost_them_goes_by_position(training):
    result = sm.GLM(DEFAULTED, training, sm.families.Binomial()).fit()
    expected = result.predict(training)
    result.remove_data()
    decider = decider_for(result, NUMBERS)
    assert (decider.model.columns, decider.model.width) == (None, 2)
    assert np.allclose(decider.scores(NUMBERS)[:, 1], expected)
