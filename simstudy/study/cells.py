"""Expanding a scenario's axes into cells, each with just the keys that shape its data."""

import inspect
import itertools
from typing import Any

from simstudy.scenarios import parts
from simstudy.scenarios.design_file import read_design
from simstudy.scenarios.keys import CORE_KEYS, KEYS
from simstudy.study.library import resolve
from simstudy.study.problems import StudyError, blamed_on, unknown


def flatten(scenario: dict[str, Any]) -> dict[str, Any]:
    """`design: {_target_: f, k: 2}` becomes `design: f` and `design.k: 2`, so both can be swept."""
    flat: dict[str, Any] = {}
    for key, value in scenario.items():
        if key in parts.BUILT_IN and isinstance(value, dict):
            flat |= flatten({f"{key}.{name}": item for name, item in value.items()})
        else:
            flat[str(key).removesuffix("._target_")] = value
    return flat


def expand(
    sweeps: list[dict[str, Any]], root: dict[str, Any]
) -> tuple[list[dict[str, Any]], set[str]]:
    """The distinct cells, and the keys that at least one of them reads."""
    cells: list[dict[str, Any]] = []
    read: set[str] = set()
    for sweep in sweeps:
        axes = [_levels(key, value) for key, value in sweep.items()]
        for combination in itertools.product(*axes):
            given = dict(zip(sweep, combination, strict=True))
            cell, keys = _complete(resolve(given, root | {"scenario": given}))
            read |= keys
            if cell not in cells:
                cells.append(cell)
    for key in itertools.chain(*sweeps):
        if key not in KEYS and key not in read:
            raise unknown("scenario key", key, {*KEYS, *read})
    return cells, read


def _levels(key: str, value: Any) -> list[Any]:
    if not isinstance(value, list):
        return [value]
    if not value:
        raise StudyError(f"scenario.{key} is an empty list")
    is_one_vector = key == "beta" and not isinstance(value[0], list)
    return [value] if is_one_vector else value


def _own_defaults(slot: str, name: str, given: dict[str, Any]) -> dict[str, Any]:
    """A default in a part's signature outranks that of the built-in key of the same name."""
    return {
        f"{slot}.{key}": parameter.default
        for key, parameter in inspect.signature(parts.find(slot, name)).parameters.items()
        if key in KEYS.keys() - {*CORE_KEYS, *given}
        and f"{slot}.{key}" not in given
        and parameter.default is not parameter.empty
    }


def _complete(given: dict[str, Any]) -> tuple[dict[str, Any], set[str]]:
    values = {name: key.default for name, key in KEYS.items()} | given
    if values["beta"] is not None and "." not in str(values["signal"]):
        values["signal"] = "explicit"

    read = {*CORE_KEYS, *parts.BUILT_IN}
    for slot, built_in in parts.BUILT_IN.items():
        name = values[slot]
        if not isinstance(name, str) or ("." not in name and name not in built_in):
            raise unknown(slot, name, built_in)
        with blamed_on(f"cannot load the {slot} part {name}"):
            values |= _own_defaults(slot, name, given)
            read.update(parts.keys_taken(slot, values).values())
    if values["design"] == "file":
        read -= {"n", "p"}

    try:
        cell = {
            name: KEYS[name].check(f"scenario.{name}", value) if name in KEYS else value
            for name, value in values.items()
            if name in read
        }
        if cell["design"] == "file":
            cell["n"], cell["p"] = read_design(cell["path"]).shape
            KEYS["n"].check("the design file's number of rows", cell["n"])
    except ValueError as error:
        raise StudyError(str(error)) from None
    if cell["signal"] == "explicit":
        cell["s0"] = sum(value != 0 for value in cell["beta"])
    elif cell.get("s0", 0) > cell["p"]:
        raise StudyError(f"scenario.s0={cell['s0']} exceeds p={cell['p']}")
    return {name: cell[name] for name in values if name in cell}, read
