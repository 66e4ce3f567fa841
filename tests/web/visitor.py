"""What a person does in a browser, in few words."""

from selenium.webdriver.common.by import By
from selenium.webdriver.support.select import Select
from selenium.webdriver.support.wait import WebDriverWait

TABLE = """
const table = document.querySelectorAll(arguments[0])[0];
const texts = row => [...row.cells].map(cell => cell.innerText.trim());
return [...table.rows].map(texts);
"""


class Visitor:
    def __init__(self, browser, url):
        self.browser, self.root = browser, url
        self.open("")

    def open(self, path):
        self.browser.get(self.root + path)
        return self

    def each(self, selector):
        return self.browser.find_elements(By.CSS_SELECTOR, selector)

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(each => each.innerText)"
        return self.browser.execute_script(script, selector)

    def text(self, selector="main"):
        return self.texts(selector)[0]

    def addresses(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(each => each.href)"
        return [
            each.removeprefix(self.root) for each in self.browser.execute_script(script, selector)
        ]

    def rows(self, selector=".list"):
        headings, *rows = self.browser.execute_script(TABLE, selector)
        return [dict(zip(headings, row, strict=True)) for row in rows]

    def leave_by(self, action):
        self.browser.execute_script("window.left = true")
        action()
        arrived = "return !window.left && document.readyState == 'complete'"
        WebDriverWait(self.browser, 60, 0.02).until(lambda _: self.browser.execute_script(arrived))
        return self

    def follow(self, label):
        return self.leave_by(self.browser.find_element(By.PARTIAL_LINK_TEXT, label).click)

    def submit(self, **fields):
        for name, value in fields.items():
            field = self.each(f"[name={name}]")[0]
            if field.tag_name == "select":
                Select(field).select_by_visible_text(value)
            else:  # A date is typed in the order of the machine's locale.
                self.browser.execute_script("arguments[0].value = arguments[1]", field, value)
        return self.leave_by(self.each("button")[0].click)
