import gzip

import pytest

import auditor
from tests.demo import ran_demo
from tests.formats.make import FOLDER
from tests.lender import applications

PHONE = {"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": False}
FAULTS = """
const faults = [], boxes = [], range = document.createRange();
const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
while (texts.nextNode()) {
  const text = texts.currentNode;
  if (text.parentElement.closest(".digest, code")) continue;
  for (const word of text.data.matchAll(/[\\p{L}\\p{N}.,%]+/gu)) {
    range.setStart(text, word.index);
    range.setEnd(text, word.index + word[0].length);
    const [box, ...others] = range.getClientRects();
    if (!box) continue;
    if (others.some(other => other.top >= box.bottom - 4)) faults.push(`${word[0]} is broken`);
    if (box.height < 9) faults.push(`${word[0]} is tiny`);
    for (const [other, name] of boxes) {
      const across = Math.min(box.right, other.right) - Math.max(box.left, other.left);
      const down = Math.min(box.bottom, other.bottom) - Math.max(box.top, other.top);
      if (across > 1 && down > box.height / 2) faults.push(`${word[0]} is over ${name}`);
    }
    boxes.push([box, word[0]]);
  }
}
const page = document.documentElement;
if (page.scrollWidth > page.clientWidth) faults.push("the page is too wide");
return faults;
"""


@pytest.fixture
def faults(browser):
    def on(path):
        browser.get(path.as_uri())
        return browser.execute_script(FAULTS)

    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", PHONE)
    yield on
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def test_no_word_is_broken_or_printed_over_another(faults, tmp_path_factory, tmp_path):
    demo, old = ran_demo(tmp_path_factory.getbasetemp()), tmp_path / "old.db"
    old.write_bytes(gzip.decompress((FOLDER / "0002.db.gz").read_bytes()))
    auditor.upgrade_database(db=old)
    auditor.report_model("lender", tmp_path / "old.html", run=1, db=old)
    auditor.study("lender", applications(2, seed=1), stock=0, trust=True, db=old)
    auditor.report_model("lender", tmp_path / "study.html", db=old)
    record = auditor.history("predictions", run=2, decision="declined", db=demo.db)["record_id"][0]
    letter = tmp_path / "letter.html"
    auditor.report_prediction("demo-loans", record, letter, audience="subject", db=demo.db)

    reports = [*demo.folder.glob("*.html"), *tmp_path.glob("*.html")]
    assert len(reports) == 6
    assert {path.name: found for path in reports if (found := faults(path))} == {}


def test_such_faults_would_be_seen(faults, tmp_path):
    page = tmp_path / "page.html"
    page.write_text(
        '<p style="width: 1em; overflow-wrap: anywhere">narrow</p>'
        '<p style="width: 50em">12<b style="margin-left: -1em">34</b></p>'
    )
    assert faults(page) == ["narrow is broken", "34 is over 12", "the page is too wide"]
