"""A character that no font has would make a PDF that is not PDF/A."""

import zipfile

import pytest

import auditor
from auditor.reports.pdf import _lacking, to_pdf
from tests.scorecard import QUICK, add_scorecard, logbook

UNDRAWN = "\U0010ff00"


@pytest.mark.parametrize(
    ("text", "package"),
    [("王", "cjk"), ("한", "cjk"), ("ｶ", "cjk"), ("ሀ", "core"), ("🙂", "color-emoji")],
)
def test_the_font_to_install_is_named_and_the_text_is_not(text, package):
    assert f"`apt-get install fonts-noto-{package}`" in _lacking(text)
    assert text not in _lacking(text)


def test_a_pdf_is_refused_without_a_word_of_its_text_in_the_log(caplog):
    with pytest.raises(auditor.AuditorError, match="only HTML"):
        to_pdf(f"<html lang=en><p>{UNDRAWN}")
    assert UNDRAWN not in caplog.text


def test_one_such_name_holds_up_neither_the_other_reports_nor_a_bundle(sqlite, tmp_path):
    table = logbook(2, seed=1).assign(id=[f"a{UNDRAWN}", "b"])
    auditor.run("card", table, **QUICK, db=add_scorecard(sqlite))
    asked = {"audience": "subject", "db": sqlite}
    with pytest.raises(auditor.AuditorError, match="PDF/A"):
        auditor.report_prediction("card", table["id"][0], tmp_path / "one.pdf", **asked)
    assert not list(tmp_path.glob("one.*"))

    written = auditor.report_predictions("card", tmp_path / "{id}.pdf", **asked)
    assert sorted((path.name[0], path.suffix) for path in written) == [
        ("a", ".html"),
        ("b", ".pdf"),
    ]
    made = auditor.bundle("card", tmp_path / "a.zip", record=table["id"][0], db=sqlite)
    (report,) = (name for name in zipfile.ZipFile(made.path).namelist() if "reports/" in name)
    assert made.verification.ok and report.endswith(".html")
