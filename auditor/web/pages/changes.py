"""What changed between two versions, as far as the database alone can tell."""

from typing import NamedTuple

from auditor.api.compare import compare_stored
from auditor.errors import NotFoundError, UsageError
from auditor.reports.comparison import comparison_context
from auditor.store import intakes, models, runs
from auditor.store.database import Connection
from auditor.store.intakes import RowCounts
from auditor.store.records import StoredModel
from auditor.web.listing import Listing, listing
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
    with reading() as connection:
        flipped = _flipped(connection, *found.models) or _flipped(connection, *found.models[::-1])
    return page("changes", None, flipped=flipped, **comparison_context(found), **context)


class Flipped(NamedTuple):
    listing: Listing
    offered: RowCounts | None
    """To the run that is listed. Only those that were already kept can be compared."""


def _flipped(connection: Connection, first: StoredModel, second: StoredModel) -> Flipped | None:
    """The decisions that one version kept, and that the other's latest run decided otherwise."""
    run = runs.find_run(connection, second.title, None)
    given = {"model": second.title, "run": run.id, "kept_by": first.version}
    found = listing(connection, "flipped", given)
    if found.total == 0 or first.name != second.name:
        return None
    return Flipped(found, intakes.counts(connection, run.id))
