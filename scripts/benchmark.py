"""Speed as ratios measured side by side. Usage: python scripts/benchmark.py [PART ...]

All parts by default. These are CPU times on one thread; the first three need the `peers` extra:
    hidimstat knockpy pyblip projection imperfect scales doors reading
These use a fresh process and all cores:
    wide scale workers overhead compiling
And these time nothing:
    shortlist store
"""

import sys
import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from benchmark_processes import compiling, overhead, scale, wide, workers
from threadpoolctl import threadpool_limits

from simstudy import (
    Data,
    Dataset,
    FDPSelector,
    analyse,
    nearest_psd,
    run,
    select,
    sensitivity,
    simulate,
)
from simstudy.methods.bayes import BayesCalibrated
from simstudy.methods.debiased import DCoCoLasso
from simstudy.methods.knockoff import Knockoff
from simstudy.methods.lassos import CoCoLassoSupport
from simstudy.methods.plus import DCoCoLassoPlus
from simstudy.methods.protocol import TRUTHS, Fit, Viewer
from simstudy.model.covariance import Covariance, Diagonal
from simstudy.model.errors import Additive
from simstudy.model.observations import Observations
from simstudy.stats.crossval import FOLD_GAP, cross_validate
from simstudy.stats.tuning import TUNING
from simstudy.tables.reading import Reader

DATA_SETS = 7
CELL_WORK: dict[Any, Any] = {}  # of the latest `replicates`


def replicates(count: int = DATA_SETS, **keys: Any) -> list[Dataset]:
    CELL_WORK.clear()
    draws = (simulate({"n": 300, "p": 500} | keys, rep=rep) for rep in range(count))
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
    return function(case.Z, case.y, case.error_cov, **options)


def show(what: str, ratios: list[float], unit: str) -> None:
    print(f"{what:<46} {median(ratios):7.2f} ({min(ratios):.2f} to {max(ratios):.2f}) {unit}")


def eigh_seconds(replicate: Dataset) -> float:
    gram = handed(replicate).sample.gram
    return median(timed(np.linalg.eigh, gram)[0] for _ in range(5))


def projection() -> None:
    for name, keys in {
        "(300, 500)": {},
        "(300, 500), unequal errors": {"error": "unequal"},
        "(100, 250), error SD 1.25": {"n": 100, "p": 250, "error_sd": 1.25},
        "(20, 250), error SD 0.75": {"n": 20, "p": 250, "error_sd": 0.75},
    }.items():
        ratios = []
        for replicate in replicates(**keys):
            seconds, result = timed(nearest_psd, handed(replicate).sample.gram)
            assert result.converged
            ratios.append(seconds / eigh_seconds(replicate))
        show(f"projection {name}", ratios, "eigh calls")

    cases, shifts = replicates(n=100, p=250, error_sd=1.0, s0=3), []
    fit(CoCoLassoSupport(), cases[0])
    ratios = [timed(fit, CoCoLassoSupport(), case)[0] / eigh_seconds(case) for case in cases]
    show("cocolasso (100, 250), error SD 1", ratios, "eigh calls")
    for case in cases:
        gram = nearest_psd(handed(case).sample.gram).matrix
        loose, tight = (
            cross_validate(handed(case).sample, gram, np.random.default_rng(0), gap=gap).penalty
            for gap in (FOLD_GAP, 0.01)
        )
        shifts.append(round(loose / tight, 2))
    print(f"  λ with folds at a gap of {FOLD_GAP:.0%} over λ with folds at 1%: {shifts}")


def against(name: str, theirs: Any, ours: dict[str, Any], cases: list[Dataset]) -> None:
    """Each is a function of a replicate. A first pass only warms them up."""
    times = np.array(
        [[timed(f, c)[0] for f in (theirs, *ours.values())] for c in cases[:1] + cases]
    )
    show(name, list(times[1:, 0]), "s")
    for label, own in zip(ours, times[1:, 1:].T, strict=True):
        show(f"  {label}, {np.median(own):.3f} s", list(times[1:, 0] / own), "times faster")


def hidimstat() -> None:
    from hidimstat import DesparsifiedLasso

    ours = {
        "select": selected,
        "dcocolasso_plus": lambda case: fit(DCoCoLassoPlus(), case),
        "dcocolasso": lambda case: fit(DCoCoLasso(), case),
    }
    against(
        "hidimstat",
        lambda case: DesparsifiedLasso().fit_importance(case.Z.copy(), case.y.copy()),
        ours,
        replicates(),
    )


