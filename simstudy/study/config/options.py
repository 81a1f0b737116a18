"""A study's top-level options, checked. Their defaults are in conf/simstudy.yaml."""

import re
from dataclasses import dataclass, fields
from typing import Any

from simstudy.errors import StudyError, unknown
from simstudy.scenarios.keys import KEYS, Key, positive, whole
from simstudy.stats.thresholds import RULES
from simstudy.study.config.request import as_list

PROBABILITY = Key(None, float, "strictly between 0 and 1", lambda value: 0 < value < 1)
TEXT = Key(None, str, "text", bool)
CHOICES = Key(
    None,
    dict,
    "a mapping from each name to its choices",
    lambda value: all(isinstance(choices, dict) for choices in value.values()),
)


def _is_share(text: str) -> bool:
    match = re.fullmatch(r"(\d+)/(\d+)", text)
    return bool(match and 1 <= int(match[1]) <= int(match[2]))


_CHECKS = {
    "description": TEXT,
    "methods": TEXT,
    "measures": TEXT,
    "figures": CHOICES,
    "tables": CHOICES,
    "target_mcse": PROBABILITY,
    "share": Key(None, str, "K/N, for share K of N, counted from 1", _is_share),
    "alpha": PROBABILITY,
    "reps": whole(None, 1),
    "seed": whole(None, 0),
    "rules": Key(None, str, " or ".join(RULES), RULES.__contains__),
    "delta": PROBABILITY,
    "baseline": TEXT,
    "only": TEXT,
    "n_jobs": Key(None, int, "a positive whole number, or -1", lambda n: n > 0 or n == -1),
    "dask": TEXT,
    "timeout": positive(None),
    "retry_failed": Key(None, bool, "true or false", lambda _: True),
    "out": TEXT,
}
_LISTS = ("methods", "measures", "alpha", "rules", "only")
_OPTIONAL = ("description", "baseline", "only", "dask", "timeout", "out", "target_mcse", "share")


@dataclass(frozen=True)
class Options:
    description: str | None
    methods: list[str]
    measures: list[str]
    figures: dict[str, dict[str, Any]]
    tables: dict[str, dict[str, Any]]
    alpha: list[float]
    reps: int
    target_mcse: float | None
    share: str | None
    seed: int
    rules: list[str]
    delta: float
    baseline: str | None
    only: list[str] | None
    n_jobs: int
    dask: str | None
    timeout: float | None
    retry_failed: bool
    out: str | None


def check_options(values: dict[str, Any]) -> Options:
    names = [field.name for field in fields(Options)]
    for name in values:
        if name not in names:
            raise _misplaced(name, names)
    if values["share"] and values["target_mcse"]:
        raise StudyError("target_mcse needs all of a cell's replicates, so it cannot take a share")
    return Options(**{name: check_option(name, values[name]) for name in names})


def check_option(name: str, value: Any) -> Any:
    if value is None and name in _OPTIONAL:
        return None
    if value == [] and name not in ("methods", "measures"):
        raise StudyError(f"{name} cannot be empty")
    try:
        if name in _LISTS:
            items = list(dict.fromkeys(_CHECKS[name].check(name, item) for item in as_list(value)))
            # Figures and verdicts use the first rule, which must be the paper's if that is run.
            return sorted(items, key=list(RULES).index) if name == "rules" else items
        return _CHECKS[name].check(name, value)
    except ValueError as error:
        raise StudyError(str(error)) from None


def _misplaced(name: str, names: list[str]) -> StudyError:
    if name in KEYS:
        return StudyError(f"unknown option {name!r}; did you mean 'scenario.{name}'?")
    scenario_keys = [f"scenario.{key}" for key in KEYS] if "." in str(name) else []
    return unknown("option", name, [*names, *scenario_keys, "scenario", "scenarios", "study"])
