"""Where joblib sends the tasks: threads on this machine, or a Dask cluster."""

import logging
import queue
import sys
import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Any

from joblib import Parallel, parallel_config

from simstudy.errors import StudyError
from simstudy.study.execution.sandbox import WorkerInterruptedError, close_sandboxes

CONNECT_SECONDS = 15
BATCH_SECONDS = 0.05  # between saves, each of which costs more than a quick fit
DASK_QUEUE = 1000  # deep, to keep busy the workers that join later, as SLURM's do


class Pool:
    def __init__(self, backend: str, n_jobs: int, **options: Any) -> None:
        self._backend, self._n_jobs, self._options = backend, n_jobs, options

    def results(self, calls: Iterable[Any]) -> Iterator[list[Any]]:
        """Batches of all that has finished since the last, so that a slow disk holds up nothing."""
        arrived: queue.SimpleQueue[Any] = queue.SimpleQueue()
        collector = threading.Thread(target=self._collect, args=(calls, arrived), daemon=True)
        collector.start()
        while True:
            with suppress(queue.Empty):
                batch = [arrived.get(timeout=1)]  # on Windows, Ctrl-C waits for this
                batch += [arrived.get() for _ in range(arrived.qsize())]
                ending = batch.pop() if isinstance(batch[-1], BaseException) else None
                yield batch
                if isinstance(ending, StopIteration):
                    return
                if ending is not None:
                    raise (
                        KeyboardInterrupt if isinstance(ending, WorkerInterruptedError) else ending
                    )
                collector.join(BATCH_SECONDS)

    def _collect(self, calls: Iterable[Any], arrived: "queue.SimpleQueue[Any]") -> None:
        try:
            with parallel_config(self._backend, n_jobs=self._n_jobs):
                results = Parallel(return_as="generator_unordered", **self._options)(calls)
            with closing(results):
                for result in results:
                    arrived.put(result)
            arrived.put(StopIteration())
        except BaseException as error:
            arrived.put(error)


@contextmanager
def open_pool(dask: str | None, workers: int, run: str) -> Iterator[Pool]:
    """`dask` is None, "local" or a scheduler's address."""
    with ExitStack() as stack:
        stack.callback(close_sandboxes, run)
        if dask is None:
            yield Pool("threading", workers)
        else:
            threads = _connect(stack, dask, workers, run)
            yield Pool("dask", -1, batch_size=1, pre_dispatch=max(DASK_QUEUE, 4 * threads))


def _connect(stack: ExitStack, address: str, workers: int, run: str) -> int:
    try:
        from distributed import Client, LocalCluster
    except ImportError:
        raise StudyError("dask= needs Dask: pip install 'dask[distributed]'") from None

    stack.callback(logging.disable, logging.root.manager.disable)
    target = address
    if address == "local":  # threads will do, since each drives a process of its own
        target = stack.enter_context(
            LocalCluster(
                n_workers=1,
                threads_per_worker=workers,
                processes=False,
                protocol="tcp://",
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",
                memory_limit=None,
                silence_logs=logging.ERROR,
            )
        )
    try:
        client = stack.enter_context(Client(target, timeout=CONNECT_SECONDS))
    except (OSError, ValueError) as error:
        raise StudyError(f"cannot reach a Dask scheduler at {address}: {error}") from None

    def release() -> None:
        logging.disable()  # Dask logs a traceback for each task that is abandoned
        with suppress(OSError), warnings.catch_warnings(action="ignore"):
            client.run(close_sandboxes, run, on_error="ignore")

    stack.callback(release)
    if not client.nthreads():
        print("Waiting for a Dask worker to join.", file=sys.stderr)
        client.wait_for_workers(1)
    return int(sum(client.nthreads().values()))
