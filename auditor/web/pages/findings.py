"""The findings, and each one with the records behind it."""

from flask import request

from auditor.api.history import ask
from auditor.reports.evidence import evidence
from auditor.store import models, runs
from auditor.store.records import SEVERITIES
from auditor.web.finding_records import feature_of, records_of
from auditor.web.listing import listing
from auditor.web.pages.models import SECTIONS
from auditor.web.site import Page, arguments, page, reading


def finding_list() -> Page:
    given = arguments("model", "severity", "since", "until", "all")
    filters = {name: value for name, value in given.items() if name != "all"}
    with reading() as connection:
        still = {} if "all" in request.args else {"open": True}
        found = listing(connection, "findings", {**filters, **still})
        known = models.list_models(connection)
    context = {"listing": found, "given": given, "models": known, "severities": SEVERITIES}
    return page("findings", found.fault, **context)


def one_finding(finding: int) -> Page:
    with reading() as connection:
        run = runs.get_run(connection, runs.run_of_finding(connection, finding))
        model = models.get_model(connection, run.model_id)
        stored = next(each for each in runs.run_findings(connection, run) if each.id == finding)
        still = ask(connection, "findings", {"run": run.id, "open": True}).rows
        records = records_of(connection, stored, run, model)
        return page(
            "finding",
            finding=stored,
            is_open=finding in [each["id"] for each in still],
            run=run,
            model=model,
            feature=model.features_by_name.get(feature_of(stored, model) or ""),
            evidence=evidence(connection, run),
            records=records,
            sections=SECTIONS,
            listing=listing(connection, records.question, records.filters),
        )
