"""The report on a night without rows."""

import auditor
from tests.lender import applications, lender_model


def test_it_blames_no_missing_option_for_what_was_not_checked(sqlite, tmp_path):
    features = {"features": {"customer": {"protected": True}}}
    auditor.add_model("m", lender_model(), applications(60), id="id", features=features, db=sqlite)
    job = tmp_path / "job.toml"
    job.write_text('name = "nightly"\nmodel = "m"\n[source]\nfiles = "*.csv"\n')
    (run,) = auditor.run_job(job, db=sqlite).runs
    page = auditor.report_model("m", tmp_path / "m.html", run=run.run_id, db=sqlite).read_text()
    assert run.status == "empty" and "There were no new rows." in page
    assert "is marked as protected" not in page and "No groups were named" not in page
