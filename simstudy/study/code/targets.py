"""The user's code in one run: finding each `_target_`, building it, and fingerprinting it."""

import functools
import pickle
import pkgutil
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil

from simstudy.errors import StudyError
from simstudy.methods.adapters import Adapter, adapt
from simstudy.methods.r.function import RFunction, names_r
from simstudy.seeds import digest
from simstudy.study.code import in_memory, objects, sources
from simstudy.study.code.files import existing, file_state, is_users
from simstudy.study.code.inputs import PACKAGE_PREFIX
from simstudy.study.code.sources import Finder, ModuleText

BUILT_IN = ("simstudy.methods.", "simstudy.measures.", "simstudy.paper.")

BY_NAME = 'put it in a file, and name it by a string such as "my_file.my_function"'


@dataclass
class Code:
    folders: list[str]  # the working folder, then any config folder
    sources: dict[str, ModuleText] = field(default_factory=dict)  # the user's, as first read
    packed: dict[str, objects.Packed] = field(default_factory=dict)  # objects from a script
    also: list[str] = field(default_factory=list)  # further folders to import from
    # By target, the values that the caller has set in the modules behind it.
    set_in_memory: dict[str, objects.Packed] = field(default_factory=dict)
    installed: list[str] = field(default_factory=list)  # what else a worker's code imports
    in_r: dict[str, RFunction] = field(default_factory=dict)  # by target, as loaded here
    r_files: list[str] = field(default_factory=list)  # those that a worker's R code starts from
    _found: dict[str, Any] = field(default_factory=dict)
    _differences: dict[str, dict[in_memory.Place, Any]] = field(default_factory=dict)  # by module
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
            set_in_memory={k: item for k, item in self.set_in_memory.items() if k in targets},
            installed=[k.removeprefix(PACKAGE_PREFIX) for k in modules if k not in self.sources],
            r_files=[file for k in targets if k in self.in_r for file in self.in_r[k].files],
        )

    @property
    def names_set_in_memory(self) -> list[str]:
        places = (place for found in self._differences.values() for place in found)
        return sorted({".".join(place[:2]) for place in places if place[-1] != "__code__"})

    @property
    def r_versions(self) -> dict[str, str]:
        return {k: v for function in self.in_r.values() for k, v in function.versions.items()}

    def own_modules(self, targets: list[str]) -> set[str]:
        """The names of the user's modules behind `targets`."""
        return self._modules(tuple(targets)).keys() & self.sources.keys()

    def callers_modules(self) -> dict[str, str]:
        """The file of each module of the user's that this process has imported."""
        modules = (dict(sys.modules) | self._callers).items()
        files = {name: getattr(module, "__dict__", {}).get("__file__") for name, module in modules}
        return {
            k: file
            for k, file in files.items()
            if file and is_users(str(file)) and existing([file])
        }

    def put_values(self) -> None:
        """Into the modules as they were imported from their files."""
        for item in self.set_in_memory.values():
            in_memory.put(item.load())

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
                self._found[name] = self.packed[name].load()
            elif names_r(name):
                raise ValueError("only a method can be written in R")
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
            return self.packed[name].load() if is_data else self.resolve(name)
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
        return adapt(self.function(target), lambda: self.build(settings))

    def function(self, target: str) -> Any:
        """A method's, which alone may be in R."""
        if not names_r(target):
            return self.resolve(target)
        if target not in self.in_r:
            self.in_r[target] = found = RFunction(target, [*self.folders[::-1], *self.also])
            state = digest(list(map(file_state, found.files)), found.versions)
            self._gathered[target] = {target: state}
        return self.in_r[target]

    def fingerprint(self, settings: Any, targets: list[str]) -> str:
        """A digest of `settings`, and of the code behind them and behind `targets`."""
        names = tuple(plug_ins([*targets, *targets_in(settings)]))
        if not names:
            return digest(settings)
        return digest(
            without_numbers(settings),
            [self.packed[name].fingerprint for name in names if name in self.packed],
            self._modules(names),
            [self.set_in_memory[name].fingerprint for name in names if name in self.set_in_memory],
            sources.own_fingerprint(sources.ANALYSIS),
        )

    def _modules(self, targets: tuple[str, ...]) -> dict[str, str]:
        for target in set(targets) - self._gathered.keys():
            names = self.packed[target].modules if target in self.packed else [target]
            found = sources.gather(names, self.sources)
            while more := self._carry_values(target, found.keys() & self.sources.keys()):
                if (further := sources.gather(more, self.sources)).keys() <= found.keys():
                    break
                found |= further
            self._gathered[target] = found
        return {name: state for t in targets for name, state in self._gathered[t].items()}

    def _carry_values(self, target: str, names: set[str]) -> list[str]:
        """Pack what the caller has set in these modules. Returns the modules that it refers to."""
        self._callers.update({name: sys.modules.pop(name) for name in names & self._elsewhere})
        self._elsewhere -= names
        loaded = {name: self._callers[name] for name in sorted(names & self._callers.keys())}
        for name in loaded.keys() - self._differences.keys():
            self._differences[name] = in_memory.differences(loaded[name], names)
        changed = {k: value for name in loaded for k, value in self._differences[name].items()}
        if not (values := {k: value for k, value in changed.items() if k[-1] != "__code__"}):
            return []
        what = ", ".join(self.names_set_in_memory)
        # An edit to the file, since it was imported, would look just like a setting.
        dates = [Path(self.sources[place[0]][0]).stat().st_mtime for place in values]
        in_doubt = target not in self._adopted and max(dates) > psutil.Process().create_time()
        if in_doubt or len(values) < len(changed):
            raise StudyError(
                f"{what}: the value in memory is not the file's, and the file may have been edited "
                "since it was imported; reload the module, or hand over the function, not its name"
            )
        fresh = {name: sys.modules[name] for name in loaded}
        try:
            sys.modules.update(loaded)  # where pickle looks up the values' classes
            self.set_in_memory[target] = objects.pack(values, names)
        except (TypeError, ValueError, pickle.PicklingError, RecursionError) as error:
            raise StudyError(
                f"cannot send what was set in memory ({what}) to workers: {error}. Set it in the "
                "file, or inside the function, and reload the module"
            ) from error
        finally:
            sys.modules.update(fresh)
        self.put_values()
        return self.set_in_memory[target].modules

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
            for name, module in self._callers.items():  # a fresh import displaced it there too
                parent, _, last = name.rpartition(".")
                if isinstance(getattr(sys.modules.get(parent), last, None), type(module)):
                    setattr(sys.modules[parent], last, module)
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


def texts_in(node: Any) -> Iterator[str]:
    if isinstance(node, str):
        yield node
    elif isinstance(node, dict | list):
        for item in node.values() if isinstance(node, dict) else node:
            yield from texts_in(item)


def plain_name(target: str) -> str:
    """Without what tells objects of one name apart, which their fingerprints cover."""
    return target.partition("#")[0]


def short_name(target: str) -> str:
    return re.split("::" if names_r(target) else "[.:]", plain_name(target))[-1]


def without_numbers(node: Any) -> Any:
    if isinstance(node, dict):
        return {
            k: plain_name(v) if k == "_object_" else without_numbers(v) for k, v in node.items()
        }
    return list(map(without_numbers, node)) if isinstance(node, list) else node
