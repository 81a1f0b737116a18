"""Speed as ratios measured side by side. Usage: python scripts/benchmark.py [PART ...]

Parts: projection, peers (needs the `peers` extra), scale, workers, overhead. All by default.
"""

import sys
import time
import warnings
from collections.abc import Callable
from statistics import median
from typing import Any

import numpy as np
from benchmark_processes import overhead, scale, workers
from threadpoolctl import threadpool_limits

from simstudy import Data, nearest_psd, simulate
from simstudy.methods.debiased import DCoCoLasso
from simstudy.methods.knockoff import Knockoff
from simstudy.methods.lassos import CoCoLassoSupport
from simstudy.methods.plus import DCoCoLassoPlus
from simstudy.methods.protocol import TRUTHS, Fit, Replicate
from simstudy.stats.crossval import FOLD_GAP, cross_validate

DATA_SETS = 7


def replicates(count: int = DATA_SETS, **keys: Any) -> list[Replicate]:
    draws = (simulate({"n": 300, "p": 500} | keys, rep=rep) for rep in range(count))
    shared: dict[Any, Any] = {}
    return [
        Replicate(
            d.Z,
            d.y,
            np.diag(d.error_cov),
            truths={"Sigma": d.Sigma.copy, "beta": d.beta.copy},
            cell_work=shared,
        )
        for d in draws
    ]


def timed(function: Callable[..., Any], *arguments: Any) -> tuple[float, Any]:
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


def fit(method: Any, replicate: Replicate) -> Fit:
    """From the raw data: only work that a whole cell shares is kept between calls."""
    fresh = Replicate(replicate.Z, replicate.y, replicate.error_cov, truths=replicate.truths)
    fresh.cell_work = replicate.cell_work
    return method.fit(Data(fresh, TRUTHS), np.random.default_rng(0))


def show(what: str, ratios: list[float], unit: str) -> None:
    print(f"{what:<46} {median(ratios):6.1f} ({min(ratios):.1f} to {max(ratios):.1f}) {unit}")


def eigh_seconds(replicate: Replicate) -> float:
    return median(timed(np.linalg.eigh, replicate.sample.gram)[0] for _ in range(5))


def projection() -> None:
    for name, keys in {
        "(300, 500)": {},
        "(300, 500), unequal errors": {"error": "unequal"},
        "(100, 250), error SD 1.25": {"n": 100, "p": 250, "error_sd": 1.25},
        "(20, 250), error SD 0.75": {"n": 20, "p": 250, "error_sd": 0.75},
    }.items():
        ratios = []
        for replicate in replicates(**keys):
            seconds, result = timed(nearest_psd, replicate.sample.gram)
            assert result.converged
            ratios.append(seconds / eigh_seconds(replicate))
        show(f"projection {name}", ratios, "eigh calls")

    cases, shifts = replicates(n=100, p=250, error_sd=1.0, s0=3), []
    fit(CoCoLassoSupport(), cases[0])
    ratios = [timed(fit, CoCoLassoSupport(), case)[0] / eigh_seconds(case) for case in cases]
    show("cocolasso (100, 250), error SD 1", ratios, "eigh calls")
    for case in cases:
        gram = nearest_psd(case.sample.gram).matrix
        loose, tight = (
            cross_validate(case.sample, gram, np.random.default_rng(0), gap=gap).penalty
            for gap in (FOLD_GAP, 0.01)
        )
        shifts.append(round(loose / tight, 2))
    print(f"  λ with folds at a gap of {FOLD_GAP:.0%} over λ with folds at 1%: {shifts}")


def peers() -> None:
    from hidimstat import DesparsifiedLasso
    from knockpy import KnockoffFilter

    warnings.simplefilter("ignore")
    cases = replicates()
    ratios: dict[str, list[float]] = {"dcocolasso_plus": [], "dcocolasso": []}
    for case in [cases[0], *cases]:  # the first pass only warms up
        theirs = timed(DesparsifiedLasso().fit_importance, case.Z.copy(), case.y.copy())[0]
        for name, method in zip(ratios, (DCoCoLassoPlus(), DCoCoLasso()), strict=True):
            ratios[name].append(theirs / timed(fit, method, case)[0])
    for name, values in ratios.items():
        show(name, values[1:], "times faster than hidimstat")

    cases, speed, scores = replicates(40, s0=20), [], []
    fit(Knockoff(), cases[0])
    for case in cases:
        np.random.seed(len(speed))
        theirs, mask = timed(lambda c: KnockoffFilter().forward(X=c.Z, y=c.y, fdr=0.1), case)
        ours, result = timed(fit, Knockoff(), case)
        signal = case.truths["beta"]() != 0
        speed.append(theirs / ours)
        Sigma = case.truths["Sigma"]() + np.diag(case.error_cov)
        told = KnockoffFilter().forward(X=case.Z, y=case.y, Sigma=Sigma, fdr=0.1)
        picks = np.array([result.q_values <= 0.1, mask > 0, told > 0])
        scores.append([picks[:, signal].mean(1), picks[:, ~signal].sum(1) / picks.sum(1).clip(1)])
    show("knockoff, s0 = 20", speed, "times faster than knockpy")
    power, fdp = np.transpose(scores, (1, 2, 0))
    for i, name in enumerate(["ours", "knockpy's default", "knockpy given Σ too"]):
        error = (power[i] - power[0]).std(ddof=1) / np.sqrt(len(cases))
        print(f"  {name}: FDR {fdp[i].mean():.3f}, power {power[i].mean():.3f} ± {error:.3f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (projection, peers, scale, workers, overhead)}
    for name in sys.argv[1:] or parts:
        with threadpool_limits(1):
            parts[name]()
