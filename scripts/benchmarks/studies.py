"""The parts that time a study's own work, from Python and as whole commands.

Most run at two sizes, ten times apart. Times are CPU seconds of a new process and all of its
children, Python's start included, and memory is the peak of the largest.
"""

import importlib.util
import io
import os
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from benchmarks.timing import ONE_THREAD

ROOT, RELEASED = Path(__file__).resolve().parents[2], "6722708"
METHODS = """
import numpy as np, simstudy
from scipy import special

def marginal(Z, y):
    estimate, std_error = y @ Z / len(y), np.full(Z.shape[1], y.std() / len(y) ** 0.5)
    p_values = special.erfc(np.abs(estimate / std_error) / 2**0.5)
    return simstudy.Fit(p_values=p_values, estimate=estimate, std_error=std_error)
"""
IN_R = """
marginal <- function(Z, y) {
  z <- drop(crossprod(Z, y)) / sqrt(length(y)) / sd(y)
  list(p_values = 2 * pnorm(-abs(z)))
}
"""
# A small process in between, since a child inherits its parent's peak memory.
METER = """
import resource, subprocess, sys
subprocess.check_call(sys.argv[1:])
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1e3)
"""
MARGINAL = ("methods=[]", "+method.marginal._target_=mine.marginal", "n_jobs=1")


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s and {self.megabytes:.0f} MB"


@contextmanager
def _project() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as name:
        Path(name, "mine.py").write_text(METHODS)
        Path(name, "mine.R").write_text(IN_R)
        yield Path(name)


def _run(folder: Path, *arguments: str, **variables: str) -> Cost:
    environment = os.environ | ONE_THREAD | {"PYTHONDONTWRITEBYTECODE": ""} | variables
    command = [sys.executable, "-c", METER, sys.executable, *arguments]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return Cost(*map(float, done.stdout.split()[-2:]))


def _command(folder: Path, *words: str, **variables: str) -> Cost:
    return _run(folder, "-m", "simstudy", *words, **variables)


def _python(folder: Path, statement: str) -> Cost:
    return _run(folder, "-c", f"import simstudy; {statement}")


def _fits(out: Path) -> tuple[int, float]:
    """Their number, and the seconds that the methods took."""
    with closing(sqlite3.connect(out / "results.sqlite")) as store:
        count, seconds = store.execute("SELECT count(*), sum(seconds) FROM fits").fetchone()
    return count, seconds


def compiling() -> None:
    with _project() as folder:
        _command(folder, "example", "example.csv")
        words, costs = (
            (
                "select",
                "example.csv",
                "--response",
                "y",
                "--exclude",
                "id",
                "--adjust",
                "age",
                "--error-sd",
                "0.5",
            ),
            [],
        )
        for _ in range(2):
            start = time.perf_counter()
            cost = _command(folder, *words, NUMBA_CACHE_DIR=str(folder / "kernels"))
            costs.append((cost.seconds, time.perf_counter() - start))
    for name, (first, later) in zip(
        ("CPU time", "the clock"), zip(*costs, strict=True), strict=True
    ):
        print(f"the first answer, in {name}: {first:.1f} s, or {first / later:.1f} later ones")


def paper() -> None:
    """The time of further replicates, which leaves out compiling, starting and the report."""
    seconds, more = {}, 4
    with _project() as folder:
        archive = subprocess.check_output(
            ["git", "archive", RELEASED, "simstudy", "conf"], cwd=ROOT
        )
        with tarfile.open(fileobj=io.BytesIO(archive)) as files:
            files.extractall(folder / "released")
        for name, code in (("released", folder / "released"), ("today", ROOT)):
            run = partial(_command, folder, "+study=paper", f"out={name}_out", PYTHONPATH=str(code))
            _, few, many = (run("n_jobs=1", f"reps={reps}").seconds for reps in (1, 2, 3 + more))
            seconds[name] = (many - few) / more
    then, now = seconds.values()
    print(f"+study=paper: {now:.1f} s a replicate, or {now / then:.2f} of {RELEASED}'s {then:.1f}")


def store() -> None:
    with _project() as folder:
        _python(folder, "simstudy.run({'p': 200}, reps=100, out='out', report=False)")
        size = (folder / "out/results.sqlite").stat().st_size / _fits(folder / "out")[0]
    print(f"the store: {size:.0f} bytes a fit")


