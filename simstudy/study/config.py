"""Merging the defaults, the chosen files and the command line into one plain configuration."""

from dataclasses import dataclass
from typing import Any

from simstudy.study.cells import flatten
from simstudy.study.library import Library, resolve
from simstudy.study.options import Options, check_option, check_options
from simstudy.study.overrides import Overrides, as_list, parse_overrides
from simstudy.study.problems import StudyError, unknown

# Entries of a scenario that say how to study it, not how to draw data.
EXPERIMENT_KEYS = ("description", "methods", "reps", "claims", "cells", "published")


@dataclass(frozen=True)
class Config:
    name: str
    options: Options
    scenarios: dict[str, dict[str, Any]]
    methods: dict[str, dict[str, Any]]
    scenario_overrides: dict[str, Any]


def load_config(words: list[str], library: Library) -> Config:
    overrides = parse_overrides(words)
    root, scenarios = library.defaults(), {}
    studies, chosen = overrides.groups.get("study", []), overrides.groups.get("scenario", [])
    if len(studies) > 1:
        raise StudyError("run one study at a time")
    for name in studies:
        loaded = dict(library.load("study", name))
        root |= (loaded.pop("study", None) or {}) | loaded
        for label, entry in _mappings(root.pop("scenarios", {}), "scenarios").items():
            scenarios[label] = _with_base(entry, library)
        if "scenario" in root:  # a study may pick one through Hydra's defaults list
            scenarios[name] = flatten(root.pop("scenario"))
    for name in chosen:
        loaded = dict(library.load("scenario", name))
        scenarios[name] = flatten(loaded.pop("scenario", None) or {})
        root |= loaded

    inline = _mappings(root.pop("method", None) or {}, "method")
    root |= overrides.options
    options = check_options(resolve(root, root))
    if not scenarios:
        raise StudyError(f"choose a scenario, such as +scenario={min(library.files('scenario'))}")
    for name in options.only or ():
        if name not in scenarios:
            raise unknown("scenario of this study", name, scenarios)
    scenarios = {name: scenarios[name] for name in options.only or scenarios}

    added = _added_methods(overrides, inline, library)
    for entry in scenarios.values():
        for key in ("methods", "reps"):
            own = key in entry and key not in overrides.options
            entry[key] = check_option(key, entry[key]) if own else getattr(options, key)
        entry["methods"] = list(dict.fromkeys([*entry["methods"], *added]))
        if not entry["methods"]:
            raise StudyError("methods is empty, so there is nothing to run")
    labels = list(
        dict.fromkeys(label for entry in scenarios.values() for label in entry["methods"])
    )
    methods = resolve(_method_configs(labels, inline, overrides.method, library), root)
    name = "+".join([*studies, *chosen])
    return Config(name, options, scenarios, methods, flatten(overrides.scenario))


def _mappings(section: Any, name: str) -> dict[str, dict[str, Any]]:
    if not (isinstance(section, dict) and all(isinstance(v, dict) for v in section.values())):
        raise StudyError(f"`{name}` must map each label to its `key: value` settings")
    return {str(label): dict(entry) for label, entry in section.items()}


def _with_base(entry: dict[str, Any], library: Library) -> dict[str, Any]:
    base = entry.pop("base", None)
    inherited = library.load("scenario", str(base)).get("scenario", {}) if base else {}
    return flatten(inherited) | flatten(entry)


def _added_methods(
    overrides: Overrides, inline: dict[str, dict[str, Any]], library: Library
) -> list[str]:
    """Methods named on the command line run beside the list; a study's own must be listed."""
    known = set(library.files("method"))
    for label, entry in (*inline.items(), *overrides.method.items()):
        if label not in known and not {"_target_", "base"} & entry.keys():
            raise StudyError(
                f"{unknown('method', label, known)} (a new one needs _target_ or base)"
            )
        known.add(label)
    return [*overrides.groups.get("method", []), *overrides.method]


def _method_configs(
    labels: list[str],
    inline: dict[str, dict[str, Any]],
    changes: dict[str, dict[str, Any]],
    library: Library,
) -> dict[str, dict[str, Any]]:
    files = library.files("method")
    loaded = library.load_each("method", [label for label in labels if label in files])

    def assemble(label: str, seen: tuple[str, ...]) -> dict[str, Any]:
        if label not in {*files, *inline, *changes}:
            raise unknown("method", label, {*files, *inline, *changes})
        if label in seen:
            raise StudyError(f"method {label!r} is its own base")
        if label in files and label not in loaded:
            loaded.update(library.load_each("method", [label]))
        entry = loaded.get(label, {})
        # A change to a method does not reach the methods that are based on it.
        for layer in (inline.get(label, {}), {} if seen else changes.get(label, {})):
            entry = layer if {"_target_", "base"} & layer.keys() else _merge(entry, layer)
        if "base" in entry:
            base = str(entry["base"])
            inherited = assemble(base, (*seen, label)) | {"description": f"A variant of {base}"}
            entry = _merge(inherited, {k: v for k, v in entry.items() if k != "base"})
        if not isinstance(entry.get("_target_"), str):
            raise StudyError(f"method {label!r} needs a _target_, such as my_file.my_method")
        return entry

    return {label: assemble(label, ()) for label in labels}


def _merge(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    nested = {
        key: _merge(base[key], value)
        for key, value in changes.items()
        if isinstance(value, dict) and isinstance(base.get(key), dict)
    }
    return base | changes | nested


def sweeps(entry: dict[str, Any], overrides: dict[str, Any]) -> list[dict[str, Any]]:
    """A scenario's keys, once for each of its listed `cells`, under the command line's."""
    shared = {key: value for key, value in entry.items() if key not in EXPERIMENT_KEYS}
    cells = as_list(entry.get("cells", {}))
    if not cells or not all(isinstance(cell, dict) for cell in cells):
        raise StudyError("`cells` must be a list of `key: value` mappings")
    return [shared | flatten(cell) | overrides for cell in cells]
