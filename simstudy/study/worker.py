"""The process in which fits run. It answers a `Sandbox` over its standard input and output."""

import os
import pickle
import queue
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from typing import IO, Any

from simstudy.study.fitting import CellRunner
from simstudy.study.manifest import Cell, MethodSpec
from simstudy.study.record import Record
from simstudy.study.sources import Source, import_from, numerics_fingerprint
from simstudy.study.targets import load_method


@dataclass(frozen=True)
class Job:
    """What every task of a run has in common."""

    token: str
    seed: int
    timeout: float | None
    methods: dict[str, MethodSpec]
    sources: dict[str, Source]
    folders: list[str]
    numerics: str


@dataclass(frozen=True)
class Task:
    cell: Cell
    rep: int
    fits: list[tuple[str, float]]  # label and stored α


def serve() -> None:
    """Reply to the job with None or an error; to each task with None, then a Record a fit."""
    # A method that prints or prompts must not touch the pipes.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    inbox: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, inbox), daemon=True).start()

    def reply(message: Any) -> None:
        try:
            pickle.dump(message, replies)
            replies.flush()
        except BrokenPipeError:
            os._exit(0)

    try:
        worker = _Worker(inbox.get())
    except Exception as error:
        reply(_describe(error))
        os._exit(1)
    reply(None)
    while True:
        worker.run(inbox.get(), reply)


def _listen(requests: IO[bytes], inbox: "queue.SimpleQueue[Any]") -> None:
    """In its own thread, so that the worker dies with its parent even in the middle of a fit."""
    try:
        while True:
            inbox.put(pickle.load(requests))
    finally:
        os._exit(0)


def _describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"[:1000].encode(errors="replace").decode()


class _Worker:
    def __init__(self, job: Job) -> None:
        if job.numerics != numerics_fingerprint():
            raise RuntimeError("its simstudy or NumPy differs from the one that started the run")
        with suppress(OSError):  # a remote worker need not have the folder
            os.chdir(job.folders[0])
        sys.path[:0] = job.folders[::-1]
        import_from(job.sources)
        self.job = job
        self.runner: CellRunner | None = None
        self.adapters = {k: load_method(m.target, m.settings) for k, m in job.methods.items()}
        if any(spec.target.startswith("simstudy.") for spec in job.methods.values()):
            # Compile now, outside any fit's time limit.
            import_module("simstudy.stats.kernels.descent")
            import_module("simstudy.stats.kernels.subsets")

    def run(self, task: Task, reply: Any) -> None:
        problem = ""
        try:
            if self.runner is None or self.runner.cell.key != task.cell.key:
                self.runner = None  # frees the last cell's matrices first
                self.runner = CellRunner(task.cell, self.job.seed)
            replicate = self.runner.draw(task.rep)
        except Exception as error:
            problem = f"drawing the data failed: {_describe(error)}"
        reply(None)

        for label, alpha in task.fits:
            spec, start = self.job.methods[label], time.perf_counter()
            record = Record(task.cell.key, spec.key, alpha, task.rep, "error", problem)
            if self.runner is not None and not problem:
                try:
                    record = self.runner.fit(replicate, task.rep, spec, self.adapters[label], alpha)
                except BaseException as error:  # sys.exit() in a method is a failure like any other
                    record.message, record.seconds = _describe(error), time.perf_counter() - start
            reply(record)
