"""The parts that need a fresh process for each measurement."""

import multiprocessing
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits


def trivial(Z: Any, y: Any, error_cov: Any, alpha: float, rng: Any) -> list[int]:
    return [0]


def _in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def _peak_megabytes() -> float:
    """Linux's VmHWM, because getrusage's peak is inherited from the parent."""
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1e3


def _timed(function: Callable[[], Any]) -> tuple[float, float]:
    """Seconds on the clock and on the processors."""
    clock, processor = time.perf_counter(), time.process_time()
    function()
    return time.perf_counter() - clock, time.process_time() - processor


def _one_fit(n: int, p: int, design: str = "toeplitz", **options: Any) -> str:
    from simstudy import select
    from simstudy.scenarios.designs import factor, toeplitz

    rng = np.random.default_rng(0)
    Z = (toeplitz(p, 0.6) if design == "toeplitz" else factor(p, 0.6, 5, 0)).draw(n, rng)
    y = Z[:, :: p // 10] @ rng.choice([-1, 1], 10) + rng.standard_normal(n)
    for row in Z:
        row += 0.5 * rng.standard_normal(p)
    select(Z[:100, :20], y[:100], error_sd=0.5, **options)
    clock, processor = _timed(lambda: select(Z, y, error_sd=0.5, **options))
    square = partial(np.matmul, *((Z, Z.T) if p >= n else (Z.T, Z)))
    shared = min(_timed(square)[0] for _ in range(3))
    with threadpool_limits(1):  # or threads that wait for each other would count
        alone = _timed(square)[1]
    return (
        f"({n}, {p}), {design}: {clock:.1f} s or {clock / shared:.0f} ZZ'; on the processors "
        f"{processor:.1f} s or {processor / alone:.0f} ZZ'; {_peak_megabytes():.0f} MB"
    )


def wide() -> None:
    for design in ("toeplitz", "factor"):
        print("select at", _in_new_process(_one_fit, 500, 100_000, design))


def scale() -> None:
    for n, p in ((500, 5000), (5000, 2000), (50_000, 200)):
        print("select at", _in_new_process(_one_fit, n, p))
    plus = partial(_one_fit, method="dcocolasso_plus")
    print("dcocolasso_plus at", _in_new_process(plus, 500, 20_000))


def _study(arguments: dict[str, Any]) -> tuple[float, float]:
    """Seconds for a whole run but its report, and the peak memory of the caller's process."""
    import simstudy.workflow

    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        simstudy.run(**arguments, out=folder, report=False, progress=False)
        return time.perf_counter() - start, _peak_megabytes()


def workers() -> None:
    arguments = {"scenario": {"base": "toeplitz", "error_sd": 0.5}, "reps": 150}
    one, two = (_in_new_process(_study, arguments | {"n_jobs": count})[0] for count in (1, 2))
    print(f"two workers against one: {one / two:.2f} times the throughput")


def overhead() -> None:
    arguments = {"scenario": {"n": 10, "p": 2, "s0": 1}, "methods": [trivial], "n_jobs": 1}
    for reps in (10_000, 100_000):
        seconds, peak = _in_new_process(_study, arguments | {"reps": reps})
        print(
            f"{reps:,} trivial fits, one worker: {1e3 * seconds / reps:.2f} ms each, {peak:.0f} MB"
        )
