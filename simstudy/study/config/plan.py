"""From a request to a checked plan. Nothing here fits a method or writes a file."""

import inspect
import platform
from dataclasses import asdict, dataclass, replace
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from simstudy.errors import StudyError, blamed_on
from simstudy.methods.adapters import Adapter
from simstudy.methods.registry import arguments
from simstudy.scenarios.parts import SLOTS, own_parts
from simstudy.seeds import digest
from simstudy.study.code.sources import own_fingerprint
from simstudy.study.code.targets import Code, plain_name, plug_ins
from simstudy.study.config.cells import count_cells, expand, identify_cell
from simstudy.study.config.definitions import Definitions
from simstudy.study.config.docstrings import docstring
from simstudy.study.config.files import ConfigFiles
from simstudy.study.config.methods import count_variants, variants
from simstudy.study.config.options import Options
from simstudy.study.config.request import Request, as_list, check_count
from simstudy.study.config.settings import Config, load_config, sweeps
from simstudy.study.manifest import Cell, Manifest, MeasureSpec, MethodSpec, Scenario
from simstudy.study.naming import find_variant

PACKAGES = ("simstudy", "numpy", "scipy", "numba", "scikit-learn", "pandas", "joblib", "hydra-core")
USUAL_BASELINE = "dcocolasso"


@dataclass(frozen=True)
class Plan:
    manifest: Manifest
    options: Options
    code: Code
    methods: dict[str, Adapter]  # of each variant, for what it declares
    unchosen: list[str]  # methods that run only because they are the defaults

    @property
    def out(self) -> Path:
        name = self.manifest.name
        if self.options.share:
            name += "-{}-of-{}".format(*self.manifest.share)
        return Path(self.options.out or Path("results", "runs", name)).expanduser()


def new_code(config_dir: Path | None) -> Code:
    return Code([str(folder.resolve()) for folder in (Path.cwd(), config_dir) if folder])


def stored_code(manifest: Manifest) -> Code:
    """For a finished run: its own folders where they still exist, and otherwise this one."""
    working, *config = (Path(folder) for folder in manifest.folders)
    folders = [working if working.is_dir() else Path.cwd(), *filter(Path.is_dir, config)]
    return Code(list(map(str, folders)), also=[str(Path.cwd())])


def config_files(code: Code) -> ConfigFiles:
    return ConfigFiles(*map(Path, code.folders[1:]))


def make_plan(request: Request, code: Code, command: str) -> Plan:
    """Call it where the user's code is importable."""
    files = config_files(code)
    config = load_config(request, files)
    options = config.options
    cells = plan_cells(config, code)

    methods: dict[str, MethodSpec] = {}
    adapters = {}
    for label, entry in config.methods.configs.items():
        for name, spec, adapter in variants(label, entry, config.methods.origins.get(label), code):
            if name in methods:
                raise StudyError(f"two methods are called {name!r}")
            # A built-in's docstring is for all of its configs, and its description for this one.
            if plug_ins([spec.target]) or "description" not in entry:
                spec = replace(spec, docstring=docstring(code.function(spec.target)))
            methods[name], adapters[name] = spec, adapter

    scenarios = [
        Scenario(
            name=name,
            description=str(entry.get("description", "")),
            cells=cells[name],
            methods=[k for label in entry["methods"] for k in methods if methods[k].label == label],
            reps=dict.fromkeys((cell.name for cell in cells[name]), entry["reps"]),
            claims=list(map(str, as_list(entry.get("claims", [])))),
            published=_published(entry),
        )
        for name, entry in config.scenarios.items()
    ]
    manifest = Manifest(
        name=config.name,
        description=options.description or "",
        command=command,
        seed=options.seed,
        alpha=sorted(options.alpha),
        rules=options.rules,
        delta=options.delta,
        baseline=_baseline(options.baseline, request, methods),
        timeout=options.timeout,
        scenarios=scenarios,
        methods=methods,
        versions=_versions(),
        folders=code.folders,
        claims=_claims([claim for scenario in scenarios for claim in scenario.claims], files),
        measures=measure_specs(config.measures, code),
        figures=options.figures,
        tables=options.tables,
        study=next(iter(request.groups.get("study", [])), None),
        share=list(map(int, (options.share or "1/1").split("/"))),
        target_mcse=options.target_mcse,
        in_script=list({**code.packed, **code.set_in_memory}),
    )
    return Plan(manifest, options, code, adapters, config.unchosen)


