"""Running, challenging, loading and merging studies from Python."""

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simstudy.errors import StudyError, blamed_on
from simstudy.scenarios.dataset import Dataset
from simstudy.seeds import global_generators_kept
from simstudy.study.config import changes
from simstudy.study.config.arguments import call_text, make_request
from simstudy.study.config.plan import (
    config_files,
    make_plan,
    new_code,
    plan_cells,
    stored_code,
)
from simstudy.study.config.settings import load_config
from simstudy.study.execution.fitting import CellRunner
from simstudy.study.store.database import open_store

if TYPE_CHECKING:
    from simstudy.report.results import Results
    from simstudy.search.finding import Challenge

Folder = str | os.PathLike[str]
ScenarioChoice = str | Mapping[str, Any] | Callable[..., Dataset]
Choices = Sequence[Any] | Mapping[str, Any] | Callable[..., Any]


class MethodFailedError(StudyError):
    """A method failed in every replicate. `results` holds all that the run found."""

    def __init__(self, message: str, results: "Results") -> None:
        super().__init__(message)
        self.results = results


def run(
    scenario: ScenarioChoice | None = None,
    methods: Choices | None = None,
    *,
    study: str | None = None,
    measures: Choices | None = None,
    reps: int | None = None,
    target_mcse: float | None = None,
    alpha: float | Sequence[float] | None = None,
    seed: int | None = None,
    rules: str | Sequence[str] | None = None,
    delta: float | None = None,
    baseline: str | None = None,
    only: str | Sequence[str] | None = None,
    figures: Mapping[str, Mapping[str, Any]] | None = None,
    tables: Mapping[str, Mapping[str, Any]] | None = None,
    description: str | None = None,
    share: str | None = None,
    n_jobs: int | None = None,
    dask: str | None = None,
    timeout: float | None = None,
    retry_failed: bool | None = None,
    out: Folder | None = None,
    config_dir: Folder | None = None,
    report: bool = True,
    progress: bool = True,
) -> "Results":
    """Run a simulation study, fitting only what its folder lacks, and return its results.

    scenario     A name; a dict of keys, where a list is an axis, `base` names a scenario to start
                 from, and a part may be a function; or a generator.
    methods      A list, or a dict by label. Each is a name, function, class or instance, or a dict
                 of `_target_` (or `base`) and settings, where a list sweeps a setting.
    study        The name of a study. Keys in `scenario` then apply to each of its scenarios.
    measures     Names or functions to add to the standard measures: a list, or a dict by name.
    reps         Replicates a cell (100); with `target_mcse`, the most.
    target_mcse  Stop adding replicates to a cell once each FDR's standard error is this small.
    alpha        Target levels (0.1).
    seed         The study's seed (1).
    rules        How evidence becomes a selection: "bh" (the default), "by", "holm" or "lr".
    delta        The bound of "lr" on P(FDP > alpha) (0.1).
    baseline     The method that paired differences are from.
    only         Which of a study's scenarios to run.
    figures      Arguments of `Results.plot` for the report, by file name.
    tables       The same for `Results.table`.
    description  A sentence for the top of the report.
    share        "K/N" runs every Nth replicate, starting from the Kth, for `merge` to join.
    n_jobs       Worker processes; all cores by default.
    dask         "local", or a scheduler's address.
    timeout      Seconds allowed for one fit (3600).
    retry_failed Fit again what failed before.
    out          The run's folder; results/runs/NAME by default.
    config_dir   A folder with your own scenario/, method/, measure/ and study/ files.
    report       Whether to write the CSV files, figures, tables and page beside the store.
    progress     Whether to show progress on standard error.

    Raises StudyError for bad settings, before any fitting where it can, and MethodFailedError if a
    method fails in every replicate. Occasional failures are counted, and give a warning.
    """
    given = dict(locals())
    code = new_code(Path(config_dir) if config_dir else None)
    apart = ("scenario", "study", "methods", "measures", "config_dir", "report", "progress")
    options = {name: value for name, value in given.items() if name not in apart}
    request = make_request(code, scenario, study, methods, measures, options)
    command = call_text({k: v for k, v in given.items() if k not in ("report", "progress")})
    with code.importable():
        plan = make_plan(request, code, command)
        from simstudy import workflow  # only now, so that a slip in the settings is named quickly

        results = workflow.run_plan(plan, report, progress)
    if len(failures := results.failures):
        hopeless = results.hopeless()
        first = (failures[failures.variant.isin(hopeless)] if hopeless else failures).iloc[0]
        cause = f"{first.variant} in cell {first.cell}, replicate {first.rep}: {first.message}"
        if hopeless:
            raise MethodFailedError(f"{', '.join(hopeless)} failed every time. {cause}", results)
        warnings.warn(f"{len(failures)} fit(s) failed; the first was {cause}", stacklevel=2)
    return results


