"""Values that the caller has set in a module which workers import from its file."""

import functools
import types
from collections.abc import Collection, Iterator
from importlib import import_module
from typing import Any

from simstudy.study.code.objects import comparable

Place = tuple[Any, ...]  # a module's name, then attributes and indices


def differences(loaded: types.ModuleType, imported: Collection[str]) -> dict[Place, Any]:
    """What `loaded` holds that the fresh copy in `sys.modules` does not."""
    name = loaded.__name__
    fresh = dict(_values(import_module(name), (name,)))
    return {
        place: value
        for place, value in _values(loaded, (name,))
        if place not in fresh or comparable(value, imported) != comparable(fresh[place], imported)
    }


def _values(owner: Any, place: Place) -> Iterator[tuple[Place, Any]]:
    """A module's variables, and what its own classes and functions hold."""
    if isinstance(owner, types.FunctionType):
        for key in ("__code__", "__defaults__", "__kwdefaults__"):
            yield (*place, key), getattr(owner, key)
        for number, cell in enumerate(owner.__closure__ or ()):
            if cell != types.CellType():
                yield (*place, "__closure__", number, "cell_contents"), cell.cell_contents
    for key, value in list(vars(owner).items()):
        is_submodule = isinstance(value, types.ModuleType) and value.__name__ == f"{place[0]}.{key}"
        is_function = isinstance(value, types.FunctionType)
        if is_submodule or (key.startswith("__") and not is_function):
            continue
        yield (*place, key), value
        if is_function or isinstance(value, type):
            home = value.__globals__.get("__name__") if is_function else value.__module__
            if (home, value.__qualname__) == (place[0], ".".join([*place[1:], key])):
                yield from _values(value, (*place, key))


def put(values: dict[Place, Any]) -> None:
    def step(owner: Any, key: str | int) -> Any:
        return owner[key] if isinstance(key, int) else getattr(owner, key)

    for (module, *steps, last), value in values.items():
        setattr(functools.reduce(step, steps, import_module(module)), last, value)
