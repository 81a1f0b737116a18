"""The parts of benchmark.py that need a fresh process for each measurement."""

import multiprocessing
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np


def trivial(Z: Any, y: Any, error_cov: Any, alpha: float, rng: Any) -> list[int]:
    return [0]


def _in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def _peak_megabytes() -> float:
    """Linux's VmHWM, because getrusage's peak is inherited from the parent."""
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1e3


def _one_fit(n: int, p: int) -> tuple[float, float]:
    from simstudy import select
    from simstudy.scenarios.designs import toeplitz

    rng = np.random.default_rng(0)
    Z = toeplitz(p, 0.5).draw(n, rng)
    y = Z[:, :: p // 10].sum(axis=1) + rng.standard_normal(n)
    Z += 0.5 * rng.standard_normal((n, p))
    select(Z[:, :20], y, error_sd=0.5, method="dcocolasso_plus")
    start = time.perf_counter()
    select(Z, y, error_sd=0.5, method="dcocolasso_plus")
    return time.perf_counter() - start, _peak_megabytes()


def scale() -> None:
    for n, p in ((500, 500), (500, 2000), (500, 5000), (500, 20_000), (3000, 500), (5000, 2000)):
        seconds, peak = _in_new_process(_one_fit, n, p)
        print(f"select at ({n}, {p}), all cores: {seconds:.2f} s, {peak:.0f} MB")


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
