"""What changed between two versions, as far as the database alone can tell."""

from auditor.api.compare import compare_stored
from auditor.errors import NotFoundError, UsageError
from auditor.reports.comparison import comparison_context
from auditor.store import models
from auditor.web.site import Page, arguments, named_model, page, reading, site
from auditor.web.wording import in_form_words


def between_versions() -> Page:
    """By default, from the version before this one; or for the first, to the next."""
    with reading() as connection:
        model = named_model(connection)
        versions = models.list_models(connection, model.name)
    start = max([each.id for each in versions].index(model.id) - 1, 0)
    pair = (each.title for each in versions[start : start + 2])
    given = dict(zip(("before", "after"), pair, strict=False)) | arguments("before", "after")
    context = {"model": model, "versions": versions, "given": given}
    if "after" not in given:
        return page("changes", None, found=None, **context)
    try:
        found = compare_stored(site().database, given["before"], given["after"])
    except (NotFoundError, UsageError) as error:
        return page("changes", in_form_words(error), found=None, **context)
    return page("changes", None, **comparison_context(found), **context)
