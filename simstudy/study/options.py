"""A study's top-level options, checked. Their defaults are in conf/simstudy.yaml."""

from dataclasses import dataclass, fields
from typing import Any

from simstudy.scenarios.keys import KEYS, Key, positive, whole
from simstudy.study.overrides import as_list
from simstudy.study.problems import StudyError, unknown

RULES = ("bh", "by", "holm", "lr")
PROBABILITY = Key(None, float, "strictly between 0 and 1", lambda value: 0 < value < 1)
TEXT = Key(None, str, "text", bool)
_CHECKS = {
    "description": TEXT,
    "methods": TEXT,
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
_LISTS = ("methods", "alpha", "rules", "only")
_OPTIONAL = ("description", "baseline", "only", "dask", "timeout", "out")


@dataclass(frozen=True)
class Options:
    description: str | None
    methods: list[str]
    alpha: list[float]
    reps: int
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
    return Options(**{name: check_option(name, values[name]) for name in names})


def check_option(name: str, value: Any) -> Any:
    if value is None and name in _OPTIONAL:
        return None
    if value == [] and name != "methods":
        raise StudyError(f"{name} cannot be empty")
    try:
        if name in _LISTS:
            items = list(dict.fromkeys(_CHECKS[name].check(name, item) for item in as_list(value)))
            # Figures and verdicts use the first rule, which must be the paper's if that is run.
            return sorted(items, key=RULES.index) if name == "rules" else items
        return _CHECKS[name].check(name, value)
    except ValueError as error:
        raise StudyError(str(error)) from None


def _misplaced(name: str, names: list[str]) -> StudyError:
    if name in KEYS:
        return StudyError(f"unknown option {name!r}; did you mean 'scenario.{name}'?")
    scenario_keys = [f"scenario.{key}" for key in KEYS] if "." in str(name) else []
    return unknown("option", name, [*names, *scenario_keys, "scenario", "scenarios", "study"])