def challenge() -> None:
    ranges = {"n": (30, 90), "p": (20, 60), "error_sd": (0.1, 1.0)}
    words = [f"scenario.{key}={low}..{high}" for key, (low, high) in ranges.items()]
    for budget in (1200, 12_000):
        with _project() as folder:
            command = _command(folder, "challenge", *MARGINAL, *words, f"budget={budget}", "out=a")
            options = f"budget={budget}, n_jobs=1, out='b', report=False"
            python = _python(
                folder, f"simstudy.challenge('mine.marginal', None, {ranges}, {options})"
            )
            count, _ = _fits(folder / "b")
        print(
            f"challenge, {count:,} trivial fits: the command {command}; Python with no report "
            f"{python}, or {1e3 * python.seconds / count:.1f} ms a fit"
        )


def r_method() -> None:
    if not importlib.util.find_spec("rpy2"):
        print("an R method: needs the extra `r`")
        return
    for reps in (200, 2000):
        with _project() as folder:
            scenario = {"n": 200, "p": 200}
            in_r, in_python = (
                _python(
                    folder,
                    f"simstudy.run({scenario}, ['{target}'], reps={reps}, n_jobs=1, out='{out}', "
                    "report=False)",
                )
                for target, out in (("mine.R::marginal", "r"), ("mine.marginal", "python"))
            )
            words = "scenario.design=toeplitz", "scenario.n=200", "scenario.p=200", f"reps={reps}"
            method = "methods=[]", "+method.r._target_=mine.R::marginal", "n_jobs=1"
            command = _command(folder, *words, *method, "out=command")
            seconds = _fits(folder / "r")[1]
        print(
            f"an R method, {reps:,} trivial fits at (200, 200): {in_r}, or "
            f"{in_r.seconds / in_python.seconds:.1f} times the same in Python; each call "
            f"{1e3 * seconds / reps:.1f} ms; the command, with its report, {command}"
        )


@cache
def _large(cells: int) -> tuple[tempfile.TemporaryDirectory[str], list[str], str]:
    """A study of 1,000 fits a cell, with its command and its call. Most are copies of ten."""
    home = tempfile.TemporaryDirectory()
    Path(home.name, "mine.py").write_text(METHODS)
    scenario = {"design": "identity", "n": list(range(20, 20 + cells)), "p": 50, "s0": 5}
    words = ["scenario.design=identity", f"scenario.n=range(20,{20 + cells})", "scenario.p=50"]
    words += ["scenario.s0=5", *MARGINAL, "reps=1000", "alpha=[0.05,0.1]", "rules=[bh,holm]"]
    options = "reps=1000, alpha=[0.05, 0.1], rules=['bh', 'holm'], n_jobs=1, report=False"
    call = f"simstudy.run({scenario}, ['mine.marginal'], {options}, out='out')"
    _python(Path(home.name), call.replace("reps=1000", "reps=10"))
    with closing(sqlite3.connect(Path(home.name, "out/results.sqlite"))) as store, store:
        store.executemany(
            """INSERT INTO fits SELECT NULL, cell, method, alpha, rep + ?, status, seconds, message,
            inputs, outcome FROM fits WHERE rep < 10""",
            [(shift,) for shift in range(10, 1000, 10)],
        )
    _python(Path(home.name), call)
    return home, [*words, "out=out"], call


def _large_studies() -> Iterator[tuple[str, Path, list[str], str]]:
    for cells in (10, 100):
        home, words, call = _large(cells)
        yield f"{1000 * cells:,} fits in {cells} cells", Path(home.name), words, call


def large_report() -> None:
    for size, folder, *_ in _large_studies():
        (folder / "out/report.html").unlink(missing_ok=True)
        loading = _python(folder, "simstudy.load('out')")
        report = _command(folder, "report", "out")
        print(f"{size}: load {loading}; the report {report}")


def estimates() -> None:
    for size, folder, *_ in _large_studies():
        loading = _python(folder, "simstudy.load('out')")
        both = _python(folder, "simstudy.load('out').estimates")
        print(
            f"results.estimates, {size} at p = 50: {both.seconds - loading.seconds:.1f} s beyond "
            f"load's {loading.seconds:.1f}, and {both.megabytes:.0f} MB"
        )


def rerun() -> None:
    for size, folder, words, call in _large_studies():
        _command(folder, *words)  # which writes its report
        command, python = _command(folder, *words), _python(folder, call)
        print(f"a rerun with nothing to fit, {size}: the command {command}; Python {python}")
