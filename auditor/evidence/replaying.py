"""Computing a stored audit again, and comparing the two."""

import hashlib
import math
import zlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from auditor.data.provenance import library_versions
from auditor.display import Shown
from auditor.engine.grid import whole_grid
from auditor.engine.plugins import CustomExplainer, CustomNeighbourhood
from auditor.engine.registered import RegisteredModel
from auditor.engine.worker import RowTask, RunContext, Worker
from auditor.errors import UsageError
from auditor.method import VERSION
from auditor.method.audit import RowOptions
from auditor.method.explainers import STANDARD, Explanation
from auditor.method.intervals import Estimate, consistent
from auditor.models import Decider, load
from auditor.store import models, predictions, runs
from auditor.store.database import open_database
from auditor.store.engine import Location
from auditor.store.extracts import detail_rows
from auditor.store.records import Origins, StoredRun
from auditor.store.results import Prediction

TOLERANCE = 1e-9
"""A model's sums come out a little otherwise in a batch of another size."""

FALSE_ALARMS = 0.001
"""The chance that any score of an earlier method's record is wrongly held to differ."""

_ESTIMATED = ("sufficiency", "necessity", "effect")
_COMPUTED = (
    *("failure", "decision", "score", "locality"),
    *("ceiling_sufficiency", "ceiling_necessity", "ceiling_influence"),
    *("reversal_2", "reversal_4", "sent_reversal_2", "sent_reversal_4"),
)

Values = dict[str, object]


@dataclass(frozen=True)
class ReplayDifference:
    where: str
    then: Any
    now: Any


@dataclass(frozen=True)
class Replay(Shown):
    model: str
    record_id: str
    run_id: int
    method: int
    """The version that made the record."""
    exact: bool
    """False for an earlier method: the decision must be the same, and the scores consistent."""
    compared: int
    """Values."""
    differences: list[ReplayDifference]
    not_replayed: list[str]
    """Explanations by plug-ins that were not given again."""
    libraries: dict[str, tuple[str | None, str | None]]
    """The version of each, then and now."""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def replay(
    model: str,
    record: object,
    *,
    run: int | None = None,
    row: int | None = None,
    trust: bool = False,
    explainers: Sequence[CustomExplainer] = (),
    neighbourhoods: Sequence[CustomNeighbourhood] = (),
    db: Location = None,
) -> Replay:
    """Audit a record again from its stored model, row, settings and seed. Nothing is stored.

    A record of an earlier method cannot be repeated exactly. Its scores are measured again, and
    held to their intervals.

    Parameters
    ----------
    explainers, neighbourhoods
        The plug-ins that the run was given. Without them, their explanations are left out.
    model, record, run, row, trust, db
        See `help(auditor)`.

    Returns
    -------
    Replay
        The `differences` between then and now, and the versions of the `libraries`.

    Examples
    --------
    >>> auditor.replay("lender", "A1-0000").differences
    []
    """
    with open_database(db) as database:
        with database.reading() as connection:
            found = predictions.find_prediction(connection, model, record, run, row)
            then = predictions.get_prediction(connection, found)
            its_run = runs.get_run(connection, then.run_id)
            origins = runs.run_origins(connection, its_run)
            stored = models.get_model(connection, its_run.model_id)
        registered = RegisteredModel.read(database, stored)
    if then.decision is None:
        raise UsageError("The model rejected this record, so there is no audit to replay.")
    # A model that now answers otherwise is not refused, as it is in a run: that is what to show.
    decider = Decider(load(registered.artifact, trust=trust), registered.policy, stored.classes)
    context = _context(registered, its_run, explainers, neighbourhoods)
    worker, task = _decide_again(context, decider, then, origins)
    exact = its_run.method == VERSION
    skipped = [cell for cell in its_run.grid if exact and cell not in context.grid]
    if exact:
        unbuilt = {(name,) for _, name in skipped} - {(name,) for _, name in context.grid}
        before = _values(then, {*skipped, *unbuilt})
        after = _values(worker.confirm_changes([worker.audit_row(task)])[0])
    else:
        scores = worker.score_row(task.row, task.decision) if then.scores else []
        before, after = _comparable(then, replace(task.prediction, scores=scores))
    versions = library_versions() | decider.model.libraries
    return Replay(
        stored.title,
        then.record_id,
        its_run.id,
        its_run.method,
        exact,
        len(before | after),
        list(_differences(before, after)),
        [" on ".join(cell) for cell in skipped],
        {n: (its_run.libraries.get(n), versions.get(n)) for n in its_run.libraries | versions},
    )


