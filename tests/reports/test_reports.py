import gzip
import html
import re
import stat
from pathlib import Path

import pytest
from pypdf import PdfReader
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import auditor
from auditor.analysis.explainers import strength
from auditor.reports.pdf import to_pdf
from auditor.reports.rendering import environment
from auditor.reports.typesetting import with_breaks
from auditor.wording import percent, score
from tests.formats.make import FOLDER
from tests.lender import applications, lender_model, sql

NEW = applications(40, seed=1)


def text_of(path):
    body = re.sub(r"<(style|svg).*?</\1>", "", path.read_text(), flags=re.DOTALL)
    return " ".join(
        html.unescape(re.sub(r"<[^>]+>", "", re.sub(r"</(td|th|p|h\d|li|b)>", " ", body))).split()
    )


@pytest.fixture(scope="module")
def studied(tmp_path_factory):
    db = f"sqlite:///{tmp_path_factory.mktemp('reports') / 'audits.db'}"
    words = {"features": {"income": {"label": "Yearly income", "unit": "kEUR"}}}
    options = {"id": "id", "target": "outcome", "adverse": "declined", "features": words}
    auditor.add_model("lender", lender_model(), applications(), db=db, **options)
    auditor.study("lender", NEW, sample=12, stock=0, segment="region", db=db)
    sql(db, "UPDATE models SET content = x'00'")  # Reports never load the model.
    first = (
        "SELECT record_id, value FROM score_history WHERE feature = 'income' AND reason_rank = 1"
    )
    return db, *sql(db, first).iloc[0]


def test_page_one_of_a_prediction_report_answers_why(studied, tmp_path):
    db, record, income = studied
    pdf = PdfReader(auditor.report_prediction("lender", record, tmp_path / "p.pdf", db=db))
    page = " ".join(pdf.pages[0].extract_text().split())
    assert f"mainly because Yearly income is {income} kEUR" in page
    assert f"Page 1 of {len(pdf.pages)}" in page
    assert "What would change the decision" in [
        each.title for each in pdf.outline[1] if hasattr(each, "title")
    ]
    assert "/StructTreeRoot" in pdf.root_object
    assert pdf.xmp_metadata.pdfaid_part == "2"
    assert stat.S_IMODE((tmp_path / "p.pdf").stat().st_mode) == 0o600


def test_page_one_of_a_model_report_holds_the_recommendation(studied, tmp_path):
    db, *_ = studied
    pdf = PdfReader(auditor.report_model("lender", tmp_path / "m.pdf", db=db))
    advice = sql(db, "SELECT evidence FROM findings WHERE check_name = 'recommendation'").iloc[0, 0]
    assert "".join(advice.split()) in "".join(pdf.pages[0].extract_text().split()).replace(
        "ﬃ", "ffi"
    )


def test_html_stands_alone_and_keeps_to_its_words(studied, tmp_path):
    db, record, _ = studied
    pages = [
        auditor.report_model("lender", tmp_path / "m.html", db=db),
        auditor.report_prediction("lender", record, tmp_path / "p.html", db=db),
    ]
    for page in pages:
        assert not re.search(r"<script|<link|src=|href=(?!\"#)|url\(", page.read_text())
        assert not re.search(r"complian|\bfair|tamper|\bnan\b|[a-z]{2}\.[A-Z“]", text_of(page))
    assert "change to pets change a decision" in text_of(pages[0])


def test_a_pdf_fetches_no_file(tmp_path):
    (tmp_path / "secret.css").write_text("p::after { content: 'leaked' }")
    (tmp_path / "out.pdf").write_bytes(
        to_pdf(f'<link rel=stylesheet href="{(tmp_path / "secret.css").as_uri()}"><p>text')
    )
    assert PdfReader(tmp_path / "out.pdf").pages[0].extract_text() == "text"


def test_reports_come_from_either_database_and_from_a_run_cut_short(lender, tmp_path):
    result = auditor.run("lender", NEW, stock=0, max_model_rows=1, db=lender)
    assert "1 of 40 rows have been audited" in text_of(
        auditor.report_model("lender", tmp_path / "m.html", db=lender)
    )
    assert result._repr_html_().count("<svg") > 5


def first_page(db, tmp_path, model="lender", **options):
    page = text_of(auditor.report_model(model, tmp_path / "m.html", db=db, **options))
    return re.split("The findings in full|What was audited", page)[0]


def test_page_one_explains_its_terms_where_they_stand(studied, tmp_path):
    db, record, _ = studied
    prediction = text_of(auditor.report_prediction("lender", record, tmp_path / "p.html", db=db))
    for page in (first_page(db, tmp_path), prediction.partition("Every input")[0]):
        assert "ceiling" not in page
        assert "Agreement is how closely" in page
        assert not re.search("perturb|stock", page)


