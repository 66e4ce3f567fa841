"""Every command refuses an ambiguous table, and takes the options that settle it."""

import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

import auditor
from auditor.errors import TableError
from tests.scheduling.jobs import QUICK, Nightly

CLEAN = pd.DataFrame(
    {
        "id": [f"A{row}" for row in range(40)],
        "amount": range(1000, 41000, 1000),
        "day": pd.to_datetime([f"2024-02-{row % 12 + 1}" for row in range(40)]),
        "outcome": ["low"] * 10 + ["high"] * 30,
    }
)
WRITTEN = CLEAN.assign(amount=[f"{row}.000" for row in range(1, 41)]).to_csv(
    sep=";", index=False, date_format="%d/%m/%Y"
)
STATED = {"decimal": ",", "date_format": "%d/%m/%Y"}


@pytest.fixture
def table(tmp_path, sqlite):
    columns = make_column_transformer(("passthrough", ["amount"]))
    model = make_pipeline(columns, DecisionTreeClassifier())
    model.fit(CLEAN[["amount", "day"]], CLEAN["outcome"])
    path = tmp_path / "table.csv"
    path.write_text(WRITTEN)
    with pytest.raises(TableError, match="--decimal"):
        auditor.add_model("lender", model, path, id="id", db=sqlite)
    stored = auditor.add_model("lender", model, path, id="id", db=sqlite, **STATED)
    assert stored.profile.decisions == [30, 10]
    return path


@pytest.mark.parametrize(
    ("command", "printed"),
    [
        ("features init TABLE --id id", "features.toml"),
        ("rules TABLE --target outcome --id id --only A20", "A20 is high"),
        ("rules TABLE --model lender --only A20", "A20 is high"),
        ("compare lender lender TABLE --sample 2", "on 40 rows"),
    ],
)
def test_commands_take_the_options(table, sqlite, cli, command, printed):
    arguments = ["--db", sqlite, *(table if word == "TABLE" else word for word in command.split())]
    assert "--decimal" in cli(*arguments, status=2).output
    assert "--date-format" in cli(*arguments, "--decimal", ",", status=2).output
    assert printed in cli(*arguments, "--decimal", ",", "--date-format", "%d/%m/%Y").output


def test_a_run_and_its_explanations_are_read_as_stated_and_known_by_it(table, sqlite, tmp_path):
    shap = tmp_path / "shap.csv"
    shap.write_text("id;amount;day\nA20;1,250;0\n")

    def run(table, **options):
        return auditor.run("lender", table, only="A20", db=sqlite, **QUICK, **options).run_id

    with pytest.raises(TableError, match=r"shap\.csv.* --decimal"):
        run(CLEAN, explanations={"firm": shap})
    first = run(table, explanations={"firm": shap}, **STATED)
    assert run(table, explanations={"firm": shap}, **STATED) == first
    importances = auditor.history("explanations", run=first, db=sqlite).query("explainer == 'firm'")
    assert importances["importance"].max() == 1.25
    assert run(CLEAN) != run(CLEAN, decimal=",")
    run(table, **STATED | {"decimal": "."})
    decisions = auditor.history("predictions", db=sqlite)["decision"]
    assert sorted(decisions) == ["high", "high", "high", "low"]


def test_a_job_file_takes_the_options(table, sqlite, tmp_path):
    job = Nightly(tmp_path / "job", sqlite, run={"sample": 2, "decided_at": "day", **STATED})
    (job.folder / "in" / "february.csv").write_text(WRITTEN)
    job()
    found = auditor.history("predictions", db=sqlite)
    assert sorted(found["decision"]) == ["high", "low"]
    assert {time.month for time in found["decided_at"]} == {2}
