"""A model that answers with its decision beside a probability."""

import numpy as np
import pandas as pd
import pytest

from auditor.errors import ModelError
from tests.models.model_examples import (
    LOANS,
    assert_added_as,
    decided,
    decider_for,
    own_configuration,  # noqa: F401
)

AGES = LOANS[["age"]]
RISK = LOANS["age"] / 100
DECISIONS = list(np.where(RISK > 0.3, "no", "yes"))
SHAPES = {
    "table": lambda table: table,
    "columns": lambda table: table.to_dict("list"),
    "records": lambda table: table.to_dict("records"),
}


def answering(numbers, shape=SHAPES["table"], labels=("no", "yes")):
    """Its cut-off is not at a half, so the most probable class is often not its decision."""

    def predict(model_input):
        risk = model_input["age"] / 100
        return shape(pd.DataFrame({**numbers(risk), "decision": np.where(risk > 0.3, *labels)}))

    return predict


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "numbers",
    [
        lambda risk: {"probability": risk},
        lambda risk: {"probability": 1 - risk},
        lambda risk: {"p_no": risk, "p_yes": 1 - risk},
        lambda risk: {"yes": 1 - risk, "no": risk},
    ],
)
def test_the_label_decides_and_each_class_gets_its_own_probability(numbers, shape):
    decider = decider_for(answering(numbers, SHAPES[shape]), AGES)
    assert decided(decider, AGES) == DECISIONS
    assert np.allclose(decider.scores(AGES)[:, decider.classes.index("no")], RISK)


@pytest.mark.parametrize("labels", [(0, 1), (True, False)])
def test_a_label_that_is_a_number_is_no_probability(labels):
    model = answering(lambda risk: {"probability": risk}, labels=labels)
    decider = decider_for(model, AGES, positive=str(labels[0]), threshold=0.6)
    assert decided(decider, AGES) == list(map(str, np.where(RISK >= 0.6, *labels)))


@pytest.mark.parametrize(
    "numbers",
    [
        lambda risk: {"confidence": 0.5 + abs(risk - 0.3)},
        lambda risk: {"points": 850 - 500 * risk},
        lambda risk: {"probability": risk, "rate": risk / 5},
    ],
)
def test_other_numbers_are_not_taken_for_a_class_s_probability(numbers):
    decider = decider_for(answering(numbers), AGES)
    assert (decided(decider, AGES), decider.has_scores) == (DECISIONS, False)


def test_two_columns_that_could_be_the_decision_are_named():
    with pytest.raises(ModelError, match="could be 'reason' or 'decision'"):
        decider_for(answering(lambda risk: {"probability": risk, "reason": "age"}), AGES)


@pytest.mark.filterwarnings("ignore:.*(type hints|input example)")
def test_an_mlflow_folder(tmp_path):
    import mlflow.pyfunc

    model = answering(lambda risk: {"probability": risk})
    mlflow.pyfunc.save_model(tmp_path / "model", python_model=model, pip_requirements=[])
    scores = assert_added_as(tmp_path / "model", AGES, DECISIONS, tmp_path)
    assert np.allclose(scores[:, 1], RISK)
