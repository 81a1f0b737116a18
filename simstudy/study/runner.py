"""Computing what the store lacks, and saving each replicate as it arrives."""

import uuid
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from joblib import cpu_count, delayed

from simstudy.stats.sample import Array
from simstudy.study.backend import open_pool
from simstudy.study.fitting import CellRunner
from simstudy.study.manifest import Cell
from simstudy.study.memory import affordable_workers
from simstudy.study.plan import Plan
from simstudy.study.problems import blamed_on
from simstudy.study.sandbox import run_task
from simstudy.study.sources import numerics_fingerprint
from simstudy.study.store import Store
from simstudy.study.worker import Job, Task


@dataclass(frozen=True)
class Pending:
    cell: Cell
    missing: dict[tuple[str, float], Array]  # by label and stored α: a flag for each replicate

    @property
    def fits(self) -> int:
        return sum(int(flags.sum()) for flags in self.missing.values())

    def tasks(self) -> Iterator[Task]:
        for rep in range(max(map(len, self.missing.values()))):
            fits = [fit for fit, flags in self.missing.items() if rep < len(flags) and flags[rep]]
            if fits:
                yield Task(self.cell, rep, fits)


def check_cells(plan: Plan, cells: list[Cell]) -> None:
    """One trial draw from each catches a bad Σ or a broken part before any fitting."""
    for cell in cells:
        name = next(e.name for e in plan.manifest.experiments if cell in e.cells)
        with blamed_on(f"scenario {name}"):
            CellRunner(cell, plan.manifest.seed).draw(0)


def find_pending(plan: Plan, store: Store) -> list[Pending]:
    manifest, options = plan.manifest, plan.options
    wanted: dict[str, dict[str, int]] = defaultdict(dict)
    for experiment in manifest.experiments:
        for cell in experiment.cells:
            for label in experiment.methods:
                wanted[cell.key][label] = max(wanted[cell.key].get(label, 0), experiment.reps)

    pending = []
    for cell in manifest.cells:
        missing = {}
        for label, reps in wanted[cell.key].items():
            spec = manifest.methods[label]
            for alpha in spec.stored_alphas(manifest.alpha):
                missing[label, alpha] = flags = np.ones(reps, bool)
                for rep, status, seconds in store.statuses(cell.key, spec.key, alpha, reps):
                    more_time = status == "timeout" and seconds < (options.timeout or np.inf)
                    flags[rep] = more_time or (status != "ok" and options.retry_failed)
        if (work := Pending(cell, missing)).fits:
            pending.append(work)
    return pending


def run(plan: Plan, store: Store, pending: list[Pending], advance: Callable[[int], None]) -> None:
    """Cells share one pool, except that those too large for all workers get a smaller one."""
    manifest, options = plan.manifest, plan.options
    wanted = cpu_count() if options.n_jobs == -1 else options.n_jobs
    remote = options.dask not in (None, "local")
    groups = defaultdict(list)
    for work in pending:
        size = plan.worker_bytes[work.cell.key]
        groups[wanted if remote else affordable_workers(wanted, size)].append(work)

    for workers, group in sorted(groups.items(), reverse=True):
        labels = {
            label for work in group for (label, _), flags in work.missing.items() if flags.any()
        }
        job = Job(
            token=uuid.uuid4().hex,
            seed=manifest.seed,
            timeout=options.timeout,
            methods={label: spec for label, spec in manifest.methods.items() if label in labels},
            sources=plan.sources,
            folders=manifest.folders,
            numerics=numerics_fingerprint(),
        )
        calls = (delayed(run_task)(job, task) for work in group for task in work.tasks())
        with open_pool(options.dask, workers, job.token) as pool:
            results = pool(calls)
            try:
                for records in results:
                    store.add(records)
                    advance(len(records))
            finally:
                with warnings.catch_warnings(action="ignore"):  # joblib's, about unused tasks
                    results.close()
