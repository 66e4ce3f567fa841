"""Each model's state, and the sections of its latest report one at a time."""

from dataclasses import dataclass
from typing import NamedTuple

from auditor.api.history import ask
from auditor.reports.evidence import Evidence, evidence
from auditor.reports.model import outcomes_section, section_context
from auditor.store import models, runs
from auditor.store.database import Connection
from auditor.store.history.questions import Row
from auditor.store.records import SEVERITIES, StoredModel
from auditor.web.site import Page, latest_audit, named_model, page, reading


class Section(NamedTuple):
    title: str
    templates: tuple[str, ...]
    """Of `templates/model`."""
    lacking: str
    """What a run that has nothing to show here lacked."""


SECTIONS = {
    "reasons": Section("Reasons sent", ("reasons",), "had no sent reason that could be judged"),
    "groups": Section("Groups", ("segments",), "had no protected feature or segment to compare"),
    "inputs": Section(
        "Inputs and drift", ("inputs", "job", "baseline"), "holds no figures on its inputs"
    ),
    "explainers": Section("Explainers and rules", ("explainers", "rules"), "audited no row"),
}


@dataclass(frozen=True)
class VersionState:
    model: StoredModel
    run: Row | None
    """Its last complete run on a sample, which no later look at one record replaces."""
    evidence: Evidence | None
    findings: list[Row]
    """Those that are open, the gravest first."""

    @property
    def gravity(self) -> list[int]:
        """How many need attention at each severity."""
        loud = [each["severity"] for each in self.findings if not each["quiet"]]
        return [loud.count(severity) for severity in SEVERITIES]


def version_state(connection: Connection, model: StoredModel) -> VersionState:
    found = list(ask(connection, "findings", {"model": model.title, "open": True}).rows)
    if (run_id := runs.last_complete_sample(connection, model)) is None:
        return VersionState(model, None, None, found)
    run = next(ask(connection, "runs", {"run": run_id}).rows)
    return VersionState(model, run, evidence(connection, runs.get_run(connection, run_id)), found)


def model_list() -> Page:
    by_name: dict[str, list[VersionState]] = {}
    with reading() as connection:
        for model in reversed(models.list_models(connection)):
            by_name.setdefault(model.name, []).append(version_state(connection, model))
    worst_first = sorted(
        by_name.values(), key=lambda own: max(e.gravity for e in own), reverse=True
    )
    return page("models", states=worst_first)


def overview() -> Page:
    with reading() as connection:
        model = named_model(connection)
        versions = models.list_models(connection, model.name)
        return page("model", model=model, versions=versions, state=version_state(connection, model))


def report_section(section: str) -> Page:
    with reading() as connection:
        model = named_model(connection)
        audit = latest_audit(connection, model)
        context = section_context(audit) if audit else {"model": model, "run": None}
        versions = models.list_models(connection, model.name)
        return page("section", section=SECTIONS[section], versions=versions, **context)


def outcomes() -> Page:
    with reading() as connection:
        model = named_model(connection)
        versions = models.list_models(connection, model.name)
        found = outcomes_section(connection, model)
    return page("outcomes", model=model, versions=versions, outcomes=found)
