"""The process in which fits run. It answers a `Sandbox` over its standard input and output."""

import gc
import os
import pickle
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from simstudy.methods.r import function as r
from simstudy.stats import compiling
from simstudy.study.code import sources, watch
from simstudy.study.code.ledger import Surroundings
from simstudy.study.code.targets import Code
from simstudy.study.execution.fitting import CellRunner
from simstudy.study.manifest import Cell, MethodSpec
from simstudy.study.store.record import Record, Status, storable

INTERRUPTED = 130


@dataclass(frozen=True)
class Job:
    """What the tasks of one process have in common.

    A process serves one plug-in, or the built-in methods. So none can disturb another, and what
    the process reads is known to be that plug-in's.
    """

    run: str  # a token
    name: str
    seed: int
    timeout: float | None
    methods: dict[str, MethodSpec]  # by key
    code: Code
    path: list[str]  # for imports
    surroundings: Surroundings
    watched: bool  # whether it runs any code but simstudy's
    own_code: tuple[str, str]  # sources.own_bytes() and own_fingerprint() where the run started
    is_first: bool = False  # of the run's processes, and so the one to say that they are compiling


@dataclass(frozen=True)
class Task:
    cell: Cell
    rep: int
    fits: list[tuple[str, float]]  # a method's key and the stored α; none for a trial of the cell


class Drawn(NamedTuple):
    problem: str = ""
    shape: tuple[int, ...] = ()
    offers: tuple[str, ...] = ()  # what methods may need
    outcome: str = ""
    beside_y: tuple[str, ...] = ()  # what else the outcome has for each row
    has_missing: bool = False
    extras: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()  # of the cell, which methods may take


def serve(folder: str) -> None:
    """Reply to the job with None or an error; to each task with a Drawn, then a Record a fit."""
    gc.freeze()  # a search for garbage would copy every page that it shares with its template
    gc.enable()  # it was started without
    # A method that prints or prompts must not touch the pipes.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    own_id = os.getpid()

    def reply(message: Any) -> None:
        if os.getpid() != own_id:  # a fork that has run on past the end of the fit
            os._exit(0)
        pickle.dump(message, replies)
        replies.flush()

    try:
        job = pickle.load(requests)
        try:
            worker = _Worker(job, folder)
        except (Exception, SystemExit) as error:
            reply(_describe(error))
            return
        reply(None)
        while True:
            worker.run(pickle.load(requests), reply)
    except (EOFError, BrokenPipeError):
        os._exit(0)
    except KeyboardInterrupt:
        os._exit(INTERRUPTED)


def _describe(error: BaseException) -> str:
    return storable(f"{type(error).__name__}: {error}")


def trial(runner: CellRunner, rep: int = 0) -> Drawn:
    data = runner.check(rep)
    return Drawn(
        shape=data.observed.Z.shape,
        offers=tuple(data.truths),
        outcome=data.outcome.name,
        beside_y=tuple(data.outcome.beside_y),
        has_missing=data.observed.missing is not None,
        extras=tuple(data.extras),
        keys=tuple(data.cell),
    )


def check_copy(own_code: tuple[str, str]) -> None:
    if own_code[0] != sources.own_bytes() and own_code[1] != sources.own_fingerprint():
        raise RuntimeError("its simstudy or NumPy differs from the one that started the run")


class _Worker:
    def __init__(self, job: Job, folder: str) -> None:
        check_copy(job.own_code)
        sys.path[:] = job.code.search_path([*sys.path, *job.path])
        if job.code.r_files:
            os.environ["TMPDIR"] = folder  # R cannot tidy up after a worker that is killed
            r.watch_files()  # first, since what R's start-up reads is no input of a fit
        if job.watched:
            sys.meta_path.insert(0, sources.Finder(job.code.sources, Path(folder)))
            watch.Journal(Path(folder)).start()
        if "numba" in job.code.installed:
            import_module("numba")  # now, so that its generators are seeded for the first fit too
        job.code.put_values()
        self.job = job
        self.runner: CellRunner | None = None
        self.adapters = {k: job.code.method(m.target, m.settings) for k, m in job.methods.items()}
        declarers = [adapter.declarer for adapter in self.adapters.values()]
        kernels = [name for one in declarers for name in getattr(one, "kernels", ())]
        compiling.load(kernels, announce=job.is_first)  # outside any fit's time and time limit

    def run(self, task: Task, reply: Callable[[Any], None]) -> None:
        drawn = Drawn()
        try:
            if self.runner is None or self.runner.cell.key != task.cell.key:
                self.runner = None  # frees the last cell's matrices first
                self.runner = CellRunner(task.cell, self.job.seed, self.job.code)
            if task.fits:
                replicate = self.runner.draw(task.rep)
            else:
                drawn = trial(self.runner, task.rep)
        except (Exception, SystemExit) as error:
            drawn = Drawn(_describe(error))
        reply(drawn)

        for key, alpha in task.fits:
            record, start = Record(task.cell.key, key, alpha, task.rep, Status.OK), time.time()
            if self.runner is None or drawn.problem:
                reply(record.failed(Status.ERROR, f"drawing the data failed: {drawn.problem}"))
                continue
            try:
                kept, seconds = self.runner.fit(
                    replicate, task.rep, self.job.methods[key], self.adapters[key], alpha
                )
                record = replace(record, seconds=seconds, packed=kept.pack())
            except (Exception, SystemExit) as error:  # sys.exit() is a failure like any other
                record = record.failed(Status.ERROR, _describe(error), time.time() - start)
            reply(record)
