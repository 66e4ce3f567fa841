"""What the reviewer and the person concerned are shown."""

import html
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader

import auditor
from tests.lender import sql
from tests.scorecard import QUICK, add_scorecard, scorecard

LOG = pd.DataFrame(
    [
        ("poor", 25, 5, 2, "declined"),
        ("rich", 85, 2, 9, "granted"),
        ("../stale", 88, 1, 7, "declined"),
    ],
    columns=["id", "income", "debt", "years", "decision"],
).assign(cards=4, pets=1)
LOGO = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 4 4"><path d="M0 0h4v4z"/></svg>'


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    db = add_scorecard(f"sqlite:///{tmp_path_factory.mktemp('pages') / 'audits.db'}")
    letters = pd.DataFrame({"id": ["poor", "../stale"], "reason": ["01; 02", "01"]})
    auditor.run("card", LOG, logged_decision="decision", reasons=letters, db=db, **QUICK)
    return db


def words(path):
    markup = re.sub(r"<style>.*?</style>|</?b>", "", Path(path).read_text(), flags=re.DOTALL)
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", markup)).split())


@pytest.fixture
def page(audited, tmp_path):
    def written(record, **options):
        output = tmp_path / "page.html"
        return words(auditor.report_prediction("card", record, output, db=audited, **options))

    return written


def test_the_subject_page_is_in_the_firms_words_and_about_one_person(page):
    text = page("poor", audience="subject")
    assert "Income: 25, which counted against you for being low" in text
    assert "Debt too high. Our later check did not bear this reason out" in text
    assert "instead of 25" in text and "ask for a person to review" in text
    assert not re.search(r"rich|stale|L0-|%|sufficiency|SHAP", text)


def test_an_approval_is_not_explained_in_the_words_of_a_refusal(page):
    text = page("rich", audience="subject")
    assert "was granted" in text and "Income: 85" in text
    assert "too low" not in text and "too high" not in text


def test_a_decision_that_does_not_replay_is_not_explained_as_if_it_did(page):
    with pytest.raises(auditor.AuditorError, match="no page for the person"):
        page("../stale", audience="subject")
    review = page("../stale")
    assert "not known to have made the decision" in review and "Not judged" in review
    assert "Contradicted" not in review


def test_the_model_report_counts_only_the_reasons_of_decisions_that_replay(audited, tmp_path):
    text = words(auditor.report_model("card", tmp_path / "model.html", db=audited))
    assert "Of 2 reasons in them" in text and "1 logged decision cannot be replayed" in text
    assert "Gaps between groups Not checked No groups were named." in text
    assert not re.search(r"\b(compliant|fair|tamper-proof)\b", text, re.IGNORECASE)


def test_sixty_details_still_fit_one_page(sqlite, tmp_path):
    names = [f"balance_of_account_{number}" for number in range(60)]
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(1000, 99_999, (200, 60)), columns=names)
    model = scorecard(dict.fromkeys(names, 1e-5), intercept=-30)
    auditor.add_model("wide", model, table, adverse="declined", db=sqlite)
    record = table.sum(axis=1).sub(2_850_000).abs().idxmin()
    letters = pd.DataFrame({"id": record, "reason": names[:4]})
    auditor.run("wide", table, only=record, reasons=letters, db=sqlite, **QUICK)
    output = auditor.report_prediction(
        "wide", record, tmp_path / "page.pdf", audience="subject", db=sqlite
    )
    (only_page,) = PdfReader(output).pages
    assert f"{table.loc[record, names[-1]]:,}".replace(",", "") in only_page.extract_text().replace(
        ",", ""
    )


def test_many_reports_in_one_call_stay_in_their_folder(audited, cli):
    arguments = ["report", "prediction", "card", "--all", "--db", audited]
    cli(*arguments, "-o", "out/{id}.html")
    written = {path.name: words(path) for path in Path("out").iterdir()}
    assert set(written) == {"poor.html", "rich.html", "%2E%2E%2Fstale.html"}
    assert "Why record rich" in written["rich.html"]
    assert "must hold {id}" in cli(*arguments, "-o", "one.html", status=2).stderr


