"""The command line's `key=value` words, in Hydra's grammar, as plain data."""

from dataclasses import dataclass, field
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import QuotedString
from hydra.errors import HydraException

from simstudy.study.problems import StudyError

# Paths may hold characters that the grammar rejects, and are never sweeps.
VERBATIM = ("out", "dask", "scenario.path")


@dataclass
class Overrides:
    groups: dict[str, list[str]] = field(default_factory=dict)  # scenario=, study=, method=
    scenario: dict[str, Any] = field(default_factory=dict)
    method: dict[str, dict[str, Any]] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)


def parse_overrides(words: list[str]) -> Overrides:
    """A leading + makes no difference: every key is checked against the known ones later."""
    overrides = Overrides()
    for word in words:
        key, value = _parse(word)
        head, _, rest = key.partition(".")
        if key in ("scenario", "study", "method"):
            overrides.groups.setdefault(key, []).extend(map(str, as_list(value)))
        elif head == "scenario":
            overrides.scenario[rest] = value
        elif head == "method":
            *path, last = rest.split(".")
            if not (path or isinstance(value, dict)):
                raise StudyError(f"write {key}._target_=my_file.my_method, not {word}")
            node: dict[str, Any] = overrides.method
            for step in path:
                node = node.setdefault(step, {})
            node[last] = value
        else:
            overrides.options[key] = value
    return overrides


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _parse(word: str) -> tuple[str, Any]:
    key, equals, text = word.lstrip("+").partition("=")
    if not equals or key.startswith("~"):
        raise StudyError(f"expected key=value, such as +scenario=toeplitz, not {word!r}")
    if key in VERBATIM:
        return key, None if text == "null" else text.strip("'\"")
    try:
        override = OverridesParser.create().parse_override(word)
        if not override.is_sweep_override():
            return key, override.value()
        values = list(override.sweep_iterator())
    except (HydraException, ValueError, ArithmeticError) as error:
        raise StudyError(f"cannot parse {word!r}: {str(error).splitlines()[0]}") from None
    if key.startswith("method."):
        raise StudyError(f"{key} cannot be swept; give each setting its own label with base=")
    return key, [value.text if isinstance(value, QuotedString) else value for value in values]
