"""`select` on each kind of data, against a plain fit: continuous, with ten clear signals."""

import tracemalloc
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.timing import DATA_SETS, replicates, selected, show, timed
from simstudy import (
    FDPSelector,
    analyse,
    sensitivity,
)
from simstudy.arrays import Array
from simstudy.tables.reading import Reader

SIZES = {(300, 500): DATA_SETS, (350, 1500): 3, (500, 20_000): 1}  # and how many data sets
WARM_UP = {"n": 100, "p": 20, "s0": 2, "missing": 0.1}


def _against_plain(n: int, p: int, count: int, kinds: dict[str, dict[str, Any]]) -> None:
    selected(replicates(1, **WARM_UP)[0])
    plain = [timed(selected, case)[0] for case in replicates(count, n=n, p=p)]
    show(f"a plain fit at ({n}, {p})", plain, "s")
    for name, keys in kinds.items():
        seconds = [timed(selected, case)[0] for case in replicates(count, n=n, p=p, **keys)]
        show(f"  {name}", list(np.divide(seconds, median(plain))), "plain fits")


def outcomes() -> None:
    kinds = {
        "binary": {"outcome": "logistic"},
        "count": {"outcome": "negative_binomial", "amplitude": 0.3},
        "survival": {"outcome": "cox"},
    }
    for (n, p), count in SIZES.items():
        _against_plain(n, p, count, kinds)


def missing() -> None:
    for (n, p), count in (SIZES | {(500, 100_000): 1}).items():
        _against_plain(n, p, count, {"15% missing": {"missing": 0.15}})


def crowded() -> None:
    for n, p in ((500, 400), (350, 1500)):
        kinds = {f"{p // share} signals": {"s0": p // share} for share in (5, 3)}
        _against_plain(n, p, 3, kinds)


def scales() -> None:
    selected(replicates(1, **WARM_UP)[0])
    for (n, p), count in SIZES.items():
        cases = replicates(count, n=n, p=p)
        plain = median(timed(selected, case)[0] for case in cases)
        seconds = [timed(partial(selected, progress=False), c, sensitivity)[0] for c in cases]
        show(f"sensitivity at ({n}, {p})", list(np.divide(seconds, plain)), "plain fits")


def growth() -> None:
    """Each with ten times as many of one thing. Memory is the peak of what Python allocates."""

    def cost(n: int = 2000, p: int = 100, levels: int = 0, clusters: int = 0, **keys: Any) -> Array:
        (case,), rows, options = replicates(1, n=n, p=p, **keys), np.arange(n), {}
        Z = pd.DataFrame(case.Z)
        if levels:
            options["covariates"] = pd.DataFrame({"site": [f"s{i}" for i in rows % levels]})
        if clusters:
            options["cluster"] = rows % clusters
        if keys.get("design") == "identity":
            Z["true"], options["validated"] = np.where(rows % 5, np.nan, case.X[:, 0]), {0: "true"}
        call = partial(selected, replace(case, Z=Z, error_cov=0.25), **options)
        seconds = min(timed(call)[0] for _ in range(2))
        tracemalloc.start()
        call()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return np.array([seconds, peak / 1e6])

    for name, (key, usual, keys) in {
        "rows": ("n", 2000, {}),
        "rows, survival": ("n", 2000, {"outcome": "cox"}),
        "rows, 15% missing": ("n", 2000, {"missing": 0.15}),
        "rows, in 100 clusters": ("n", 2000, {"clusters": 100}),
        "rows, with a validation subset": ("n", 2000, {"design": "identity"}),
        "columns": ("p", 200, {"n": 300}),
        "levels of a covariate": ("levels", 20, {}),
        "levels, binary": ("levels", 20, {"outcome": "logistic", "n": 4000}),
        "clusters": ("clusters", 50, {}),
    }.items():
        small, large = (cost(**keys, **{key: size}) for size in (usual, 10 * usual))
        time_, memory = large / small
        print(
            f"{usual:,} {name}: {small[0]:.2f} s and {small[1]:.0f} MB; ten times as many take "
            f"{time_:.1f} times the time and {memory:.1f} times the memory"
        )


def doors() -> None:
    for n, p in ((300, 500), (3000, 500), (300, 5000)):
        (case,) = replicates(1, n=n, p=p)
        table = pd.DataFrame(case.Z).add_prefix("x").assign(y=case.y)
        with TemporaryDirectory() as folder:
            table.to_csv(path := Path(folder, "data.csv"), index=False)
            calls = {
                "select": selected,
                "FDPSelector": lambda c: FDPSelector(c.error_cov).fit(c.Z, c.y),
                "analyse on a CSV file": lambda c, path=path: analyse(path, "y", error_sd=0.5),
            }
            times = (
                f"{k} {min(timed(f, case)[0] for _ in range(2)):.2f} s" for k, f in calls.items()
            )
            print(f"({n}, {p}):", ", ".join(times))


def reading() -> None:
    """Of pandas' readers, its own without `low_memory` is the fastest on so wide a table."""
    table = pd.DataFrame(np.random.default_rng(0).standard_normal((500, 20_000))).add_prefix("x")
    with TemporaryDirectory() as folder:
        path = Path(folder, "data.csv")
        readers = partial(Reader().read, path, ""), partial(pd.read_csv, path, low_memory=False)
        for digits in (4, 15):
            np.savetxt(path, table, f"%.{digits}f", ",", header=",".join(table), comments="")
            times = np.array([[timed(read)[0] for read in readers] for _ in range(DATA_SETS)])
            show(f"a CSV with {digits} decimals", list(times[:, 0] / times[:, 1]), "times pandas")
