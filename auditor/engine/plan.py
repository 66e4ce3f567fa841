"""From a request to a plan: load the model, scan the table, and list the rows to audit."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from auditor.data.features import plain
from auditor.data.provenance import digest_of
from auditor.engine.all_letters import AllLetters
from auditor.engine.baselines import named_baseline
from auditor.engine.concerned import Concerned
from auditor.engine.curves import rows_for_curves
from auditor.engine.grid import choose_grid, origins
from auditor.engine.group_figures import group_figures
from auditor.engine.input_shifts import InputShifts, input_shifts
from auditor.engine.keeping import Keeping, OfferedRows, plan_keeping
from auditor.engine.monitored_rules import rules_to_monitor
from auditor.engine.plugins import fingerprints
from auditor.engine.registered import RegisteredModel
from auditor.engine.request import RunRequest
from auditor.engine.scan import TableScan, scan_table
from auditor.engine.summary import flagged_rows, stored_columns, table_figures, unaudited
from auditor.engine.supplied import SuppliedExplanations
from auditor.engine.worker import RowTask, RunContext, Worker
from auditor.errors import UsageError
from auditor.method.audit import RowOptions
from auditor.models.metered import MeteredDecider
from auditor.store import runs
from auditor.store.database import Database
from auditor.store.groups import Segment
from auditor.store.inputs import baseline_counts
from auditor.store.records import Origins, StoredModel, StoredRun, Summary
from auditor.store.results import Prediction

STABILITY_ROWS = 10


@dataclass(frozen=True)
class RunPlan:
    """All that a run will store or do. Making one stores nothing."""

    model: StoredModel
    key: str
    """Of all that was asked but the table, which is left out so that the key outlives erasures."""
    fingerprint: str
    """Of the table."""
    earlier: StoredRun | None
    """The run that did or began this. It has stored its `segments`, so they are left out."""
    decider: MeteredDecider
    worker: Worker
    evaluator: str
    tasks: Sequence[RowTask]
    rejected: Sequence[Prediction]
    origins: Origins
    summary: Summary
    segments: Sequence[Segment]
    flagged: pd.DataFrame
    concerned: Concerned
    keeping: Keeping
    letters: AllLetters
    shifts: InputShifts | None
    curve_rows: pd.DataFrame


def plan_run(
    database: Database, stored: StoredModel, request: RunRequest, may_resume: bool = False
) -> RunPlan:
    settings, study = request.settings, request.kind == "study"
    with database.reading() as connection:
        grid = choose_grid(connection, stored, request)
        baseline = named_baseline(connection, stored, settings)
        usual = baseline_counts(connection, stored, baseline) if baseline else None
        rules = rules_to_monitor(connection, stored)
    offered = OfferedRows(database, stored, request)
    model = RegisteredModel.read(database, stored)
    decider = model.decider(trust=request.execution.trust)
    if settings.output == "score" and not decider.has_scores:
        raise UsageError("The model gives labels only, so --output score has nothing to explain.")
    supplied = SuppliedExplanations.read(model, request)

    assert request.table is not None
    scan = scan_table(request.table, model, decider, settings, rules, offered)
    supplied.check_against(scan.rows, whole_table=not (settings.only or offered.suppressed.offered))
    audited = [*scan.sample.index, *scan.rows.index[~scan.accepted]]
    as_stored = stored_columns(scan, model)
    keeping = plan_keeping(offered, as_stored, audited, supplied.sent_reasons)
    shifts = input_shifts(scan, model, decider, usual, settings) if scan.counters else None
    letters = AllLetters.plan(model, decider, settings, scan, keeping)
    sampled = scan.rows.loc[scan.sample.index]
    model, codes = model.including(scan.inputs.loc[sampled.index])
    imported, sent = supplied.imported(sampled, stored), supplied.sent_reasons(sampled)
    tasks = []
    cells = map(model.codebook.cells, codes)
    for place, prediction in enumerate(unaudited(scan, model, scan.sample, cells)):
        stock = place < settings.stock  # The first rows of a run get a closer look.
        stability = study and place < STABILITY_ROWS
        options = RowOptions(stock, study or stock, stability, imported[place])
        decision = int(sampled["decision"].iloc[place])
        tasks.append(RowTask(prediction, codes[place], decision, options, sent[place] or ()))

    # The key holds the baseline as it was named, or NAME@VERSION would next mean this very run.
    asked = [stored.id, request.kind, request.job, settings.keyed(), settings.keep, grid]
    asked += fingerprints(request.explainers, request.neighbourhoods, model.codebook, decider)
    key = digest_of([*asked, supplied.digest(sampled, keeping.rows)])
    with database.reading() as connection:
        earlier = runs.run_with_key(connection, key, scan.fingerprint) if may_resume else None
    settings = settings.model_copy(update={"baseline": baseline and str(baseline.id)})
    context = RunContext(model, settings, grid, study, request.explainers, request.neighbourhoods)
    worker = Worker(context, decider)
    return RunPlan(
        model=stored,
        key=key,
        earlier=earlier,
        fingerprint=scan.fingerprint,
        decider=decider,
        worker=worker,
        evaluator=(earlier and earlier.evaluator) or worker.evaluator.name,
        tasks=tasks,
        rejected=_rejected(scan, model),
        origins=origins(grid, request),
        summary=table_figures(scan, model),
        segments=() if earlier else group_figures(scan, model, decider, settings.seed),
        flagged=flagged_rows(scan, model, shifts.affected if shifts else None),
        concerned=Concerned.plan(scan, as_stored, keeping),
        shifts=shifts,
        curve_rows=rows_for_curves(scan),
        keeping=keeping,
        letters=letters,
    )


def _rejected(scan: TableScan, model: RegisteredModel) -> list[Prediction]:
    weights = pd.Series(1.0, scan.rows.index[scan.rows["failure"].notna()])
    inputs = scan.inputs.loc[weights.index].to_dict("records")
    cells = ({str(name): plain(value) for name, value in own.items()} for own in inputs)
    return unaudited(scan, model, weights, cells)
