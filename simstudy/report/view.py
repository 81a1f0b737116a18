"""The rows of the summary that one figure or table shows, and what tells them apart.

Nothing is ever averaged: whatever still varies becomes a panel, a line or a row of its own.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import pandas as pd

from simstudy.errors import StudyError, unknown
from simstudy.measures.measure import Measure
from simstudy.measures.numbers import Numbers, distinct
from simstudy.study.naming import SYMBOLS, cell_names, method_name, under_rule, value_text

Names = str | Sequence[str]
SWEPT = "method."
AXIS_TITLES = {
    "n": "Sample size n",
    "p": "Number of variables p",
    "s0": "Number of signals s₀",
    "rho": "Correlation ρ",
    "error_sd": "Error SD σ_w",
    "noise_sd": "Noise SD σ",
    "amplitude": "Signal size |β|",
    "error_cov_factor": "Stated Σ_w / true Σ_w",
    "df": "Degrees of freedom of the t distribution",
    "repeats": "Subjects measured twice",
    "alpha": "Target level α",
}
HEADINGS = SYMBOLS | {"alpha": "α", "method": "Method", "cell": "Cell", "scenario": "Scenario"}


def listed(names: Names | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or [])


@dataclass(frozen=True)
class View:
    numbers: Numbers
    rows: pd.DataFrame
    names: Mapping[str, str]  # the user's own, for methods, measures and keys
    _known_codes: dict[str, list[int]] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def choose(
        cls,
        numbers: Numbers,
        methods: Names | Mapping[str, str] | None = None,
        where: Mapping[str, Any] | None = None,
        names: Mapping[str, str] | None = None,
        all_rules: bool = False,
    ) -> "View":
        names = {**(methods if isinstance(methods, Mapping) else {}), **(names or {})}
        view = cls(numbers, numbers.summary, {str(k): str(v) for k, v in names.items()})
        known = {*numbers.summary.columns, *view._method_choices()}
        for name in view.names.keys() - known:
            raise unknown("name", name, known)
        for key, wanted in (where or {}).items():
            view = view._where(view.key(key), wanted)
        if methods is not None:
            return view._only(list(methods) if isinstance(methods, Mapping) else listed(methods))
        return view if all_rules or "rule" in (where or {}) else view.of(numbers.plain(view.rows))

    def of(self, rows: pd.DataFrame) -> "View":
        return replace(self, rows=rows)

    def _method_choices(self) -> set[str]:
        manifest = self.numbers.manifest
        labels = {spec.label for spec in manifest.methods.values()}
        return {
            *manifest.methods,
            *(under_rule(k, r) for k in labels for r in ["", *manifest.rules]),
        }

    def _only(self, methods: list[str]) -> "View":
        """A label alone means all of its variants, under the first rule."""
        rows, plain, parts = self.rows, self.numbers.plain(self.rows), []
        for name in dict.fromkeys(methods):
            if name not in self._method_choices():
                raise unknown("method", name, self._method_choices())
            own = plain[(plain.base_method == name) | (plain.variant == name)]
            parts.append(own if len(own) else rows[rows.method == name])
        return self.of(pd.concat(parts, ignore_index=True) if parts else rows[:0])

    def _where(self, key: str, wanted: Any) -> "View":
        levels, column = (
            list(wanted) if isinstance(wanted, list | tuple) else [wanted],
            self.rows[key],
        )
        present = [
            *column.dropna().unique(),
            *(self.numbers.manifest.rules if key == "rule" else []),
        ]
        levels = [
            float(value_text(v)) if isinstance(v, float) and v not in present else v for v in levels
        ]
        for level in levels:
            if level not in present:
                shown = ", ".join(map(value_text, present[:12]))
                raise StudyError(f"no row has {key}={level!r}; there are {shown}")
        # A method that lacks the setting, or takes no rule, stays.
        exempt = column.isna() if key.startswith(SWEPT) else (column == "") & (key == "rule")
        return self.of(self.rows[column.isin(levels) | exempt])

    def key(self, name: str) -> str:
        """The summary's column for a key that rows can be told apart by."""
        columns = self.numbers.key_columns
        known = {"method", "alpha", "rule", "cell", "scenario", *columns.values(), *self.swept()}
        found = name if name in known else columns.get(name.removeprefix("scenario."))
        if found is None:
            raise unknown("key", name, known)
        return found

    def swept(self) -> list[str]:
        return [column for column in self.rows if column.startswith(SWEPT)]

    def measure(self, name: str) -> Measure:
        if name not in self.numbers.measures:
            raise unknown("measure", name, self.numbers.measures)
        measure = self.numbers.measures[name]
        return replace(measure, label=self.names.get(name, measure.label))

    def scenario_key(self, shown: list[str]) -> list[str]:
        """Several scenarios are told apart by name, unless the cells are."""
        is_needed = self.levels("scenario") > 1 and not {"scenario", "cell"} & set(shown)
        return ["scenario"] if is_needed else []

    def once_each(self, keys: list[str]) -> "View":
        if self.rows.empty:
            raise StudyError("those choices leave nothing to show")
        return self if "scenario" in keys else self.of(distinct(self.rows))

    def varying(self, shown: list[str]) -> list[str]:
        """The scenario keys, and α, that vary among the rows and are not among `shown`."""
        keys = [] if "cell" in shown else list(self.numbers.key_columns.values())
        found = [k for k in [*keys, "alpha"] if k not in shown and self._varies(k, shown)]
        # Cells can also differ in nothing but which keys they have.
        for key in keys:
            if self.levels(*shown, *found, key) > self.levels(*shown, *found):
                found.append(key)
        return found

    def _varies(self, key: str, shown: list[str]) -> bool:
        if "scenario" in shown:
            return bool((self.rows.groupby("scenario")[key].nunique() > 1).any())
        return bool(self.rows[key].nunique() > 1)

    def levels(self, *keys: str) -> int:
        return len(set(zip(*map(self._codes, keys), strict=True))) if keys else 1

    def _codes(self, key: str) -> list[int]:
        if key not in self._known_codes:
            self._known_codes[key] = pd.factorize(self.rows[key])[0].tolist()
        return self._known_codes[key]

    def method_names(self, shown: list[str]) -> list[str]:
        """A name for each row's method, without the swept settings that `shown` gives already."""
        manifest, names = self.numbers.manifest, {}
        for variant, rule in dict.fromkeys(zip(self.rows.variant, self.rows.rule, strict=True)):
            spec = manifest.methods[variant]
            rest = [key for key in spec.swept if SWEPT + key not in shown]
            marks = [f"{self.heading(SWEPT + key)}={value_text(spec.swept[key])}" for key in rest]
            whole = self.names.get(variant if spec.swept else under_rule(variant, rule))
            own = self.names.get(spec.label)
            names[variant, rule] = whole or method_name(manifest, variant, rule, marks, own)
        found = [names[pair] for pair in zip(self.rows.variant, self.rows.rule, strict=True)]
        labels = dict(zip(found, self.rows.method, strict=True))
        for name, label in zip(found, self.rows.method, strict=True):
            if labels[name] != label and labels[name].partition("+")[0] != label.partition("+")[0]:
                raise StudyError(f"{labels[name]} and {label} would both be shown as {name!r}")
        return found

    def heading(self, key: str) -> str:
        return self.names.get(key, HEADINGS.get(key, key.removeprefix(SWEPT)))

    def axis_title(self, key: str) -> str:
        return self.names.get(key, AXIS_TITLES.get(key, self.heading(key)))

    def texts(self, key: str, shown: list[str]) -> list[str]:
        """Each row's value of `key`; empty where it has none."""
        if key == "method":
            return self.method_names(shown)
        if key == "cell":
            return self._cell_names()
        return ["" if pd.isna(value) else value_text(value) for value in self.rows[key]]

    def _cell_names(self) -> list[str]:
        scenarios, cells = self.numbers.manifest.scenarios, set(self.rows.cell)
        shown = {cell.name: cell for s in scenarios for cell in s.cells if cell.name in cells}
        pooled = replace(scenarios[0], cells=list(shown.values()))
        own = [s for s in scenarios if set(self.rows.scenario) == {s.name}]
        return list(self.rows.cell.map(cell_names(own[0] if own else pooled)))

    def titles(self, keys: list[str], shown: list[str]) -> list[str]:
        """Each row's values of `keys`, as in `n=100, ρ=0.5`."""
        bare = ("design", "method", "cell", "scenario")
        columns = [
            [t if k in bare or not t else f"{self.heading(k)}={t}" for t in self.texts(k, shown)]
            for k in keys
        ]
        return [
            ", ".join(filter(None, parts))
            for parts in zip([""] * len(self.rows), *columns, strict=True)
        ]
