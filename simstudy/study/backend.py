"""Where joblib sends the tasks: threads on this machine, or a Dask cluster."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from joblib import Parallel, parallel_config

from simstudy.study.problems import StudyError
from simstudy.study.sandbox import close_sandboxes

CONNECT_SECONDS = 15


@contextmanager
def open_pool(dask: str | None, workers: int, token: str) -> Iterator[Parallel]:
    """`dask` is None, "local" or a scheduler's address."""
    with ExitStack() as stack:
        stack.callback(close_sandboxes, token)
        if dask is None:
            stack.enter_context(parallel_config("threading", n_jobs=workers))
            yield Parallel(return_as="generator_unordered")
        else:
            threads = _connect(stack, dask, workers, token)
            stack.enter_context(parallel_config("dask", n_jobs=-1))
            # A deep queue keeps busy the workers that join later, as SLURM's do.
            yield Parallel(
                return_as="generator_unordered", batch_size=1, pre_dispatch=max(1000, 4 * threads)
            )


def _connect(stack: ExitStack, address: str, workers: int, token: str) -> int:
    try:
        from distributed import Client, LocalCluster
    except ImportError:
        raise StudyError(
            "dask= needs the extra: pip install '.[dask]' in simstudy's folder"
        ) from None

    target = address
    if address == "local":
        target = stack.enter_context(
            LocalCluster(workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
        )
    try:
        client = stack.enter_context(Client(target, timeout=CONNECT_SECONDS))
    except (OSError, ValueError) as error:
        raise StudyError(f"cannot reach a Dask scheduler at {address}: {error}") from None

    def release() -> None:
        with suppress(OSError):
            client.run(close_sandboxes, token, on_error="ignore")

    stack.callback(release)
    if not client.nthreads():
        print("Waiting for a Dask worker to join.", file=sys.stderr)
        client.wait_for_workers(1)
    return int(sum(client.nthreads().values()))
