"""That what method 2 measures reaches the database whole, and the right way round."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import auditor
from auditor.errors import UsageError
from auditor.method.neighbourhoods import Neighbourhood
from auditor.method.space import RECOMPUTED
from auditor.store.blobs import pack_neighbourhood, unpack_neighbourhood
from tests.lender import FEATURES, applications, lender_model, pipeline, sql
from tests.scheduling.jobs import QUICK, add_lender

NEW = applications(6, seed=1)


def points():
    """The model's own terms, which work toward its last class, `declined`."""
    encoder, linear = lender_model()
    average = encoder.transform(applications()[FEATURES]).mean(axis=0)
    terms = (encoder.transform(NEW[FEATURES]) - average) * linear.coef_
    return pd.DataFrame(terms, columns=encoder.get_feature_names_out())


def test_influence_has_the_sign_and_side_of_the_models_points(lender):
    auditor.run("lender", NEW, **QUICK, db=lender)
    scores = auditor.history("scores", db=lender)
    income = scores[scores["feature"] == "income"].astype({"value": float})
    clear = income[(income["value"] - 50).abs() > 8]
    works_toward = (clear["value"] > 50) == (clear["decision"] == "approved")
    assert len(clear) > 1 and (clear["influence"] > 0).equals(works_toward)
    sides = np.where(clear["decision"] == "approved", "high", "low")[works_toward]
    assert clear["side"][works_toward].tolist() == sides.tolist()
    assert scores.eval("influence_low <= influence <= influence_high").all()
    found = auditor.history(side="high", min_influence=0.2, db=lender)
    assert len(found) == len(scores.query("side == 'high' and influence >= 0.2")) > 0
    ignored = sql(lender, "SELECT DISTINCT feature FROM scores WHERE ignored")
    assert ignored["feature"].tolist() == ["pets"]


@pytest.mark.parametrize(
    ("positive", "named", "toward"),
    [
        (None, None, "declined"),
        ("approved", None, "approved"),
        ("approved", "declined", "declined"),
    ],
)
def test_attributions_point_to_the_named_the_positive_or_the_last_class(
    sqlite, positive, named, toward
):
    auditor.add_model("m", lender_model(), applications(), id="id", positive=positive, db=sqlite)
    given = {"firm": points().assign(id=NEW["id"])}
    auditor.run("m", NEW, explanations=given, explanations_class=named, **QUICK, db=sqlite)

    stored = auditor.history("explanations", explainer="firm", db=sqlite)
    turn = np.where(stored["decision"] == toward, 1, -1)
    assert set(turn) == {1, -1}
    assert stored["contribution"].equals(turn * stored["importance"])
    tau = auditor.history("agreement", explainer="firm", db=sqlite)["tau_influence"].mean()
    assert tau > 0.7 if toward == "declined" else tau < -0.7
    for record in stored.groupby("decision")["record_id"].first():
        assert auditor.replay("m", record, db=sqlite).differences == []


def test_a_layer_for_each_class_points_to_that_class(sqlite):
    import shap

    add_lender(sqlite)
    layers = shap.Explanation(np.dstack([-points(), points()]), feature_names=list(points()))
    auditor.run("lender", NEW, explanations={"firm": layers}, **QUICK, db=sqlite)
    assert auditor.history(explainer="firm", db=sqlite)["tau_influence"].mean() > 0.7


def test_a_class_that_the_model_lacks_is_refused(sqlite):
    add_lender(sqlite)
    with pytest.raises(UsageError, match="the classes are approved and declined"):
        auditor.run("lender", NEW, explanations_class=1, **QUICK, db=sqlite)


def test_reasons_that_the_model_ignores_reverse_nothing(sqlite):
    add_lender(sqlite)
    sent = pd.DataFrame({"id": NEW["id"][:3], "reason": "pets"})
    auditor.run("lender", NEW, reasons=sent, **QUICK, db=sqlite)
    stored = sql(sqlite, "SELECT * FROM predictions ORDER BY record_id")
    assert stored["sent_reversal_4"].fillna(-1).tolist() == [0, 0, 0, -1, -1, -1]
    assert stored["reversal_2"].mean() > 0.5


def test_only_joint_draws_keep_features_together_and_neither_is_the_others_baseline(sqlite):
    table = applications()[FEATURES].eval("debt = 30 * (housing == 'own') + pets")
    model = pipeline(LogisticRegression()).fit(table, applications()["outcome"])
    auditor.add_model("m", model, table, db=sqlite)
    impossible, odd = {}, table[:1].assign(housing="own", debt=0)
    for draws in ("joint", "independent"):
        run = auditor.study("m", odd, draws=draws, **QUICK, db=sqlite).run_id
        rows = auditor.neighbourhood("m", 0, "random", run=run, db=sqlite)
        impossible[draws] = ((rows["debt"] >= 30) != (rows["housing"] == "own")).mean()
    assert impossible["joint"] == 0 < impossible["independent"]
    with pytest.raises(UsageError, match="its draws is independent, not joint"):
        auditor.run("m", table[:2], baseline=run, **QUICK, db=sqlite)


def test_a_stored_neighbourhood_tells_a_recomputed_value_from_the_rows_own():
    row = np.array([3, 0, 7], np.int32)
    rows = np.array([[3, 1, RECOMPUTED], [0, 0, 7], [2**20, 0, 0]], np.int32)
    inside = np.array([True, False, True])
    found = unpack_neighbourhood(pack_neighbourhood(Neighbourhood("n", rows, inside), row), row)
    assert [each.tolist() for each in found] == [rows.tolist(), inside.tolist()]


def test_a_derived_column_is_recomputed_in_stored_neighbourhoods_and_replays(sqlite):
    table = applications()[["income", "debt", "pets"]].eval("burden = debt / income")
    model = LogisticRegression().fit(table, applications()["outcome"])
    auditor.add_model("m", model, table, db=sqlite)
    auditor.run("m", table[:1], **QUICK, db=sqlite)
    rows = auditor.neighbourhood("m", 0, db=sqlite)
    assert rows["burden"].nunique() > 10
    assert rows["burden"].to_numpy() == pytest.approx(rows["debt"] / rows["income"])
    assert auditor.replay("m", 0, db=sqlite).differences == []
