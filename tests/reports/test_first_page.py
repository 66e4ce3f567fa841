"""Page one, as a committee reads it."""

import re
import shlex
import shutil
from dataclasses import replace

import pytest
from pypdf import PdfReader
from scipy.stats import ks_2samp
from sklearn.metrics import roc_auc_score

import auditor
from auditor.analysis.checks import ALARMS
from auditor.api.demo.lender import FEATURES, synthetic_lender
from auditor.reports.areas import AREAS
from auditor.store import runs
from tests.demo import ran_demo
from tests.scorecard import FEATURE_FILE, POINTS, QUICK, add_scorecard, logbook, scorecard

CODE_WORDS = re.compile(
    r"\b(stock|taus?|nan|None(?! found| was)|\w+_\w+|perturb\w*)\b|\b[A-Za-z]+\(|[{}\[\]]"
)
PROMISES = re.compile(r"(?i)complian|\bfair|tamper")


def pages(path):
    return [" ".join(page.extract_text().split()) for page in PdfReader(path).pages]


def results(page):
    found = (re.search(f"{area.title} (Passed|Finding|Not checked)", page) for area in AREAS)
    return {area.title: each[1] for area, each in zip(AREAS, found, strict=True)}


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    return ran_demo(tmp_path_factory.getbasetemp())


def test_the_demo_names_what_it_leaves_and_ends_with_the_viewers_command(demo):
    reports = (f"{of}-report.{form}" for of in ("model", "prediction") for form in ("pdf", "html"))
    for path in (demo.db, *(demo.folder / name for name in reports)):
        assert str(path) in demo.printed and path.exists()
    assert shlex.split(demo.printed.splitlines()[-1]) == ["auditor", "serve", "--db", str(demo.db)]


def test_page_one_has_the_purpose_every_area_and_only_what_needs_action(demo):
    first, second, *_ = pages(demo.folder / "model-report.pdf")
    assert "Purpose: Unsecured personal loans (synthetic) Owner: Retail credit risk" in first
    assert results(first) == {
        "The model that decided": "Finding",
        "Direction of each input": "Finding",
        "Reasons that were sent": "Finding",
        "Your own explanations": "Not checked",
        "Protected features": "Finding",
        "Gaps between groups": "Passed",
        "Inputs": "Passed",
        "Performance": "Passed",
        "Change since the baseline": "Finding",
    }
    for each in auditor.history("findings", run=2, db=demo.db).itertuples():
        assert (each.headline in first) == (each.severity != "note")
        assert each.headline in second
    assert re.search(r"By Sex\. .* a gap of 9\.8 points .*? Store cards adds", first)


def test_gini_and_ks_stand_beside_the_references(demo):
    lender = synthetic_lender()

    def figures(table):
        scores = lender.versions[1].predict_proba(table[FEATURES])[:, 1]
        bad = table["outcome"].eq("declined").to_numpy()
        gini, ks = 2 * roc_auc_score(bad, scores) - 1, ks_2samp(scores[bad], scores[~bad])
        return f"{gini:.2f}", f"{ks.statistic:.2f}"

    own_scores = lender.versions[1].predict_proba(lender.log[FEATURES])[:, 1].round(4)
    made = lender.log[lender.log["score"] == own_scores]
    said = "Gini is {} and KS {}, against {} and {} on the reference"
    first = pages(demo.folder / "model-report.pdf")[0]
    assert said.format(*figures(made), *figures(lender.past)) in first


def test_every_check_that_can_need_action_belongs_to_one_area():
    assert sorted(check for area in AREAS for check in area.checks) == sorted(set(ALARMS))


def test_each_finding_shows_each_reviewers_latest_verdict(demo, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    db = shutil.copy(demo.db, tmp_path)
    finding = auditor.history("findings", run=2, severity="high", db=db).iloc[0]
    for verdict in ("rejected", "conditional"):
        signed = {"run": 2, "finding": int(finding["id"]), "reviewer": "Model risk"}
        auditor.sign_off("demo-loans", verdict, **signed, db=db)
    first, second, *_ = pages(auditor.report_model("demo-loans", tmp_path / "m.pdf", db=db))
    assert f"{finding['headline']}. Conditional" in first
    assert first.count("Conditional") == 1 and "Rejected" not in first + second
    assert f"Finding {finding['id']} · Conditional: Model risk" in second


def test_no_word_from_the_code_is_on_page_one_of_any_report(demo, sqlite, tmp_path):
    model = scorecard()
    model.classes_[:] = ["c_bad", "c_good"]
    words = {"features": FEATURE_FILE, "classes": {"c_bad": "declined", "c_good": "granted"}}
    table = logbook().drop(columns="outcome")
    auditor.add_model("card", model, table, id="id", adverse="c_bad", features=words, db=sqlite)
    auditor.study("card", table, sample=5, **QUICK, db=sqlite)
    record = auditor.history("predictions", decision="c_bad", db=sqlite)["record_id"][0]
    auditor.compare("card@1", "card@1", table, sample=2, output=tmp_path / "c.pdf", db=sqlite)
    auditor.report_model("card", tmp_path / "m.pdf", db=sqlite)
    for audience in ("reviewer", "subject"):
        output = tmp_path / f"{audience}.pdf"
        auditor.report_prediction("card", record, output, audience=audience, db=sqlite)

    reports = [*demo.folder.glob("*.pdf"), *tmp_path.glob("*.pdf")]
    assert len(reports) == 7
    for first, *rest in map(pages, reports):
        assert not CODE_WORDS.search(first), first
        assert not PROMISES.search(" ".join([first, *rest]))


def test_a_run_with_nothing_to_go_on_passes_only_what_it_looked_at(sqlite, tmp_path):
    table = logbook()[["id", *POINTS]]
    auditor.add_model("card", scorecard(), table, id="id", db=sqlite)
    auditor.run("card", table, sample=2, **QUICK, db=sqlite)
    first = pages(auditor.report_model("card", tmp_path / "m.pdf", db=sqlite))[0]
    checked = {area: each for area, each in results(first).items() if each != "Not checked"}
    assert checked == {"Inputs": "Passed"}
    assert "but 8 of the 9 areas were not checked" in first
    assert "Looked in 600 rows for inputs that are broken" in first


def test_a_page_one_with_everything_to_say_is_still_one_page(sqlite, tmp_path, monkeypatch):
    labels = {
        name: {"label": f"The {name} of the applicant over the last twelve months"}
        for name in POINTS
    }
    table = logbook(seed=1).assign(debt=0)
    letters = table[["id"]].assign(reason="pets")
    own = dict.fromkeys(["first", "second", "third", "fourth"], table[["id", *POINTS]])
    options = {"segment": ["cards", "income", "years"], "logged_decision": "decision"}
    db = add_scorecard(sqlite, **labels)
    auditor.run(
        "card", table, sample=9, reasons=letters, explanations=own, db=db, **options | QUICK
    )
    stored = runs.run_findings

    def many(*arguments):
        longest = max(stored(*arguments), key=lambda each: len(each.headline))
        return [replace(longest, id=100 + number, severity="high") for number in range(20)]

    monkeypatch.setattr(runs, "run_findings", many)
    first, second, *_ = pages(auditor.report_model("card", tmp_path / "m.pdf", db=db))
    assert "The next page gives the evidence for each, and 12 more findings" in first
    assert "Finding 100" in second
