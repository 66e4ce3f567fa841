"""Tied and derived columns: what is found, what is not, and what the model is then given."""

import pickle
import tomllib
from itertools import permutations
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer

import auditor
from auditor.data.attributions import read_attributions
from auditor.data.codebook import Codebook
from auditor.data.dependence import with_dependence
from auditor.data.feature_file import read_feature_file, settle_features
from auditor.data.formula import Formula, in_formula
from auditor.data.readers import describe, read_table
from auditor.data.sent_reasons import features_meant
from auditor.errors import UsageError
from auditor.method.space import RECOMPUTED
from tests.lender import sql
from tests.real_data import real_table

RNG = np.random.default_rng(0)
ROWS = 300
LOANS = pd.DataFrame(
    {
        "amount": RNG.integers(500, 9000, ROWS),
        "term": RNG.choice([6, 12, 18, 24, 30, 36, 42, 48, 54, 60, 72], ROWS),
        "fee": RNG.integers(0, 4000, ROWS),
        "rate": RNG.integers(10, 90, ROWS) / 1000,
        "school": RNG.choice(["none", "college", "doctorate"], ROWS),
    }
)
YEARS = LOANS["school"].map({"none": 9, "college": 13, "doctorate": 16})
BOTH = LOANS.assign(payment=(LOANS["amount"] / LOANS["term"]).round(2), years=YEARS)


def codebook_of(table, **entries):
    frame = read_table(table)
    columns = describe(frame)
    features = settle_features(frame, columns, read_feature_file({"features": entries}))
    return Codebook.of(frame, columns, with_dependence(features, frame, columns))


def found(table, **entries):
    features = codebook_of(table, **entries).descriptions.values()
    return {
        each.name: each.formula or each.columns
        for each in features
        if each.formula or (len(each.columns) > 1 and each.kind != "one_hot")
    }


def mixed_rows(codebook):
    rows = np.random.default_rng(1).permuted(codebook.reference, axis=0)
    return codebook.space.recomputing(rows)


MADE = {
    "a sum": ("amount + fee", lambda t: t.amount + t.fee),
    "a difference": ("amount - fee", lambda t: t.amount - t.fee),
    "a ratio": ("amount / term", lambda t: (t.amount / t.term).round(2)),
    "a whole ratio": ("amount / term", lambda t: (t.amount / t.term).round().astype(int)),
    "an exact ratio": ("amount / term", lambda t: t.amount / t.term),
    "float32": ("amount / term", lambda t: (t.amount / t.term).round(2).astype("float32")),
    "a share": ("fee / amount", lambda t: (t.fee / t.amount).round(2)),
    "a product": ("amount * rate", lambda t: (t.amount * t.rate).round(2)),
    "a logarithm": ("log(amount)", lambda t: np.log(t.amount).round(4)),
    "a logarithm from 0": ("log1p(fee)", lambda t: np.log1p(t.fee).round(1)),
    "infinite": ("amount / fee", lambda t: t.amount / t.fee),
    "0 for no fee": ("amount / fee", lambda t: (t.amount / t.fee).round(3).replace(np.inf, 0)),
}


@pytest.mark.parametrize("first", [False, True])
@pytest.mark.parametrize("name", MADE)
def test_a_derived_column_is_found_and_recomputed_as_it_was_made(name, first):
    formula, make = MADE[name]
    table = LOANS.assign(fee=LOANS["fee"].mask(LOANS.index % 40 == 0, 0))
    table.insert(0 if first else 5, "made", make(table))
    assert found(table) == {"made": formula}
    codebook = pickle.loads(pickle.dumps(codebook_of(table)))
    given = codebook.decode(mixed_rows(codebook))
    pd.testing.assert_series_equal(given["made"], make(given), check_names=False, rtol=1e-12)


@pytest.mark.parametrize("fill", [np.nan, -1, 99999])
def test_a_missing_part_gives_what_the_reference_has(fill):
    table = LOANS.assign(term=LOANS["term"].mask(LOANS.index % 7 == 0))
    codebook = codebook_of(table.assign(payment=(table.amount / table.term).round(2).fillna(fill)))
    given = codebook.decode(mixed_rows(codebook))
    np.testing.assert_array_equal(given.payment, (given.amount / given.term).round(2).fillna(fill))


def test_a_case_that_the_reference_lacks_gives_its_median():
    codebook, rows = codebook_of(BOTH).including(read_table(BOTH.head(1).assign(term=0)))
    row = codebook.space.recomputing(rows)[0]
    median = BOTH["payment"].quantile(0.5, interpolation="higher")
    assert codebook.cells(row)["payment"] == median


def test_a_formula_may_build_on_another_and_a_value_that_is_set_is_kept():
    table = BOTH.assign(due=BOTH["payment"] + BOTH["fee"]).iloc[:, ::-1]
    codebook = codebook_of(table)
    rows, payment = mixed_rows(codebook), codebook.names.index("payment")
    assert (rows[:, payment] == RECOMPUTED).all()
    rows[::2, payment] = 0
    given = codebook.decode(rows)
    assert (given["payment"][::2] == table["payment"].min()).all()
    np.testing.assert_array_equal(given.payment[1::2], (given.amount / given.term).round(2)[1::2])
    np.testing.assert_allclose(given["due"], given["payment"] + given["fee"])
    assert codebook.space.derived[1].formula(rows[:0]).shape == (0,)


