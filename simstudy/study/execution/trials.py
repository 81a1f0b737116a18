"""Checks that need the cells' data, made before anything is fitted or written."""

from dataclasses import replace

from simstudy.errors import StudyError, blamed_on
from simstudy.methods.limits import check_width
from simstudy.seeds import global_generators_kept
from simstudy.study.config.plan import Plan
from simstudy.study.execution import memory
from simstudy.study.execution.fitting import CellRunner
from simstudy.study.execution.jobs import Jobs, cell_targets
from simstudy.study.execution.sandbox import close_sandboxes, run_trial
from simstudy.study.execution.worker import Drawn, Task, trial
from simstudy.study.manifest import Cell

TRIAL_REPLICATES = (0, 2, 4)
REMEDIES = {"repeats": "set scenario.repeats, or return them in the generator's Dataset"}


def check_sizes(plan: Plan, shapes: dict[str, tuple[int, ...]]) -> dict[str, int]:
    """The bytes that a worker needs, by cell key. `shapes` has what the trials drew."""
    needs: dict[str, int] = {}
    available = memory.available_bytes()
    for scenario in plan.manifest.scenarios:
        methods = [plan.methods[name].declarer for name in scenario.methods]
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
    """A trial of each cell, by key, but for those in `settled`."""
    jobs, drawn = Jobs(plan.manifest, plan.code), {}
    try:
        for scenario in plan.manifest.scenarios:
            for cell in scenario.cells:
                if cell.key in drawn or cell.key in settled:
                    continue
                with blamed_on(f"scenario {scenario.name}"):
                    drawn[cell.key] = _try(plan, jobs, cell)
    finally:
        close_sandboxes(jobs.run)
    return drawn


def impossible(plan: Plan) -> list[tuple[Cell, str]]:
    """The cells whose trial fails, each with the reason."""
    jobs, found = Jobs(plan.manifest, plan.code), []
    try:
        for cell in plan.manifest.cells:
            try:
                _try(plan, jobs, cell)
            except ValueError as error:
                found.append((cell, str(error)))
    finally:
        close_sandboxes(jobs.run)
    return found


def is_plain(cell: Cell) -> bool:
    """Whether a cell that has been drawn before needs no trial to tell what its data are like."""
    values = cell.values
    is_odd = cell_targets(values) or "path" in values or values.get("missing")
    return not is_odd and values.get("outcome") == "linear"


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
    """Refuse a method that cannot take a scenario's data. A mere default is left out."""
    manifest, scenarios, notes = plan.manifest, [], []
    for scenario in manifest.scenarios:
        kept, tried = (
            [],
            {cell.name: drawn[cell.key] for cell in scenario.cells if cell.key in drawn},
        )
        for name in scenario.methods:
            if not (problem := _obstacle(plan, name, list(tried.values()))):
                kept.append(name)
            elif name in plan.unchosen and name != plan.options.baseline:
                notes.append(f"Left out of {scenario.name}: {problem.partition(';')[0]}.")
            else:
                raise StudyError(f"scenario {scenario.name}: {problem}")
        holed = [name for name, one in tried.items() if one.has_missing]
        extras = sorted({name for one in tried.values() for name in one.extras})
        scenarios.append(replace(scenario, methods=kept, holed=holed, extras=extras))
    methods = {k: m for k, m in manifest.methods.items() if any(k in s.methods for s in scenarios)}
    baseline = manifest.baseline if manifest.baseline in methods else next(iter(methods))
    manifest = replace(manifest, scenarios=scenarios, methods=methods, baseline=baseline)
    return replace(plan, manifest=manifest), notes


def _obstacle(plan: Plan, name: str, trials: list[Drawn]) -> str:
    for one in trials:
        try:
            plan.methods[name].check_outcome(f"method {name!r}", one.outcome, one.beside_y)
            plan.methods[name].check_wants(f"method {name!r}", one.extras, one.keys)
        except ValueError as error:
            return str(error)
        for need in set(plan.manifest.methods[name].needs) - set(one.offers):
            remedy = REMEDIES.get(need, "return it in the generator's Dataset")
            return f"method {name!r} needs {need}, which these data lack; {remedy}"
    return ""
