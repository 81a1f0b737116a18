"""Running tasks in supervised processes, so that a hang or a crash costs one fit and no more.

joblib cannot say which fit killed a worker, nor stop one that hangs in compiled code. So each of
its threads, here or on a Dask worker, drives a process of its own and watches every fit.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import replace
from typing import Any

from simstudy.study.problems import StudyError
from simstudy.study.record import Record
from simstudy.study.worker import Job, Task

# Results differ in their last bits with the number of BLAS threads.
ONE_THREAD = {
    f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA")
} | {"VECLIB_MAXIMUM_THREADS": "1"}
_DIED = (EOFError, OSError, pickle.UnpicklingError)


class Sandbox:
    def __init__(self, job: Job) -> None:
        self.job, self.busy, self.timed_out = job, True, False
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", "from simstudy.study.worker import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | ONE_THREAD | _search_path(),
            start_new_session=True,  # Ctrl-C goes to the parent alone
        )

    def start(self) -> None:
        try:
            self.send(self.job)
            problem = self.receive()
        except _DIED:
            problem = f"it {self.stop()}"
        if problem is not None:
            raise StudyError(f"a worker could not start: {problem}")

    def send(self, message: Any) -> None:
        assert self.process.stdin is not None
        pickle.dump(message, self.process.stdin)
        self.process.stdin.flush()

    def receive(self, limit: float | None = None) -> Any:
        assert self.process.stdout is not None
        if limit is None:
            return pickle.load(self.process.stdout)
        timer = threading.Timer(limit, self._expire)
        timer.daemon = True
        timer.start()
        try:
            return pickle.load(self.process.stdout)
        finally:
            timer.cancel()

    def _expire(self) -> None:
        self.timed_out = True
        self.stop()

    def stop(self) -> str:
        """End the process and any that it started, and say how it ended."""
        with suppress(OSError):
            if hasattr(os, "killpg") and self.process.returncode is None:
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.kill()
        code = self.process.wait()
        return f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"


def _search_path() -> dict[str, str]:
    # A fixed hash seed makes a plug-in that iterates over a set of names reproducible.
    return {"PYTHONPATH": os.pathsep.join(filter(None, sys.path)), "PYTHONHASHSEED": "0"}


_lock = threading.Lock()
_sandboxes: list[Sandbox] = []
_closed: set[str] = set()


def run_task(job: Job, task: Task) -> list[Record]:
    """A record for each of the task's fits, whatever they do."""
    records: list[Record] = []
    suspect = None
    while remaining := task.fits[len(records) :]:
        sandbox, fitting = _acquire(job), False
        try:
            sandbox.send(replace(task, fits=remaining))
            sandbox.receive()
            for _ in remaining:
                fitting = not sandbox.timed_out  # the limit can strike just after a reply
                records.append(sandbox.receive(job.timeout))
        except _DIED:
            ending = sandbox.stop()
            label, alpha = task.fits[len(records)]
            failure = Record(task.cell.key, job.methods[label].key, alpha, task.rep)
            if fitting and sandbox.timed_out:
                message = f"no result within the limit of {job.timeout:g} s"
                records.append(
                    replace(failure, status="timeout", message=message, seconds=job.timeout or 0)
                )
            elif suspect == len(records):
                records.append(replace(failure, status="crash", message=f"its process {ending}"))
            # One death may have come from outside, so a fit is blamed only for a second.
            suspect = len(records) if not sandbox.timed_out and suspect != len(records) else None
        finally:
            sandbox.busy = False
    return records


def _acquire(job: Job) -> Sandbox:
    with _lock:
        if job.token in _closed:
            raise StudyError("the run was stopped")
        _sandboxes[:] = [box for box in _sandboxes if box.process.returncode is None]
        for sandbox in _sandboxes:
            if sandbox.job.token == job.token and not (sandbox.busy or sandbox.timed_out):
                sandbox.busy = True
                return sandbox
        sandbox = Sandbox(job)
        _sandboxes.append(sandbox)
    sandbox.start()
    return sandbox


def close_sandboxes(token: str) -> None:
    with _lock:
        _closed.add(token)
        for sandbox in _sandboxes:
            if sandbox.job.token == token:
                sandbox.stop()
