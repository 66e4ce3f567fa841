import numpy as np
import pandas as pd
import pytest

import auditor
from auditor.data.attributions import read_attributions
from auditor.data.features import FeatureSpec
from auditor.errors import TableError, UsageError
from tests.lender import FEATURES, applications, lender_model, sql
from tests.scheduling.jobs import QUICK, add_lender

NEW = applications(30, seed=1)


def true_attributions():
    """A linear model's own terms, by encoded column."""
    encoder, linear = lender_model()
    centred = encoder.transform(NEW[FEATURES]) - encoder.transform(applications()[FEATURES]).mean(
        axis=0
    )
    return pd.DataFrame(centred * linear.coef_, columns=encoder.get_feature_names_out())


@pytest.fixture(scope="module")
def studied(tmp_path_factory):
    db = f"sqlite:///{tmp_path_factory.mktemp('study') / 'audits.db'}"
    auditor.add_model("lender", lender_model(), applications(), id="id", db=db)
    true = true_attributions()
    shuffled = pd.DataFrame(np.random.default_rng(0).permuted(true, axis=1), columns=true.columns)
    given = {"true": true.assign(id=NEW["id"]), "shuffled": shuffled.assign(id=NEW["id"])}
    return db, auditor.study("lender", NEW, stock=0, explanations=given, db=db)


def test_a_study_computes_the_whole_grid(studied):
    db, result = studied
    cells = result.agreement[result.agreement["neighbourhood"] != "standard"]
    assert cells.groupby("explainer").size().to_dict() == {"shap": 12, "lime": 8, "dice": 2}
    assert len(sql(db, "SELECT DISTINCT name FROM neighbourhoods")) == 12
    sizes = sql(db, "SELECT DISTINCT group_size FROM agreement_history WHERE explainer = 'true'")
    assert sorted(sizes["group_size"]) == [1, 2, 3, 4]
    assert sql(db, "SELECT avg(ceiling_sufficiency) FROM predictions").iloc[0, 0] > 0.85
    stability = sql(db, "SELECT stability FROM explanations WHERE stability IS NOT NULL")
    assert 200 < len(stability) <= 22 * 10  # An explanation that is all ties has none.
    assert 0.6 < stability["stability"].mean() < 1


def test_a_shuffled_explanation_ranks_below_a_true_one(studied):
    _, result = studied
    tau = result.agreement.groupby("explainer")["tau_influence"].max()
    assert tau["true"] > tau["shuffled"] + 0.5
    assert "shuffled" not in next(
        f.evidence for f in result.findings if f.check_name == "recommendation"
    )


def test_later_runs_also_compute_the_winner(studied):
    db, _ = studied
    assert len(sql(db, "SELECT * FROM winners")) == 1
    sql(db, "UPDATE winners SET explainer = 'lime', neighbourhood = 'random_balanced'")
    later = auditor.run("lender", NEW, sample=2, stock=0, db=db).agreement
    assert sorted(later[later["explainer"] == "lime"]["neighbourhood"]) == [
        "perturb_balanced",
        "random_balanced",
    ]


def test_the_recommendation_is_the_best_cell(studied):
    _, result = studied
    winners = next(
        f.figures["winners"] for f in result.findings if f.check_name == "recommendation"
    )
    means = result.agreement.set_index(["explainer", "neighbourhood"])
    assert list(map(tuple, winners)) == [means["tau_influence"].idxmax()]


def test_long_wide_and_shap_attributions_are_read_alike():
    import shap

    features = [FeatureSpec(name=name, columns=(name,)) for name in FEATURES]
    wide = true_attributions()
    expected = wide.filter(like="housing").sum(axis=1).tolist()
    explanation = shap.Explanation(wide.to_numpy(), feature_names=list(wide))
    wide = wide.assign(ID=NEW["id"])
    long = wide.melt("ID", var_name="Feature")
    for source in (wide, long, explanation):
        found = read_attributions(source, features, "id", ["a", "b"])
        assert found["housing"].tolist() == pytest.approx(expected)
        assert found["pets"].isna().all()
    with pytest.raises(TableError, match="'height'"):
        read_attributions(long.replace("pipeline__debt", "height"), features, "id", [])


