"""Finds the rows on which two sides are compared."""

import json
from collections.abc import Sequence

import numpy as np
import pandas as pd

from auditor.analysis.comparison.groups import ComparedSegment, GroupChanges, group_changes
from auditor.analysis.comparison.sides import Side, Sides
from auditor.analysis.groups.terms import ClassTerms
from auditor.api.compare.sides import (
    apart,
    check_comparable,
    decisions_of,
    measure_scores,
    stored_side,
)
from auditor.data.readers import Table, read_chunks
from auditor.engine.group_figures import positive_outcomes
from auditor.engine.registered import RegisteredModel
from auditor.engine.scan import TableScan, scan_table
from auditor.errors import ModelError, NotFoundError, TableError, UnavailableError
from auditor.method import VERSION
from auditor.models import Decider
from auditor.models.rejections import REJECTED
from auditor.settings import Settings
from auditor.store import models, runs
from auditor.store.database import Connection, Database
from auditor.store.records import StoredModel, StoredRun
from auditor.wording import counted

FEWEST_SHARED_ROWS = 10


def on_table(
    old: RegisteredModel, new: RegisteredModel, table: Table, settings: Settings, trust: bool
) -> Sides:
    """Both versions decide every row, and both are measured on one sample of them."""
    first, second = old.decider(trust=trust), new.decider(trust=trust)
    scan = scan_table(table, old, first, settings)
    chosen, decided, kept = scan.sample.index, [], []
    for chunk in read_chunks(table, new.inputs, rest=False, notation=settings.notation):
        decided.append(decisions_of(new, second, chunk))
        kept.append(chunk[chunk.index.isin(chosen)])
    rows = scan.rows[["record_id", "decision"]].assign(later=pd.concat(decided))
    rows = rows[rows["later"].notna() & (rows["decision"] != REJECTED)].astype({"later": int})
    if rows.empty:
        raise TableError("The table holds no row that both versions accept.")
    before, after = (
        Side(
            model.stored.title,
            rows[["record_id"]].assign(decision=rows[own].map(model.stored.class_name), weight=1),
            measure_scores(model, decider, inputs, settings),
        )
        for model, decider, own, inputs in (
            (old, first, "decision", scan.inputs.loc[chosen]),
            (new, second, "later", pd.concat(kept)),
        )
    )
    basis = (
        f"Decisions are compared on {counted(len(rows), 'row')} of the table, and scores on "
        f"{len(chosen):,} of them."
    )
    groups = _group_changes(scan, old.stored, before, after)
    return Sides(before, after, True, basis, _left_out(scan.rows, rows), scan.sample, groups)


def _group_changes(
    scan: TableScan, model: StoredModel, before: Side, after: Side
) -> GroupChanges | None:
    """By the first version's groups, and by its focus class."""
    terms, kept, segments = ClassTerms.of(model), scan.rows.index.isin(before.rows.index), []
    for each in scan.segments:
        members = each.members.given(kept)
        segments.append(
            ComparedSegment(each.about.title, each.names, each.control(members), members)
        )
    old, new = (terms.is_named_focus(side.rows["decision"]) for side in (before, after))
    return group_changes(segments, terms, old, new, positive_outcomes(terms, scan.outcomes[kept]))


def choose_runs(
    connection: Connection,
    titles: Sequence[str],
    stored: Sequence[StoredModel],
    numbers: Sequence[int] | None,
) -> list[StoredRun | None]:
    """The runs asked for, or else each version's latest, if it has one."""
    return [
        runs.find_run(connection, title, number)
        if number is not None
        or any(run.planned and run.sampled for run in runs.list_runs(connection, model))
        else None
        for title, model, number in zip(titles, stored, numbers or (None, None), strict=True)
    ]


def from_runs(
    database: Database,
    both: Sequence[RegisteredModel],
    chosen: Sequence[StoredRun | None],
    trust: bool,
) -> Sides:
    """One run's sample is given to the other version. Failing that, the database must do."""
    (old, new), (first, second) = both, chosen
    one_version = old.stored.id == new.stored.id
    with database.reading() as connection:
        before, after = (
            run and stored_side(connection, _label(model.stored, run, one_version), [run])
            for model, run in zip(both, chosen, strict=True)
        )
        tables = {models.dataset_fingerprint(connection, r.dataset_id) for r in chosen if r}
    obstacles = []
    for side, run, other in ((before, first, new), (after, second, old)):
        if side and run and run.method == VERSION and len(side.rows) and not one_version:
            decider = None
            try:
                decider = other.decider(trust=trust)
                found = _given_to(other, decider, side, run)
            except (ModelError, TableError) as error:
                # A server that never answered may have been retired, so stored results may serve.
                if isinstance(error, UnavailableError) and (decider or not (first and second)):
                    raise
                obstacles.append(f"{other.stored.title} could not be run on these rows: {error}")
            else:
                return found if other is new else found.swapped()
    if not (before and after and first and second):
        missing = (old if before is None else new).stored.title
        advice = f"{missing} has not been audited yet; use `auditor run`, or give a table."
        raise NotFoundError(obstacles[0] if obstacles else advice)
    one_table = len(tables) == 1 and None not in tables
    return _as_stored(before, after, first, second, one_table).noting(*obstacles[:1])


