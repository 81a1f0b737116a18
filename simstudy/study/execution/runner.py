"""Computing what the store lacks, and saving each replicate as it arrives."""

import itertools
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from joblib import cpu_count, delayed

from simstudy.arrays import Array
from simstudy.display.progress import working
from simstudy.study.code.inputs import InputChangedError, Inputs, shared
from simstudy.study.config.plan import Plan
from simstudy.study.execution.backend import open_pool
from simstudy.study.execution.forecast import Forecast
from simstudy.study.execution.jobs import Jobs
from simstudy.study.execution.memory import affordable_workers, available_bytes
from simstudy.study.execution.reuse import known_outputs
from simstudy.study.execution.sandbox import run_task
from simstudy.study.execution.worker import Job, Task
from simstudy.study.manifest import Cell, Manifest
from simstudy.study.store.database import Store
from simstudy.study.store.record import Record, Status

# A few replicates of every cell run first, so that the time left rests on each one's cost. A
# worker then sets the cell up twice, which is worth it only if several times as many follow.
PILOT_REPLICATES = 3
LEAST_AFTER_PILOT = 6


@dataclass(frozen=True)
class Pending:
    cell: Cell
    missing: dict[tuple[str, float], Array]  # by method key and stored α: a flag for each replicate

    @property
    def fits(self) -> int:
        return sum(int(flags.sum()) for flags in self.missing.values())

    @property
    def pairs(self) -> set[tuple[str, str]]:
        """The keys of its cell and of each method that lacks a fit."""
        return {(self.cell.key, key) for (key, _), flags in self.missing.items() if flags.any()}

    def of(self, job: Job) -> "Pending":
        return Pending(self.cell, {k: v for k, v in self.missing.items() if k[0] in job.methods})

    def tasks(self) -> Iterator[Task]:
        for rep in range(max(map(len, self.missing.values()))):
            if fits := [k for k, flags in self.missing.items() if rep < len(flags) and flags[rep]]:
                yield Task(self.cell, rep, fits)

    @property
    def pilots(self) -> int:
        most = max(int(flags.sum()) for flags in self.missing.values())
        return min(PILOT_REPLICATES, most // LEAST_AFTER_PILOT)


def find_pending(
    manifest: Manifest, store: Store, retry_failed: bool, tried: dict[str, int]
) -> list[Pending]:
    """`tried` has, by cell name, how many replicates this very run has been through already."""
    wanted: dict[str, dict[str, range]] = defaultdict(dict)
    for scenario in manifest.scenarios:
        for cell in scenario.cells:
            reps = manifest.replicates(scenario, cell)
            for name in scenario.methods:
                wanted[cell.name][name] = max(wanted[cell.name].get(name, reps), reps, key=len)

    pending, limit = [], manifest.timeout or np.inf
    for cell in manifest.cells:
        missing: dict[tuple[str, float], Array] = {}
        for name, reps in wanted[cell.name].items():
            spec = manifest.methods[name]
            for alpha in spec.stored_alphas(manifest.alpha):
                flags = np.zeros(reps.stop, bool)
                flags[reps.start :: reps.step] = True
                series = (cell.key, spec.key, alpha)
                for rep, status, seconds in store.statuses(series, reps, manifest.run):
                    retry = retry_failed and status != Status.OK and rep >= tried.get(cell.name, 0)
                    flags[rep] = retry or (status == Status.TIMEOUT and seconds < limit)
                # Two labels can be one method.
                missing[spec.key, alpha] = max(flags, missing.get(series[1:], flags), key=len)
        if (work := Pending(cell, missing)).fits:
            pending.append(work)
    return pending


def run_pending(
    plan: Plan,
    store: Store,
    pending: list[Pending],
    worker_bytes: dict[str, int],
    progress: bool,
) -> None:
    """Cells share one pool, except that those too large for all workers get a smaller one."""
    manifest, options, available = plan.manifest, plan.options, available_bytes()
    wanted = cpu_count() if options.n_jobs == -1 else options.n_jobs
    remote = options.dask not in (None, "local")
    groups = defaultdict(list)
    for work in pending:
        size = worker_bytes[work.cell.key]
        groups[wanted if remote else affordable_workers(wanted, size, available)].append(work)
    pools: list[tuple[int, Jobs, list[tuple[Job, Pending]]]] = []
    forecast = Forecast()
    for workers, group in sorted(groups.items(), reverse=True):
        jobs = Jobs(manifest, plan.code, known_outputs(store))
        shares = _by_job(jobs, group)
        for job, work in shares:
            awaited = work.pilots > 0 and not pools
            forecast.expect((job.name, work.cell.key), work.fits, workers, awaited)
        pools.append((workers, jobs, shares))

    states: Inputs = {}
    for id_ in store.accepted(manifest.run):
        states |= shared(store.inputs(id_))
    fits = sum(work.fits for work in pending)
    with working("Fitting", fits, progress, forecast.seconds_left) as advance:
        for workers, jobs, shares in pools:
            calls = (delayed(_timed)(job, task) for job, task in _in_order(shares))
            with open_pool(options.dask, workers, jobs.run) as pool:
                for batch in pool.results(calls):
                    for share, seconds, records in batch:
                        forecast.record(share, len(records), seconds)
                    arrived = [record for _, _, records in batch for record in records]
                    _keep(arrived, store, manifest.run, states)
                    advance(len(arrived))


def _timed(job: Job, task: Task) -> tuple[tuple[str, str], float, list[Record]]:
    """A fit's own seconds leave out the drawing of its data, and count shared work again."""
    start = time.perf_counter()
    records = run_task(job, task)
    return (job.name, task.cell.key), time.perf_counter() - start, records


def _keep(records: list[Record], store: Store, run: int, states: Inputs) -> None:
    changes = [_first_change(record.inputs, states) for record in records]
    store.add([record for record, path in zip(records, changes, strict=True) if not path], run)
    if changed := next(filter(None, changes), None):
        raise InputChangedError(changed)


def _first_change(inputs: Inputs, states: Inputs) -> str | None:
    """An input that differs from what other fits saw, which `states` collects."""
    seen = shared(inputs).items()
    return next((name for name, state in seen if states.setdefault(name, state) != state), None)


def _by_job(jobs: Jobs, pending: list[Pending]) -> list[tuple[Job, Pending]]:
    """A job's tasks stay together, since a worker restarts its process for each job."""
    shares = []
    for work in pending:
        families = [jobs.family[key] for (key, _), flags in work.missing.items() if flags.any()]
        own = (jobs.job(work.cell, family) for family in dict.fromkeys(families))
        shares += [(job, work.of(job)) for job in own]
    order = list(dict.fromkeys(job.name for job, _ in shares))
    # Plug-ins go first, because they are likelier to fail.
    return sorted(shares, key=lambda share: (not share[0].watched, order.index(share[0].name)))


def _in_order(shares: list[tuple[Job, Pending]]) -> Iterator[tuple[Job, Task]]:
    """The pilots, then the rest. The last pilot's job goes on, which saves a restart."""
    for job, work in shares:
        yield from ((job, task) for task in itertools.islice(work.tasks(), work.pilots))
    running = next((job for job, work in reversed(shares) if work.pilots), None)
    for job, work in sorted(shares, key=lambda share: share[0] is not running):
        yield from ((job, task) for task in itertools.islice(work.tasks(), work.pilots, None))
