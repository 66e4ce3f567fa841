"""A number that `history` gives, as NumPy holds it, can be handed to any other call."""

import numpy as np

import auditor
from tests.lender import applications, lender_model


def test_numpy_integers_name_runs_findings_decisions_and_holds(sqlite, tmp_path):
    quick, db = {"stock": 0, "precision": 0.2}, {"db": sqlite}
    table, one = applications(3, seed=1).assign(logged="declined"), np.int64(1)
    auditor.add_model("m", lender_model(), applications(100), id="id", **db)
    auditor.run("m", table, logged_decision="logged", **quick, **db)
    record = auditor.history(run=one, **db)["record_id"][0]

    assert auditor.run("m", table, baseline=one, **quick, **db).run_id == 2
    assert auditor.run("m", only="A1-0000", decision_id=one, **quick, **db).audited == 1
    assert auditor.report_model("m", tmp_path / "m.html", run=one, **db).exists()
    assert auditor.replay("m", record, run=one, **db).differences == []
    assert not auditor.compare("m", "m", runs=(one, one + 1), **db).changed
    auditor.sign_off("m", verdict="approved", run=one, **db)
    auditor.sign_off("m", verdict="approved", finding=one, **db)
    auditor.hold(run=one, reason="Inspection", **db)
    auditor.release(one, **db)
    assert auditor.erase(record=record, run=one, yes=True, **db).counts["decision"] == 1
    assert auditor.verify(**db).ok
