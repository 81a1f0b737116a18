"""From a configuration to a checked plan. Nothing here fits a method or writes a file."""

import platform
import sys
from dataclasses import asdict, dataclass
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from simstudy.methods.limits import check_width
from simstudy.scenarios.parts import BUILT_IN
from simstudy.study.cells import expand
from simstudy.study.claims import check_claims
from simstudy.study.config import Config, load_config, sweeps
from simstudy.study.library import Library
from simstudy.study.manifest import Cell, Experiment, Manifest, MethodSpec
from simstudy.study.memory import check_memory, worker_bytes
from simstudy.study.options import Options
from simstudy.study.overrides import as_list
from simstudy.study.problems import StudyError, blamed_on, unknown
from simstudy.study.seeds import digest
from simstudy.study.sources import Source, fingerprint, numerics_fingerprint
from simstudy.study.targets import load_method, targets_in

PACKAGES = ("simstudy", "numpy", "scipy", "numba", "scikit-learn", "pandas", "joblib", "hydra-core")


@dataclass(frozen=True)
class Plan:
    manifest: Manifest
    options: Options
    sources: dict[str, Source]
    worker_bytes: dict[str, int]  # by cell key

    @property
    def out(self) -> Path:
        return Path(self.options.out or Path("results", "runs", self.manifest.name)).expanduser()


def make_plan(words: list[str], config_dir: Path | None = None) -> Plan:
    config = load_config(words, Library(config_dir))
    options = config.options
    folders = [str(folder.resolve()) for folder in (Path.cwd(), config_dir) if folder]
    sys.path[:0] = folders[::-1]

    sources: dict[str, Source] = {}
    experiments = _experiments(config, sources)
    methods, instances = {}, {}
    for label, entry in config.methods.items():
        with blamed_on(f"method {label!r} ({entry['_target_']})"):
            methods[label], instances[label] = _method(label, entry, sources)
    if options.baseline is not None and options.baseline not in methods:
        raise unknown("baseline", options.baseline, methods)

    needs: dict[str, int] = {}
    for experiment in experiments:
        used = [instances[label] for label in experiment.methods]
        for cell in experiment.cells:
            for label in experiment.methods:
                with blamed_on(f"scenario {experiment.name}"):
                    check_width(instances[label], label, cell.values["p"])
            needs[cell.key] = max(needs.get(cell.key, 0), worker_bytes(cell.values, used))
            if options.dask in (None, "local"):
                check_memory(cell.values, needs[cell.key], experiment.reps)

    manifest = Manifest(
        name=config.name,
        description=options.description or "",
        arguments=[*(["--config-dir", str(config_dir)] if config_dir else []), *words],
        seed=options.seed,
        alpha=sorted(options.alpha),
        rules=options.rules,
        delta=options.delta,
        baseline=options.baseline
        or ("dcocolasso" if "dcocolasso" in methods else next(iter(methods))),
        timeout=options.timeout,
        experiments=experiments,
        methods=methods,
        versions=_versions(),
        folders=folders,
    )
    return Plan(manifest, options, sources, needs)


def identify_cell(values: dict[str, Any], seed: int, sources: dict[str, Source]) -> Cell:
    targets = [values[slot] for slot in BUILT_IN if "." in values[slot]]
    code, found = fingerprint(values, targets)
    sources |= found
    return Cell(digest(values)[:10], values, digest(code, seed, numerics_fingerprint()))


def identify_method(label: str, target: str, settings: Any, sources: dict[str, Source]) -> str:
    code, found = fingerprint(settings, [target, *targets_in(settings)])
    sources |= found
    return digest(label, target, code)


def _experiments(config: Config, sources: dict[str, Source]) -> list[Experiment]:
    experiments, read = [], set()
    for name, entry in config.scenarios.items():
        cells, keys = expand(sweeps(entry, config.scenario_overrides), asdict(config.options))
        read |= keys
        if not BUILT_IN.keys() & config.scenario_overrides.keys():
            _check_axes_are_read(name, sweeps(entry, {}), keys)
        with blamed_on(f"scenario {name}"):
            identified = [identify_cell(values, config.options.seed, sources) for values in cells]
        experiments.append(
            Experiment(
                name=name,
                description=str(entry.get("description", "")),
                cells=identified,
                methods=entry["methods"],
                reps=entry["reps"],
                claims=check_claims(entry),
                published=entry.get("published"),
            )
        )
    for key, value in config.scenario_overrides.items():
        if key not in read and value is not None:
            raise StudyError(f"scenario.{key} has no effect: no part of this scenario takes it")
    return experiments


def _check_axes_are_read(name: str, written: list[dict[str, Any]], read: set[str]) -> None:
    """A sweep that no part takes would quietly collapse to one cell."""
    for key in {key for sweep in written for key in sweep} - read:
        levels = {repr(level) for sweep in written for level in as_list(sweep.get(key, []))}
        if len(levels) > 1:
            raise StudyError(f"scenario {name} sweeps {key}, which none of its parts takes")


def _method(
    label: str, entry: dict[str, Any], sources: dict[str, Source]
) -> tuple[MethodSpec, Any]:
    target = entry["_target_"]
    settings = {k: v for k, v in entry.items() if k not in ("_target_", "description")}
    adapter = load_method(target, settings)  # first, since importing it may extend sys.path
    key = identify_method(label, target, settings, sources)
    description = str(entry.get("description", target))
    spec = MethodSpec(
        label, target, settings, description, list(adapter.needs), adapter.per_alpha, key
    )
    return spec, adapter.build()


def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version(), "numerics": numerics_fingerprint()[:10]}
    for name in PACKAGES:
        try:
            versions[name] = version(name)
        except PackageNotFoundError:
            versions[name] = "not installed"
    return versions
