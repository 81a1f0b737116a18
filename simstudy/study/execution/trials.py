"""Checks that need the cells' data, made before anything is fitted or written."""

from dataclasses import replace

from simstudy.errors import StudyError, blamed_on
from simstudy.methods.limits import check_width
from simstudy.study.config.plan import Plan
from simstudy.study.execution import memory
from simstudy.study.execution.fitting import CellRunner
from simstudy.study.execution.jobs import Jobs, cell_targets
from simstudy.study.execution.sandbox import close_sandboxes, run_trial
from simstudy.study.execution.worker import Drawn, Task, trial
from simstudy.study.manifest import Cell, Scenario
from simstudy.study.seeds import global_generators_kept

TRIAL_REPLICATES = (0, 2, 4)
REMEDIES = {"repeats": "set scenario.repeats, or return them in the generator's Dataset"}


def check_sizes(plan: Plan, shapes: dict[str, tuple[int, ...]]) -> dict[str, int]:
    """The bytes that a worker needs, by cell key. `shapes` has what the trials drew."""
    needs: dict[str, int] = {}
    available = memory.available_bytes()
    for scenario in plan.manifest.scenarios:
        methods = [plan.methods[name] for name in scenario.methods]
        for cell in scenario.cells:
            values = cell.values | dict(zip("np", shapes.get(cell.key, ()), strict=False))
            if not {"n", "p"} <= values.keys():
                continue
            with blamed_on(f"scenario {scenario.name}"):
                for name, method in zip(scenario.methods, methods, strict=True):
                    check_width(method, name, values["p"])
            needs[cell.key] = max(needs.get(cell.key, 0), memory.worker_bytes(values, methods))
            if plan.options.dask in (None, "local"):
                memory.check_memory(values, needs[cell.key], scenario.reps[cell.name], available)
    return needs


def try_cells(plan: Plan, settled: set[str]) -> dict[str, Drawn]:
    """A trial of each cell, by key, but for the built-in ones in `settled`."""
    jobs, drawn = Jobs(plan.manifest, plan.code), {}
    try:
        for scenario in plan.manifest.scenarios:
            for cell in scenario.cells:
                if cell.key in drawn or (cell.key in settled and "generator" not in cell.values):
                    continue
                with blamed_on(f"scenario {scenario.name}"):
                    drawn[cell.key] = _try(plan, jobs, cell)
    finally:
        close_sandboxes(jobs.run)
    return drawn


def _try(plan: Plan, jobs: Jobs, cell: Cell) -> Drawn:
    if not cell_targets(cell.values):
        with global_generators_kept():
            return trial(CellRunner(cell, plan.manifest.seed, plan.code))
    for rep in TRIAL_REPLICATES:  # the user's code may hang or crash, and perhaps only by chance
        drawn = run_trial(jobs.job(cell), Task(cell, rep, []))
        if not drawn.problem:
            return drawn
    raise ValueError(drawn.problem.removeprefix("ValueError: "))


def meet_needs(plan: Plan, drawn: dict[str, Drawn]) -> tuple[Plan, list[str]]:
    """Refuse a method that needs what the data lack. One that nobody chose is only left out."""
    manifest, scenarios, notes = plan.manifest, [], []
    for scenario in manifest.scenarios:
        kept = []
        for name in scenario.methods:
            if not (lacking := _lacking(scenario, manifest.methods[name].needs, drawn)):
                kept.append(name)
                continue
            problem = f"method {name!r} needs {lacking}, which scenario {scenario.name} lacks"
            if name not in plan.unchosen or name == plan.options.baseline:
                remedy = REMEDIES.get(lacking, "return it in the generator's Dataset")
                raise StudyError(f"{problem}; {remedy}")
            notes.append(f"Left out: {problem}.")
        scenarios.append(replace(scenario, methods=kept))
    methods = {k: m for k, m in manifest.methods.items() if any(k in s.methods for s in scenarios)}
    return replace(plan, manifest=replace(manifest, scenarios=scenarios, methods=methods)), notes


def _lacking(scenario: Scenario, needs: list[str], drawn: dict[str, Drawn]) -> str:
    offers = [drawn[cell.key].offers for cell in scenario.cells if cell.key in drawn]
    return next((need for need in needs if any(need not in offer for offer in offers)), "")
