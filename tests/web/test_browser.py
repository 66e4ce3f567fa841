"""The viewer as a reviewer uses it, in Chromium."""

import pytest
from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

from tests.history_story import MARKUP


def each(browser, selector):
    return browser.find_elements(By.CSS_SELECTOR, selector)


def text(browser, selector):
    return each(browser, selector)[0].text


def press(browser, element):
    before = browser.current_url
    element.click()
    WebDriverWait(browser, 20, 0.05).until(
        lambda _: (
            browser.current_url != before
            and browser.execute_script("return document.readyState") == "complete"
        )
    )


def follow(browser, label):
    press(browser, browser.find_element(By.LINK_TEXT, label))


@pytest.fixture(autouse=True)
def home(browser, served):
    browser.get(served.url)
    yield
    assert browser.get_log("browser") == []


def test_from_a_model_to_a_run_and_its_report(browser):
    follow(browser, "lender@2")
    assert "empty" in text(browser, ".list")
    follow(browser, "Run 2")
    assert "1 logged decision cannot be replayed" in text(browser, ".findings")
    follow(browser, "Read the report")
    assert text(browser, "h1") == "Audit of lender, version 2"
    assert each(browser, ".meter svg")
    assert browser.find_element(By.LINK_TEXT, "PDF").get_attribute("href").endswith("/2/report.pdf")


def test_a_record_is_found_and_its_id_stays_text(browser):
    each(browser, "[name=record]")[0].send_keys(MARKUP)
    press(browser, each(browser, "button")[0])
    follow(browser, "Everything about it")
    assert "Scores" in [heading.text for heading in each(browser, "h2")]
    assert not each(browser, "img")
    follow(browser, MARKUP)
    assert MARKUP in text(browser, "h1")
    follow(browser, "For the subject")
    assert text(browser, "h1") == "About the decision in your case"


def test_a_long_list_comes_in_pages(browser):
    follow(browser, "Search")
    Select(each(browser, "[name=question]")[0]).select_by_value("scores")
    press(browser, each(browser, "button")[0])
    pages = [text(browser, ".list tbody").splitlines()]
    while each(browser, "[rel=next]"):
        follow(browser, "Next")
        pages.append(text(browser, ".list tbody").splitlines())
    assert [len(rows) for rows in pages] == [50, 50, 38]
    assert len({row for rows in pages for row in rows}) == 138


def test_trends_draw_a_line_for_each_version(browser):
    follow(browser, "Trends")
    assert text(browser, "h1") == "How lender relies on income"
    Select(each(browser, "[name=feature]")[0]).select_by_value("debt")
    press(browser, each(browser, "button")[0])
    assert text(browser, "h1") == "How lender relies on debt"
    assert len(each(browser, ".chart polyline")) == 3 * 2
    assert [key.size["width"] for key in each(browser, ".legend svg")] == [33, 33]


def test_findings_are_narrowed_by_severity(browser):
    follow(browser, "Findings")
    Select(each(browser, "[name=severity]")[0]).select_by_value("high")
    press(browser, each(browser, "button")[0])
    assert {tag.text for tag in each(browser, ".tag")} == {"High"}
