"""Computing what the store lacks, and saving each replicate as it arrives."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from joblib import cpu_count, delayed

from simstudy.arrays import Array
from simstudy.study.code.ledger import InputChangedError, Inputs, first_change, unchanged
from simstudy.study.config.plan import Plan
from simstudy.study.execution.backend import open_pool
from simstudy.study.execution.jobs import Jobs
from simstudy.study.execution.memory import affordable_workers, available_bytes
from simstudy.study.execution.sandbox import run_task
from simstudy.study.execution.worker import Job, Task
from simstudy.study.manifest import Cell, Manifest
from simstudy.study.store.database import Store
from simstudy.study.store.record import Status


@dataclass(frozen=True)
class Pending:
    cell: Cell
    missing: dict[tuple[str, float], Array]  # by method key and stored α: a flag for each replicate

    @property
    def fits(self) -> int:
        return sum(int(flags.sum()) for flags in self.missing.values())

    def tasks(self, job: Job) -> Iterator[Task]:
        own = {fit: flags for fit, flags in self.missing.items() if fit[0] in job.methods}
        for rep in range(max(map(len, own.values()))):
            if fits := [fit for fit, flags in own.items() if rep < len(flags) and flags[rep]]:
                yield Task(self.cell, rep, fits)


def current_inputs(manifest: Manifest, store: Store) -> list[str]:
    """The ids of the unchanged among the sets of files that this run's stored fits read."""
    ids: set[str] = set()
    states: Inputs = {}
    for scenario in manifest.scenarios:
        for cell in scenario.cells:
            for name in scenario.methods:
                ids |= store.input_ids(cell.key, manifest.methods[name].key)
    return [id_ for id_ in ids if unchanged(store.inputs(id_), states)]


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
    advance: Callable[[int], None],
) -> None:
    """Cells share one pool, except that those too large for all workers get a smaller one."""
    manifest, options, available = plan.manifest, plan.options, available_bytes()
    wanted = cpu_count() if options.n_jobs == -1 else options.n_jobs
    remote = options.dask not in (None, "local")
    groups = defaultdict(list)
    for work in pending:
        size = worker_bytes[work.cell.key]
        groups[wanted if remote else affordable_workers(wanted, size, available)].append(work)

    states: Inputs = {}
    for id_ in store.accepted(manifest.run):
        states |= store.inputs(id_)
    for workers, group in sorted(groups.items(), reverse=True):
        jobs = Jobs(manifest, plan.code)
        shares = _by_job(jobs, group)
        calls = (delayed(run_task)(job, task) for job, work in shares for task in work.tasks(job))
        with open_pool(options.dask, workers, jobs.run) as pool:
            for batch in pool.results(calls):
                kept, changed = [], None
                for record in (record for records in batch for record in records):
                    if path := first_change(record.inputs, states):
                        changed = path
                    else:
                        kept.append(record)
                store.add(kept, manifest.run)
                advance(len(kept))
                if changed:
                    raise InputChangedError(changed)


def _by_job(jobs: Jobs, pending: list[Pending]) -> list[tuple[Job, Pending]]:
    """A job's tasks stay together, since a worker restarts its process for each job."""
    shares = []
    for work in pending:
        families = [jobs.family[key] for (key, _), flags in work.missing.items() if flags.any()]
        shares += [(jobs.job(work.cell, family), work) for family in dict.fromkeys(families)]
    order = list(dict.fromkeys(job.name for job, _ in shares))
    # Plug-ins go first, because they are likelier to fail.
    return sorted(shares, key=lambda share: (not share[0].watched, order.index(share[0].name)))
