"""Finding a scenario's parts, and the keys that each one takes."""

import inspect
import pkgutil
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from simstudy.scenarios import designs, errors, laws, signals

_LAWS = (laws.gaussian, laws.t, laws.laplace)
_PARTS: dict[str, tuple[Callable[..., Any], ...]] = {
    "design": (
        designs.toeplitz,
        designs.block,
        designs.equicorrelated,
        designs.identity,
        designs.sparse_graph,
        designs.factor,
        designs.file,
    ),
    "signal": (signals.random, signals.first, signals.alternate, signals.explicit),
    "error": (errors.equal, errors.unequal, errors.correlated, errors.partial),
    "error_law": _LAWS,
    "noise_law": _LAWS,
}
BUILT_IN = {slot: {part.__name__: part for part in parts} for slot, parts in _PARTS.items()}


def find(slot: str, name: str) -> Callable[..., Any]:
    """A built-in part by name, or any function by its dotted path."""
    part: Callable[..., Any] = BUILT_IN[slot].get(name) or pkgutil.resolve_name(name)
    return part


def keys_taken(slot: str, values: Mapping[str, Any]) -> dict[str, str]:
    """Argument name to key. A key such as `design.k` goes to that part alone."""
    names = inspect.signature(find(slot, values[slot])).parameters
    keys = {name: f"{slot}.{name}" if f"{slot}.{name}" in values else name for name in names}
    return {name: key for name, key in keys.items() if key in values}


def bind(slot: str, values: Mapping[str, Any]) -> Callable[..., Any]:
    """The part with its keys filled in. It drops a `shape` or `rng` that it does not ask for."""
    part = find(slot, values[slot])
    filled = partial(part, **{name: values[key] for name, key in keys_taken(slot, values).items()})
    names = inspect.signature(part).parameters
    return lambda **offered: filled(**{name: offered[name] for name in offered if name in names})