def challenge(
    method: Any,
    scenario: ScenarioChoice | None = None,
    ranges: Mapping[str, Any] | None = None,
    *,
    measure: str | Callable[..., Any] = "fdr",
    worst: str | None = None,
    budget: int | None = None,
    alpha: float | None = None,
    seed: int | None = None,
    rules: str | None = None,
    delta: float | None = None,
    n_jobs: int | None = None,
    dask: str | None = None,
    timeout: float | None = None,
    out: Folder | None = None,
    config_dir: Folder | None = None,
    report: bool = True,
    progress: bool = True,
) -> "Challenge":
    """Search for the cell in which a method does worst, and confirm it on fresh replicates.

    method    One entry of `run`'s methods.
    scenario  As for `run`. It supplies the keys that `ranges` does not.
    ranges    For any keys, a tuple (low, high) or a list of values. With none, a broad built-in
              space of designs, totals, mimics, errors, skew and sizes is searched.
    measure   A measure's name, or a function.
    worst     "highest" or "lowest". It is known for FDRs, powers and coverages.
    budget    Fits in all (2,400).

    The other arguments are `run`'s. The same call resumes an interrupted search.
    """
    given = dict(locals())
    from simstudy.search import halving, space

    code = new_code(Path(config_dir) if config_dir else None)
    names = ("alpha", "seed", "rules", "delta", "n_jobs", "dask", "timeout", "out")
    own = None if isinstance(measure, str) else [measure]
    request = make_request(code, scenario, None, [method], own, {k: given[k] for k in names})
    if not isinstance(ranges or {}, Mapping):
        raise StudyError(f"ranges must be a dict, such as {{'n': (50, 500)}}, not {ranges!r}")
    request.scenario |= make_request(
        code, space.written(ranges or {}), None, None, None, {}
    ).scenario
    name = measure if isinstance(measure, str) else request.options["measures"][0]
    aim = halving.Aim(name, worst, halving.BUDGET if budget is None else budget)

    def rerun(keys: dict[str, Any], options: dict[str, Any]) -> str:
        own_code = {"methods": [method], "measures": own or options.get("measures")}
        return call_text({"scenario": keys} | options | own_code | {"config_dir": config_dir})

    del given["report"], given["progress"]
    with code.importable():
        search = halving.Search(request, aim, code, call_text(given, "challenge"))
        return search.run(rerun, report, progress)


def load(
    folder: Folder,
    *,
    measures: Choices | None = None,
    alpha: float | Sequence[float] | None = None,
    rules: str | Sequence[str] | None = None,
    delta: float | None = None,
    baseline: str | None = None,
    run: int | None = None,
) -> "Results":
    """The results in a run's folder. Nothing is fitted or written.

    folder    One that `run`, `merge` or the command line wrote.
    measures  Further measures, as for `run`. Without them no code of a user's is imported: the
              values of their earlier measures come from the store.
    alpha, rules, delta, baseline  In place of the run's own.
    run       An earlier run into this folder, counted from 1.
    """
    from simstudy import workflow

    path = Path(folder).expanduser()
    with open_store(path) as store:
        manifest = store.shown() if run is None else store.manifest(run)
        code = stored_code(manifest)
        options = {"alpha": alpha, "rules": rules, "delta": delta, "baseline": baseline}
        request = make_request(code, None, None, None, measures, options)
        if measures is None:
            manifest, _ = changes.changed(manifest, request, code)
            return workflow.summarise(path, store, manifest, code, None)
        with code.importable():
            manifest, added = changes.changed(manifest, request, code)
            return workflow.summarise(path, store, manifest, code, added)


def merge(out: Folder, *folders: Folder) -> "Results":
    """Join the latest runs of `folders`, and any in `out`, into one store and report in `out`.

    Identical fits count once. If the folders differ in the seed, in a method's code or settings,
    or in a fit, StudyError names the difference and nothing is written.
    """
    from simstudy import workflow

    paths = [Path(folder).expanduser() for folder in (out, *folders)]
    return workflow.merge_folders(paths[0], paths[1:])


def simulate(
    scenario: ScenarioChoice, seed: int = 1, rep: int = 0, *, config_dir: Folder | None = None
) -> Dataset:
    """The very data set that a study with this seed hands to its methods in one replicate.

    scenario    As for `run`, but with one value for each key.
    seed        The study's seed.
    rep         The replicate, counted from 0.
    config_dir  A folder with your own scenario/ files.

    `error_cov` and `Sigma` are p × p. Past 10,000 columns `Sigma` is None, and a diagonal
    `error_cov` is the vector of its variances.
    """
    if isinstance(rep, bool) or not hasattr(rep, "__index__") or rep < 0:
        raise StudyError(f"rep must be a whole number of at least 0, not {rep!r}")
    code = new_code(Path(config_dir) if config_dir else None)
    request = make_request(code, scenario, None, None, None, {"seed": seed})
    with code.importable(), global_generators_kept():
        config = load_config(request, config_files(code), with_methods=False)
        ((name, cells),) = plan_cells(config, code).items()
        if len(cells) > 1:
            keys = [
                k for k, v in cells[0].values.items() if any(c.values.get(k) != v for c in cells)
            ]
            raise StudyError(
                f"that scenario has {len(cells)} cells; give one value of {', '.join(keys)}"
            )
        with blamed_on(f"scenario {name}"):
            return CellRunner(cells[0], config.options.seed, code).dataset(int(rep))
