"""Functions, classes and other objects that a script or notebook hands over directly.

They travel to the workers by value, as they are in the caller's memory. Their fingerprint covers
the code and the values that they use, and nothing else in the script.
"""

import copyreg
import ctypes
import dis
import functools
import io
import itertools
import os
import pickle
import pkgutil
import random
import sys
import types
from collections.abc import Collection, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from simstudy.study.code.files import existing, is_users, text_digest

MOST_TEXTS, LONGEST_PATH = 10_000, 4096
SHORTEST_SECRET = 6  # a shorter value of an environment variable turns up anywhere by chance
_CACHED = type(functools.cache(abs))
_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)
# These are seeded for every fit, so they must not be copied. scipy.stats' laws refer to the first.
_GLOBAL_GENERATORS = {
    id(pkgutil.resolve_name(name)): name
    for name in ("numpy.random:shuffle.__self__", "random:seed.__self__")
}
# Entries of a class or module that do not shape what it computes.
_INCIDENTAL = {"__doc__", "__module__", "__dict__", "__weakref__", "__firstlineno__", "_abc_impl"}
_INCIDENTAL |= {"__slotnames__", "__dataclass_fields__", "__annotations__", "__annotate_func__"}


@dataclass(frozen=True)
class Packed:
    content: bytes
    fingerprint: str
    modules: list[str]  # those that it refers to by name, which the workers import
    texts: list[str]  # its short strings, which may name files
    files: list[str]  # those that define its functions
    home: str  # the working folder, to which the paths inside it are relative

    def load(self) -> Any:
        return _Unpickler(self).load()

    @property
    def fixed_paths(self) -> list[str]:
        """Those that would not follow the working folder, were it moved."""
        paths = (text for text in self.texts if Path(text).is_absolute())
        return existing(path for path in paths if _below(path, self.home) is None)


def pack(value: Any, imported: Collection[str] = ()) -> Packed:
    """What the modules in `imported` define is referred to by name."""
    description = _Description(imported)
    fingerprint = description.digest(value)
    buffer = io.BytesIO()
    with ExitStack() as stack:
        registered = cloudpickle.list_registry_pickle_by_value()
        for name in description.carried - registered - {"__main__"}:
            if module := sys.modules.get(name):
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        _Pickler(buffer, description.home).dump(value)
    found = (description.imported, description.texts, description.files)
    modules, texts, files = map(sorted, found)
    return Packed(buffer.getvalue(), fingerprint, modules, texts, files, description.home)


def comparable(value: Any, imported: Collection[str]) -> str:
    return _Description(imported, may_draw=True).digest(value)


def travels_by_value(module_name: str | None) -> bool:
    """True of a script and of the single files beside it. A package is imported by the workers."""
    module = sys.modules.get(module_name or "__main__")
    if module is None or module.__name__ == "__main__":
        return True
    path = getattr(module, "__file__", None)
    if path is None:
        return module.__spec__ is None and module.__name__ not in sys.builtin_module_names
    package = sys.modules.get(module.__name__.partition(".")[0])
    in_package = hasattr(package, "__path__") and getattr(package, "__file__", None)
    return path.endswith(".py") and is_users(path) and not in_package


def _below(value: Any, home: str) -> str | None:
    """The rest of a path inside `home`. `Path(__file__).parent / "w.csv"` moves with a project."""
    if (type(value) is str or isinstance(value, Path)) and (text := str(value)).startswith(home):
        return text[len(home) :] if text[len(home) : len(home) + 1] in ("", os.sep) else None
    return None


class _Unpickler(pickle.Unpickler):
    def __init__(self, packed: Packed) -> None:
        super().__init__(io.BytesIO(packed.content))
        self._home = packed.home

    def persistent_load(self, pid: tuple[bool, bytes]) -> str | Path:
        is_text, rest = pid
        path = self._home + os.fsdecode(rest)
        return path if is_text else Path(path)


class _Pickler(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO, home: str) -> None:
        super().__init__(file)
        self._home = home

    def persistent_id(self, value: Any) -> tuple[bool, bytes] | None:
        rest = _below(value, self._home)
        return None if rest is None else (isinstance(value, str), os.fsencode(rest))

    def reducer_override(self, value: Any) -> Any:
        if id(value) in _GLOBAL_GENERATORS:
            return pkgutil.resolve_name, (_GLOBAL_GENERATORS[id(value)],)
        if isinstance(value, _CACHED) and travels_by_value(value.__module__):
            return _cached, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


