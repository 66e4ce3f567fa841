"""Spreads a run's rows over processes or a Dask cluster. Results come back in order."""

import logging
import math
import pickle
import threading
import time
import warnings
from collections import deque
from collections.abc import Generator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from dataclasses import replace
from importlib.metadata import PackageNotFoundError, version
from itertools import islice
from typing import Any
from uuid import uuid4

import cloudpickle
import joblib
import numpy as np
from numpy.typing import NDArray

from auditor.data.provenance import library_versions
from auditor.engine.registered import RegisteredModel
from auditor.engine.worker import RowResult, RowTask, Worker
from auditor.errors import (
    RESUMES,
    ChangedModelError,
    IncompleteError,
    RowsRejectedError,
    UsageError,
)
from auditor.models.metered import MeteredDecider
from auditor.settings import Execution

log = logging.getLogger(__name__)

Results = Generator[RowResult, None, None]
Packed = NDArray[np.uint8]
CONNECT_SECONDS = 15
TASKS_AHEAD = 4
POLL_SECONDS = 5

_workers: dict[str, tuple[Worker, MeteredDecider]] = {}
_one_at_a_time = threading.Lock()  # The stock libraries use global random state.


def audit_rows(
    worker: Worker,
    tasks: Sequence[RowTask],
    execution: Execution,
    deadline: float = math.inf,
) -> Results:
    """The results of a cluster, which may have no workers left, end at the deadline."""
    jobs = min(joblib.effective_n_jobs(execution.jobs or 1), len(tasks))
    if not tasks or (execution.scheduler is None and jobs == 1):
        return (worker.audit_row(each) for each in tasks)
    # As an array, a large context reaches joblib's workers once, through a memory map.
    packed = np.frombuffer(cloudpickle.dumps((library_versions(), worker.context)), np.uint8)
    if execution.scheduler:
        return _on_cluster(execution.scheduler, packed, tasks, deadline)
    return _in_processes(jobs, packed, tasks)


def _audit_row(token: str, packed: Packed, task: RowTask) -> RowResult:
    with _one_at_a_time:
        if token not in _workers:
            _workers.clear()
            versions, context = pickle.loads(packed.data)
            _check_same_libraries(versions)
            decider = _load(context.model)
            _workers[token] = Worker(context, decider), decider
        worker, decider = _workers[token]
        return replace(worker.audit_row(task), worker_rows=decider.take_row_count())


def _load(model: RegisteredModel) -> MeteredDecider:
    """The process that sends the work has already checked its user's trust, and the model."""
    try:
        return model.decider(trust=True)
    except (ChangedModelError, RowsRejectedError) as error:
        raise model.changed_meanwhile() if model.is_served else error from None


def _check_same_libraries(sender: dict[str, str]) -> None:
    """A run records one set of versions, and is replayed with it."""
    for name, own in library_versions().items():
        if name != "python" and own != sender[name]:
            raise UsageError(f"A worker has {name} {own}, but this machine has {sender[name]}.")


def _in_processes(jobs: int, packed: Packed, tasks: Sequence[RowTask]) -> Results:
    token = uuid4().hex
    calls = (joblib.delayed(_audit_row)(token, packed, each) for each in tasks)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="joblib")  # Of tasks that a budget cancels.
            yield from joblib.Parallel(jobs, return_as="generator", max_nbytes="100K")(calls)
    except BrokenExecutor as error:
        raise IncompleteError(
            f"A worker died, perhaps for want of memory with so many --jobs. {RESUMES}"
        ) from error


def _on_cluster(address: str, packed: Packed, tasks: Sequence[RowTask], deadline: float) -> Results:
    with _connect(address) as client:
        from distributed import KilledWorker

        try:
            yield from _submitted(client, packed, tasks, deadline)
        except KilledWorker as error:
            raise IncompleteError(f"Several workers died on one row. {RESUMES}") from error
        except (CancelledError, OSError) as error:
            raise IncompleteError(f"The Dask scheduler was lost. {RESUMES}") from error


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise UsageError("--scheduler needs Dask: pip install 'dask[distributed]'") from error
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise UsageError(f"No Dask scheduler answers at {address}.") from error


def _submitted(client: Any, packed: Packed, tasks: Sequence[RowTask], deadline: float) -> Results:
    try:
        client.run(version, "auditor")
    except PackageNotFoundError as error:
        raise UsageError("A Dask worker lacks the auditor package; install it there.") from error
    token, threads = uuid4().hex, sum(client.nthreads().values())
    # A task rather than scattered data, so that it outlives the workers that hold it.
    shipped = client.submit(np.asarray, packed, key=f"context-{token}")
    futures = (client.submit(_audit_row, token, shipped, each, pure=False) for each in tasks)
    running = deque(islice(futures, TASKS_AHEAD * max(2, threads)))
    while running and (result := _awaited(client, running.popleft(), deadline)):
        yield result
        running.extend(islice(futures, 1))


def _awaited(client: Any, future: Any, deadline: float) -> RowResult | None:
    """None after the deadline. Even a task that is done may lose its result with its worker."""
    warned = False
    while (left := deadline - time.monotonic()) > 0:
        try:
            result: RowResult = future.result(timeout=min(left, POLL_SECONDS))
        except TimeoutError:
            if future.status == "error":  # The task's own.
                raise
            if not warned and (warned := not client.nthreads()):
                log.warning("The Dask scheduler has no workers; the run waits for one.")
        else:
            return result
    return None
