"""Our fits against other programs' fits to the same data. Those ignore the error."""

import os
import shutil
import subprocess
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.timing import ONE_THREAD, fit, replicates, selected, show, timed
from simstudy import (
    Dataset,
)
from simstudy.methods.bayes import BayesCalibrated
from simstudy.methods.debiased import DCoCoLasso
from simstudy.methods.knockoff import Knockoff
from simstudy.methods.plus import DCoCoLassoPlus

SUSIE = """
data <- as.matrix(read.csv(commandArgs(TRUE)))
fit <- function() system.time(susieR::susie(data[, -1], data[, 1]))
invisible(fit())
cat(sum(fit()[1:2]))
"""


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


def susie() -> None:
    """Its time is taken in R, on a second fit."""
    check = ["Rscript", "-e", "library(susieR)"]
    if not shutil.which("Rscript") or subprocess.run(check, capture_output=True).returncode:
        print("susieR: needs an Rscript that has it")
        return
    cases, times = replicates(), []
    selected(cases[0])
    with TemporaryDirectory() as folder:
        (script := Path(folder, "susie.R")).write_text(SUSIE)
        for case in cases:
            pd.DataFrame(np.c_[case.y, case.Z]).to_csv(
                path := Path(folder, "data.csv"), index=False
            )
            said = subprocess.check_output(["Rscript", script, path], env=os.environ | ONE_THREAD)
            times.append([float(said), timed(selected, case)[0]])
    theirs, ours = np.transpose(times)
    show("susieR", list(theirs), "s")
    show(f"  select, {np.median(ours):.3f} s", list(theirs / ours), "times faster")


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
