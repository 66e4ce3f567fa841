"""The viewer in Chromium: awkward ids, long lists, the keyboard and a phone."""

import pytest
from selenium.webdriver import ActionChains, Keys

from tests.history_story import MARKUP


@pytest.fixture
def site(visit, served):
    return visit(served.url)


def test_from_a_model_to_a_run_and_its_report(site):
    site.follow("Open lender@2").follow("Its runs")
    assert [row["Status"] for row in site.rows()] == ["empty", "complete"]
    assert "1 logged decision cannot be replayed" in site.follow("Run 2").text(".found")
    assert site.follow("Read the report").text("h1") == "Audit of lender, version 2"
    assert site.each(".meter svg")
    assert "runs/2/report.pdf" in site.addresses(".site a")


def test_a_record_is_found_and_its_id_stays_text(site):
    assert site.submit(record=MARKUP).text("h1") == MARKUP
    assert "Scores" in site.follow("Everything that is stored").texts("h2")
    assert not site.each("img")
    assert site.follow(MARKUP).text("h1") == MARKUP
    assert site.follow("For the person").text("h1") == "About the decision in your case"


def test_a_long_list_comes_in_pages(site):
    pages = [site.follow("Search").submit(question="Scores of features").texts(".list tbody tr")]
    while site.each("[rel=next]"):
        pages.append(site.follow("Next").texts(".list tbody tr"))
    assert [len(rows) for rows in pages] == [50, 50, 38]
    assert len({row for rows in pages for row in rows}) == 138
    assert site.text(".count span") == "138 scores · showing 101 to 138"


def test_a_feature_has_a_line_for_each_version(site):
    assert site.open("trends").text("h1") == "How lender relies on income"
    assert site.submit(feature="debt").text("h1") == "How lender relies on debt"
    assert len(site.each(".trends polyline")) == 2 * 2
    assert [each.strip() for each in site.texts(".legend span")] == ["Version 1", "Version 2"]


def test_findings_are_narrowed_by_severity(site):
    assert set(site.follow("Findings").submit(severity="high").texts(".tag")) == {"High"}


def test_the_keyboard_skips_the_bar_and_finds_a_record(site):
    def press(*keys):
        ActionChains(site.browser).send_keys(*keys).perform()

    skip = site.each(".skip")[0]
    assert skip.rect["y"] < 0
    press(Keys.TAB)
    assert site.browser.switch_to.active_element == skip
    assert skip.rect["y"] >= 0
    press(Keys.ENTER)
    press(Keys.TAB, "A1-0002")
    assert site.leave_by(lambda: press(Keys.ENTER)).text("h1") == "A1-0002"


def test_no_page_is_wider_than_a_phone(site):
    phone = {"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    site.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    overflow = "const page = document.documentElement; return page.scrollWidth - page.clientWidth"
    paths = (
        "",
        "model",
        "findings",
        "findings/1",
        "decisions",
        "record?record=A1-0002",
        "features",
    )
    try:
        for path in (*paths, "trends", "changes", "runs", "runs/2", "search"):
            assert site.open(path).browser.execute_script(overflow) == 0, path
    finally:
        site.browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
