"""HTML to tagged PDF/A."""

import contextlib
import io
import logging
import unicodedata
from collections.abc import Iterable

from auditor.errors import MissingFontError, UsageError
from auditor.garbage import seldom_collected

log = logging.getLogger(__name__)

# WeasyPrint logs each character that it lacks, which would spell out a record's text.
logging.getLogger("weasyprint").addFilter(lambda record: not str(record.msg).startswith(".notdef"))

_NO_PANGO = (
    "A PDF needs the Pango library: `apt-get install libpango-1.0-0 libpangoft2-1.0-0 "
    "libharfbuzz-subset0` on Debian or Ubuntu, `dnf install pango` on Fedora, "
    "`brew install pango` on macOS."
)


def to_pdf(html: str) -> bytes:
    """No file and no address is fetched, whatever the page holds."""
    try:
        with contextlib.redirect_stdout(io.StringIO()):  # It prints advice of its own.
            from weasyprint import HTML, URLFetcher
    except OSError as error:
        raise UsageError(_NO_PANGO) from error
    with seldom_collected():
        page = HTML(string=html, url_fetcher=URLFetcher(allowed_protocols={"data"}))
        document = page.render(pdf_variant="pdf/a-2a")
        content = bytes(document.write_pdf(pdf_variant="pdf/a-2a"))
    if missing := [chr(code) for font in document.fonts.values() for code in font.missing]:
        raise MissingFontError(_lacking(missing))
    return content


def pdf_or_html(html: str) -> tuple[str, bytes]:
    """A suffix and its content, for work that one record's name must not hold up."""
    try:
        return ".pdf", to_pdf(html)
    except MissingFontError as error:
        log.warning("A report is written as HTML instead. %s", error)
        return ".html", html.encode()


def _lacking(characters: Iterable[str]) -> str:
    fonts = set(map(_font_for, characters))
    if None in fonts:
        return (
            "This report holds a control, private or unassigned character, which no font draws "
            "and PDF/A forbids; only HTML can hold it."
        )
    names, packages = zip(*sorted(filter(None, fonts)), strict=True)
    return (
        f"No installed font has some of this report's characters, which PDF/A forbids; install "
        f"{' and '.join(names)} (`apt-get install {' '.join(packages)}` on Debian or Ubuntu)."
    )


def _font_for(character: str) -> tuple[str, str] | None:
    """Its name and its Debian package."""
    category = unicodedata.category(character)
    if category.startswith("C"):
        return None
    if unicodedata.east_asian_width(character) not in ("W", "F", "H"):
        return "Noto Sans", "fonts-noto-core"
    if category in ("So", "Sk") and ord(character) not in range(0x2E80, 0x10000):
        return "Noto Color Emoji", "fonts-noto-color-emoji"
    return "Noto Sans CJK", "fonts-noto-cjk"
