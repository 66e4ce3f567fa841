"""The reasons and the attributions that a firm exports."""

import pandas as pd
import pytest

from auditor.data.attributions import read_attributions
from auditor.data.features import FeatureSpec
from auditor.data.sent_reasons import features_meant, read_reasons
from auditor.errors import TableError

FEATURES = [
    FeatureSpec(name="income", columns=("income",), reason_code="01", reason_text="Low, or none"),
    FeatureSpec(name="debt", columns=("debt",), reason_code="02"),
    FeatureSpec(name="loan_reason", columns=("loan_reason",)),
]


@pytest.mark.parametrize(
    "columns",
    [
        {"reason": "02; 01", "product_code": "03", "reason_date": "2024-01-31", "n_reasons": 2},
        {"Reason 10": "01", "Reason 2": "02", "Reason 11": "N/A", "Loan_Reason": "car"},
        {"ReasonCode1": "02", "ReasonCode2": "01", "Reason1": "debt", "reason_1_score": 0.3},
        {"reason_code": ["01", "02"], "rank": [2, 1], "reason_text": ["a", "b"]},
        {"feature": ["02", "01"], "feature_value": [1, 2], "country_code": "44"},
        {"adverse_action_reasons": "02,01"},
    ],
)
def test_only_the_reasons_are_read_and_in_their_order(columns):
    table = pd.DataFrame({"Record ID": ["A", "A"], **columns})
    assert read_reasons(table, FEATURES, None) == {"A": ["02", "01"]}


def test_a_reason_keeps_its_comma_and_a_code_its_meaning():
    table = pd.DataFrame({"id": ["A"], "reason": "Low, or none; 2.0"})
    sent = read_reasons(table, FEATURES, None)["A"]
    assert [features_meant(reason, FEATURES) for reason in sent] == [[0], [1]]


def test_values_are_not_summed_into_attributions():
    table = pd.DataFrame({"id": ["A"], "income": 40_000, "income_shap": 0.2})
    with pytest.raises(TableError, match="'income_shap' beside"):
        read_attributions(table, FEATURES, None, ())
    read = read_attributions(table.drop(columns="income"), FEATURES, None, ())
    assert read.loc["A", "income"] == 0.2


def test_a_blank_attribution_is_unknown_and_an_absent_one_is_zero():
    long = {"id": ["A", "A", "B"], "feature": ["income", "debt", "debt"], "value": [None, 1, 2]}
    income = read_attributions(pd.DataFrame(long), FEATURES, None, ())["income"]
    assert (pd.isna(income["A"]), income["B"]) == (True, 0)
