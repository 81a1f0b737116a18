"""Expanding a scenario's axes into cells, each with just the keys that shape its data."""

import itertools
import math
from collections.abc import Callable
from functools import cache
from typing import Any

from simstudy.errors import StudyError, blamed_on, unknown
from simstudy.scenarios.design_file import read_design
from simstudy.scenarios.keys import CLUSTER_KEYS, CORE_KEYS, KEYS, naming_values
from simstudy.scenarios.parts import SLOTS, Part, catalogue, own_parts
from simstudy.seeds import digest, never_a_number
from simstudy.study.code.sources import own_fingerprint
from simstudy.study.code.targets import Code, plain_name, without_numbers
from simstudy.study.config.files import resolve
from simstudy.study.manifest import Cell

# A law is a part of the cell only if the part before it asks for its draws.
DRAWS_FROM = {"noise_law": ("outcome", "noise"), "error_law": ("corruption", "errors")}


def flatten(scenario: dict[str, Any]) -> dict[str, Any]:
    """`design: {_target_: f, k: 2}` becomes `design: f` and `design.k: 2`, so both can be swept."""
    flat: dict[str, Any] = {}
    for key, value in scenario.items():
        if key in SLOTS and isinstance(value, dict):
            flat |= flatten({f"{key}.{name}": item for name, item in value.items()})
        else:
            flat[str(key).removesuffix("._target_")] = value
    return flat


def count_cells(sweeps: list[dict[str, Any]]) -> int:
    return sum(math.prod(len(levels(*item)) for item in sweep.items()) for sweep in sweeps)


def expand(
    sweeps: list[dict[str, Any]], root: dict[str, Any], code: Code
) -> tuple[list[dict[str, Any]], set[str]]:
    """The distinct cells, and the keys that at least one of them reads."""
    cells: dict[str, dict[str, Any]] = {}
    read: set[str] = set()
    find = cache(lambda slot, name: _find(slot, name, code))
    shape_of = cache(lambda path: read_design(path).shape)
    for sweep in sweeps:
        axes = [levels(key, value) for key, value in sweep.items()]
        for combination in itertools.product(*axes):
            given = dict(zip(sweep, combination, strict=True))
            values, keys = _keys_read(resolve(given, root | {"scenario": given}), find)
            cell = _checked(values, keys, shape_of)
            read |= keys
            cells.setdefault(digest(cell), cell)
    for key in itertools.chain(*sweeps):
        if key not in KEYS and key not in read:
            raise unknown("scenario key", key, {*KEYS, *read})
    return list(cells.values()), read


def identify_cell(values: dict[str, Any], seed: int, code: Code) -> Cell:
    parts = own_parts(values)
    plain = naming_values(values) | {slot: plain_name(name) for slot, name in parts.items()}
    return Cell(
        name=never_a_number(digest(naming_values(values))[:10]),
        values=values,
        stream=digest(without_numbers(plain) | {"error_cov_factor": 1.0})[:10],
        key=digest(code.fingerprint(plain, list(parts.values())), seed, own_fingerprint()),
    )


def levels(key: str, value: Any) -> list[Any]:
    if not isinstance(value, list):
        return [value]
    if not value:
        raise StudyError(f"scenario.{key} is an empty list")
    is_one_vector = key == "beta" and not isinstance(value[0], list)
    return [value] if is_one_vector else value


def _find(slot: str, name: str, code: Code) -> Part:
    if "." not in name and ":" not in name and name not in catalogue()[slot]:
        hint = "a dotted name, such as my_file.my_function"
        raise unknown(slot, name, catalogue()[slot] or [hint])
    with blamed_on(f"cannot load the {slot} part {name}"):
        return Part.find(slot, name, code.resolve)


def _own_defaults(part: Part, given: dict[str, Any]) -> dict[str, Any]:
    """A default in a part's signature outranks that of the built-in key of the same name."""
    shared = () if part.slot == "generator" else CORE_KEYS
    return {
        key if part.slot == "generator" else f"{part.slot}.{key}": parameter.default
        for key, parameter in part.parameters.items()
        if key in KEYS and key not in (*shared, *given) and f"{part.slot}.{key}" not in given
        if parameter.default is not parameter.empty
    }


def _keys_read(
    given: dict[str, Any], find: Callable[[str, str], Part]
) -> tuple[dict[str, Any], set[str]]:
    """Every key with its value or default, and those that shape this cell."""
    values = {name: key.default for name, key in KEYS.items()} | given
    if values["beta"] is not None and "." not in str(values["signal"]):
        values["signal"] = "explicit"
    whole = values["generator"] is not None
    read = {"error_cov_factor"} if whole else set(CORE_KEYS)
    parts: dict[str, Part] = {}
    for slot in SLOTS[:1] if whole else SLOTS[1:]:
        if slot in DRAWS_FROM and DRAWS_FROM[slot][1] not in parts[DRAWS_FROM[slot][0]].parameters:
            continue
        if slot == "missingness" and not values["missing"]:
            continue
        if not isinstance(values[slot], str):
            raise unknown(slot, values[slot], catalogue()[slot])
        parts[slot] = part = find(slot, values[slot])
        values |= _own_defaults(part, given)
        if unfilled := part.unfilled(values):
            raise StudyError(
                f"the {slot} part {plain_name(values[slot])} takes {unfilled[0]}, which no key "
                f"supplies; set scenario.{unfilled[0]}"
            )
        read |= {slot, *part.keys_taken(values).values()}
    if "noise_law" in read:
        read.add("noise_sd")
    if "outliers" in read and values["outliers"]:
        read.add("outlier_size")
    if "clusters" in read and values["clusters"]:
        read.update(CLUSTER_KEYS)
    if "design" in read and values["design"] == "file":
        read -= {"p"} if "n" in given else {"n", "p"}
    return values, read


def _checked(
    values: dict[str, Any], read: set[str], shape_of: Callable[[str], tuple[int, ...]]
) -> dict[str, Any]:
    # A generator gives a key its own meaning, so only the sizes are checked.
    ours = {"n", "p", "error_cov_factor"} if "generator" in read else KEYS.keys()
    try:
        cell = {
            name: KEYS[name].check(f"scenario.{name}", value) if name in ours else value
            for name, value in values.items()
            if name in read
        }
        if "generator" in read:
            return {name: _as_typed(name, value) for name, value in cell.items()}
        if cell["design"] == "file":
            rows, cell["p"] = shape_of(cell["path"])
            KEYS["n"].check("the design file's number of rows", rows)
            if cell.setdefault("n", rows) > rows:
                raise ValueError(f"scenario.n={cell['n']} exceeds the design file's {rows} rows")
    except ValueError as error:
        raise StudyError(str(error)) from None
    if cell["signal"] == "explicit":
        cell["s0"] = sum(value != 0 for value in cell["beta"])
    for key, limit in (("s0", "p"), ("outliers", "n"), ("keep", "p"), ("clusters", "n")):
        if cell.get(key, 0) > cell[limit] and (key, cell["signal"]) != ("s0", "explicit"):
            raise StudyError(f"scenario.{key}={cell[key]} exceeds {limit}={cell[limit]}")
    return {name: cell[name] for name in values if name in cell}


def _as_typed(name: str, value: Any) -> Any:
    """So that error_sd=1 and error_sd=1.0 are one cell."""
    is_real = name in KEYS and KEYS[name].kind is float and type(value) is int
    return float(value) if is_real else value
