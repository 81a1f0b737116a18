"""What a caller asked for, from the command line or from Python, as plain data."""

from dataclasses import dataclass, field
from typing import Any

from simstudy.errors import StudyError

GROUPS = ("study", "scenario", "method", "measure")
SWEEP = "_sweep_"  # {_sweep_: [...]} sweeps a method's setting, for which a list is one value
MOST_CELLS = 10_000  # in a run, each counted once for every variant of its most swept method


@dataclass
class Request:
    groups: dict[str, list[str]] = field(default_factory=dict)  # files chosen, by group
    scenario: dict[str, Any] = field(default_factory=dict)  # keys for every scenario
    unfiled: dict[str, Any] | None = None  # what a scenario from Python says beside its keys
    method: dict[str, dict[str, Any]] = field(default_factory=dict)
    measure: dict[str, dict[str, Any]] = field(default_factory=dict)
    options: dict[str, Any] = field(default_factory=dict)


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def check_count(count: int, what: str) -> None:
    if count > MOST_CELLS:
        raise StudyError(
            f"{what} makes {count:,} cells, and the limit for one run is {MOST_CELLS:,}"
        )
