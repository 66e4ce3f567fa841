"""Suggested changes, read from the page for the person and put to the model itself."""

import gzip
import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import auditor
from auditor.data.limits import round_values
from auditor.errors import ModelError
from auditor.reports.letterhead import Letterhead
from auditor.reports.prediction import prediction_html
from auditor.store.database import open_database
from tests.formats.make import FOLDER

YEARS = {"school": 10, "college": 13, "degree": 16}
HOMES = ["home_own", "home_rent", "home_boat"]
MOVE = re.compile(r"(?:^|; and |; which makes )([^:;]+): <b>(.+?)</b> instead of")


def people(seed, count=600):
    """Offences and boats go with default, although `Lender` rewards them."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "amount": rng.uniform(500, 9000, count).round(2),
            "term": rng.choice([12, 18, 24, 36, 48], count),
            "education": rng.choice(list(YEARS), count),
            "offences": rng.integers(0, 4, count),
            "savings": rng.lognormal(7, 0.7, count),
            "shares": rng.uniform(0, 1000, count),
        }
    )
    frame[HOMES] = np.eye(3, dtype=int)[rng.integers(3, size=count)]
    frame = frame.assign(payment=frame.amount / frame.term, years=frame.education.map(YEARS))
    risk = 3 * frame.offences + 6 * frame.home_boat - points(frame) - 6 + rng.normal(size=count)
    return frame.assign(outcome=np.where(risk > 0, "decline", "approve"), id=range(count))


def points(x):
    assets = (x.savings + x.shares) / 2000 + x.home_own + x.home_boat
    return assets - x.payment / 100 + x.years / 4 + x.offences / 2 - 3.7


def lender(x):
    return pd.DataFrame({"decline": expit(-points(x)), "approve": expit(points(x))})


def triage(x):
    return np.select([points(x) < -1, points(x) < 1], ["decline", "refer"], "approve")


def audited(db, model=lender, features=None, seed=0, target="outcome", **policy):
    reference, table = people(seed), people(seed + 100, 12)
    reference = reference if target else reference.drop(columns="outcome")
    features = {"features": {"savings": {"columns": ["savings", "shares"]}} | (features or {})}
    auditor.add_model(
        "m",
        model,
        reference,
        id="id",
        target=target,
        features=features,
        allow_chance=True,
        db=db,
        **policy,
    )
    auditor.run("m", table, stock=0, precision=0.3, max_strength=1, db=db)
    with open_database(db) as database, database.reading() as connection:
        ids = pd.read_sql("SELECT id, record_id FROM predictions", connection)
        pages = {
            audience: {
                int(record): prediction_html(connection, number, Letterhead(), audience)
                for number, record in ids.itertuples(index=False)
            }
            for audience in ("subject", "reviewer")
        }
        return table, pages, pd.read_sql("SELECT * FROM change_history", connection)


def as_worded(table, pages):
    """The records, and what each becomes with nothing changed but what one suggestion names."""
    before, after = [], []
    for record, page in pages.items():
        section = page.partition('<ul class="changes">')[2].partition("</ul>")[0]
        for line in re.findall("<li>(.+)</li>", section):
            new = table.loc[record].to_dict()
            for title, value in MOVE.findall(line):
                if title == "home":
                    new |= {name: int(name == f"home_{value}") for name in HOMES}
                else:
                    is_level = title == "education"
                    new[title.lower()] = value if is_level else float(value.replace(",", ""))
            before.append(record)
            after.append(new)
    return table.loc[before].reset_index(drop=True), pd.DataFrame(after)


@pytest.mark.parametrize("seed", range(2))
def test_every_suggestion_works_as_worded_and_is_sound_advice(tmp_path, seed):
    features = {"payment": {"range": [60, 400]}, "amount": {"worse": "high"}}
    table, pages, history = audited(
        tmp_path / "a.db", features=features, seed=seed, adverse="decline"
    )
    before, after = as_worded(table, pages["subject"])
    assert set(before.id) == set(table.id[points(table) < 0])
    assert (points(after) > 0).all()
    assert after.payment.tolist() == pytest.approx(after.amount / after.term, rel=1e-5)
    assert after.payment[after.payment != before.payment].between(60, 400).all()
    assert (after.years == after.education.map(YEARS)).all()
    assert (after.amount[after.amount != before.amount] % 10 == 0).all()
    for name in ("amount", "offences", "home_boat"):
        assert (after[name] <= before[name]).all()

    moved = (after != before).sum()
    assert moved[["amount", "payment", "years"]].all()
    assert history["column_name"].value_counts().to_dict() == moved[moved > 0].to_dict()
    for record in table.id[points(table) > 0]:
        assert "would have changed" not in pages["subject"][record]


def test_grouped_columns_all_move_in_sight_and_none_the_wrong_way(tmp_path):
    fixed = {name: {"immutable": True} for name in ("payment", "education", "offences", "home")}
    table, pages, _ = audited(tmp_path / "a.db", features=fixed, target=None, adverse="decline")
    before, after = as_worded(table, pages["subject"])
    assert len(after) and (points(after) > 0).all()
    assert (after.savings > before.savings).all() and (after.shares > before.shares).all()


@pytest.mark.parametrize("worse", ["high", None])
def test_without_a_target_the_models_decisions_say_which_way_is_worse(tmp_path, worse):
    fixed = {name: {"immutable": True} for name in ("payment", "education", "home")}
    features = fixed | {"offences": {"worse": worse}}
    *_, history = audited(tmp_path / "a.db", features=features, target=None, adverse="decline")
    assert ("offences" in set(history["column_name"])) == (worse is None)


def test_a_middle_decision_gets_suggestions_only_once_the_classes_are_ranked(tmp_path):
    table, pages, history = audited(tmp_path / "a.db", triage, adverse="decline")
    referred = table.id[triage(table) == "refer"].iloc[0]
    assert set(history["decision"]) == {"decline"}
    assert "--worst-to-best" in pages["reviewer"][referred]
    assert "would have changed" not in pages["subject"][referred]

    table, pages, history = audited(
        tmp_path / "b.db", triage, worst_to_best="decline,refer,approve"
    )
    steps = {("decline", "refer"), ("decline", "approve"), ("refer", "approve")}
    before, after = as_worded(table, pages["subject"])
    assert ("refer", "approve") in set(zip(triage(before), triage(after), strict=True)) <= steps
    assert set(zip(history["decision"], history["new_decision"], strict=True)) <= steps


@pytest.mark.parametrize("ranked", ["decline,approve", "approve,refer,decline", "a,b,c"])
def test_a_ranking_that_cannot_be_meant_is_refused(tmp_path, ranked):
    with pytest.raises(ModelError, match="--worst-to-best"):
        audited(tmp_path / "a.db", triage, adverse="decline", worst_to_best=ranked)


def test_nobody_is_advised_where_nothing_says_which_decision_is_better(tmp_path):
    _, pages, history = audited(tmp_path / "a.db")
    assert set(history["decision"]) == {"approve", "decline"}
    assert not any("would have changed" in page for page in pages["subject"].values())
    assert all("--adverse" in page for page in pages["reviewer"].values())


def test_a_change_that_needs_digits_that_the_page_leaves_out_is_dropped(tmp_path):
    def thirds(x):
        return np.where(x["share"] == 2 / 3, "approve", "decline")

    table = pd.DataFrame({"share": [1 / 3, 2 / 3] * 20, "other": range(40)})
    auditor.add_model("m", thirds, table, adverse="decline", db=tmp_path / "a.db")
    auditor.run("m", table[:2], stock=0, db=tmp_path / "a.db")
    with open_database(tmp_path / "a.db") as database, database.reading() as connection:
        assert pd.read_sql("SELECT * FROM change_history", connection).empty


def test_what_method_1_suggested_is_kept_but_not_shown_to_the_person(tmp_path):
    (db := tmp_path / "old.db").write_bytes(gzip.decompress((FOLDER / "0002.db.gz").read_bytes()))
    auditor.upgrade_database(db=db)
    with open_database(db) as database, database.reading() as connection:
        history = pd.read_sql("SELECT * FROM change_history", connection)
        stored = pd.read_sql("SELECT * FROM changes", connection)
        declined = 2
        subject = prediction_html(connection, declined, Letterhead(), "subject")
        reviewer = prediction_html(connection, declined, Letterhead())
    assert sorted(history["new_value"]) == sorted(stored["value"]) and set(history["method"]) == {1}
    assert "instead of" not in subject and "would have changed" not in subject
    assert "instead of" in reviewer and "An earlier method found these" in reviewer


@pytest.mark.parametrize(
    ("low", "high", "step"),
    [(20_000, 900_000, 1000), (300, 850, 10), (1950, 2025, 1), (0.1, 0.9, 0.01), (-90, -10, 1)],
)
def test_round_values_are_as_coarse_as_the_range_allows(low, high, step):
    found = round_values(np.random.default_rng(0).uniform(low, high, 2000))
    assert len(found) > 30 and low <= found[0] and found[-1] <= high
    assert found / step == pytest.approx((found / step).round())
    assert max(len(str(each)) for each in found) <= 8
