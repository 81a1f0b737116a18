"""From a method's config to its variants: one for each point of its sweep."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

from simstudy.errors import StudyError, blamed_on
from simstudy.home import CONF
from simstudy.methods.adapters import Adapter
from simstudy.methods.registry import arguments
from simstudy.seeds import digest
from simstudy.study.code.targets import Code, plain_name, short_name
from simstudy.study.config.request import SWEEP, as_list
from simstudy.study.manifest import MethodSpec
from simstudy.study.naming import variant_name


def count_variants(config: dict[str, Any]) -> int:
    return math.prod(len(levels) for _, levels in _axes(config))


def variants(
    label: str, config: dict[str, Any], origin: str | None, code: Code
) -> Iterator[tuple[str, MethodSpec, Adapter]]:
    """Each one's name, its spec and its adapter. `origin` is the file that it comes from."""
    target, axes = config["_target_"], dict(_axes(arguments(config)))
    is_built_in = origin is not None and (CONF / "method" / f"{origin}.yaml").exists()
    stream = str(origin) if is_built_in else short_name(target)
    for levels in itertools.product(*axes.values()):
        swept = dict(zip(axes, levels, strict=True))
        settings = _at(arguments(config), swept)
        name = variant_name(label, swept)
        with blamed_on(f"method {name!r} ({plain_name(target)})"):
            adapter = code.method(target, settings)  # first, since importing may extend sys.path
            key = method_key(stream, target, settings, code)
            if target in code.set_in_memory:  # which may change what it declares
                adapter = code.method(target, settings)
            spec = MethodSpec(
                label=label,
                swept=swept,
                target=target,
                settings=settings,
                stream=stream,
                key=key,
                display_name=str(config.get("display_name") or label),
                description=str(config.get("description", plain_name(target))),
                tags=as_list(config.get("_tags_", [])),
                needs=list(adapter.needs),
                per_alpha=adapter.per_alpha,
                takes_missing=adapter.takes_missing,
            )
            yield name, spec, adapter


def method_key(stream: str, target: str, settings: dict[str, Any], code: Code) -> str:
    return digest(stream, plain_name(target), code.fingerprint(settings, [target]))


def _axes(settings: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    for key, value in settings.items():
        if isinstance(value, dict) and SWEEP in value:
            if not (isinstance(value[SWEEP], list) and value[SWEEP]):
                raise StudyError(f"the sweep of {prefix}{key} must be a list of values")
            levels = value[SWEEP]
            yield f"{prefix}{key}", [v for i, v in enumerate(levels) if levels.index(v) == i]
        elif isinstance(value, dict):
            yield from _axes(value, f"{prefix}{key}.")


def _at(settings: dict[str, Any], swept: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    return {
        key: swept.get(
            f"{prefix}{key}",
            _at(value, swept, f"{prefix}{key}.") if isinstance(value, dict) else value,
        )
        for key, value in settings.items()
    }
