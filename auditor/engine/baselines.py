"""Which run another is compared with."""

from auditor.errors import NotFoundError, UsageError
from auditor.method import VERSION
from auditor.settings import Settings
from auditor.store import chain, models, predictions, runs
from auditor.store.database import Connection
from auditor.store.documents import SUMMARY
from auditor.store.records import StoredModel, StoredRun

MUST_MATCH = ("locality", "precision", "draws", "output")
"""Settings that would move the scores or the agreement by themselves."""
ROWS_ENOUGH = 100


def named_baseline(
    connection: Connection, model: StoredModel, settings: Settings
) -> StoredRun | None:
    """The run that the settings name: by its number, or the latest of NAME@VERSION that serves."""
    if (name := settings.baseline) is None:
        return None
    if settings.only:
        raise UsageError("Records chosen with --only are no sample to compare with a baseline.")
    if name.isdecimal() and int(name) < 2**63:
        run = runs.get_run(connection, int(name))
        if fault := _fault(run, settings):
            raise UsageError(f"Run {run.id} cannot be the baseline: {fault}.")
        other = models.get_model(connection, run.model_id)
    else:
        other = models.find_model(connection, name)
        if not (usable := _usable(runs.list_runs(connection, other), settings)):
            raise NotFoundError(
                f"{other.title} has no complete run with this locality, precision, draws and "
                f"output, by method {VERSION}, to be the baseline."
            )
        run = usable[-1]
    if not set(other.classes) & set(model.classes):
        raise UsageError(f"The baseline is of {other.title}, which makes other decisions.")
    return run


def first_baseline(
    connection: Connection, candidates: list[StoredRun], settings: Settings
) -> StoredRun | None:
    """The first run that still holds enough rows, and until there is one, the largest.

    It stays put, because a baseline that follows the latest run never sees a slow drift.
    """
    enough, best, most = min(settings.sample, ROWS_ENOUGH), None, 0
    for run in _usable(candidates, settings):
        if chain.erased_count(connection, SUMMARY, run.id):
            continue
        if (rows := predictions.audited_rows(connection, run)) > most:
            best, most = run, rows
        if best and most >= enough:
            break
    return best


def _usable(candidates: list[StoredRun], settings: Settings) -> list[StoredRun]:
    return [run for run in candidates if not _fault(run, settings)]


def _fault(run: StoredRun, settings: Settings) -> str | None:
    if run.status != "complete":
        return f"it is {run.status}"
    if not run.sampled:
        return f"it holds {'chosen records' if run.chosen else 'outcomes'}, not a sample"
    if run.method != VERSION:
        return f"its method is version {run.method}, not {VERSION}"
    for name in MUST_MATCH:
        if (its := getattr(run.settings, name)) != getattr(settings, name):
            return f"its {name} is {its}, not {getattr(settings, name)}"
    return None