def related(a, b, c):
    rng = np.random.default_rng(3)
    size = rng.lognormal(8, 0.5, 1000)
    first, second = a(size, rng), b(size * rng.uniform(0.2, 1.3, 1000), rng)
    return pd.DataFrame({"a": first, "b": second, "c": c(first, second)})


def whole(size, rng):
    return size.round()


def unrelated(size, rng):
    return rng.permutation(size)


RELATED = {
    "unrelated addends": ("a + b", related(unrelated, unrelated, np.add)),
    "unrelated factors": ("a * b", related(unrelated, unrelated, np.multiply)),
    "an unrelated divisor": ("a / b", related(unrelated, unrelated, np.divide)),
    "whole factors": ("a * b", related(whole, whole, np.multiply)),
    "a balance below 0": ("a - b", related(whole, whole, np.subtract)),
    "addends of one size": (None, related(whole, whole, np.add)),
}


@pytest.mark.parametrize("name", RELATED)
def test_the_order_of_the_columns_has_no_say_in_which_is_the_result(name):
    formula, table = RELATED[name]
    for order in permutations(table):
        in_order = formula and formula.translate(
            str.maketrans("ab", "ba") if order.index("b") < order.index("a") else {}
        )
        said = formula if formula in (None, "a - b", "a / b") else in_order
        assert found(table[list(order)]) == ({"c": said} if said else {})


def test_where_the_values_do_not_tell_the_file_is_asked_and_nothing_is_moved(caplog):
    _, table = RELATED["addends of one size"]
    assert all(each.immutable for each in codebook_of(table).descriptions.values())
    assert "a = c - b and b = c - a and c = a + b alike" in caplog.text
    caplog.clear()
    told = codebook_of(table, c={"formula": "a + b"}).descriptions.values()
    assert not (caplog.text or any(each.immutable for each in told))


def test_the_file_overrides_what_would_be_found():
    table = LOANS.assign(net=LOANS["amount"] - LOANS["fee"], years=YEARS)
    tie = {"school": ("school", "years")}
    assert found(table) == {"net": "amount - fee"} | tie
    assert found(table, amount={"formula": "fee + net"}) == {"amount": "fee + net"} | tie
    assert found(table, amount={"separate": True}, years={"separate": True}) == {}


def test_a_part_is_not_taken_for_the_result_of_a_formula_that_is_not_found():
    assert found(LOANS.assign(payment=np.ceil(LOANS["amount"] / LOANS["term"] * 100) / 100)) == {}


def test_one_row_past_the_sample_rules_a_find_out():
    table = pd.concat([BOTH] * 40, ignore_index=True)
    assert set(found(table)) == {"payment", "school"}
    table.loc[len(table) - 1, ["payment", "years"]] += 1
    assert found(table) == {}


@pytest.mark.parametrize("name", ["adult", "cervical", "diabetes", "german", "heart", "zoo"])
def test_public_tables_have_only_their_known_tie(name):
    known = {"education": ("education", "education_num")} if name == "adult" else {}
    assert found(real_table(name)) == known


def test_nothing_is_found_among_measurements_ids_flags_and_near_constants():
    assert found(load_breast_cancer(as_frame=True).frame) == {}
    rng, every = np.random.default_rng(0), np.arange(ROWS)
    flags, small = rng.random((ROWS, 10)) < 0.5, rng.integers(0, 3, (ROWS, 20))
    table = pd.DataFrame(np.c_[flags, flags[:, 0] & flags[:, 1], small]).add_prefix("x")
    table = table.assign(
        id=every,
        next_id=every + 1,
        name=[f"n{row}" for row in every],
        one=1,
        zero=0,
        rare=(every < 3) * 5,
        rare_too=(every < 3) * 7,
        blank=np.where(every % 3, 2, np.nan),
        blank_too=np.where(every % 3, 4, np.nan),
        narrow=1000 + rng.random(ROWS) / 1e5,
        narrow_too=1000 + rng.random(ROWS) / 1e5,
    )
    assert found(table) == {}


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ({"payment": "amount / fee"}, "does not hold in 300 of"),
        ({"payment": "amount / length"}, "names 'length'"),
        ({"payment": "amount / school"}, "names 'school'"),
        ({"school": "amount"}, "one column of numbers"),
        ({"payment": "amount / term", "amount": "payment * term"}, "back to itself"),
        ({"payment": "amount * 9 ** 9 ** 9 ** 9"}, "does not hold"),
        ({"payment": "amount" + " + 0" * 200}, "limit of 500"),
    ],
)
def test_a_faulty_formula_is_refused(entries, cause):
    with pytest.raises(UsageError, match=cause):
        found(BOTH, **{name: {"formula": text} for name, text in entries.items()})


