"""A reviewer follows questions through the lending example, in Chromium, on both databases."""

import io
import re

import httpx
import pandas as pd
import pytest

import auditor
from auditor.api.demo.lender import FEATURES, synthetic_lender


@pytest.fixture
def site(visit, lending_site):
    return visit(lending_site.url)


@pytest.fixture
def history(lending_copy):
    return lambda question, **filters: auditor.history(question, **filters, db=lending_copy)


def count(site):
    return int(site.text(".count b").split()[0].replace(",", ""))


def test_the_site_opens_on_the_whole_audits_findings_worst_first(site, history):
    high = history("findings", run=2, severity="high")["headline"].tolist()
    assert len(high) >= 3
    assert site.texts("details[open] .found a")[: len(high)] == high
    assert site.text("details[open] summary").startswith(f"Version 2 {len(high)} high")


def test_every_finding_leads_to_its_records(site, history):
    findings = site.open("findings?all=on").addresses(".found div > a")
    assert len(findings) == count(site) == len(history("findings"))
    for path in findings:
        rows = site.open(path).rows()
        assert len(site.each(".list a[href*='/record?']")) == len(rows) == min(count(site), 50)


def test_a_findings_list_and_download_hold_everyone_it_counts(site, history):
    site.follow("cannot be replayed")
    everyone = history("not-replayed", run=2)["record_id"].tolist()
    assert count(site) == len(everyone) > 50
    csv = httpx.get(site.root + site.addresses(".count a")[0], trust_env=False, timeout=60)
    assert pd.read_csv(io.StringIO(csv.text))["record_id"].tolist() == everyone
    first = history("not-replayed", run=2).iloc[0]
    assert site.rows()[0]["Scores differ by"] == f"{abs(first.score - first.logged_score):.3f}"
    assert "Agrees with loans@1" in site.follow(everyone[0]).text()  # The stale server's version.
    assert "Logged decisions that do not replay" in site.texts("h2")

    rows = site.open("findings").follow("R05").rows()
    assert {(row["Reason"], row["Verdict"]) for row in rows} == {("R05", "contradicted")}
    assert f"finds it untrue in {count(site)}" in site.text(".lead")
    assert "auditor history" not in site.text() and "is left out" in site.text(".lead")
    assert "–" in {row["Audit"] for row in rows}  # Not only those who were sampled.


def test_a_report_links_its_records(site):
    record = site.open("runs/2/report").texts("main a[href*='/record?']")[0]
    assert site.follow(record).text("h1") == record


def test_what_changed_between_versions(site):
    site.follow("Open loans@2").follow("Changes")
    assert site.text("h1") == "What changed from loans@1 to loans@2"
    assert "The largest change is in Debt payments" in site.text()
    assert re.search(
        r"4,000 rows of their reference, the two decide \d{3} differently", site.text()
    )
    assert "two different versions" in site.submit(before="loans@2").text("form [role=alert]")


def test_every_flipped_decision_is_listed(site, history):
    lender = synthetic_lender()
    before, after = (each.predict(lender.log[FEATURES]) for each in lender.versions)
    flipped = lender.log["application"][before != after].tolist()
    rows = site.open("changes").rows("#list + div table")
    assert count(site) == len(flipped) > 50
    assert "others may have flipped" not in site.text()
    assert [row["Record"] for row in rows] == flipped[:50]
    shown = [(row["Version 1"], row["Version 2"]) for row in rows]
    assert shown == [pair for pair in zip(before, after, strict=True) if pair[0] != pair[1]][:50]
    assert history("flipped", kept_by="1")["record_id"].tolist() == flipped


def test_a_finding_on_a_direction_lists_the_adverse_decisions_in_its_range(site):
    lender = synthetic_lender()
    site.open("findings?model=loans@2").follow("runs the wrong way")
    low, high = map(int, re.search(r"range (\d+) to (\d+)", site.text(".lead")).groups())
    declined = lender.versions[1].predict(lender.log[FEATURES]) == "declined"
    assert count(site) == (declined & lender.log["years_employed"].between(low, high)).sum()


