"""Functions, classes and other objects that a script or notebook hands over directly.

They travel to the workers by value, as they are in the caller's memory. Their fingerprint covers
the code and the values that they use, and nothing else in the script.
"""

import copyreg
import dis
import functools
import io
import pickle
import random
import sys
import types
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import cloudpickle
import numpy as np

from simstudy.study.code.watch import is_users, text_digest

_CACHED = type(functools.cache(abs))
_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)
# Entries of a class or module that do not shape what it computes.
_INCIDENTAL = {"__doc__", "__module__", "__dict__", "__weakref__", "__firstlineno__", "_abc_impl"}
_INCIDENTAL |= {"__slotnames__", "__dataclass_fields__", "__annotations__", "__annotate_func__"}


@dataclass(frozen=True)
class Packed:
    content: bytes
    fingerprint: str
    modules: list[str]  # those that it refers to by name, which the workers import


def pack(value: Any) -> Packed:
    description = _Description()
    fingerprint = description.digest(value)
    buffer = io.BytesIO()
    with ExitStack() as stack:
        registered = cloudpickle.list_registry_pickle_by_value()
        for name in description.carried - registered - {"__main__"}:
            if module := sys.modules.get(name):
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        _Pickler(buffer).dump(value)
    return Packed(buffer.getvalue(), fingerprint, sorted(description.imported))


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


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, _CACHED) and travels_by_value(value.__module__):
            return _cached, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


class _Description:
    """A pickle's bytes vary with line numbers, addresses and the order of sets. This does not."""

    def __init__(self) -> None:
        self.carried: set[str] = set()
        self.imported: set[str] = set()
        self._open: list[int] = []
        self._done: dict[int, tuple[Any, str]] = {}

    def digest(self, value: Any) -> str:
        if value is None or type(value) in (bool, int, float, complex, str):
            return ascii(value)
        if id(value) in self._open:
            return "itself"
        if id(value) not in self._done:
            self._open.append(id(value))
            parts = [type(value).__name__, *map(self.digest, self._parts(value))]
            self._open.pop()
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
        by_value = travels_by_value(module)
        (self.carried if by_value else self.imported).add(module or "__main__")
        return by_value

    def _code(self, code: types.CodeType) -> Iterator[Any]:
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
            if isinstance(value, _GENERATORS) and travels_by_value(function.__module__):
                raise ValueError(
                    f"{function.__name__} draws from `{name}`, made outside it, of which every "
                    "worker would repeat the same numbers; use the `rng` that it is handed"
                )
        return [code, used, function.__defaults__, function.__kwdefaults__, vars(function)]

    def _class(self, kind: type) -> list[Any]:
        own = {
            name: value
            for name, value in vars(kind).items()
            if name not in _INCIDENTAL and not isinstance(value, types.MemberDescriptorType)
        }
        return [kind.__name__, kind.__bases__, own]

    def _state(self, value: Any) -> list[Any]:
        if isinstance(value, io.IOBase):
            return [getattr(value, "name", None)]
        reduce = copyreg.dispatch_table.get(type(value))
        try:
            reduced: Any = reduce(value) if reduce else value.__reduce_ex__(4)
        except (TypeError, pickle.PicklingError):  # cloudpickle may yet know how, or will say so
            return [type(value)]
        if isinstance(reduced, str):
            return [getattr(value, "__module__", None), reduced]
        return [list(part) if isinstance(part, Iterator) else part for part in reduced]


def _global_names(code: types.CodeType) -> set[str]:
    steps = dis.get_instructions(code)
    names = {step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")}
    inner = (_global_names(item) for item in code.co_consts if isinstance(item, types.CodeType))
    return names.union(*inner)