def from_database(connection: Connection, both: Sequence[StoredModel]) -> Sides:
    """Two versions' latest runs, as they were stored."""
    first, second = (runs.find_run(connection, model.title, None) for model in both)
    before = stored_side(connection, both[0].title, [first])
    after = stored_side(connection, both[1].title, [second])
    return _as_stored(before, after, first, second, one_table=False)


def _label(model: StoredModel, run: StoredRun, one_version: bool) -> str:
    return f"run {run.id}" if one_version else model.title


def _given_to(other: RegisteredModel, decider: Decider, side: Side, run: StoredRun) -> Sides:
    inputs = other.stored_rows(side.rows["inputs"].tolist()).set_axis(side.rows.index)
    decisions = decisions_of(other, decider, inputs).map(other.stored.class_name)
    rows = side.rows.loc[decisions.index]
    scores = measure_scores(other, decider, inputs, run.settings)
    return Sides(
        side.on(rows.index, rows),
        Side(other.stored.title, rows.assign(decision=decisions), scores),
        True,
        f"Both are compared on the {counted(len(rows), 'row')} that run {run.id} audited, "
        "weighted back to its table.",
        (*_left_out(side.rows, rows), *_unrepresentative([run])),
    )


def _as_stored(
    before: Side, after: Side, first: StoredRun, second: StoredRun, one_table: bool
) -> Sides:
    one_version = first.model_id == second.model_id
    check_comparable([first, second])
    notes = _unrepresentative([first, second])
    shared = shared_rows(
        before.rows, after.rows, same_seed=first.settings.seed == second.settings.seed
    )
    rows = counted(len(shared), "row")
    if one_version and one_table:
        basis = (
            "These are of one version and one table, so their samples can differ only by chance. "
            f"They are compared on the {rows} that both hold."
        )
    elif not one_version and len(shared) >= FEWEST_SHARED_ROWS:
        basis = (
            f"Both are compared on the {rows} that runs {first.id} and {second.id} both audited, "
            "each weighted by its chance of being in both samples."
        )
    else:
        return apart(before, after, one_version).noting(*notes)
    sides = before.on(shared.index, shared), after.on(pd.Index(shared["partner"]), shared)
    return Sides(*sides, True, basis, notes)


def shared_rows(first: pd.DataFrame, second: pd.DataFrame, same_seed: bool) -> pd.DataFrame:
    """The rows of `first` that `second` holds too, each with its `partner` and its `weight`.

    Each run samples evenly over its own decisions, so a row that flipped is in both less often
    than one that did not. Weighting by the inverse of that chance undoes it: with one seed the
    two samples are nested, and with two they are independent.
    """
    names = [sorted(rows["inputs"].iloc[0]) if len(rows) else [] for rows in (first, second)]
    common = [name for name in names[0] if name in names[1]]

    def keyed(rows: pd.DataFrame) -> pd.DataFrame:
        values = [json.dumps([inputs[name] for name in common]) for inputs in rows["inputs"]]
        own = rows[["record_id", "weight"]].assign(values=values, label=rows.index)
        return own.assign(twin=own.groupby(["record_id", "values"]).cumcount())

    both = keyed(first).merge(keyed(second), on=["record_id", "values", "twin"])
    weights = (np.maximum if same_seed else np.multiply)(both["weight_x"], both["weight_y"])
    return both.assign(partner=both["label_y"], weight=weights).set_index("label_x")


def _left_out(everything: pd.DataFrame, kept: pd.DataFrame) -> tuple[str, ...]:
    count = len(everything) - len(kept)
    return (f"Left out: {counted(count, 'row')} that a version rejects.",) if count else ()


def _unrepresentative(used: Sequence[StoredRun]) -> tuple[str, ...]:
    return tuple(
        f"Run {number} is unfinished or of chosen records, and may not speak for its table."
        for number in {r.id: r for r in used if not r.sampled or r.status != "complete"}
    )