def test_a_firm_sets_its_name_logo_contact_and_templates(audited, page, tmp_path):
    (tmp_path / "logo.svg").write_text(LOGO)
    (tmp_path / "own" / "shared").mkdir(parents=True)
    (tmp_path / "own/shared/limits.html").write_text("<p>Our own limits for {{ model.title }}.</p>")
    firm = tmp_path / "firm.toml"
    firm.write_text('name = "A & B"\ncontact = "Call us."\nlogo = "logo.svg"\ntemplates = "own"')
    letter = page("poor", audience="subject", firm=firm)
    assert "A & B" in letter and "Call us." in letter
    assert "data:image/svg+xml;base64," in (tmp_path / "page.html").read_text()
    assert "Our own limits for card@1." in page("poor", firm=firm)


@pytest.fixture
def firm_with(tmp_path):
    def written(templates):
        (tmp_path / "own").mkdir()
        for name, text in templates.items():
            (tmp_path / "own" / name).write_text(text)
        (tmp_path / "firm.toml").write_text('templates = "own"')
        return tmp_path / "firm.toml"

    return written


def test_a_template_builds_on_the_one_that_it_replaces(page, firm_with, tmp_path):
    block = "{% block contest %}Ring about being {{ outcome }}.{% endblock %}"
    style = '{% include "style.css" %} h1 { color: teal }'
    firm = firm_with({"subject.html": '{% extends "subject.html" %}' + block, "style.css": style})
    letter = page("poor", audience="subject", firm=firm)
    assert "Income too low" in letter and "Ring about being declined." in letter
    assert "ask for a person" not in letter
    assert re.search(r"size: A4.*color: teal", (tmp_path / "page.html").read_text(), re.DOTALL)


def test_a_firms_own_order_of_sections_keeps_every_findings_evidence(audited, firm_with, tmp_path):
    sections = '{% include "model/conclusion.html" %}{% include "model/scope.html" %}'
    page = '{% extends "base.html" %}{% block content %}' + sections + "{% endblock %}"
    firm = firm_with({"model.html": page})
    pdf = PdfReader(auditor.report_model("card", tmp_path / "m.pdf", firm=firm, db=audited))
    assert "Look for another version" in " ".join(pdf.pages[1].extract_text().split())


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("{% if %}", "Expected an"),
        ("{{ nothing }}", "'nothing' is"),
        ("{{ 1 + 'a' }}", "TypeError"),
    ],
)
def test_a_faulty_template_is_named_with_its_line(page, firm_with, fault, cause):
    firm = firm_with({"subject.html": f"<p>\n{fault}"})
    with pytest.raises(auditor.AuditorError, match=f"Line 2 of .*subject.html is faulty: {cause}"):
        page("poor", audience="subject", firm=firm)


def test_the_effect_only_breaks_ties_in_influence(sqlite, tmp_path):
    auditor.run("card", LOG, only="poor", db=add_scorecard(sqlite), **QUICK)
    sql(sqlite, "UPDATE scores SET influence = 0, effect = 0")
    sql(sqlite, "UPDATE scores SET influence = 1e-9, effect = -0.5 WHERE feature = 'pets'")
    sql(sqlite, "UPDATE scores SET effect = 0.5 WHERE feature = 'cards'")
    text = words(auditor.report_prediction("card", "poor", tmp_path / "page.html", db=sqlite))
    table = text.partition("Every input and its scores")[2].lower()
    assert table.index("pets") < table.index("cards") < table.index("income")


def test_an_altered_record_is_flagged_before_anything_else(sqlite, tmp_path):
    auditor.run("card", LOG, only="poor", db=add_scorecard(sqlite), **QUICK)
    sql(sqlite, "UPDATE scores SET value = '99' WHERE feature = 'income'")
    for audience in ("reviewer", "subject"):
        output = tmp_path / "page.html"
        text = words(
            auditor.report_prediction("card", "poor", output, audience=audience, db=sqlite)
        )
        assert text.index("not as it was stored") < text.index("Income")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [('logo = "none.png"', "must be an existing"), ('templates = "none"', "does not exist")],
)
def test_a_faulty_letterhead_is_one_sentence(audited, cli, settings, cause):
    Path("firm.toml").write_text(settings)
    arguments = ["report", "model", "card", "-o", "m.html", "--firm", "firm.toml", "--db", audited]
    assert cause in cli(*arguments, status=2).stderr
