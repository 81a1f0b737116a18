"""The user's code in one run: finding each `_target_`, building it, and fingerprinting it."""

import functools
import pickle
import pkgutil
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

from simstudy.errors import StudyError
from simstudy.methods.adapters import Adapter, adapt
from simstudy.study.code import objects, sources
from simstudy.study.code.watch import PACKAGE_PREFIX, Finder, Source, is_users
from simstudy.study.seeds import digest

BUILT_IN = ("simstudy.methods.", "simstudy.measures.", "simstudy.paper.")

BY_NAME = 'put it in a file, and name it by a string such as "my_file.my_function"'


@dataclass
class Code:
    folders: list[str]  # the working folder, then any config folder
    sources: dict[str, Source] = field(default_factory=dict)  # the user's modules, as first read
    packed: dict[str, objects.Packed] = field(default_factory=dict)  # objects from a script
    also: list[str] = field(default_factory=list)  # further folders to import from
    _found: dict[str, Any] = field(default_factory=dict)
    uses_numba: bool = False
    _adopted: set[str] = field(default_factory=set)
    _callers: dict[str, Any] = field(default_factory=dict)  # their modules, while set aside
    _elsewhere: set[str] = field(default_factory=set)  # and the names of their others
    _gathered: dict[str, dict[str, str]] = field(default_factory=dict)

    def for_workers(self, targets: list[str]) -> "Code":
        """Just what the fingerprint of `targets` covers. Workers record any other import."""
        modules = self._modules(tuple(plug_ins(targets)))
        return Code(
            self.folders,
            {name: source for name, source in self.sources.items() if name in modules},
            {name: item for name, item in self.packed.items() if name in targets},
            uses_numba=f"{PACKAGE_PREFIX}numba" in modules,
        )

    def adopt(self, value: Any) -> str:
        """A name by which `resolve` finds a live object, here and in the workers."""
        for name, known in self._found.items():
            if known is value:
                return name
        inner = value.func if isinstance(value, functools.partial) else value
        named = inner if hasattr(inner, "__qualname__") else type(inner)
        name = f"{named.__module__}.{named.__qualname__.replace('<locals>.', '')}"
        module = sys.modules.get(named.__module__)
        importable = getattr(module, named.__qualname__, None) is value
        if not importable or objects.travels_by_value(named.__module__):
            name += f"#{mark}" if (mark := objects.distinction(value)) else ""
            if name in self.packed or (named is not value and not mark):
                name += f"#{1 + sum(other.startswith(name) for other in self.packed)}"
            try:
                self.packed[name] = objects.pack(value)
            except (TypeError, ValueError, pickle.PicklingError, RecursionError) as error:
                advice = "" if isinstance(error, ValueError) else f"; {BY_NAME}"
                raise StudyError(
                    f"cannot send {short_name(name)} to workers: {error}{advice}"
                ) from error
        self._found[name] = value
        self._adopted.add(name)
        return name

    def resolve(self, name: str) -> Any:
        if name not in self._found:
            if name in self.packed:
                self._found[name] = pickle.loads(self.packed[name].content)
            else:
                self._check_not_shadowed(re.split("[.:]", name)[0])
                self._found[name] = pkgutil.resolve_name(name)
        return self._found[name]

    def _check_not_shadowed(self, module: str) -> None:
        for path in (Path(folder, f"{module}.py") for folder in self.folders):
            if module in sys.stdlib_module_names and path.exists():
                raise ValueError(f"{path.name} has the name of a module of Python's; rename it")

    def build(self, node: Any) -> Any:
        """Hydra's `instantiate` takes milliseconds, and a method is built afresh for every fit."""
        if isinstance(node, list):
            return [self.build(item) for item in node]
        if not isinstance(node, dict):
            return node
        if "_object_" in node:
            name = node["_object_"]
            is_data = name in self.packed and not callable(self.resolve(name))
            return pickle.loads(self.packed[name].content) if is_data else self.resolve(name)
        built = {key: self.build(item) for key, item in node.items()}
        if "_target_" not in built:
            return built
        target = self.resolve(built.pop("_target_"))
        deferred = built.pop("_partial_", False)
        return functools.partial(target, **built) if deferred else target(**built)

    def objects_in(self, values: dict[str, Any]) -> dict[str, Any]:
        """A cell's values, with any that a script handed over in place of their names."""
        return {
            key: self.build(value) if isinstance(value, dict) and "_object_" in value else value
            for key, value in values.items()
        }

    def method(self, target: str, settings: dict[str, Any]) -> Adapter:
        return adapt(self.resolve(target), lambda: self.build(settings))

    def fingerprint(self, settings: Any, targets: list[str]) -> str:
        """A digest of `settings`, and of the code behind them and behind `targets`."""
        names = tuple(plug_ins([*targets, *targets_in(settings)]))
        if not names:
            return digest(settings)
        return digest(
            without_numbers(settings),
            [self.packed[name].fingerprint for name in names if name in self.packed],
            self._modules(names),
            sources.own_fingerprint(sources.ANALYSIS),
        )

    def _modules(self, targets: tuple[str, ...]) -> dict[str, str]:
        for target in set(targets) - self._gathered.keys():
            names = self.packed[target].modules if target in self.packed else [target]
            self._gathered[target] = sources.gather(names, self.sources)
            if target in self._adopted:
                self._check_memory(self._gathered[target].keys() & self.sources.keys())
        return {name: state for t in targets for name, state in self._gathered[t].items()}

    def _check_memory(self, names: set[str]) -> None:
        """Workers import these modules from their files, so a value set in memory would be lost."""
        self._callers.update({name: sys.modules.pop(name) for name in names & self._elsewhere})
        self._elsewhere -= names
        for name in sorted(names):
            text = self.sources[name][1]
            loaded = self._callers.get(name)
            if loaded and (constant := objects.changed_constant(loaded, import_module(name), text)):
                raise StudyError(
                    f"{name}.{constant} has one value in memory and another in its file, which "
                    "workers import; pass the value as a setting, or reload the module"
                )

    def search_path(self, path: list[str]) -> list[str]:
        """`path` with the folders after the standard library, which they must not shadow."""
        standard = [entry for entry in path if entry and _is_standard(entry)]
        return list(
            dict.fromkeys([*standard, *self.folders[::-1], *self.also, *filter(None, path)])
        )

    @contextmanager
    def importable(self) -> Iterator[None]:
        """Inside, the user's files are imported afresh. Afterwards all is as it was."""
        if any(isinstance(finder, Finder) for finder in sys.meta_path):
            raise StudyError(
                "a file that holds a plug-in starts a study when it is imported; put that call "
                'under `if __name__ == "__main__":`'
            )
        path, finder, self._callers = sys.path[:], Finder(self.sources), self._take_modules()
        self._elsewhere = set(sys.modules)
        sys.path[:] = self.search_path(path)
        sys.meta_path.insert(0, finder)
        try:
            yield
        finally:
            sys.meta_path.remove(finder)
            self._take_modules()
            sys.modules.update(self._callers)
            sys.path[:] = path

    def _take_modules(self) -> dict[str, Any]:
        folders, taken = (*self.folders, *self.also), {}
        for name, module in list(sys.modules.items()):
            path = str(getattr(module, "__dict__", {}).get("__file__"))
            is_new = name in self.sources and name not in self._elsewhere
            is_local = is_new or (path.startswith(folders) and is_users(path))
            if is_local and path.endswith(".py") and not name.startswith("__"):
                taken[name] = sys.modules.pop(name)
        return taken


def _is_standard(entry: str) -> bool:
    return not is_users(entry) and not entry.endswith("-packages")


def plug_ins(targets: list[str]) -> list[str]:
    return [target for target in targets if not target.startswith(BUILT_IN) or "#" in target]


def targets_in(node: Any) -> Iterator[str]:
    if isinstance(node, dict):
        yield from (node[key] for key in ("_target_", "_object_") if key in node)
    if isinstance(node, dict | list):
        for item in node.values() if isinstance(node, dict) else node:
            yield from targets_in(item)


def plain_name(target: str) -> str:
    """Without what tells objects of one name apart, which their fingerprints cover."""
    return target.partition("#")[0]


def short_name(target: str) -> str:
    return re.split("[.:]", plain_name(target))[-1]


def without_numbers(node: Any) -> Any:
    if isinstance(node, dict):
        return {
            k: plain_name(v) if k == "_object_" else without_numbers(v) for k, v in node.items()
        }
    return list(map(without_numbers, node)) if isinstance(node, list) else node