def test_trends_show_the_weeks_that_had_decisions(site):
    site.follow("Features").follow("Debt payments")
    site.each("summary")[0].click()
    weeks = site.rows("details .list")
    assert {row["Version"] for row in weeks} == {"1", "2"}
    assert all("2026-02-23" <= row["Week from"] <= "2026-03-30" for row in weeks)
    assert site.each("svg[aria-label='How the score moves with Debt payments (percent of income)']")


@pytest.mark.parametrize(
    ("typed", "found"), [("A0966", "A0966"), ("a0052", "A0052"), ("A0052 ", "A0052")]
)
def test_a_record_is_found_however_it_is_typed(site, typed, found):
    assert site.submit(record=typed).text("h1") == found
    assert site.follow("Search").submit(record=typed).text("h1") == found
    assert site.follow("Decisions").submit(record=typed).rows()[0]["Record"] == found


@pytest.mark.parametrize(
    ("typed", "column", "shown"),
    [
        ({"feature": "debt payments"}, "Feature", "Debt payments"),
        ({"feature": "r05"}, "Feature", "Credit inquiries"),
        ({"feature": "Income too low"}, "Feature", "Yearly income"),
        ({"decision": "Declined", "run": "1"}, "Decision", "declined"),
        ({"explainer": "SHAP"}, "Explainer", "SHAP"),
    ],
)
def test_filters_take_the_words_that_the_reports_use(site, typed, column, shown):
    site.open("search").each("summary")[0].click()
    assert {row[column].removeprefix("would be ") for row in site.submit(**typed).rows()} == {shown}


@pytest.mark.parametrize("path", ["findings", "decisions", "runs", "trends", "search"])
def test_a_period_that_ends_before_it_begins_is_told_beside_the_form(site, path):
    site.open(path).submit(since="2026-03-20", until="2026-03-10")
    assert "ends before it begins" in site.text("form [role=alert]")
    assert site.each("[name=since]")[0].get_attribute("value") == "2026-03-20"


def test_a_refusal_speaks_of_the_form_and_not_of_options(site):
    message = site.open("search?question=trend").text("form [role=alert]")
    assert message == "A trend is of one feature; name it with “Feature”."


def test_a_score_has_one_meaning_in_a_list_on_its_page_and_in_its_report(site):
    rows = [
        row for row in site.open("runs/2").rows("#list + div table") if row["Audit"] == "Report"
    ]
    assert not any("Logged score" in row for row in rows)
    for decision in ("approved", "declined"):
        row = next(each for each in rows if each["Decision"] == decision)
        assert row["Score"].endswith(f" for {decision}")
        listed = site.open(f"decisions?record={row['Record']}").rows()[0]
        assert (listed["Decision"], listed["Score"]) == (decision, row["Score"])
        page = site.follow(row["Record"]).text()
        assert f"Decided “{decision}” on {row['Decided']}" in page
        assert row["Score"] in page
        assert row["Score"].split()[0] in site.follow("Read the report").text()


def test_a_what_if_is_shown_as_one(site):
    assert [row["Audit"] for row in site.open("runs/4").rows()] == ["What-if"]
    audits = site.follow("A0052").texts(".audit")
    assert ["What-if" in each for each in audits] == ["loans@1" in each for each in audits]


def test_a_runs_page_says_who_signed_it_off(site):
    assert "Rejected by A reviewer" in site.open("runs/2").text(".figures")
    assert site.rows()[0]["Comment"] == "Mend R05."
    assert "Not signed off" in site.open("runs/1").text(".figures")


@pytest.mark.parametrize(
    ("tab", "words"),
    [
        ("Reasons sent", "R05"),
        ("Groups", "female"),
        ("Inputs", "compared with the reference"),
        ("Outcomes", "AUC"),
        ("Explainers", "SHAP"),
    ],
)
def test_a_models_tabs_show_the_reports_sections(site, tab, words):
    assert words in site.open("model?model=loans").follow(tab).text()