def pyblip() -> None:
    import pyblip

    def theirs(case: Dataset, chains: int) -> None:
        model = pyblip.linear.LinearSpikeSlab(X=np.array(case.Z, order="C"), y=case.y.copy())
        model.sample(N=1000, chains=chains)
        pyblip.blip.BLiP(samples=model.betas, q=0.1, verbose=False)

    ours = {
        "bayes_groups": lambda case: fit(BayesCalibrated(groups=True), case).groups_at(0.1),
        "select with groups": lambda case: selected(case, groups=True),
    }
    for chains in (10, 1):  # its README runs ten
        cases = replicates(n=200, p=200)
        against(f"pyblip, {chains} × 1,000 draws", partial(theirs, chains=chains), ours, cases)


def knockpy() -> None:
    from knockpy import KnockoffFilter

    cases, speed, scores = replicates(40, s0=20), [], []
    fit(Knockoff(), cases[0])
    for case in cases:
        np.random.seed(len(speed))
        theirs, mask = timed(lambda c: KnockoffFilter().forward(X=c.Z, y=c.y, fdr=0.1), case)
        ours, result = timed(fit, Knockoff(), case)
        signal = case.beta != 0
        speed.append(theirs / ours)
        Sigma = case.Sigma + np.diag(case.error_cov)
        told = KnockoffFilter().forward(X=case.Z, y=case.y, Sigma=Sigma, fdr=0.1)
        picks = np.array([result.q_values <= 0.1, mask > 0, told > 0])
        scores.append([picks[:, signal].mean(1), picks[:, ~signal].sum(1) / picks.sum(1).clip(1)])
    show("knockoff, s0 = 20", speed, "times faster than knockpy")
    power, fdp = np.transpose(scores, (1, 2, 0))
    for i, name in enumerate(["ours", "knockpy's default", "knockpy given Σ too"]):
        error = (power[i] - power[0]).std(ddof=1) / np.sqrt(len(cases))
        print(f"  {name}: FDR {fdp[i].mean():.3f}, power {power[i].mean():.3f} ± {error:.3f}")


def imperfect() -> None:
    plain = replicates(5)
    for door, function in {
        "select": selected,
        "a study": lambda c: fit(BayesCalibrated(), c),
    }.items():
        function(plain[0])
        seconds = np.array([timed(function, case)[0] for case in plain])
        show(f"the plain fit, in {door}", list(seconds), "s")
        for keys in ({"missing": 0.2}, {"outcome": "logistic"}):
            cases = replicates(5, **keys)
            function(replicates(1, n=60, p=10, s0=1, **keys)[0])
            show(f"  {keys}", list([timed(function, case)[0] for case in cases] / seconds), "fits")


def scales() -> None:
    selected(replicates(1)[0])
    for count, n, p in ((5, 300, 500), (1, 500, 20_000)):
        ratios = [
            timed(lambda c: selected(c, sensitivity, progress=False), case)[0]
            / timed(selected, case)[0]
            for case in replicates(count, n=n, p=p)
        ]
        show(f"sensitivity at ({n}, {p})", ratios, "fits")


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


def shortlist() -> None:
    """The greatest change in any probability: from another seed, and from sampling a shortlist."""
    method, p = BayesCalibrated(TUNING.analysis_tolerance, TUNING.analysis_sweeps // 10), 4000
    for keys in (
        {"rho": 0.6, "amplitude": 0.5},
        {"design": "block", "amplitude": 0.5},
        {"design": "factor", "rho": 0.5},
        {"rho": 0.7, "signal": "alternate", "signs": "positive", "amplitude": 0.3},
    ):
        changes = []
        for case in replicates(2, p=p, **keys):
            with patch("simstudy.stats.bayes.shortlist.TUNING", replace(TUNING, wide_p=p)):
                whole, again = (fit(method, case, seed).probabilities for seed in (0, 1))
            changes.append(np.abs([again, fit(method, case).probabilities] - whole).max(axis=1))
        print(keys, "seed {}, shortlist {}".format(*np.transpose(changes).round(3)))


def store() -> None:
    with TemporaryDirectory() as folder:
        scenario = {"base": "toeplitz", "p": 200, "error_sd": 0.5}
        results = run(scenario=scenario, reps=100, out=folder, report=False, progress=False)
        fits = len(results.replicates.drop_duplicates(["method", "rep"]))
        print(f"the store: {Path(folder, 'results.sqlite').stat().st_size / fits:.0f} bytes a fit")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    alone = hidimstat, knockpy, pyblip, projection, imperfect, scales, doors, reading
    parts = {
        part.__name__: part
        for part in (*alone, shortlist, store, wide, scale, workers, overhead, compiling)
    }
    if unknown := set(sys.argv[1:]) - set(parts):
        sys.exit(f"no such part: {', '.join(unknown)}\n{__doc__}")
    for name in sys.argv[1:] or parts:
        with threadpool_limits(1):
            parts[name]()
