"""Links, which a report has only when the viewer shows it."""

from collections.abc import Callable

from markupsafe import Markup

from auditor.reports.typesetting import fenced

Address = Callable[..., str]
"""The viewer's address for a place, such as `address("record", record="A7", model="loans")`."""


def link(address: Address | None, text: object, place: str, /, **which: object) -> str:
    """In a file, the text alone."""
    if address is None:
        return str(text)
    return Markup('<a href="{}">{}</a>').format(address(place, **which), fenced(str(text)))
