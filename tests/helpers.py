"""Data and commands that several test files use."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.linalg import toeplitz

from simstudy.analysis.given import Given
from simstudy.analysis.posing import pose
from simstudy.measures.fits import Fits
from simstudy.methods.protocol import Data
from simstudy.model.covariance import Covariance
from simstudy.model.errors import Additive
from simstudy.model.observations import Observations
from simstudy.model.outcomes import outcome_of
from simstudy.study.manifest import Cell
from simstudy.study.store.record import Record, Status, StoredFit

REFERENCE = Path(__file__).parent / "reference"
ROOT = Path(__file__).parent.parent
COMMAND = [sys.executable, "-m", "simstudy"]
TINY = ["+scenario=toeplitz", "scenario.n=40", "scenario.p=12", "scenario.s0=3"]
TINY += ["scenario.error_sd=0.3", "reps=4", "n_jobs=1", "out=out"]


def reference(name):
    return np.loadtxt(REFERENCE / f"{name}.csv", delimiter=",")


def noisy_data(seed, n=120, p=30, signals=4, error_sd=0.4, rho=0.5):
    """Z, y, the error variances and β, made without the package's own generator."""
    rng = np.random.default_rng(seed)
    X = rng.multivariate_normal(np.zeros(p), toeplitz(rho ** np.arange(p)), n, method="cholesky")
    beta = np.zeros(p)
    beta[rng.choice(p, signals, replace=False)] = 1.0
    y = X @ beta + rng.standard_normal(n)
    return X + error_sd * rng.standard_normal((n, p)), y, np.full(p, error_sd**2), beta


def handed(Z, y, error, truths=None, censored=False, covariates=None, **outcome):
    """As a method gets them. `error` is Σ_w, its diagonal, or a form of error."""
    if isinstance(error, np.ndarray):
        error = Additive(Covariance.of(error))
    return Data(Observations(Z, outcome_of(y, **outcome), error, covariates, censored), truths)


def posed(Z, y, **stated):
    return pose(Given(Z, y, **stated))


def spawn(*arguments, **options):
    """The real command in its own process, for what cannot happen inside pytest's."""
    options = {"capture_output": True, "text": True, "timeout": 200} | options
    return subprocess.run([*COMMAND, *arguments], **options)


def table(name="summary", folder="out"):
    """A run's table without its timings, in an order that does not depend on the command's."""
    frame = pd.read_csv(Path(folder, f"{name}.csv"))
    frame = frame.drop(columns=frame.filter(like="seconds").columns)
    order = [column for column in ("cell", "method", "variant", "alpha", "rep") if column in frame]
    return frame.sort_values(order, ignore_index=True)


def stored(beta, *fits):
    beta = np.array(beta, float)
    packed = (StoredFit(fit, beta != 0, beta, {}).pack() for fit in fits)
    records = [Record("", "", 0, rep, Status.OK, packed=one) for rep, one in enumerate(packed)]
    return Fits(records, Cell("", {}, "", ""), 0.1)
