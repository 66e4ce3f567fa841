"""Templates to HTML, and HTML to a file."""

import traceback
from functools import cache, partial
from pathlib import Path
from typing import Any

from jinja2 import (
    ChoiceLoader,
    Environment,
    FileSystemLoader,
    PrefixLoader,
    StrictUndefined,
    TemplateError,
)

from auditor import wording
from auditor.analysis.drift.inputs import about, say_symptom
from auditor.analysis.explainer_names import cell_name, explainer_name, plain_name
from auditor.analysis.explainers import strength
from auditor.analysis.groups.sentences import say_gap, say_unfound, tenths
from auditor.analysis.reversal import say_mean_reversal, say_reversal
from auditor.data.features import say_terms
from auditor.errors import UsageError
from auditor.files import PathLike, write_file
from auditor.method import VERSION, neighbourhoods
from auditor.reports import typesetting
from auditor.reports.groups import source_chart, threshold_chart
from auditor.reports.letterhead import Letterhead
from auditor.reports.links import Address, link
from auditor.reports.pdf import pdf_or_html, to_pdf
from auditor.resources import resource_folder

_BUILT_IN = "built-in"
_FILTERS = (
    *(say_gap, say_unfound, tenths, source_chart, threshold_chart),
    *(wording.counted, wording.figure, wording.moment, wording.percent, wording.score),
    *(
        cell_name,
        explainer_name,
        plain_name,
        strength,
        typesetting.listed,
        typesetting.with_commands,
    ),
    *(say_mean_reversal, say_reversal, say_symptom, say_terms, about),
)
_TEMPLATE_FAULTS = (TemplateError, ArithmeticError, RecursionError, TypeError, ValueError)


class _Templates(Environment):
    def join_path(self, template: str, parent: str) -> str:
        """A firm's template that names itself means the built-in one that it replaces."""
        return f"{_BUILT_IN}/{template}" if template == parent else template


@cache
def environment(overrides: Path | None = None, address: Address | None = None) -> Environment:
    built_in = FileSystemLoader(resource_folder("templates"))
    own = FileSystemLoader(overrides or [])
    jinja = _Templates(
        loader=ChoiceLoader([own, built_in, PrefixLoader({_BUILT_IN: built_in})]),
        autoescape=True,
        undefined=StrictUndefined,
        lstrip_blocks=True,
        finalize=typesetting.fence_printed,
    )
    jinja.filters |= {each.__name__: each for each in _FILTERS}
    jinja.filters["records"] = lambda frame: frame.to_dict("records")
    jinja.filters["thousands"] = "{:,.0f}".format
    jinja.globals |= {"todays_method": VERSION, "neighbourhood_size": neighbourhoods.SIZE}
    jinja.globals |= {"link": partial(link, address), "address": address}
    jinja.tests["known"] = wording.known
    return jinja


def render(template: str, firm: Letterhead, address: Address | None = None, **context: Any) -> str:
    jinja = environment(firm.templates, address)
    try:
        html = jinja.get_template(template).render(firm=firm, **context)
    except _TEMPLATE_FAULTS as error:
        if firm.templates is None:
            raise
        raise UsageError(_template_fault(error, firm.templates)) from error
    return typesetting.with_breaks(html)


def _template_fault(error: Exception, folder: Path) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if Path(frame.filename).is_relative_to(folder)]
    place = f"Line {own[-1].lineno} of {own[-1].filename}" if own else f"A template in {folder}"
    # Python's own messages may quote a record.
    cause = error.message if isinstance(error, TemplateError) else type(error).__name__
    return f"{place} is faulty: {str(cause).rstrip('.')}."


def check_suffix(output: PathLike) -> None:
    if Path(output).suffix.lower() not in (".pdf", ".html", ".htm"):
        raise UsageError(f"A report's file name must end in .pdf or .html, unlike {output}.")


def save(html: str, output: PathLike, or_html: bool = False) -> Path:
    """Only its owner can read the file, since every report names records.

    With `or_html`, a PDF for which a font is lacking is written as HTML under the same stem.
    """
    check_suffix(output)
    path = Path(output)
    if path.suffix.lower() != ".pdf":
        return write_file(path, html.encode(), private=True)
    suffix, content = pdf_or_html(html) if or_html else (".pdf", to_pdf(html))
    return write_file(path if suffix == ".pdf" else path.with_suffix(suffix), content, private=True)
