"""Spreads assignments over processes or a Dask cluster. Results come back in order."""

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
from auditor.engine.examiner import Assignment, Examiner, Result
from auditor.engine.registered import Registered
from auditor.errors import ChangedModelError, IncompleteError, RowsRejectedError, UsageError
from auditor.models.metered import MeteredDecider
from auditor.settings import Execution

log = logging.getLogger(__name__)

Results = Generator[Result, None, None]
Packed = NDArray[np.uint8]
CONNECT_SECONDS = 15
TASKS_AHEAD = 4
SECONDS_BETWEEN_ROLL_CALLS = 5
_TAKES_UP = "The same command takes up where this one stopped."

_examiners: dict[str, tuple[Examiner, MeteredDecider]] = {}
_one_at_a_time = threading.Lock()  # The stock libraries use global random state.


def examine_all(
    examiner: Examiner,
    assignments: Sequence[Assignment],
    how: Execution,
    deadline: float = math.inf,
) -> Results:
    """The results of a cluster, which may have no workers left, end at the deadline."""
    jobs = min(joblib.effective_n_jobs(how.jobs or 1), len(assignments))
    if not assignments or (how.scheduler is None and jobs == 1):
        return (examiner.examine(each) for each in assignments)
    # As an array, a large brief reaches joblib's workers once, through a memory map.
    packed = np.frombuffer(cloudpickle.dumps((library_versions(), examiner.brief)), np.uint8)
    if how.scheduler:
        return _on_cluster(how.scheduler, packed, assignments, deadline)
    return _in_processes(jobs, packed, assignments)


def _examine(token: str, packed: Packed, assignment: Assignment) -> Result:
    with _one_at_a_time:
        if token not in _examiners:
            _examiners.clear()
            versions, brief = pickle.loads(packed.data)
            _check_same_libraries(versions)
            decider = _load(brief.model)
            _examiners[token] = Examiner(brief, decider), decider
        examiner, decider = _examiners[token]
        return replace(examiner.examine(assignment), worker_rows=decider.take_row_count())


def _load(model: Registered) -> MeteredDecider:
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


def _in_processes(jobs: int, packed: Packed, assignments: Sequence[Assignment]) -> Results:
    token = uuid4().hex
    tasks = (joblib.delayed(_examine)(token, packed, each) for each in assignments)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="joblib")  # Of tasks that a budget cancels.
            yield from joblib.Parallel(jobs, return_as="generator", max_nbytes="100K")(tasks)
    except BrokenExecutor as error:
        raise IncompleteError(
            f"A worker died, perhaps for want of memory with so many --jobs. {_TAKES_UP}"
        ) from error


def _on_cluster(
    address: str, packed: Packed, assignments: Sequence[Assignment], deadline: float
) -> Results:
    with _connect(address) as client:
        from distributed import KilledWorker

        try:
            yield from _submitted(client, packed, assignments, deadline)
        except KilledWorker as error:
            raise IncompleteError(f"Several workers died on one row. {_TAKES_UP}") from error
        except (CancelledError, OSError) as error:
            raise IncompleteError(f"The Dask scheduler was lost. {_TAKES_UP}") from error


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise UsageError("--scheduler needs Dask: pip install 'dask[distributed]'") from error
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise UsageError(f"No Dask scheduler answers at {address}.") from error


def _submitted(
    client: Any, packed: Packed, assignments: Sequence[Assignment], deadline: float
) -> Results:
    try:
        client.run(version, "auditor")
    except PackageNotFoundError as error:
        raise UsageError("A Dask worker lacks the auditor package; install it there.") from error
    token, threads = uuid4().hex, sum(client.nthreads().values())
    # A task rather than scattered data, so that it outlives the workers that hold it.
    shipped = client.submit(np.asarray, packed, key=f"brief-{token}")
    futures = (client.submit(_examine, token, shipped, each, pure=False) for each in assignments)
    running = deque(islice(futures, TASKS_AHEAD * max(2, threads)))
    while running and (result := _awaited(client, running.popleft(), deadline)):
        yield result
        running.extend(islice(futures, 1))


def _awaited(client: Any, task: Any, deadline: float) -> Result | None:
    """None after the deadline. Even a task that is done may lose its result with its worker."""
    warned = False
    while (left := deadline - time.monotonic()) > 0:
        try:
            result: Result = task.result(timeout=min(left, SECONDS_BETWEEN_ROLL_CALLS))
        except TimeoutError:
            if task.status == "error":  # The task's own.
                raise
            if not warned and (warned := not client.nthreads()):
                log.warning("The Dask scheduler has no workers; the run waits for one.")
        else:
            return result
    return None
