"""Merging the defaults, the chosen files and the request into one plain configuration."""

from dataclasses import dataclass
from typing import Any

from simstudy.errors import StudyError, unknown
from simstudy.study.code.targets import short_name
from simstudy.study.config.cells import flatten
from simstudy.study.config.definitions import Definitions
from simstudy.study.config.files import PRIMARY, ConfigFiles, resolve
from simstudy.study.config.options import Options, check_option, check_options
from simstudy.study.config.request import Request, as_list

# Entries of a scenario that say how to study it, not how to draw data.
SCENARIO_ENTRIES = ("description", "methods", "reps", "claims", "cells", "published")


@dataclass(frozen=True)
class Config:
    name: str
    options: Options
    scenarios: dict[str, dict[str, Any]]
    scenario_overrides: dict[str, Any]
    methods: Definitions
    measures: Definitions
    unchosen: list[str]  # methods that run only because they are the defaults


def load_config(request: Request, files: ConfigFiles, with_methods: bool = True) -> Config:
    root, scenarios = _chosen_files(request, files)
    root |= request.options
    if chosen_methods := request.groups.get("method"):  # in place of the defaults and the files'
        asked = check_option("methods", request.options.get("methods", []))
        root["methods"] = [*asked, *chosen_methods]
    defaults = files.defaults()
    inline = {kind: _mappings(root.pop(kind, None) or {}, kind) for kind in ("method", "measure")}
    unchosen = [] if "methods" in root else defaults["methods"]
    root = defaults | root
    # A caption may hold LaTeX that looks like a reference.
    texts = {key: root.pop(key) for key in ("figures", "tables")}
    options = check_options(resolve(root, root) | texts)
    if not scenarios:
        raise StudyError(f"choose a scenario, such as +scenario={min(files.files('scenario'))}")
    name = "+".join(request.groups.get("study", []) or scenarios)
    for chosen in options.only or ():
        if chosen not in scenarios:
            raise unknown("scenario of this study", chosen, scenarios)
    scenarios = {name: scenarios[name] for name in options.only or scenarios}

    methods = Definitions("method", files, inline["method"], request.method, root)
    added = list(request.method)
    stated = {*request.options, *(["methods"] if chosen_methods else [])}
    for entry in scenarios.values():
        for key in ("methods", "reps"):
            own = key in entry and key not in stated
            entry[key] = check_option(key, entry[key]) if own else getattr(options, key)
            unchosen = [] if own and key == "methods" else unchosen
        entry["methods"] = list(dict.fromkeys([*entry["methods"], *added]))
        if not entry["methods"]:
            raise StudyError("methods is empty, so there is nothing to run")
    if with_methods:
        methods.load([label for entry in scenarios.values() for label in entry["methods"]])
    measures = Definitions("measure", files, inline["measure"], request.measure, root)
    measures.load(
        [
            *options.measures,
            *inline["measure"],
            *request.groups.get("measure", []),
            *request.measure,
        ]
    )
    unchosen = [label for label in unchosen if label not in added]
    if request.groups.get("study"):
        name = "+".join([name, *request.groups.get("scenario", [])])
    name = name.removeprefix(PRIMARY)
    return Config(name, options, scenarios, flatten(request.scenario), methods, measures, unchosen)


def _chosen_files(
    request: Request, files: ConfigFiles
) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    """The options that they set, and their scenarios."""
    root: dict[str, Any] = {}
    scenarios = {}
    if len(studies := request.groups.get("study", [])) > 1:
        raise StudyError("run one study at a time")
    kept: dict[str, Any] = {}
    for name in studies:
        root |= study_file(name, files)
        for label, entry in _mappings(root.pop("scenarios", {}), "scenarios").items():
            scenarios[label] = _with_base(entry, files, {})
        if "scenario" in root:  # a study may pick one through Hydra's defaults list
            picked, written = root.pop("scenario"), files.written("study", name)
            if name.startswith(PRIMARY) and "scenario" in request.groups:
                # As in Hydra, the command's choice replaces that, under the file's own keys.
                kept = flatten(written.get("scenario") or {})
            else:
                scenarios[name.removeprefix(PRIMARY)] = _own(picked, written)
    for name in request.groups.get("scenario", []):
        loaded = dict(files.load("scenario", name))
        loaded.pop("scenario", None)
        scenarios[name] = _described(_scenario_file(name, files), kept) | kept
        root |= loaded
    overrides = flatten(request.scenario)
    scenarios = {name: _described(entry, overrides) for name, entry in scenarios.items()}
    if request.unfiled is not None:
        entry, generator = dict(request.unfiled), overrides.get("generator")
        named = short_name(generator).strip("<>") if isinstance(generator, str) else None
        name = entry.pop("name", None) or entry.get("base") or named or "scenario"
        if "base" in entry:
            root |= {
                k: v for k, v in files.load("scenario", entry["base"]).items() if k != "scenario"
            }
        scenarios[str(name)] = _with_base(entry, files, overrides)
    elif not scenarios and "generator" in overrides:
        scenarios[short_name(str(as_list(overrides["generator"])[0]))] = {}
    elif not scenarios and "design" in overrides:
        scenarios["scenario"] = {}
    return root, scenarios


def study_file(name: str, files: ConfigFiles) -> dict[str, Any]:
    loaded = dict(files.load("study", name))
    return (loaded.pop("study", None) or {}) | loaded


def _mappings(section: Any, name: str) -> dict[str, dict[str, Any]]:
    if not (isinstance(section, dict) and all(isinstance(v, dict) for v in section.values())):
        raise StudyError(f"`{name}` must map each label to its `key: value` settings")
    return {str(label): dict(entry) for label, entry in section.items()}


def _with_base(
    entry: dict[str, Any], files: ConfigFiles, overrides: dict[str, Any]
) -> dict[str, Any]:
    base, own = entry.pop("base", None), flatten(entry)
    inherited = _scenario_file(str(base), files) if base else {}
    inherited = _described(inherited, own | overrides)
    return _under(inherited, own)


def _scenario_file(name: str, files: ConfigFiles) -> dict[str, Any]:
    composed = files.load("scenario", name).get("scenario") or {}
    return _own(composed, files.written("scenario", name))


def _own(composed: dict[str, Any], written: dict[str, Any]) -> dict[str, Any]:
    """Without a description that came through Hydra's defaults list, from some other file."""
    own = [part.get("description") for part in (written, written.get("scenario") or {})]
    is_own = composed.get("description") in own
    return flatten({k: v for k, v in composed.items() if is_own or k != "description"})


def _described(entry: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """`entry`, which loses its description if `changes` give it other data."""
    keys = (key for key in changes if key == "cells" or key not in SCENARIO_ENTRIES)
    is_same = all(entry.get(key) == changes[key] for key in keys)
    return {key: value for key, value in entry.items() if is_same or key != "description"}


def sweeps(entry: dict[str, Any], overrides: dict[str, Any]) -> list[dict[str, Any]]:
    """A scenario's keys, once for each of its listed `cells`, under the request's."""
    shared = {key: value for key, value in entry.items() if key not in SCENARIO_ENTRIES}
    cells = as_list(entry.get("cells", {}))
    if not cells or not all(isinstance(cell, dict) for cell in cells):
        raise StudyError("`cells` must be a list of `key: value` mappings")
    return [_under(_under(shared, flatten(cell)), overrides) for cell in cells]


def _under(earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
    """A file that replaces another design brings its own number of rows."""
    is_new_file = later.get("design") == "file" != earlier.get("design")
    return {k: v for k, v in earlier.items() if not (is_new_file and k == "n")} | later
