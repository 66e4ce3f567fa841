"""What changed between two versions, as far as the database alone can tell."""

from dataclasses import replace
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
from auditor.web.tables import Table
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
        flipped = _flipped(connection, *found.models)
    return page("changes", None, flipped=flipped, **comparison_context(found), **context)


class Flipped(NamedTuple):
    listing: Listing
    offered: RowCounts | None
    """To the run that is listed. Only those that were already kept can be compared."""


def _flipped(connection: Connection, before: StoredModel, after: StoredModel) -> Flipped | None:
    """The decisions that one version kept, and that the other's latest run decided otherwise."""
    for first, second in ((before, after), (after, before)) if before.name == after.name else ():
        run = runs.find_run(connection, second.title, None)
        given = {"model": second.title, "run": run.id, "kept_by": first.version}
        if (found := listing(connection, "flipped", given)).total != 0:
            answers = {first.version: "kept_decision", second.version: "decision"}
            headings = {
                answers[each.version]: f"Version {each.version}" for each in (before, after)
            }
            tables = [_side_by_side(each, headings) for each in found.tables]
            return Flipped(replace(found, tables=tables), intakes.counts(connection, run.id))
    return None


def _side_by_side(table: Table, headings: dict[str, str]) -> Table:
    """The ids, and then these columns under these headings."""
    own = {each.name: each for each in table.columns}
    ids = [each for each in table.columns if each.name in ("record_id", "subject")]
    return replace(table, columns=ids + [replace(own[n], heading=h) for n, h in headings.items()])
