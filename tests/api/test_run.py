import json
import os

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier

import auditor
from auditor.errors import IncompleteError, ModelError, NotFoundError, TableError, UsageError
from auditor.settings import Execution, Options, Settings
from tests.lender import FEATURES, applications, lender_model, pipeline, results, sql

NEW = applications(120, seed=1)
QUICK = {"sample": 6, "stock": 0}


def add(db, model=None, name="lender", **options):
    options = {"target": "outcome", "id": "id", "subject": "customer"} | options
    return auditor.add_model(name, model or lender_model(), applications(), db=db, **options)


def test_a_run_fills_the_five_views(lender):
    result = auditor.run("lender", NEW, sample=8, stock=1, db=lender)
    assert (result.status, result.audited, result.exit_status) == ("complete", 8, 0)
    stored = {view: pd.DataFrame(rows) for view, rows in results(lender, result.run_id).items()}

    decided = stored["prediction_history"]
    rows = NEW.set_index("id").loc[decided["record_id"], FEATURES]
    assert decided["decision"].tolist() == lender_model().predict(rows).tolist()
    assert decided["score"].tolist() == pytest.approx(
        lender_model().predict_proba(rows).max(axis=1)
    )
    assert decided["decision"].value_counts().tolist() == [4, 4]

    scores = stored["score_history"].set_index(["feature", "record_id"])
    assert scores.loc["housing", "value"].tolist() == rows["housing"].tolist()
    assert set(scores.loc["pets", ["sufficiency", "necessity", "effect"]].to_numpy().flat) == {0}
    cells = stored["agreement_history"].groupby(["explainer", "neighbourhood"]).size()
    assert cells.drop(["just_passed", "all_applicants"]).to_dict() == {
        ("shap", "perturb_outside"): 8,
        ("lime", "perturb_balanced"): 8,
        ("dice", "perturb_outside"): 8,
        **{(name, "standard"): 1 for name in ("shap", "lime", "dice")},
    }
    shap = stored["explanation_history"].query(
        "explainer == 'shap' and neighbourhood != 'standard'"
    )
    assert shap.groupby("record_id")["importance"].sum().tolist() == pytest.approx([1] * 8)


def test_the_sample_is_weighted_back_to_the_table(lender):
    auditor.run("lender", NEW, db=lender, **QUICK)
    weights = (
        sql(lender, "SELECT decision, weight FROM prediction_history").groupby("decision").sum()
    )
    decided = pd.Series(lender_model().predict(NEW[FEATURES])).value_counts()
    assert weights["weight"].to_dict() == pytest.approx(decided.to_dict())


def test_stored_rules_count_the_reference_as_they_say(lender):
    auditor.run("lender", NEW, db=lender, **QUICK)
    reference = applications()
    decisions = lender_model().predict(reference[FEATURES])
    terms = sql(lender, "SELECT * FROM rule_conditions").groupby(["prediction_id", "rank"])
    rules = sql(
        lender, "SELECT r.*, decision FROM rules r JOIN predictions p ON p.id = prediction_id"
    )
    assert len(rules) > 5
    for rule in rules.to_dict("records"):
        met = np.ones(len(reference), bool)
        for term in terms.get_group((rule["prediction_id"], rule["rank"])).itertuples():
            column = reference[term.feature]
            if pd.notna(term.low) or pd.notna(term.high):
                met &= column.between(
                    np.nan_to_num(term.low, nan=-1e9), np.nan_to_num(term.high, nan=1e9)
                )
            else:
                met &= column.isna() if pd.isna(term.value) else column == term.value
        same = decisions == rule["decision"]
        assert ((met & same).sum(), (met & ~same).sum()) == (
            rule["same_count"],
            rule["other_count"],
        )


def test_results_depend_on_neither_order_nor_company(sqlite):
    add(sqlite)
    odd = NEW.assign(region=NEW["region"].mask(NEW.index % 2 == 0, NEW["id"]))
    first = results(sqlite, auditor.run("lender", odd, db=sqlite, **QUICK).run_id)
    reordered = auditor.run("lender", odd.iloc[::-1, ::-1], db=sqlite, **QUICK)
    assert reordered.run_id == 2
    assert results(sqlite, 2) == first

    record = first["prediction_history"][-1]["record_id"]
    alone = results(sqlite, auditor.run("lender", odd, only=record, stock=0, db=sqlite).run_id)
    assert alone == {v: [r for r in rows if r["record_id"] == record] for v, rows in first.items()}
    assert results(sqlite, auditor.run("lender", odd, seed=1, db=sqlite, **QUICK).run_id) != first


def test_both_databases_hold_the_same(sqlite, postgres):
    both = [sqlite, postgres.new_database()]
    for db in both:
        add(db)
        auditor.run("lender", NEW, seed=2**63 - 1, db=db, **QUICK)
    assert results(both[0], 1) == results(both[1], 1)


