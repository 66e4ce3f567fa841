"""Spreads work on rows over processes or a Dask cluster. Results come back in order."""

import logging
import math
import pickle
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from functools import cached_property, partial
from importlib.metadata import PackageNotFoundError, version
from typing import Any, TypeVar
from uuid import uuid4

import cloudpickle
import joblib
import numpy as np
from numpy.typing import NDArray

from auditor.data.provenance import library_versions
from auditor.engine.registered import RegisteredModel
from auditor.engine.worker import Worker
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

Task = TypeVar("Task")
Result = TypeVar("Result")
Results = Generator[tuple[Result, int], None, None]
Packed = NDArray[np.uint8]
Call = Callable[[Packed, Task], tuple[Result, int]]
CONNECT_SECONDS = 15
BATCH_SECONDS, BATCHES_AHEAD = 0.5, 3
"""For a cluster, where sending a task costs about as much as auditing a cheap row."""
POLL_SECONDS = 5

_workers: dict[str, tuple[Worker, MeteredDecider]] = {}
_one_at_a_time = threading.Lock()  # The stock libraries use global random state.


class Pool:
    """A worker, or copies of it elsewhere, which stay warm from one `map` to the next."""

    def __init__(self, worker: Worker, execution: Execution, deadline: float = math.inf) -> None:
        self._worker, self._execution, self._deadline = worker, execution, deadline
        self._token = uuid4().hex

    def map(self, work: Callable[[Worker, Task], Result], tasks: Sequence[Task]) -> Results[Result]:
        """Each result, with the rows that a copy has sent to its own model since its last one.

        The results of a cluster, which may have no workers left, end at the deadline.
        """
        scheduler = self._execution.scheduler
        jobs = min(joblib.effective_n_jobs(self._execution.jobs or 1), len(tasks))
        if not tasks or (scheduler is None and jobs == 1):
            return ((work(self._worker, each), 0) for each in tasks)
        call = partial(_carry_out, self._token, work)
        if scheduler:
            return _on_cluster(scheduler, call, self._packed, tasks, self._deadline)
        return _in_processes(jobs, call, self._packed, tasks)

    @cached_property
    def _packed(self) -> Packed:
        """As an array, a large context reaches joblib's workers once, through a memory map."""
        context = library_versions(), self._worker.context
        return np.frombuffer(cloudpickle.dumps(context), np.uint8)


def _carry_out(
    token: str, work: Callable[[Worker, Task], Result], packed: Packed, task: Task
) -> tuple[Result, int]:
    with _one_at_a_time:
        if token not in _workers:
            _workers.clear()
            versions, context = pickle.loads(packed.data)
            _check_same_libraries(versions)
            decider = _load(context.model)
            _workers[token] = Worker(context, decider), decider
        worker, decider = _workers[token]
        return work(worker, task), decider.take_row_count()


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


def _in_processes(
    jobs: int, call: Call[Task, Result], packed: Packed, tasks: Sequence[Task]
) -> Results[Result]:
    calls = (joblib.delayed(call)(packed, each) for each in tasks)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="joblib")  # Of tasks that a budget cancels.
            yield from joblib.Parallel(jobs, return_as="generator", max_nbytes="100K")(calls)
    except BrokenExecutor as error:
        raise IncompleteError(
            f"A worker died, perhaps for want of memory with so many --jobs. {RESUMES}"
        ) from error


def _on_cluster(
    address: str, call: Call[Task, Result], packed: Packed, tasks: Sequence[Task], deadline: float
) -> Results[Result]:
    with _connect(address) as client:
        from distributed import KilledWorker

        try:
            yield from _submitted(client, call, packed, tasks, deadline)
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


def _submitted(
    client: Any, call: Call[Task, Result], packed: Packed, tasks: Sequence[Task], deadline: float
) -> Results[Result]:
    try:
        client.run(version, "auditor")
    except PackageNotFoundError as error:
        raise UsageError("A Dask worker lacks the auditor package; install it there.") from error
    token, threads = uuid4().hex, max(2, sum(client.nthreads().values()))
    # A task rather than scattered data, so that it outlives the workers that hold it.
    shipped = client.submit(np.asarray, packed, key=f"context-{token}")
    waiting, running, size = deque(tasks), deque[Any](), 1
    while waiting or running:
        while waiting and len(running) < BATCHES_AHEAD * threads:
            count = min(size, math.ceil(len(waiting) / threads))  # So that all finish together.
            batch = pickle.dumps([waiting.popleft() for _ in range(count)])
            running.append(client.submit(_carry_out_batch, call, shipped, batch, pure=False))
        if not (answer := _awaited(client, running.popleft(), deadline)):
            return
        results, seconds_each = pickle.loads(answer)
        size = int(np.clip(BATCH_SECONDS / seconds_each, 1, 2 * size))
        yield from results


def _carry_out_batch(call: Call[Task, Result], packed: Packed, batch: bytes) -> bytes:
    """Both ways as bytes, which Dask passes on without searching through them."""
    started, results = time.perf_counter(), [call(packed, each) for each in pickle.loads(batch)]
    return pickle.dumps((results, (time.perf_counter() - started) / len(results)))


def _awaited(client: Any, future: Any, deadline: float) -> Any:
    """None after the deadline. Even a task that is done may lose its result with its worker."""
    warned = False
    while (left := deadline - time.monotonic()) > 0:
        try:
            result = future.result(timeout=min(left, POLL_SECONDS))
        except TimeoutError:
            if future.status == "error":  # The task's own.
                raise
            if not warned and (warned := not client.nthreads()):
                log.warning("The Dask scheduler has no workers; the run waits for one.")
        else:
            return result
    return None