def _baseline(named: str | None, request: Request, methods: dict[str, MethodSpec]) -> str:
    """A file's baseline gives way when the user runs a part of the study that lacks it."""
    labels = {spec.label for spec in methods.values()}
    stated = {*request.options, *request.groups}
    narrowed = {"method", "methods", "only"} & stated and "baseline" not in stated
    if named is None or (narrowed and named.partition("(")[0] not in labels):
        named = USUAL_BASELINE if USUAL_BASELINE in labels else next(iter(methods))
    return find_variant(methods, named, "baseline")


def plan_cells(config: Config, code: Code) -> dict[str, list[Cell]]:
    overrides = config.scenario_overrides
    count = sum(count_cells(sweeps(entry, overrides)) for entry in config.scenarios.values())
    check_count(
        count * max(map(count_variants, config.methods.configs.values()), default=1), "the sweep"
    )
    cells, read = {}, set()
    for name, entry in config.scenarios.items():
        found, keys = expand(sweeps(entry, overrides), asdict(config.options), code)
        read |= keys
        if not set(SLOTS) & overrides.keys():
            _check_axes_are_read(name, sweeps(entry, {}), keys)
        with blamed_on(f"scenario {name}"):
            cells[name] = [_cell(values, config.options.seed, code) for values in found]
    for key, value in overrides.items():
        if key not in read and value is not None:
            raise StudyError(f"scenario.{key} has no effect: no part of this scenario takes it")
    return cells


def _cell(values: dict[str, Any], seed: int, code: Code) -> Cell:
    docstrings = {slot: docstring(code.resolve(name)) for slot, name in own_parts(values).items()}
    return replace(identify_cell(values, seed, code), docstrings=docstrings)


def _check_axes_are_read(name: str, written: list[dict[str, Any]], read: set[str]) -> None:
    """A sweep that no part takes would quietly collapse to one cell."""
    for key in {key for sweep in written for key in sweep} - read:
        levels = {repr(level) for sweep in written for level in as_list(sweep.get(key, []))}
        if len(levels) > 1:
            raise StudyError(f"scenario {name} sweeps {key}, which none of its parts takes")


def measure_specs(definitions: Definitions, code: Code) -> dict[str, MeasureSpec]:
    specs = {}
    for name, config in definitions.configs.items():
        target, settings = config["_target_"], arguments(config)
        summary = str(settings.pop("summary", "mean"))
        display_name = str(config.get("display_name", ""))
        with blamed_on(f"measure {name!r} ({plain_name(target)})"):
            function = code.resolve(target)
            description = str(config.get("description") or docstring(function))
            is_its_own = callable(function) and "over" in inspect.signature(function).parameters
            over = None if is_its_own else settings.pop("over", None)
            for one in as_list(over):  # a list gives a measure for each
                spec = MeasureSpec(target, settings, "", display_name, summary, description, one)
                label = f"{name}_{one}" if isinstance(over, list) else name
                specs[label] = replace(spec, key=measure_key(spec, code))
    return specs


def measure_key(spec: MeasureSpec, code: Code) -> str:
    code.resolve(spec.target)
    settings = spec.settings | ({} if spec.over is None else {"over": spec.over})
    return digest(plain_name(spec.target), code.fingerprint(settings, [spec.target]))


def _claims(names: list[str], files: ConfigFiles) -> dict[str, str]:
    loaded = files.load_each("claim", list(dict.fromkeys(names)))
    for name, config in loaded.items():
        if "_target_" not in config:
            raise StudyError(f"claim {name!r} needs a _target_, such as my_file.CLAIM")
    return {name: config["_target_"] for name, config in loaded.items()}


def _published(entry: dict[str, Any]) -> dict[str, Any] | None:
    published = entry.get("published")
    if published is not None and not (
        isinstance(published, dict) and {"source", "method", "rows"} <= published.keys()
    ):
        raise StudyError("`published` needs a source, a method and rows")
    return published


def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version(), "numerics": own_fingerprint()[:10]}
    for name in PACKAGES:
        try:
            versions[name] = version(name)
        except PackageNotFoundError:
            versions[name] = "not installed"
    return versions