def test_two_workers_give_what_one_gives(sqlite):
    for jobs in (1, 2):
        add(sqlite, name=f"m{jobs}")
        auditor.run(f"m{jobs}", NEW, jobs=jobs, db=sqlite, **QUICK)
    assert results(sqlite, 1) == results(sqlite, 2)


def test_a_run_whose_worker_died_is_taken_up_by_the_same_call(sqlite, tmp_path):
    parent, marker = os.getpid(), tmp_path / "killed"

    class Fatal:
        name = "fatal"

        def explain(self, *_):
            if os.getpid() != parent and not marker.exists():
                marker.touch()
                os.kill(os.getpid(), 9)
            return {"income": 1.0}

    add(sqlite)
    options = {"sample": 3, "stock": 0, "jobs": 2, "explainers": [Fatal()], "db": sqlite}
    with pytest.raises(IncompleteError, match="A worker died"):
        auditor.run("lender", NEW, **options)
    result = auditor.run("lender", NEW, **options | {"jobs": 1})
    assert (result.run_id, result.status, result.audited) == (1, "complete", 3)


def test_a_dask_cluster_gives_the_same_though_a_worker_is_killed(sqlite, tmp_path):
    from distributed import LocalCluster

    class Fatal:
        """Kills the first worker that meets the fourth row."""

        name, marker = "fatal", tmp_path / "killed"

        def explain(self, row, neighbourhood, predict, rng):

            in_worker = os.getpid() != parent
            if in_worker and row["income"].item() == income and not self.marker.exists():
                self.marker.touch()
                os.kill(os.getpid(), 9)
            return {"income": 1.0}

    parent, income = os.getpid(), NEW["income"][3].item()
    options = {"only": NEW["id"][:8], "stock": 0, "explainers": [Fatal()], "db": sqlite}
    for name in ("here", "there"):
        add(sqlite, name=name)
    auditor.run("here", NEW, **options)
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        auditor.run("there", NEW, scheduler=cluster.scheduler_address, **options)
    assert Fatal.marker.exists()
    assert results(sqlite, 2) == results(sqlite, 1)


@pytest.mark.parametrize("inside", [False, True], ids=["given", "held in the estimator"])
def test_the_stored_decision_is_the_deployed_one_on_every_row(sqlite, inside):
    train = applications()
    held = FixedThresholdClassifier(LogisticRegression(), threshold=0.2, pos_label="declined")
    if inside:
        add(sqlite, pipeline(held).fit(train[FEATURES], train["outcome"]))
    else:
        add(sqlite, positive="declined", threshold=0.2)
    auditor.run("lender", NEW.head(30), stock=0, precision=0.2, db=sqlite)
    stored = sql(sqlite, "SELECT decision, score FROM prediction_history ORDER BY record_id")
    risk = lender_model().predict_proba(NEW.head(30)[FEATURES])[:, 1]
    assert stored["score"].tolist() == pytest.approx(risk)
    assert (stored["decision"] == "declined").tolist() == (risk >= 0.2).tolist()


def test_a_function_that_gives_three_labels_and_no_score(sqlite):
    def bands(rows):
        return np.select([rows["income"] < 40, rows["debt"] < 20], ["low", "safe"], "risky")

    add(sqlite, bands)
    result = auditor.run("lender", NEW, db=sqlite, **QUICK)
    first = result.drivers.groupby("decision")["feature"].first().to_dict()
    assert (first["low"], sorted(first)) == ("income", ["low", "risky", "safe"])
    with pytest.raises(UsageError, match="labels only"):
        auditor.run("lender", NEW, output="score", db=sqlite)


def test_explaining_the_score_adds_up_to_the_score(sqlite):
    add(sqlite)
    auditor.run("lender", NEW, only="A1-0000", stock=0, output="score", db=sqlite)
    background = auditor.neighbourhood("lender", "A1-0000", db=sqlite)
    own = lender_model().predict_proba(NEW.head(1)[FEATURES])[0]
    others = lender_model().predict_proba(background[FEATURES])[:, own.argmax()]
    total = sql(sqlite, "SELECT sum(importance) FROM explanation_history WHERE explainer = 'shap'")
    assert total.iloc[0, 0] == pytest.approx(own.max() - others.mean())


def test_a_rejected_row_is_recorded_and_the_run_goes_on(lender):
    table = NEW.head(40).assign(income=NEW["income"].mask(NEW.index == 7, np.inf))
    result = auditor.run("lender", table, db=lender, **QUICK)
    assert (result.audited, result.failed, result.exit_status) == (6, 1, 3)
    failed = sql(lender, "SELECT record_id, failure FROM predictions WHERE failure IS NOT NULL")
    assert failed["record_id"].tolist() == ["A1-0007"]
    assert "infinity" in failed["failure"][0]


