"""The built-in methods by name. Their files in conf/method serve studies and `select` alike."""

import pkgutil
from functools import cache
from typing import Any

import yaml

from simstudy.home import CONF
from simstudy.methods.protocol import Method

# Keys of a config that describe its target. The others are the target's arguments.
DESCRIBING_KEYS = ("_target_", "_tags_", "description", "display_name")


def arguments(config: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in config.items() if key not in DESCRIBING_KEYS}


@cache
def names() -> tuple[str, ...]:
    return tuple(sorted(file.stem for file in (CONF / "method").glob("*.yaml")))


@cache
def built_in(name: str) -> Method:
    settings = yaml.safe_load((CONF / "method" / f"{name}.yaml").read_bytes())
    method: Method = pkgutil.resolve_name(settings["_target_"])(**arguments(settings))
    return method
