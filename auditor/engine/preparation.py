"""From a request to work that is ready to be done. Nothing is stored until it begins."""

from collections.abc import Sequence
from dataclasses import dataclass

from auditor.data.provenance import digest_of, library_versions
from auditor.engine.assignments import Claims, assign, rejected_rows
from auditor.engine.baselines import check_comparable, named_baseline
from auditor.engine.examiner import Assignment, Brief, Examiner
from auditor.engine.grid import check_names, ordinary_grid, whole_grid
from auditor.engine.plugins import fingerprints
from auditor.engine.registered import Registered
from auditor.engine.request import Request
from auditor.engine.survey import survey
from auditor.engine.table_summary import TableSummary
from auditor.engine.watching import rules_to_watch
from auditor.errors import UsageError
from auditor.method.ranking import Cell
from auditor.models.metered import MeteredDecider
from auditor.settings import Settings
from auditor.store import models, predictions, runs
from auditor.store.database import Connection, Database
from auditor.store.records import Fields, Prediction, StoredModel, StoredRun


@dataclass(frozen=True)
class Work:
    key: str
    """Of the model, the settings and the claims. It leaves out the table, to outlive erasures."""
    decider: MeteredDecider
    examiner: Examiner
    assignments: Sequence[Assignment]
    rejected: Sequence[Prediction]
    fingerprint: str
    settings: Fields
    summary: Fields
    flagged: Sequence[Fields]

    @property
    def model(self) -> StoredModel:
        return self.examiner.brief.model.stored

    def begin(self, connection: Connection) -> StoredRun:
        brief, rows = self.examiner.brief, self.summary["rows"]
        values = {
            "model_id": self.model.id,
            "dataset_id": models.insert_dataset(connection, "audited", self.fingerprint, rows),
            "kind": "study" if brief.study else "run",
            "work_key": self.key,
            "settings": self.settings,
            "seed": brief.settings.seed,
            "grid": brief.grid,
            "planned": len(self.assignments) + len(self.rejected),
            "summary": self.summary,
            "libraries": library_versions() | self.decider.model.libraries,
        }
        run = runs.insert_run(connection, values, self.flagged)
        predictions.insert_predictions(connection, run, self.rejected)
        return run


def prepare(database: Database, stored: StoredModel, request: Request) -> Work:
    settings, is_study = request.settings, request.kind == "study"
    grid, baseline = _grid(database, stored, request), _baseline(database, stored, settings)
    model = Registered.read(database, stored)
    decider = model.decider(trust=request.execution.trust)
    if settings.output == "score" and not decider.has_scores:
        raise UsageError("The model gives labels only, so --output score has nothing to explain.")

    claims = Claims.read(model, request)
    with database.reading() as connection:
        watched = rules_to_watch(connection, stored)
    surveyed = survey(request.table, model, decider, settings, watched)
    claims.check_against(surveyed, settings)
    summary = TableSummary(surveyed, model, settings, watched)
    model, assignments = assign(model, surveyed, summary, claims, settings, is_study)
    brief = Brief(model, settings, grid, is_study, request.explainers, request.neighbourhoods)

    # The baseline counts as it was named, or NAME@VERSION would next mean this very run.
    asked = [stored.id, request.kind, request.occasion, settings.recorded(), grid]
    asked += fingerprints(request.explainers, request.neighbourhoods, model.codebook, decider)
    return Work(
        key=digest_of([*asked, claims.digest(surveyed)]),
        decider=decider,
        examiner=Examiner(brief, decider),
        assignments=assignments,
        rejected=rejected_rows(surveyed, summary),
        fingerprint=surveyed.fingerprint,
        settings=stored_settings(settings) | {"baseline": baseline},
        summary=summary.figures(),
        flagged=summary.flagged_rows(),
    )


def stored_settings(settings: Settings) -> Fields:
    """The ids of `only` are personal, and the predictions hold them anyway."""
    return settings.recorded() | {"only": len(settings.only)}


def _baseline(database: Database, stored: StoredModel, settings: Settings) -> str | None:
    """The number of the run that the settings name."""
    if settings.baseline is None:
        return None
    with database.reading() as connection:
        baseline = named_baseline(connection, settings.baseline, settings)
        check_comparable(connection, baseline, stored)
    return str(baseline.id)


def _grid(database: Database, stored: StoredModel, request: Request) -> list[Cell]:
    explainers = [plugin.name for plugin in request.explainers]
    generators = [plugin.name for plugin in request.neighbourhoods]
    check_names([*explainers, *request.explanations], generators)
    if request.kind == "study":
        return whole_grid(explainers, generators)
    return ordinary_grid(database, stored, explainers, generators)
