"""Running tasks in supervised processes, so that a hang or a crash costs one fit and no more.

joblib cannot say which fit killed a worker, nor stop one that hangs in compiled code. So each of
its threads, here or on a Dask worker, drives a process of its own and watches every fit.
"""

import itertools
import pickle
import signal
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from simstudy.errors import StudyError
from simstudy.study.code.ledger import Ledger
from simstudy.study.code.targets import BY_NAME
from simstudy.study.execution.guardian import Guardian, end_processes
from simstudy.study.execution.launch import launch
from simstudy.study.execution.template import Order
from simstudy.study.execution.worker import INTERRUPTED, Drawn, Job, Task
from simstudy.study.store.record import Record, Status

CHECK_EVERY_SECONDS = 0.05
_DIED = (EOFError, OSError, ValueError, pickle.UnpicklingError)
_numbers = itertools.count()


class WorkerInterruptedError(Exception):
    """Ctrl-C reached a worker. That stops the run, and is no failure of the fit."""


class Sandbox:
    def __init__(self, job: Job, guardian: Guardian, is_first: bool = False) -> None:
        job = replace(job, is_first=is_first)
        self.job, self.busy, self.timed_out = job, True, False
        self._guardian, self._deadline = guardian, None
        number, working = str(next(_numbers)), Path(job.code.folders[0])
        working = working if working.is_dir() else Path.cwd()  # a remote worker need not have it
        folder, self._mark = guardian.scratch / number, f"{guardian.token}-{number}."
        self.ledger = Ledger(folder, job.run, working, job.surroundings)
        self.process = launch(job, Order(str(folder), str(working), self._mark))
        guardian.toggle(self.process.pid)
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._watcher.start()

    def _watch(self) -> None:
        """Its children would hold the pipes open, so they go when it does."""
        while self.process.returncode is None:
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(CHECK_EVERY_SECONDS)
            if time.monotonic() > (self._deadline or float("inf")):
                self.timed_out = True
                self.process.kill()
        end_processes(self._mark, [self.process.pid])
        self._guardian.toggle(self.process.pid)

    def start(self) -> None:
        try:
            self.send(self.job)
            problem = self.receive()
        except _DIED:
            problem = f"it {self.ending()}"
        if problem is not None:
            advice = f". If what a script handed over cannot travel, {BY_NAME}" * bool(
                self.job.code.packed
            )
            raise StudyError(f"a worker could not start: {problem}{advice}")

    def send(self, message: Any) -> None:
        assert self.process.stdin is not None
        pickle.dump(message, self.process.stdin)
        self.process.stdin.flush()

    def receive(self, limit: float | None = None) -> Any:
        assert self.process.stdout is not None
        self._deadline = limit and time.monotonic() + limit  # type: ignore[assignment]
        try:
            return pickle.load(self.process.stdout)
        finally:
            self._deadline = None

    def stop(self) -> None:
        self.process.kill()
        self._watcher.join()
        for pipe in filter(None, (self.process.stdin, self.process.stdout)):
            with suppress(OSError):
                pipe.close()

    def ending(self) -> str:
        """How the process ended, once it has stopped answering."""
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(1)
        self.stop()
        code = self.process.returncode or 0
        if code in (INTERRUPTED, -signal.SIGINT):
            raise WorkerInterruptedError
        return f"was killed by signal {-code}" if code < 0 else f"exited with code {code}"


def run_task(job: Job, task: Task) -> list[Record]:
    """A record for each of the task's fits, whatever they do."""
    records: list[Record] = []
    suspect = None
    while remaining := task.fits[len(records) :]:
        with _acquired(job) as sandbox:
            new, drawing, waiting = [], True, False
            try:
                sandbox.send(replace(task, fits=remaining))
                for _ in range(1 + len(remaining)):
                    waiting = not sandbox.timed_out  # the limit can strike just after a reply
                    reply = sandbox.receive(job.timeout)
                    new += [] if drawing else [reply]
                    drawing = False
            except _DIED:
                ending, place = sandbox.ending(), len(records) + len(new)
                stage = "drawing the data: " if drawing else ""
                blamed = [
                    Record(task.cell.key, key, alpha, task.rep, Status.OK)
                    for key, alpha in (remaining if drawing else [task.fits[place]])
                ]
                if waiting and sandbox.timed_out:
                    message = f"{stage}no result within the limit of {job.timeout:g} s"
                    new += [r.failed(Status.TIMEOUT, message, job.timeout or 0) for r in blamed]
                elif suspect == place:
                    new += [r.failed(Status.CRASH, f"{stage}its process {ending}") for r in blamed]
                # One death may have come from outside, so a fit is blamed only for a second.
                suspect = place if not sandbox.timed_out and suspect != place else None
            inputs = sandbox.ledger.settle() if job.watched or job.surroundings.named else {}
            records += [replace(record, inputs=inputs) for record in new]
    return records


def run_trial(job: Job, task: Task) -> Drawn:
    with _acquired(job) as sandbox:
        try:
            sandbox.send(task)
            drawn: Drawn = sandbox.receive(job.timeout)
        except _DIED:
            ending = sandbox.ending()
            late = f"took longer than the limit of {job.timeout or 0:g} s"
            return Drawn(f"drawing a trial data set {late if sandbox.timed_out else ending}")
        return drawn


_lock = threading.Lock()
_runs: dict[str, tuple[Guardian, list[Sandbox]]] = {}
_closed: set[str] = set()


@contextmanager
def _acquired(job: Job) -> Iterator[Sandbox]:
    """An idle process of this job's, or a new one in place of another job's."""
    with _lock:
        if job.run in _closed:
            raise StudyError("the run was stopped")
        if job.run not in _runs:
            _runs[job.run] = Guardian(), []
        guardian, sandboxes = _runs[job.run]
        idle = [box for box in sandboxes if not box.busy]
        usable = [box for box in idle if box.job.name == job.name and box.process.poll() is None]
        if is_new := not usable or usable[0].timed_out:
            for box in (usable or idle)[:1]:
                sandboxes.remove(box)
                box.stop()
            usable = [Sandbox(job, guardian, is_first=not sandboxes)]
            sandboxes += usable
        sandbox = usable[0]
        sandbox.busy = True
    try:
        if is_new:
            sandbox.start()
        yield sandbox
    finally:
        sandbox.busy = False


def close_sandboxes(run: str) -> None:
    with _lock:
        _closed.add(run)
        if run in _runs:
            guardian, sandboxes = _runs.pop(run)
            for sandbox in sandboxes:
                sandbox.stop()
            guardian.close()