def _context(
    model: RegisteredModel,
    run: StoredRun,
    explainers: Sequence[CustomExplainer],
    neighbourhoods: Sequence[CustomNeighbourhood],
) -> RunContext:
    possible = whole_grid([each.name for each in explainers], [e.name for e in neighbourhoods])
    grid = [cell for cell in run.grid if cell in possible]
    return RunContext(model, run.settings, grid, run.kind == "study", explainers, neighbourhoods)


def _decide_again(
    context: RunContext, decider: Decider, then: Prediction, origins: Origins
) -> tuple[Worker, RowTask]:
    model = context.model
    inputs = model.stored_rows([then.inputs])
    model, rows = model.including(inputs)
    given = model.for_model(inputs)
    decision = int(decider.decide(given)[0])
    bare = Prediction(
        row_number=then.row_number,
        record_id=then.record_id,
        inputs=then.inputs,
        weight=then.weight,
        decision=model.stored.class_name(decision),
    )
    if (scores := decider.scores(given)) is not None:
        positive = model.stored.class_index(model.policy.positive)
        bare = replace(bare, score=scores[0, decision if positive is None else positive])
    sent = [each.reason for each in then.sent_reasons if each.reason is not None]
    task = RowTask(bare, rows[0], decision, _row_options(then, context, origins), sent)
    return Worker(replace(context, model=model), decider), task


def _row_options(then: Prediction, context: RunContext, origins: Origins) -> RowOptions:
    """Read from what was stored, since erasures may have hidden the row's place in its run."""
    own = [(origins.get((e.explainer, e.neighbourhood)), e) for e in then.explanations]
    stock = any(origin == "stock" for origin, _ in own)
    imported = [
        _imported(each.explainer, each.failure, then, context.model.codebook.names)
        for origin, each in own
        if origin == "imported"
    ]
    stability = any(each.stability is not None for each in then.explanations)
    return RowOptions(stock, context.study or stock, stability, imported)


def _imported(
    name: str, failure: str | None, then: Prediction, features: Sequence[str]
) -> Explanation:
    if failure:
        return Explanation(name, STANDARD, None, failure)
    own = {
        e.feature: (e.importance, e.contribution) for e in then.importances if e.explainer == name
    }
    importance, signed = np.array([own.get(f, (None, None)) for f in features], float).T
    return Explanation(name, STANDARD, importance, contribution=signed)


def _values(prediction: Prediction, skipped: Collection[tuple[str, ...]] = ()) -> Values:
    """Every computed value that is not missing, by a name that says where it stands.

    Rows whose keys begin with one of `skipped` are left out.
    """
    values = {name: getattr(prediction, name) for name in _COMPUTED}
    for table, keys, others in detail_rows(prediction):
        if keys[:2] not in skipped or table == "scores":  # A feature may have any name.
            place = f"{table}[{', '.join(map(str, keys))}]"
            values |= {f"{place}.{name}": value for name, value in others.items()}
    return {name: _plain(v) for name, v in values.items() if v is not None and v == v}


def _comparable(then: Prediction, now: Prediction) -> tuple[Values, Values]:
    """What every method shares. A score that few draws define may be defined only once."""
    estimates = _estimates(then), _estimates(now)
    shared = [where for where in estimates[0] if where in estimates[1]]
    before, after = (
        {"decision": each.decision, "score": _plain(each.score)}
        | {where: own[where] for where in shared}
        for each, own in zip((then, now), estimates, strict=True)
    )
    return before, after


def _estimates(prediction: Prediction) -> dict[str, Estimate]:
    return {
        f"scores[{each.feature}].{name}": Estimate(
            *(getattr(each, name + end) for end in ("", "_low", "_high"))
        )
        for each in prediction.scores
        for name in _ESTIMATED
        if getattr(each, name) is not None
    }


def _plain(value: Any) -> Any:
    """A neighbourhood is compared by its rows, which another zlib may pack into other bytes."""
    if isinstance(value, bytes):
        return hashlib.sha256(zlib.decompress(value)).hexdigest()[:16]
    return value.item() if isinstance(value, np.generic) else value


def _differences(then: Values, now: Values) -> Iterator[ReplayDifference]:
    estimates = sum(isinstance(each, Estimate) for each in then.values())
    for where in then | now:
        old, new = then.get(where), now.get(where)
        if isinstance(old, Estimate) and isinstance(new, Estimate):
            if consistent(old, new, FALSE_ALARMS / estimates):
                continue
            old, new = old.value, new.value
        if not _same(old, new):
            yield ReplayDifference(where, old, new)


def _same(old: object, new: object) -> bool:
    if isinstance(old, float) and isinstance(new, float):
        return math.isclose(old, new, abs_tol=TOLERANCE)
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(_same, old, new))
    return old == new