def test_a_shap_explanation_gives_the_layer_of_each_rows_decision(lender):
    import shap

    values = np.zeros((3, 6, 2))
    values[:, 0] = [1, 2]
    given = {"firm": shap.Explanation(values, feature_names=FEATURES)}
    auditor.run("lender", NEW.head(3), stock=0, explanations=given, db=lender)
    query = """SELECT importance FROM explanation_history
               WHERE explainer = 'firm' AND feature = 'income' ORDER BY record_id"""
    declined = lender_model().predict(NEW.head(3)[FEATURES]) == "declined"
    assert sql(lender, query)["importance"].tolist() == (1 + declined).tolist()
    with pytest.raises(TableError, match="explains 3 rows"):
        auditor.run("lender", NEW, explanations=given, db=lender)


class Occlusion:
    name = "occlusion"

    def explain(self, row, neighbourhood, predict, rng):
        base = predict(neighbourhood).mean()
        return {
            name: predict(neighbourhood.assign(**{name: row[name].item()})).mean() - base
            for name in row
        }


class RealRows:
    name = "real"

    def candidates(self, row, reference, count, rng):
        return reference.sample(count, replace=True, random_state=rng)


def test_an_explainer_and_a_neighbourhood_can_be_plugged_in(lender):
    plugins = {"explainers": [Occlusion()], "neighbourhoods": [RealRows()]}
    result = auditor.run("lender", NEW, only="A1-0002", stock=0, db=lender, **plugins)
    assert result.agreement.set_index("explainer")["tau_sufficiency"]["occlusion"] > 0.4
    rows = auditor.neighbourhood("lender", "A1-0002", "real_outside", db=lender)
    assert len(rows.merge(applications())) == len(rows) > 50
    with pytest.raises(UsageError, match="'shap' is taken"):
        auditor.run("lender", NEW, explanations={"shap": NEW}, db=lender)


class Reversed(Occlusion):
    def explain(self, *arguments):
        return {name: -value for name, value in super().explain(*arguments).items()}


class FirstRows(RealRows):
    def candidates(self, row, reference, count, rng):
        return reference.head(count)


def test_an_edited_plug_in_begins_a_new_run(sqlite):
    add_lender(sqlite)

    def run_with(explainer, neighbourhood):
        plugins = {"explainers": [explainer()], "neighbourhoods": [neighbourhood()]}
        return auditor.run("lender", NEW, sample=1, **QUICK, **plugins, db=sqlite).run_id

    tried = [(Occlusion, RealRows)] * 2 + [(Reversed, RealRows), (Occlusion, FirstRows)]
    assert [run_with(*each) for each in tried] == [1, 1, 2, 3]


def test_a_stored_neighbourhood_comes_back_as_the_model_saw_it(lender, cli):
    table = NEW.head(1).assign(region="NA", income=1234.5, years=np.nan)
    auditor.run("lender", table, stock=0, db=lender)
    rows = auditor.neighbourhood("lender", "A1-0000", "perturb_balanced", db=lender)
    assert rows["inside"].value_counts().tolist() == [100, 100]
    assert (
        rows["inside"].tolist() == (lender_model().predict(rows[FEATURES]) == "approved").tolist()
    )
    assert set(rows["income"]) - set(applications()["income"]) == {1234.5}
    cli("neighbourhood", "lender", "A1-0000", "perturb_balanced", "-o", "n.csv", "--db", lender)
    assert pd.read_csv("n.csv")["income"].tolist() == rows["income"].tolist()


def test_known_logic_gives_the_known_sets_when_stored(sqlite):
    coins = pd.DataFrame(np.random.default_rng(0).integers(2, size=(400, 4)), columns=list("abcd"))
    auditor.add_model("and", lambda rows: rows["a"] & rows["b"], coins, db=sqlite)
    auditor.run("and", pd.DataFrame([dict.fromkeys("abcd", 1)]), stock=0, locality=1, db=sqlite)
    found = dict(sql(sqlite, "SELECT kind, features FROM feature_sets").to_numpy())
    assert found["sufficient"] in ('["a","b"]', '["b","a"]')
    assert found["necessary"] in ('["a"]', '["b"]')
