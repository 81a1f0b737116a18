"""Python's arguments as a request, with each live object replaced by a name."""

import functools
import inspect
import math
import os
import reprlib
import sys
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from simstudy.errors import StudyError
from simstudy.scenarios.parts import SLOTS
from simstudy.study.code.targets import Code, short_name
from simstudy.study.config.request import SWEEP, Request, check_count
from simstudy.study.config.settings import SCENARIO_ENTRIES


def make_request(
    code: Code, scenario: Any, study: str | None, methods: Any, measures: Any, options: Any
) -> Request:
    convert = _Converter(code)
    request = Request(options={k: convert.plain(v) for k, v in options.items() if v is not None})
    if study is not None:
        request.groups["study"] = [study]
    if scenario is not None:
        convert.scenario(scenario, request)
    if methods is not None:
        request.options["methods"], request.method = convert.labelled(methods, "method")
    if measures is not None:
        request.options["measures"], request.measure = convert.labelled(measures, "measure")
    return request


class _Converter:
    def __init__(self, code: Code) -> None:
        self.code = code

    def scenario(self, scenario: Any, request: Request) -> None:
        if isinstance(scenario, str) or callable(scenario):
            scenario = {"generator" if callable(scenario) else "base": scenario}
        if not isinstance(scenario, Mapping):
            raise StudyError(f"scenario must be a name, a generator or a dict, not {scenario!r}")
        entries = {
            k: self.plain(v) for k, v in scenario.items() if k in (*SCENARIO_ENTRIES, "name")
        }
        if "cells" in entries:
            entries["cells"] = [self._keys(cell) for cell in scenario["cells"]]
        if "base" in scenario:
            entries["base"] = scenario["base"]
        request.scenario = self._keys({k: v for k, v in scenario.items() if k not in entries})
        if entries or "study" not in request.groups:
            request.unfiled = entries

    def _keys(self, keys: Mapping[str, Any]) -> dict[str, Any]:
        return {k: self._part(v) if k in SLOTS else self.plain(v) for k, v in keys.items()}

    def _part(self, part: Any) -> Any:
        if isinstance(part, list | tuple):
            return list(map(self._part, part))
        if isinstance(part, Mapping):
            return {k: self._part(v) if k == "_target_" else self.plain(v) for k, v in part.items()}
        return self._target(part)

    def labelled(self, given: Any, kind: str) -> tuple[list[str], dict[str, dict[str, Any]]]:
        """The labels, and a definition of each that is not simply a file's name."""
        if isinstance(given, Mapping) and not {"_target_", "base"} & given.keys():
            pairs = list(given.items())
        else:
            items = given if isinstance(given, list | tuple) else [given]
            pairs = [(self._label(item, kind), item) for item in items]
        labels, definitions = [str(label) for label, _ in pairs], {}
        for label, (_, item) in zip(labels, pairs, strict=True):
            if labels.count(label) > 1 and not isinstance(item, str):
                raise StudyError(f"two {kind}s are called {label!r}; give a dict with labels")
            if isinstance(item, Mapping):
                definitions[label] = self._settings(item, sweeps=kind == "method")
            elif not isinstance(item, str) or "." in item:
                definitions[label] = {"_target_": self._target(item)}
            elif item != label:
                definitions[label] = {"base": item}
        return labels, definitions

    def _label(self, item: Any, kind: str) -> str:
        if isinstance(item, Mapping):
            if not {"_target_", "base"} & item.keys():
                raise StudyError(f"a {kind} given as a dict needs _target_ or base")
            return self._label(item.get("_target_", item.get("base")), kind)
        inner = item.func if isinstance(item, functools.partial) else item
        if kind == "measure" and hasattr(inner, "name"):
            return str(inner.name)
        name = inner if isinstance(inner, str) else getattr(inner, "__name__", type(inner).__name__)
        return short_name(name).strip("<>")

    def _settings(self, settings: Mapping[str, Any], sweeps: bool) -> dict[str, Any]:
        """A list or range sweeps a setting. A tuple or an array is one value."""
        converted: dict[str, Any] = {}
        for key, value in settings.items():
            if key == "_target_":
                converted[key] = self._target(value)
            elif sweeps and isinstance(value, list | range) and key not in ("_tags_", SWEEP):
                converted[key] = {SWEEP: self.plain(value, self._setting)}
            elif isinstance(value, Mapping) and "_target_" in value:
                converted[key] = self._settings(value, sweeps)
            else:
                converted[key] = self._setting(value)
        return converted

    def _setting(self, value: Any) -> Any:
        if isinstance(value, np.ndarray | tuple):  # the method gets the type that it was given
            return {"_object_": self.code.adopt(value), "text": reprlib.repr(value)}
        return self.plain(value, self._setting)

    def _target(self, target: Any) -> Any:
        if isinstance(target, str) and target.startswith("__main__."):
            target = getattr(sys.modules["__main__"], target.removeprefix("__main__."), target)
        return target if target is None or isinstance(target, str) else self.code.adopt(target)

    def plain(self, value: Any, inner: Callable[[Any], Any] | None = None) -> Any:
        """`value` as JSON can hold it."""
        inner = inner or self.plain
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, float):  # np.arange's 0.30000000000000004 is the cell of a typed 0.3
            return (
                typed
                if math.isclose(typed := float(f"{value:.12g}"), value, rel_tol=1e-15)
                else value
            )
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if isinstance(value, range):
            check_count(len(value), repr(value))
        if isinstance(value, list | tuple | range) or getattr(value, "ndim", None) == 1:
            return list(map(inner, value))
        if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
            return {key: inner(item) for key, item in value.items()}
        return {"_object_": self.code.adopt(value)}


def call_text(arguments: dict[str, Any], function: str = "run") -> str:
    """The call as it might have been typed, to show in the report."""

    def text(value: Any) -> str:
        if inspect.isroutine(value) or inspect.isclass(value):
            return value.__name__
        if isinstance(value, Mapping):
            return f"{{{', '.join(f'{key!r}: {text(item)}' for key, item in value.items())}}}"
        if isinstance(value, list):
            return f"[{', '.join(map(text, value))}]"
        return repr(os.fspath(value) if isinstance(value, os.PathLike) else value)

    given = (f"{name}={text(value)}" for name, value in arguments.items() if value is not None)
    return f"simstudy.{function}({', '.join(given)})"
