"""Data sets, and the CPU time of a fit to one."""

import time
from collections.abc import Callable
from dataclasses import replace
from statistics import median
from typing import Any

import numpy as np

from simstudy import (
    Data,
    Dataset,
    select,
    simulate,
)
from simstudy.methods.protocol import TRUTHS, Fit, Viewer
from simstudy.model.covariance import Covariance, Diagonal
from simstudy.model.errors import Additive
from simstudy.model.observations import Observations

DATA_SETS, SEED = 7, 1
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
CELL_WORK: dict[Any, Any] = {}  # of the latest `replicates`


def replicates(count: int = DATA_SETS, **keys: Any) -> list[Dataset]:
    CELL_WORK.clear()
    draws = (simulate({"n": 300, "p": 500} | keys, seed=SEED, rep=rep) for rep in range(count))
    return [replace(d, error_cov=Covariance.of(d.error_cov).variances.copy()) for d in draws]


def timed(function: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    start = time.process_time()
    result = function(*arguments)
    return time.process_time() - start, result


def handed(replicate: Dataset) -> Data:
    error = Additive(Diagonal(replicate.error_cov))
    truths = {"Sigma": lambda: replicate.Sigma, "beta": replicate.beta.copy}
    return Data(Observations(replicate.Z, replicate.typed_outcome(), error), truths, CELL_WORK)


def fit(method: Any, replicate: Dataset, seed: int = 0) -> Fit:
    """From the raw data: only work that a whole cell shares is kept between calls."""
    return method.fit(handed(replicate).seen_by(Viewer(needs=TRUTHS)), np.random.default_rng(seed))


def selected(case: Dataset, function: Callable[..., Any] = select, **options: Any) -> Any:
    outcome = case.typed_outcome()
    options |= {"outcome": outcome.name, "event": outcome.beside_y.get("event")}
    return function(case.Z, case.y, case.error_cov, **options)


def show(what: str, ratios: list[float], unit: str) -> None:
    print(f"{what:<46} {median(ratios):7.2f} ({min(ratios):.2f} to {max(ratios):.2f}) {unit}")