def test_page_one_judges_the_firms_own_explanations_and_names_decisions_left_out(sqlite, tmp_path):
    auditor.add_model("lender", lender_model(), applications(), id="id", db=sqlite)
    own = {"firm": NEW[["id", "income", "debt"]]}
    auditor.run("lender", NEW, sample=6, stock=0, explanations=own, db=sqlite)
    assert re.search(r"“firm” [a-z ]+ \(agreement .* on \d rows\)", first_page(sqlite, tmp_path))

    table = applications(60)[["income", "debt"]]
    auditor.add_model(
        "bands", DecisionTreeClassifier().fit(table, table["debt"] // 8), table, db=sqlite
    )
    auditor.run("bands", table, sample=2, stock=0, db=sqlite)
    page = first_page(sqlite, tmp_path, "bands")
    assert "The audited rows leave out 3 decisions" in page

    auditor.run("bands", table, sample=5, stock=0, db=sqlite)
    page = first_page(sqlite, tmp_path, "bands")
    assert "Later pages cover 3 more decisions" in page
    assert "leave out" not in page


def test_page_one_says_when_it_cannot_speak_for_the_model(sqlite, tmp_path):
    auditor.add_model("lender", lender_model(), applications(), id="id", db=sqlite)

    def after(table, **options):
        run = auditor.run("lender", table, stock=0, db=sqlite, **options).run_id
        return first_page(sqlite, tmp_path, run=run)

    assert "chosen by name" in after(NEW, only="A1-0003")
    few = after(NEW, sample=2)
    assert "rests on 2 audited rows" in few
    assert "erased" not in few
    auditor.erase(record="A1-0003", model="lender", yes=True, db=sqlite)
    erased = first_page(sqlite, tmp_path, run=1)
    assert "has been erased: 1 audited record" in erased
    assert "No check found" not in erased and "Passed" not in erased


def test_a_run_in_which_every_row_failed_is_a_high_finding(sqlite, tmp_path):
    table = applications()[["income", "debt", "outcome"]]
    model = LogisticRegression().fit(table[["income", "debt"]], table["outcome"])
    auditor.add_model("lender", model, table, db=sqlite)
    result = auditor.run("lender", table.head(3).assign(income=float("nan")), stock=0, db=sqlite)
    found = [(each.topic, each.severity) for each in result.findings]
    assert found == [("income", "high"), ("", "high")]
    assert "says nothing about the model" in first_page(sqlite, tmp_path)
    assert "3 failed" in result._repr_html_()


def test_right_to_left_names_keep_their_place_in_a_sentence():
    line = environment().from_string("{{ names|listed }}: {{ phrase }} is {{ plain }}")
    said = line.render(names=["عمر", "دخل", "x"], phrase="مكة المكرمة", plain="<5")
    assert re.sub("\u200e+", "|", said) == "|عمر|, |دخل| and x: |مكة المكرمة| is &lt;5"


def test_long_names_wrap_at_their_joints_and_are_copied_whole(tmp_path):
    name = "revolving_credit.utilisationRatio_last_year"
    page = f'<head><title>{name}</title></head><p id="{name}" style="width: 9em">{name} a_b</p>'
    joints = "revolving_<wbr>credit.<wbr>utilisation<wbr>Ratio_<wbr>last_<wbr>year"
    assert with_breaks(page) == page.replace(f"{name} a_b", f"{joints} a_b")
    (tmp_path / "out.pdf").write_bytes(to_pdf(with_breaks(page)))
    lines = PdfReader(tmp_path / "out.pdf").pages[0].extract_text().splitlines()
    assert lines[0] == "revolving_credit."
    assert name in "".join(lines)


def test_a_file_under_the_home_folder_is_written_there(studied, tmp_path, monkeypatch):
    db, record, _ = studied
    monkeypatch.setenv("HOME", str(tmp_path))
    written = auditor.report_predictions("lender", "~/{id}.html", record, db=db)
    assert written == [tmp_path / f"{record}.html"]


def test_every_section_that_the_page_on_regulation_names_exists():
    root = Path(__file__).parents[2]
    templates = "".join(path.read_text() for path in (root / "templates").rglob("*.html"))
    prose = re.sub(r"(?m)^#.*", "", (root / "docs/regulation.md").read_text())
    named = set(re.findall(r"\*([A-Z][^*]+)\*", prose))
    assert len(named) > 10
    assert named - set(re.findall(r"<h\d>([^<]+)</h", templates)) == set()


def test_rounding_never_hides_a_side():
    assert [percent(share) for share in (0, 0.001, 0.999, 1)] == ["0%", "<1%", ">99%", "100%"]
    assert (percent(1 / 200), percent(199 / 200)) == ("<1%", ">99%")
    assert [score(0.49996, 0.5), score(0.5, 0.5), score(0.3)] == ["0.49996", "0.500", "0.300"]
    assert strength(0.298) == strength(0.3)  # Both are printed as 0.30.


def test_a_report_names_its_runs_method_and_gives_that_methods_definitions(studied, tmp_path):
    db, record, _ = studied
    model = auditor.report_model("lender", tmp_path / "m.html", db=db)
    prediction = auditor.report_prediction("lender", record, tmp_path / "p.html", db=db)
    for page in map(text_of, (model, prediction)):
        assert re.search(r"Method ?Version 2", page)
        assert "as they go together there" in page and "today’s method" not in page


def test_a_run_of_method_1_is_described_by_that_method(tmp_path):
    db = tmp_path / "old.db"
    db.write_bytes(gzip.decompress((FOLDER / "0002.db.gz").read_bytes()))
    auditor.upgrade_database(db=db)
    model = auditor.report_model("lender", tmp_path / "m.html", run=1, db=db)
    prediction = auditor.report_prediction("lender", "A1-0000", tmp_path / "p.html", db=db)
    for page in map(text_of, (model, prediction)):
        assert page.count("today’s method chooses reasons and judges explanations differently") == 1
        assert "Each of its values is drawn separately" in page
        assert not re.search(r"(?i)influence|reversal|\bnan\b", page)
