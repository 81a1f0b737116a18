"""Building a method from its `_target_` and settings.

Hydra's `instantiate` takes milliseconds, and a method is built afresh for every fit.
"""

import pkgutil
from collections.abc import Iterator
from functools import partial
from typing import Any

from simstudy.methods.adapters import Adapter, adapt


def load_method(target: str, settings: dict[str, Any]) -> Adapter:
    return adapt(pkgutil.resolve_name(target), lambda: _build(settings))


def targets_in(node: Any) -> Iterator[str]:
    if isinstance(node, dict) and "_target_" in node:
        yield node["_target_"]
    if isinstance(node, dict | list):
        for item in node.values() if isinstance(node, dict) else node:
            yield from targets_in(item)


def _build(node: Any) -> Any:
    if isinstance(node, list):
        return [_build(item) for item in node]
    if not isinstance(node, dict):
        return node
    built = {key: _build(item) for key, item in node.items()}
    if "_target_" not in built:
        return built
    target = pkgutil.resolve_name(built.pop("_target_"))
    deferred = built.pop("_partial_", False)
    return partial(target, **built) if deferred else target(**built)
