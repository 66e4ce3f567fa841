import pytest

from auditor.data.features import FeatureSpec, Term


@pytest.mark.parametrize(
    ("value", "unit", "said"),
    [
        ("241.5", "DM", "241.50 DM"),
        ("39.458333", "EUR", "39.46 EUR"),
        ("4200", "$", "$4,200"),
        ("-1234.5", "£", "-£1,234.50"),
        ("0.125", "€", "€0.125"),
        ("1e+16", None, "10,000,000,000,000,000"),
        ("1234567.891", None, "1,234,567.89"),
        ("2019", None, "2019"),
        ("5700", None, "5,700"),
        ("2019.5", None, "2,019.5"),
        ("1e-05", None, "0.00001"),
        ("0.30000000000000004", None, "0.3"),
        ("0.41837462", None, "0.418375"),
        ("35", "%", "35%"),
        ("1", "months", "1 month"),
        ("21", "months", "21 months"),
        ("inf", "DM", "inf DM"),
    ],
)
def test_a_number_reads_as_people_write_it(value, unit, said):
    assert FeatureSpec(name="x", kind="number", unit=unit).say(value) == said


def test_the_ends_of_a_rule_are_exact():
    about = FeatureSpec(name="Income", kind="number", unit="$")
    assert about.say_term(Term("x", None, 999.125, 2000)) == "Income is $999.125 to $2,000"