class _Description:
    """A pickle's bytes vary with line numbers, addresses and the order of sets. This does not."""

    def __init__(self, by_name: Collection[str], may_draw: bool = False) -> None:
        self._by_name, self._may_draw = by_name, may_draw
        self.home = str(Path.cwd())
        self.carried: set[str] = set()
        self.imported: set[str] = set()
        self.texts: set[str] = set()
        self.files: set[str] = set()
        self._open: dict[int, Any] = {}
        self._done: dict[int, tuple[Any, str]] = {}

    def digest(self, value: Any) -> str:
        if isinstance(value, str | os.PathLike) and len(self.texts) < MOST_TEXTS:
            self.texts.add(str(value)[:LONGEST_PATH])
        if (rest := _below(value, self.home)) is not None:
            return ascii([isinstance(value, str), rest])
        if value is None or type(value) in (bool, int, float, complex, str):
            return ascii(value)
        if id(value) in _GLOBAL_GENERATORS:
            return _GLOBAL_GENERATORS[id(value)]
        is_generator = isinstance(value, _GENERATORS) and not self._may_draw
        if is_generator and not any(map(_is_a_librarys, self._open.values())):
            raise ValueError(
                "it holds a random generator made outside it, whose numbers every worker or "
                "replicate would repeat; use the `rng` that it is handed"
            )
        if id(value) in self._open:
            return "itself"
        if id(value) not in self._done:
            self._open[id(value)] = value
            parts = [type(value).__name__, *map(self.digest, self._parts(value))]
            del self._open[id(value)]
            self._done[id(value)] = value, text_digest(ascii(parts).encode())
        return self._done[id(value)][1]

    def _parts(self, value: Any) -> Any:
        if type(value) in (bytes, bytearray):
            return [text_digest(value)]
        if type(value) in (list, tuple):
            return value
        if type(value) in (dict, types.MappingProxyType):
            return value.items()
        if type(value) in (set, frozenset):
            return sorted(map(self.digest, value))
        if isinstance(value, types.CodeType):
            return self._code(value)
        if isinstance(value, types.ModuleType):
            if not self._carry(value.__name__):
                return [value.__name__]
            return [item for item in vars(value).items() if not item[0].startswith("__")]
        if isinstance(value, types.FunctionType | type):
            if self._carry(value.__module__) or "<" in value.__qualname__:
                return self._class(value) if isinstance(value, type) else self._function(value)
            return [value.__module__, value.__qualname__]
        if isinstance(value, property):
            return [value.fget, value.fset]
        if isinstance(value, staticmethod | classmethod | functools.cached_property):
            return [getattr(value, "__func__", None) or value.func]  # type: ignore[union-attr]
        if hasattr(value, "py_func"):  # compiled by numba, which gives each one a random id
            return [value.py_func, getattr(value, "targetoptions", None)]
        if isinstance(value, _CACHED):
            return [value.__wrapped__]
        return self._state(value)

    def _carry(self, module: str | None) -> bool:
        by_value = module not in self._by_name and travels_by_value(module)
        (self.carried if by_value else self.imported).add(module or "__main__")
        return by_value

    def _code(self, code: types.CodeType) -> Iterator[Any]:
        self.files.add(code.co_filename)
        yield code.co_varnames, code.co_freevars, code.co_argcount, code.co_kwonlyargcount
        yield code.co_exceptiontable
        for step in dis.get_instructions(code):
            if step.opname == "IMPORT_NAME":
                self.imported.add(step.argval)
            yield step.opname, step.argval

    def _function(self, function: types.FunctionType) -> list[Any]:
        code, scope = function.__code__, function.__globals__
        used = {name: scope[name] for name in sorted(_global_names(code)) if name in scope}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            if cell != types.CellType():
                used[name] = cell.cell_contents
        for name, value in used.items():
            is_carried = isinstance(value, types.ModuleType) and self._carry(value.__name__)
            if is_carried and (attributes := _attributes(code, name)) is not None:
                used[name] = {key: getattr(value, key, None) for key in sorted(attributes)}
        return [code, used, function.__defaults__, function.__kwdefaults__, vars(function)]

    def _class(self, kind: type) -> list[Any]:
        own = {
            name: value
            for name, value in vars(kind).items()
            if name not in _INCIDENTAL and not isinstance(value, types.MemberDescriptorType)
        }
        return [kind.__name__, kind.__bases__, own]

    def _state(self, value: Any) -> list[Any]:
        if isinstance(value, ctypes.CDLL):
            return [str(value).partition(", handle")[0]]
        if isinstance(value, io.IOBase):
            return [getattr(value, "name", None)]
        reduce = copyreg.dispatch_table.get(type(value))
        try:
            reduced: Any = reduce(value) if reduce else value.__reduce_ex__(4)
        except (TypeError, ValueError, pickle.PicklingError):  # cloudpickle may yet know how
            return [type(value)]
        if isinstance(reduced, str):
            return [getattr(value, "__module__", None), reduced]
        return [list(part) if isinstance(part, Iterator) else part for part in reduced]


def _is_a_librarys(value: Any) -> bool:
    """A fitted estimator, say, may keep a generator that it never draws from again."""
    module = type(value).__module__
    return module not in ("builtins", "functools") and not travels_by_value(module)


def _steps(code: types.CodeType) -> Iterator[dis.Instruction]:
    yield from (step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG")
    for item in code.co_consts:
        yield from _steps(item) if isinstance(item, types.CodeType) else ()


def _global_names(code: types.CodeType) -> set[str]:
    return {step.argval for step in _steps(code) if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}


def _attributes(code: types.CodeType, name: str) -> set[str] | None:
    """Those that `code` takes of the module `name`; None if it uses the module in any other way."""
    uses = [
        after
        for step, after in itertools.pairwise(_steps(code))
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME", "LOAD_DEREF") and step.argval == name
    ]
    is_plain = all(use.opname in ("LOAD_ATTR", "LOAD_METHOD") for use in uses)
    return {use.argval for use in uses} if is_plain else None


def distinction(value: Any) -> str:
    """The simple values that tell a closure or partial from its namesakes, as in `k=2`."""
    bound = (
        dict(getattr(value, "keywords", None) or {}) if isinstance(value, functools.partial) else {}
    )
    if isinstance(value, types.FunctionType):
        cells = zip(value.__code__.co_freevars, value.__closure__ or (), strict=True)
        bound = {name: cell.cell_contents for name, cell in cells if cell != types.CellType()}
    private = [text for text in os.environ.values() if len(text) >= SHORTEST_SECRET]
    simple = (f"{k}={v}" for k, v in bound.items() if isinstance(v, int | float | str))
    return ", ".join(item for item in simple if item.partition("=")[2] not in private)[:60]
