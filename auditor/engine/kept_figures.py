"""Working out, after each change, the figures that would keep the reader of a page waiting."""

from collections.abc import Iterator

from auditor.analysis.audited_run import AuditedRun
from auditor.analysis.letter_tally import LetterTally, tally_letters
from auditor.engine.track_record import kept_outcomes, measure_outcomes
from auditor.store import figures, models, runs
from auditor.store.database import Connection, Database
from auditor.store.figures import Snapshot
from auditor.store.records import StoredModel

MANY_ROWS = 20_000
"""Over fewer decisions or letters, a reader works the figures out in a moment."""


def keep_figures(database: Database, name: str | None = None) -> None:
    """Those that are out of date, for each version of the model with this name, or of any."""
    with database.reading() as connection:
        taken = Snapshot.of(connection)
        if taken.last_decision < MANY_ROWS:
            return
        fresh = [
            (content, model.id, run_id)
            for model in models.list_models(connection, name)
            for run_id, content in _out_of_date(connection, model, taken)
        ]
    for each in fresh:
        with database.writing() as connection:
            figures.add(connection, *each, taken)


def _out_of_date(
    connection: Connection, model: StoredModel, taken: Snapshot
) -> Iterator[tuple[int | None, object]]:
    if not (kept := kept_outcomes(connection, model)):
        yield None, measure_outcomes(connection, model)
    elif taken.last_decision - kept.last_decision >= MANY_ROWS:
        yield None, kept.content  # So that a reader has fewer later decisions to look through.
    for run_id in figures.runs_with_letters(connection, model.id, MANY_ROWS):
        run = runs.get_run(connection, run_id)
        if run.finished_at and not figures.of_letters(connection, LetterTally, model.id, run_id):
            yield run_id, tally_letters(AuditedRun(connection, model, run))
