"""The principal reasons for decisions, at the time that they are made. Nothing is stored."""

from collections.abc import Iterator
from pathlib import Path
from threading import Lock
from typing import Any, TypedDict, Unpack, overload

import pandas as pd

from auditor.data.columns import label_column
from auditor.data.readers import Table, read_chunks, read_table
from auditor.engine.explaining import Records, reason_lines, stream_reasons
from auditor.engine.parallel import Pool
from auditor.engine.record_ids import check_all_found, chosen_rows, record_ids
from auditor.engine.registered import RegisteredModel
from auditor.engine.request import make_request
from auditor.engine.worker import RunContext, Worker
from auditor.errors import UsageError
from auditor.exports import write_tables
from auditor.files import PathLike
from auditor.notation import DecimalMark
from auditor.progress import progress_bar
from auditor.store import models
from auditor.store.database import open_database
from auditor.store.engine import Location


class ExplainerOptions(TypedDict, total=False):
    id: str | None
    seed: int
    decimal: DecimalMark | None
    date_format: str | None
    trust: bool


class ExplainOptions(ExplainerOptions, total=False):
    only: Any
    jobs: int
    scheduler: str | None
    progress: bool


class Explainer:
    """A stored model, kept ready to give reasons. Threads can share it.

    It reads the database once, when it is built.

    Parameters
    ----------
    id, seed
        As for `run`.
    model, decimal, date_format, trust, db
        See `help(auditor)`.

    Examples
    --------
    >>> explainer = auditor.Explainer("lender")
    >>> int(explainer.explain(new.head(1))["rank"].min())
    1
    """

    def __init__(
        self, model: str, *, db: Location = None, **options: Unpack[ExplainerOptions]
    ) -> None:
        self._source, self._lock = _Source(model, db, options, ExplainerOptions), Lock()
        self._source.worker.reason_finder.warm_up()

    def explain(self, table: Table) -> pd.DataFrame:
        """As `auditor.explain`. Rows that lack the column of ids are numbered from 0."""
        source = self._source
        ids = [each.name for each in source.roles.values()]
        rows = read_table(
            table, source.columns, optional=ids, rest=False, notation=source.settings.notation
        )
        roles = source.roles if set(ids) <= set(rows) else {}
        with self._lock:
            return reason_lines(source.worker, (record_ids(rows, roles).tolist(), rows))


@overload
def explain(
    model: str, table: Table, *, db: Location = None, **options: Unpack[ExplainOptions]
) -> pd.DataFrame: ...
@overload
def explain(
    model: str,
    table: Table,
    *,
    output: PathLike,
    db: Location = None,
    **options: Unpack[ExplainOptions],
) -> Path: ...
def explain(
    model: str,
    table: Table,
    *,
    output: PathLike | None = None,
    db: Location = None,
    **options: Unpack[ExplainOptions],
) -> pd.DataFrame | Path:
    """The principal reasons for each row's decision, with the firm's codes and texts.

    Parameters
    ----------
    output
        A .csv or .parquet file to write them to as they are found, for a table of any length.
    table, only, id, seed, jobs, scheduler, progress
        As for `run`.
    model, decimal, date_format, trust, db
        See `help(auditor)`.

    Returns
    -------
    DataFrame, or the Path of `output`
        `record_id, decision, rank, feature, value, influence, side, reason_code, reason_text`:
        a line for each reason. The text is given only where it is true as worded. A row with no
        reason has one line with no rank, and one that the model rejects has no decision either.

    Examples
    --------
    >>> reasons = auditor.explain("lender", new)
    >>> reasons["record_id"].nunique()
    4
    """
    parts = explained_parts(model, table, db=db, **options)
    return pd.concat(parts, ignore_index=True) if output is None else write_tables(parts, output)


def explained_parts(
    model: str, table: Table, *, db: Location = None, **options: Unpack[ExplainOptions]
) -> Iterator[pd.DataFrame]:
    source = _Source(model, db, options, ExplainOptions)
    with progress_bar(unit="reason", wanted=source.execution.progress) as bar:
        for lines in stream_reasons(Pool(source.worker, source.execution), source.chunks(table)):
            bar.update(len(lines))
            yield lines


class _Source:
    """A model that is loaded, and how tables are read for it."""

    def __init__(self, title: str, db: Location, options: Any, known: type) -> None:
        if unknown := sorted(options.keys() - known.__annotations__.keys()):
            raise UsageError(f"In the options, {unknown[0]} is not a known name.")
        request = make_request("explain", None, options)
        self.settings, self.execution = request.settings, request.execution
        with open_database(db) as database:
            with database.reading() as connection:
                stored = models.find_model(connection, title)
            self._model = RegisteredModel.read(database, stored)
        context = RunContext(self._model, self.settings)
        self.worker = Worker(context, self._model.decider(trust=self.execution.trust))
        name = self.settings.id or stored.roles.id
        if name in [column.name for column in stored.inputs]:
            raise UsageError(f"The model takes {name!r} as an input, so it is no record_id.")
        self.roles = {"record_id": label_column(name)} if name else {}
        self.columns = [*self.roles.values(), *stored.inputs]

    def chunks(self, table: Table) -> Iterator[Records]:
        chunks = read_chunks(table, self.columns, rest=False, notation=self.settings.notation)
        if only := self.settings.only:
            chunks = iter([chosen := pd.concat(chosen_rows(c, self.roles, only) for c in chunks)])
            check_all_found(record_ids(chosen, self.roles), only)
        for chunk in chunks:
            yield record_ids(chunk, self.roles).tolist(), chunk
