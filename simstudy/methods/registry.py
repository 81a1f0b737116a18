"""The built-in methods by name. Their files in conf/method serve studies and `select` alike."""

import pkgutil
from functools import cache

import yaml

from simstudy.home import CONF
from simstudy.methods.protocol import Method


@cache
def built_in(name: str) -> Method:
    settings = yaml.safe_load((CONF / "method" / f"{name}.yaml").read_bytes())
    del settings["description"]
    method: Method = pkgutil.resolve_name(settings.pop("_target_"))(**settings)
    return method
