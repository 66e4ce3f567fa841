import json
import re
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from pypdf import PdfReader
from sklearn.linear_model import LogisticRegression

import auditor
from auditor.errors import ModelError
from tests.lender import FEATURES, applications, lender_model, pipeline, sql

QUICK = {"stock": 0, "precision": 0.1, "max_strength": 1}
TABLE = applications(300, seed=1)


@cache
def leaning_model():
    """Trained on labels that hang on debt."""
    table = applications()
    labels = np.where(table["income"] - 4 * table["debt"] > -40, "approved", "declined")
    return pipeline(LogisticRegression()).fit(table[FEATURES], labels)


def add(db, model, reference=None, **options):
    reference = applications() if reference is None else reference
    auditor.add_model("lender", model, reference, target="outcome", id="id", db=db, **options)


def flipped(table=TABLE):
    return table[
        lender_model().predict(table[FEATURES]) != leaning_model().predict(table[FEATURES])
    ]


@pytest.fixture(scope="module")
def versions(tmp_path_factory):
    """Two versions with a run each on one table, and another seed of the first."""
    db = f"sqlite:///{tmp_path_factory.mktemp('compare') / 'audits.db'}"
    add(db, lender_model())
    add(db, leaning_model())
    for model, seed in (("lender@1", 1), ("lender@1", 0), ("lender@2", 0)):
        auditor.run(model, TABLE, sample=40, seed=seed, db=db, **QUICK)
    return db


@pytest.fixture
def distrust(monkeypatch, tmp_path):
    """From here on, as a user who may load neither model."""
    return lambda: monkeypatch.setenv("AUDITOR_CONFIG_DIR", str(tmp_path / "stranger"))


def test_a_table_gives_every_flip_and_nothing_is_stored(db):
    add(db, lender_model())
    add(db, leaning_model())
    found = auditor.compare("lender@1", "lender@2", TABLE, sample=20, db=db)
    assert found.flips.records["record_id"].tolist() == flipped()["id"].tolist()
    assert found.flips.records["after"].tolist() == list(leaning_model().predict(flipped()))
    assert found.flips.exact and found.flips.share.value == pytest.approx(len(flipped()) / 300)
    assert found.moved.iloc[0]["feature"] == "debt" and found.moved.iloc[0]["change"] > 0
    assert found.moved["change"].abs().is_monotonic_decreasing
    assert sql(db, "SELECT * FROM runs").empty


def test_without_a_table_one_runs_sample_is_given_to_the_other_version(versions):
    found = auditor.compare("lender@1", "lender@2", db=versions)
    sampled = sql(versions, "SELECT record_id FROM predictions WHERE run_id = 2")["record_id"]
    assert set(found.flips.records["record_id"]) == set(sampled) & set(flipped()["id"])
    assert found.flips.share.low < len(flipped()) / 300 < found.flips.share.high
    assert (found.flips.rows, found.flips.exact, found.notes) == (40, False, [])
    stored = sql(
        versions,
        "SELECT SUM(ABS(influence) * weight) / SUM(weight) FROM scores JOIN predictions "
        "ON id = prediction_id WHERE run_id = 2 AND feature = 'debt'",
    )
    assert found.moved.iloc[0]["before"] == pytest.approx(stored.iloc[0, 0])


@pytest.mark.parametrize("options", [{}, {"runs": (1, 2)}, {"table": TABLE, "sample": 10}])
def test_a_version_compared_with_itself_shows_nothing(versions, options):
    found = auditor.compare("lender@1", "lender@1", db=versions, **options)
    assert not found.changed
    assert found.flips.rows > 1 and len(found.scores) >= 10


def test_two_samples_of_one_table_that_share_no_row_show_nothing(sqlite):
    add(sqlite, lender_model())
    for seed in (1, 2):
        auditor.run("lender", TABLE, sample=2, seed=seed, db=sqlite, **QUICK)
    found = auditor.compare("lender", "lender", runs=(1, 2), db=sqlite)
    assert not found.changed and "on the 0 rows" in found.basis
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["scores"] == []


def test_the_database_alone_still_answers(versions, distrust):
    distrust()
    found = auditor.compare("lender@1", "lender@2", db=versions)
    assert "--trust" in found.notes[0]
    assert set(found.flips.records["record_id"]) <= set(flipped()["id"])
    assert found.flips.share.low < len(flipped()) / 300 < found.flips.share.high
    assert found.moved.set_index("feature").loc["debt", "change"] > 0 and found.rules
    with pytest.raises(ModelError, match="--trust"):
        auditor.compare("lender@1", "lender@2", TABLE, db=versions)