def test_reference_rows_that_the_model_rejects_are_left_out(sqlite):
    complete = applications().dropna()
    model = LogisticRegression().fit(complete[["debt", "years"]], complete["outcome"])
    assert add(sqlite, model).profile.rejected == 400 - len(complete)
    assert auditor.run("lender", NEW.dropna(), db=sqlite, **QUICK).failed == 0


def test_ids_and_names_that_a_pipeline_drops_are_not_stored(sqlite):
    train = applications().assign(name=lambda table: "Applicant " + table["id"])
    model = pipeline(HistGradientBoostingClassifier(max_iter=5)).fit(train, train["outcome"])
    auditor.add_model("m", model, train, id="id", subject="customer", target="outcome", db=sqlite)
    assert sql(sqlite, "SELECT name FROM dataset_columns")["name"].tolist() == [
        *FEATURES,
        "outcome",
    ]
    assert auditor.run("m", NEW, db=sqlite, **QUICK).audited == 6


def test_a_large_reference_is_stored_whole_and_used_in_part(sqlite, monkeypatch):
    monkeypatch.setattr("auditor.models.reference.MOST_WORKING_ROWS", 100)
    profile = add(sqlite).profile
    assert profile.rows == 400
    assert 100 < sum(profile.decisions) < 115
    richest = applications().nlargest(1, "income")
    auditor.run("lender", richest, stock=0, db=sqlite)
    assert sql(sqlite, "SELECT oddity FROM scores WHERE feature = 'income'").iloc[0, 0] is None


@pytest.mark.parametrize(
    ("table", "options", "error", "cause"),
    [
        (NEW.drop(columns="debt"), {}, TableError, "debt"),
        (NEW.head(0), {}, TableError, "no rows|empty"),
        (NEW.assign(income=np.inf), {}, ModelError, "infinity"),
        (NEW.assign(id=None), {}, TableError, "no id"),
        (NEW, {"only": "nobody"}, NotFoundError, "with that id"),
        (NEW, {"only": ["A1-0001", "nobody"]}, NotFoundError, "id number 2 of those"),
        (NEW, {"precision": 0}, UsageError, "precision"),
        (NEW, {"sampel": 3}, UsageError, "sampel"),
        (NEW, {"segment": "age"}, TableError, "age"),
    ],
)
def test_bad_input_names_its_cause_and_writes_nothing(sqlite, table, options, error, cause):
    add(sqlite)
    with pytest.raises(error, match=cause):
        auditor.run("lender", table, db=sqlite, **options)
    assert sql(sqlite, "SELECT * FROM runs").empty


def test_versions_count_up_and_are_never_replaced(db):
    assert [add(db).version for _ in range(2)] == ["1", "1"]
    assert add(db, adverse="declined").version == "2"
    with pytest.raises(UsageError, match="already stored"):
        add(db, version="2")
    assert auditor.list_models(db=db)["version"].tolist() == ["1", "2"]
    assert len(sql(db, "SELECT * FROM datasets")) == 1


def test_a_model_whose_answers_have_changed_is_refused(sqlite, tmp_path):
    limit = tmp_path / "limit"
    limit.write_text("50")
    add(sqlite, lambda rows: rows["income"] > float(limit.read_text()))
    limit.write_text("45")
    with pytest.raises(ModelError, match="no longer answers"):
        auditor.run("lender", NEW, db=sqlite)


def test_a_pickle_in_a_shared_database_runs_only_after_trust(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("AUDITOR_CONFIG_DIR", str(tmp_path / "own"))
    joblib.dump(lender_model(), "model.joblib")
    applications().to_csv("train.csv", index=False)
    adding = ["model", "add", "m", "model.joblib", "--reference", "train.csv", "--id", "id"]
    assert "--trust" in cli(*adding, status=2).stderr
    assert not (tmp_path / "auditor.db").exists()
    cli(*adding, "--trust")

    monkeypatch.setenv("AUDITOR_CONFIG_DIR", str(tmp_path / "colleague"))
    running = ["run", "m", "train.csv", "--only", "A0-0003", "--stock", 0, "--json"]
    assert "--trust" in cli(*running, status=2).stderr
    assert json.loads(cli(*running, "--trust").stdout)["audited"] == 1
    monkeypatch.setenv("AUDITOR_CONFIG_DIR", str(tmp_path / "reader"))
    assert cli("report", "prediction", "m", "A0-0003", "-o", "a.html").stdout == "a.html\n"


def test_the_typed_keywords_are_the_settings():
    assert set(Options.__annotations__) == {*Settings.model_fields, *Execution.model_fields}
