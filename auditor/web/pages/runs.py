"""The runs, and each one with its findings, sign-offs and audited records."""

from auditor.api.history import ask
from auditor.reports.evidence import evidence
from auditor.reports.history import cell_text
from auditor.store import intakes, models, runs
from auditor.web.listing import listing
from auditor.web.site import Page, arguments, page, reading


def run_list() -> Page:
    given = arguments("model", "since", "until")
    with reading() as connection:
        found, known = listing(connection, "runs", given), models.list_models(connection)
    return page("runs", found.fault, listing=found, given=given, models=known)


def one_run(run: int) -> Page:
    with reading() as connection:
        stored = runs.get_run(connection, run)
        model = models.get_model(connection, stored.model_id)
        return page(
            "run",
            run=stored,
            model=model,
            facts=next(ask(connection, "runs", {"run": run}).rows),
            offered=intakes.counts(connection, run),
            settings=cell_text({**stored.settings.recorded(), "only": stored.chosen or None}),
            found=runs.run_findings(connection, stored),
            evidence=evidence(connection, stored),
            listing=listing(connection, "predictions", {"model": model.title, "run": run}),
        )