@pytest.mark.parametrize(
    "text",
    [
        *(
            "a.real",
            "a[0]",
            "open(a)",
            "a if a else a",
            "a < 1",
            "'a'",
            "a # b",
            "1j * a",
            "2",
            "a b",
        ),
        *("log(a, 2)", "log(*a)", "(a)(a)", "`a", "a * " + "9" * 400, "(" * 240 + "a" + ")" * 240),
    ],
)
def test_a_formula_is_arithmetic_only(text):
    with pytest.raises(ValueError, match="should be arithmetic"):
        Formula.parse(text)


@pytest.mark.parametrize("name", ["loan amount", "a-b", "1e3", "class", "log", "a`b", "ﬁ", "{}"])
def test_a_formula_may_name_any_column(name):
    formula = Formula.parse(f"-sqrt({in_formula(name)}) ** 2 / 2e0 + 1")
    assert formula.evaluate({name: np.array([16.0])}) == [-7]
    table = BOTH.drop(columns="years").rename(columns={"amount": name})
    assert found(table) == {"payment": f"{in_formula(name)} / term"}


def test_either_tied_column_and_a_derived_one_find_their_feature():
    entries = {"school": {"reason_code": "R1"}, "years": {"reason_code": "R2", "immutable": True}}
    codebook = codebook_of(BOTH, **entries)
    features = list(codebook.descriptions.values())
    meant = [features_meant(reason, features) for reason in ("R1", "R2", "Years", "payment")]
    assert meant == [[4], [4], [4], [5]]
    assert features[4].immutable
    theirs = pd.DataFrame({"id": [1], "school_none": 1.0, "years": 2.0, "payment": 5.0})
    summed = read_attributions(theirs, features, "id", ("0", "1")).iloc[0].dropna()
    assert summed.to_dict() == {"school": 3, "payment": 5}


def test_the_parts_of_an_immutable_column_are_immutable():
    features = codebook_of(BOTH, payment={"immutable": True}).descriptions.values()
    assert [each.name for each in features if each.immutable] == ["amount", "term", "payment"]


def test_finds_are_written_and_printed_and_the_file_suits_a_narrower_model(cli, tmp_path):
    BOTH.to_csv("t.csv", index=False)
    (tmp_path / "tied_rule.py").write_text("def decide(rows): return rows.payment > rows.years * 9")
    cli("features", "init", "t.csv")
    entries = tomllib.loads((tmp_path / "features.toml").read_text())["features"]
    assert entries["payment"]["formula"] == "amount / term"
    assert entries["school"]["columns"] == ["school", "years"]
    add = ["model", "add", "m", "tied_rule.py:decide", "--reference", "t.csv", "--trust"]
    for options in ([], ["--features", "features.toml"]):
        assert cli(*add, *options).stdout.splitlines()[1:] == [
            "'school', 'years' are tied, and are one feature.",
            "'payment' is derived, and is recomputed as amount / term.",
        ]
    said = cli(*add, "--features", "features.toml", "--columns", "payment,years").stdout
    assert "with 2 features" in said
    assert len(said.splitlines()) == 1


def test_an_unnamed_explanation_follows_the_models_order():
    codebook = codebook_of(BOTH)
    theirs = SimpleNamespace(values=[[0, 0, 0, 0, 1, 5, 2]], feature_names=None, base_values=0)
    features = list(codebook.descriptions.values())
    summed = read_attributions(theirs, features, None, ("0", "1"), inputs=codebook.columns)
    assert summed.loc[0, ["school", "payment"]].tolist() == [3, 5]


def test_no_synthetic_row_breaks_a_tie(sqlite):
    def strict(rows):
        assert set(zip(rows.school, rows.years, strict=True)) <= pairs
        return rows["payment"] > rows["years"] * 9

    pairs = set(zip(BOTH.school, BOTH.years, strict=True))
    auditor.add_model("m", strict, BOTH, db=sqlite)
    assert auditor.run("m", BOTH, only=0, db=sqlite).failed == 0
    features = sql(sqlite, "SELECT feature FROM score_history")["feature"]
    assert sorted(features) == sorted(BOTH.columns.drop("years"))


def test_the_parts_get_the_credit_and_a_suggested_change_works_as_worded(sqlite):
    def decide(rows):
        return (rows["payment"] > 150) * 1

    auditor.add_model("m", decide, BOTH, adverse=1, db=sqlite)
    record = int(BOTH["payment"].idxmax())
    auditor.run("m", BOTH, only=record, db=sqlite)
    scores = sql(sqlite, "SELECT feature FROM score_history WHERE influence_low > 0")
    assert set(scores["feature"]) == {"amount", "term", "payment"}
    changes = sql(sqlite, "SELECT rank, feature, value FROM changes")
    assert set(changes["feature"]) in ({"amount"}, {"term"}, {"amount", "term"})
    for _, change in changes.groupby("rank"):
        new = dict(BOTH.loc[record]) | dict(change.set_index("feature")["value"].astype(float))
        assert round(new["amount"] / new["term"], 2) <= 150