def test_a_rule_is_lost_where_the_new_version_breaks_it(versions):
    forth, back = (
        auditor.compare(*pair, TABLE, sample=2, db=versions).rules
        for pair in (("lender@1", "lender@2"), ("lender@2", "lender@1"))
    )
    lost = next(r for r in forth if r.change == "lost" and " and " not in r.conditions)
    edge = re.fullmatch(r"income is at least ([\d.]+)", lost.conditions)[1]
    met = applications().query(f"income >= {edge}")
    for counts, model in ((lost.before, lender_model()), (lost.after, leaning_model())):
        assert counts.met == len(met)
        assert counts.followed == (model.predict(met[FEATURES]) == lost.decision).sum()
    assert replace(lost, change="gained", before=lost.after, after=lost.before) in back


def test_an_edge_that_shifts_flips_decisions_but_changes_no_rule(sqlite):
    for cut in (45, 55):
        add(sqlite, lambda rows, cut=cut: np.where(rows["income"] > cut, "approved", "declined"))
    found = auditor.compare("lender@1", "lender@2", TABLE, sample=4, db=sqlite)
    assert found.flips.count == TABLE["income"].between(45, 55, inclusive="right").sum()
    assert found.rules == []


def test_a_new_input_is_compared_from_the_run_that_holds_it(sqlite):
    def by_income(rows):
        return np.where(rows["income"] > 45, "approved", "declined")

    def by_debt(rows):
        return np.where(rows["debt"] < 20, "approved", "declined")

    add(sqlite, by_income, applications()[["id", "outcome", "income", "years"]])
    add(sqlite, by_debt, applications()[["id", "outcome", "income", "years", "debt"]])
    for version in ("lender@1", "lender@2"):
        auditor.run(version, TABLE, sample=12, db=sqlite, **QUICK)
    found = auditor.compare("lender@1", "lender@2", db=sqlite)
    assert (found.before, found.after, found.flips.rows) == ("lender@1", "lender@2", 12)
    changes = found.moved.set_index("feature")["change"].to_dict()
    assert changes == pytest.approx({"debt": 1, "income": -1}, abs=0.05)
    assert "Only lender@2 takes debt" in found.notes[0]


def test_periods_are_told_apart_by_when_their_rows_were_decided(sqlite):
    add(sqlite, lender_model())
    march = applications(200, seed=2).assign(income=lambda rows: rows["income"] - 35)
    for table, day in ((TABLE, "2026-02-28 23:30"), (march, "2026-03-01")):
        auditor.run("lender", table.assign(at=day), decided_at="at", sample=30, db=sqlite, **QUICK)
    found = auditor.compare("lender", "lender", periods=("2026-02", "2026-03..2026-04"), db=sqlite)
    shares = found.decisions.set_index("decision").loc["declined"].tolist()
    truth = [(lender_model().predict(t[FEATURES]) == "declined").mean() for t in (TABLE, march)]
    assert shares == pytest.approx(truth)
    assert found.flips is None and "income" in found.moved["feature"].tolist()
    by_run = auditor.compare("lender", "lender", runs=(1, 2), db=sqlite)
    assert by_run.scores.equals(found.scores)
    assert "No flips can be counted" in by_run._repr_html_()


def test_terminal_json_pdf_and_notebook_say_the_same(versions, cli):
    arguments = ["compare", "lender@1", "lender@2", "--db", versions]
    told = json.loads(cli(*arguments, "--json", "-o", "changes.pdf").stdout)
    assert told["changed"] and told["flips"]["count"] == len(told["flips"]["records"])
    page = " ".join(PdfReader("changes.pdf").pages[0].extract_text().split())
    notebook = auditor.compare("lender@1", "lender@2", db=versions)._repr_html_()
    for text in (cli(*arguments).stdout, page, notebook):
        assert [sentence for sentence in told["conclusion"] if sentence not in text] == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["lender@9"], "no version '9'"),
        (["lender@2", "--runs", 3, 3], "Run 3 is not a run of lender@1"),
        (["lender@2", "t.csv", "--runs", 1, 3], "only one of them"),
        (["lender@2", "--sample", 5], "only where a table is given"),
        (["lender@1", "--periods", "2026-13", "2026"], "not '2026-13'"),
        (["lender@1", "--periods", "1999", "2026"], "no audited decision in 1999"),
        (["lender@2", "-o", "changes.txt"], "must end in .pdf or .html"),
    ],
)
def test_bad_usage_is_one_sentence(versions, cli, arguments, cause):
    assert cause in cli("compare", "lender@1", *arguments, "--db", versions, status=2).stderr
