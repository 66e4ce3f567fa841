"""Computing a stored audit again, and comparing the two."""

import hashlib
import math
import zlib
from collections.abc import Iterator, Sequence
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
from auditor.method.audit import RowOptions
from auditor.method.explainers import EXPLAINERS, STANDARD, Explanation
from auditor.method.regulation_b import METHODS
from auditor.models import Decider, load
from auditor.settings import Settings
from auditor.store import models, predictions, runs
from auditor.store.database import open_database
from auditor.store.engine import Location
from auditor.store.extracts import detail_keys
from auditor.store.records import Fields, Prediction, StoredRun

TOLERANCE = 1e-9
"""A model's sums come out a little otherwise in a batch of another size."""

_COMPUTED = ("failure", "decision", "score", "locality", "ceiling_sufficiency", "ceiling_necessity")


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
            its_run = runs.get_run(connection, then.fields["run_id"])
            stored = models.get_model(connection, its_run.model_id)
        registered = RegisteredModel.read(database, stored)
    if then.fields["decision"] is None:
        raise UsageError("The model rejected this record, so there is no audit to replay.")
    # A model that now answers otherwise is not refused, as it is in a run: that is what to show.
    decider = Decider(load(registered.artifact, trust=trust), registered.policy, stored.classes)
    context = _context(registered, its_run, explainers, neighbourhoods)
    skipped = [cell for cell in map(tuple, its_run.grid) if cell not in context.grid]
    before = _values(_without(then, skipped, context))
    after = _values(_audit_again(context, decider, then))
    versions = library_versions() | decider.model.libraries
    return Replay(
        stored.title,
        then.fields["record_id"],
        its_run.id,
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
    settings = Settings.from_recorded(run.settings)
    possible = whole_grid([each.name for each in explainers], [e.name for e in neighbourhoods])
    grid = [(explainer, name) for explainer, name in run.grid if (explainer, name) in possible]
    return RunContext(model, settings, grid, run.kind == "study", explainers, neighbourhoods)


def _audit_again(context: RunContext, decider: Decider, then: Prediction) -> Prediction:
    model = context.model
    inputs = model.stored_rows([then.fields["inputs"]])
    model, rows = model.including(inputs)
    given = model.for_model(inputs)
    decision = int(decider.decide(given)[0])
    fields: Fields = {"decision": model.stored.class_name(decision)}
    if (scores := decider.scores(given)) is not None:
        positive = model.stored.class_index(model.policy.positive)
        fields["score"] = scores[0, decision if positive is None else positive]
    sent = [each["reason"] for each in then.details["sent_reasons"] if each["reason"] is not None]
    task = RowTask(fields, rows[0], decision, _row_options(then, context), sent)
    worker = Worker(replace(context, model=model), decider)
    return worker.confirm_changes([worker.audit_row(task)])[0]


def _row_options(then: Prediction, context: RunContext) -> RowOptions:
    """Read from what was stored, since erasures may have hidden the row's place in its run."""
    explanations = then.details["explanations"]
    standard = [each for each in explanations if each["neighbourhood"] == STANDARD]
    stock = any(each["explainer"] in EXPLAINERS for each in standard)
    imported = [
        _imported(each, then, context.model.codebook.names)
        for each in standard
        if each["explainer"] not in (*EXPLAINERS, *METHODS)
    ]
    stability = any(each["stability"] is not None for each in explanations)
    return RowOptions(stock, context.study or stock, stability, imported)


def _imported(stored: Fields, then: Prediction, features: Sequence[str]) -> Explanation:
    name = stored["explainer"]
    own = {
        e["feature"]: e["importance"] for e in then.details["importances"] if e["explainer"] == name
    }
    importance = None if stored["failure"] else np.array([own.get(f, np.nan) for f in features])
    return Explanation(name, STANDARD, importance, stored["failure"])


def _without(
    then: Prediction, skipped: Sequence[tuple[str, ...]], context: RunContext
) -> Prediction:
    unbuilt = {name for _, name in skipped} - {name for _, name in context.grid}

    def replayed(row: Fields) -> bool:
        cell = row.get("explainer"), row.get("neighbourhood")
        return cell not in skipped and row.get("name") not in unbuilt

    details = {name: list(filter(replayed, rows)) for name, rows in then.details.items()}
    return replace(then, details=details)


def _values(prediction: Prediction) -> Fields:
    """Every computed value that is not missing, by a name that says where it stands."""
    values = {name: prediction.fields.get(name) for name in _COMPUTED}
    for table, rows in prediction.details.items():
        keys = detail_keys(table)
        for row in rows:
            place = f"{table}[{', '.join(str(row[key]) for key in keys)}]"
            values |= {f"{place}.{name}": row[name] for name in row if name not in keys}
    return {name: _plain(v) for name, v in values.items() if v is not None and v == v}


def _plain(value: Any) -> Any:
    """A neighbourhood is compared by its rows, which another zlib may pack into other bytes."""
    if isinstance(value, bytes):
        return hashlib.sha256(zlib.decompress(value)).hexdigest()[:16]
    return value.item() if isinstance(value, np.generic) else value


def _differences(then: Fields, now: Fields) -> Iterator[ReplayDifference]:
    for where in then | now:
        if not _same(then.get(where), now.get(where)):
            yield ReplayDifference(where, then.get(where), now.get(where))


def _same(old: object, new: object) -> bool:
    if isinstance(old, float) and isinstance(new, float):
        return math.isclose(old, new, abs_tol=TOLERANCE)
    return old == new
