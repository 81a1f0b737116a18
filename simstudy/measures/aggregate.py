"""Aggregating a run's stored fits into tables."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from simstudy.arrays import Array
from simstudy.errors import StudyError, blamed_on
from simstudy.measures import control, montecarlo, ranking
from simstudy.measures.added import Added
from simstudy.measures.fits import Fits, Redraw, Setting, is_at_a_setting
from simstudy.measures.intervals import ranked_intervals
from simstudy.measures.measure import Measure
from simstudy.measures.numbers import Numbers, failures_of
from simstudy.measures.replicates import Replicates
from simstudy.measures.standard import BY_REPLICATE, OF_GROUPS, PAIRED, STANDARD
from simstudy.study.manifest import Cell, Manifest, Scenario
from simstudy.study.naming import given, under_rule, value_text
from simstudy.study.store.database import Store

# From one method's fits and a rule, the points' x and a row of y for each replicate.
Curve = Callable[[Fits, str], tuple[Array, Array] | None]
IDENTITY = ("scenario", "cell", "method", "alpha", "base_method", "variant", "rule")
FIT_COLUMNS = ("rep", "status", "converged", "seconds", "message")
OTHER_COLUMNS = (
    *("reps", "failed", "missing", "unconverged", "warned", "given", "uses_alpha", "baseline"),
    *("fdr_verdict", "fdr_holds", "fdr_lower_bound", "fdr_upper_bound", "matched_power"),
    *("delivered_power", "holes_filled", "gives_groups"),
)
OF_A_CELL = (  # these depend on all of a cell's replicates at once
    Measure("delivered_power", "Delivered power", float, is_share=True),
    Measure("matched_power", "Power at matched FDR", float, is_share=True),
    Measure("matched_power_diff", "Difference at matched FDR", float),
)


def with_errors(name: str, pair: tuple[float, float]) -> dict[str, float]:
    return {name: pair[0], f"{name}_mcse": pair[1]}


def check_names(added: Sequence[Added]) -> None:
    taken = {*IDENTITY, *FIT_COLUMNS, *OTHER_COLUMNS, *STANDARD, *BY_REPLICATE}
    for name in (item.measure.name for item in added):
        if name in taken or name.endswith(("_mcse", "_diff")) or name.startswith("method."):
            raise StudyError(f"a measure cannot be called {name!r}, which the summary uses itself")


def each_series(
    store: Store | None, manifest: Manifest, scenario: Scenario, cell: Cell, redraw: Redraw | None
) -> Iterator[tuple[str, Fits, list[float], list[str]]]:
    """Each variant's fits, with the levels and rules that they serve."""
    for name in scenario.methods:
        spec, reps = manifest.methods[name], manifest.replicates(scenario, cell)
        for stored in spec.stored_alphas(manifest.alpha):
            records = (
                store.records((cell.key, spec.key, stored), reps, manifest.run) if store else []
            )
            fits = Fits(records, cell, manifest.delta, redraw, scenario.extras)
            alphas = [stored] if spec.per_alpha else manifest.alpha
            yield name, fits, alphas, manifest.rules if fits.takes_rules else [""]


def fdps_in(store: Store, manifest: Manifest, scenario: Scenario, cell: Cell) -> list[Array]:
    return [
        fits.measure(STANDARD["fdr"], Setting(alpha, rule or "bh"))
        for _, fits, alphas, rules in each_series(store, manifest, scenario, cell, None)
        for alpha in alphas
        for rule in rules
    ]


@dataclass
class Aggregator:
    """With no store, it gives the tables of a run that has no fits yet."""

    store: Store | None
    manifest: Manifest
    added: Sequence[Added] = ()
    curves: Mapping[str, Curve] = field(default_factory=dict)  # by claim
    redraw: Redraw | None = None

    def __post_init__(self) -> None:
        check_names(self.added)
        self.to_keep: list[tuple[int, str, str, float]] = []  # values of the user's measures
        self._measures = STANDARD | {item.measure.name: item.measure for item in self.added}
        self._by_replicate = BY_REPLICATE | {a.measure.name: a.measure.name for a in self.added}
        self._paired = [*PAIRED, *(item.measure.name for item in self.added)]
        self._summary: list[dict[str, Any]] = []
        self._replicates: list[dict[str, Any]] = []
        self._rankings: dict[tuple[str, float], ranking.Ranking | None] = {}  # of one cell
        self._intervals: dict[tuple[str, str, str], Array] = {}
        self._points: list[dict[str, Any]] = []
        self._notes: list[str] = []
        self._partial: dict[str, set[str]] = {}  # by measure: methods for which it has gaps

    def numbers(self) -> Numbers:
        for scenario in self.manifest.scenarios:
            for cell in scenario.cells:
                start, self._rankings = len(self._summary), {}
                for series in each_series(self.store, self.manifest, scenario, cell, self.redraw):
                    self._add(scenario, *series)
                self._pair(self._summary[start:], self._replicates[start:])

        summary = pd.DataFrame(self._summary).astype({"fdr_holds": "boolean"})
        sizes = [len(table["rep"]) for table in self._replicates]
        own = pd.DataFrame(
            {name: self._column(name) for name in [*self._replicates[0]]}, copy=False
        )
        taken = {*summary.columns, *own.columns}
        keys = (key for cell in self.manifest.cells for key in cell.values)
        columns = {key: f"scenario.{key}" if key in taken else key for key in keys}
        cells = _frame({cell.name: cell.values for cell in self.manifest.cells})
        cells = cells.rename(columns=columns)
        swept = _frame({k: spec.swept for k, spec in self.manifest.methods.items()})
        swept = swept.add_prefix("method.")

        order = ["scenario", "cell", *cells.columns, "method", *swept.columns]
        summary = summary.join(cells, on="cell").join(swept, on="variant")
        varying = cells.loc[:, cells.nunique(dropna=False) > 1]
        names = summary[list(IDENTITY)]
        replicates = Replicates(
            names,
            own[list(FIT_COLUMNS)],
            own.drop(columns=list(FIT_COLUMNS)),
            names.join(varying, on="cell").join(swept, on="variant").drop(columns=list(IDENTITY)),
            np.arange(len(summary)).repeat(sizes),
        )
        points = ["scenario", "cell", "variant", "curve", "x", "y", "y_mcse"]
        return Numbers(
            self.manifest,
            # Joins leave it in pieces, of which pandas warns when a figure adds a column.
            summary[order + [column for column in summary if column not in order]].copy(),
            replicates,
            failures_of(replicates, self.manifest),
            pd.DataFrame(self._points, columns=points),
            self._intervals,
            self._labelled(summary),
            columns,
            [*self._partial_notes(), *dict.fromkeys(self._notes)],
        )

    def _column(self, name: str) -> Any:
        """The pieces go as they are joined."""
        column = np.concatenate([table.pop(name) for table in self._replicates])
        return column.tolist() if column.dtype == object else column

    def _partial_notes(self) -> list[str]:
        if not self._partial:
            return []
        measures: dict[str, list[str]] = {}
        for name, variants in self._partial.items():
            listed = ", ".join(v for v in self.manifest.methods if v in variants)
            measures.setdefault(listed, []).append(name)
        cases = "; ".join(f"{', '.join(names)} for {whom}" for whom, names in measures.items())
        return [
            f"Where a measure has no value in some replicates, its summary is over the others: "
            f"{cases}."
        ]

    def _labelled(self, summary: pd.DataFrame) -> dict[str, Measure]:
        """Every column that can be shown, also those that sum up no one number a replicate."""
        measures = self._measures | {measure.name: measure for measure in OF_A_CELL}
        for name in (item.measure.name for item in self.added):
            if 0 < (largest := summary[name].abs().max()) < 0.01:  # it would print as 0.000
                measures[name] = replace(measures[name], digits=2 - math.floor(math.log10(largest)))
        for name in self._paired:
            of = replace(STANDARD["fdr"], label="FDP") if name == "fdp" else measures[name]
            measures[f"{name}_diff"] = Measure(
                f"{name}_diff", f"{of.label} difference", float, digits=of.digits
            )
        return measures

    def _add(
        self, scenario: Scenario, variant: str, fits: Fits, alphas: list[float], rules: list[str]
    ) -> None:
        spec, attempted = self.manifest.methods[variant], len(fits.records)
        where = {"scenario": scenario.name, "cell": fits.cell.name}
        self._add_curves(scenario, where | {"variant": variant}, fits)
        if (intervals := ranked_intervals(fits)) is not None:
            self._intervals[scenario.name, fits.cell.name, variant] = intervals
        ranks, table = ranking.ranking_of(fits, max(self.manifest.alpha)), _fit_table(fits)
        self._rankings |= {(variant, alpha): ranks for alpha in alphas}
        matched = {alpha: ranking.matched_power(ranks, alpha) for alpha in alphas}
        summarised: dict[Any, dict[str, float]] = {}
        is_ok = table["status"] == "ok"
        unconverged = sum(not one.fit.converged for one in fits.stored)
        warned = sum(bool(one.fit.notes) for one in fits.stored)
        for rule in rules:
            for alpha in alphas:
                row: dict[str, Any] = where | {"method": under_rule(spec.label, rule)}
                row |= {"alpha": alpha, "reps": attempted, "failed": attempted - len(fits.stored)}
                values = self._values(variant, fits, Setting(alpha, rule or "bh"))
                for name, measure in self._measures.items():
                    key = (name, values[name].tobytes())  # most do not change with α
                    if key not in summarised:
                        summarised[key] = with_errors(name, measure.summarise(values[name]))
                    row |= summarised[key]
                row |= control.fdr_columns(values["fdr"], attempted, alpha)
                scores = {column: np.full(attempted, np.nan) for column in self._by_replicate}
                for column, name in self._by_replicate.items():
                    scores[column][is_ok] = values[name]
                scores["delivered_power"] = control.delivered(scores["power"], row["fdr_verdict"])
                row |= with_errors("delivered_power", montecarlo.mean(scores["delivered_power"]))
                row |= with_errors("matched_power", matched[alpha])
                row |= {
                    "unconverged": unconverged,
                    "warned": warned,
                    "missing": len(self.manifest.replicates(scenario, fits.cell)) - attempted,
                    "base_method": spec.label,
                    "variant": variant,
                    "rule": rule,
                    "given": given(spec),
                    "holes_filled": self.manifest.is_filled(variant, fits.cell.name),
                    "gives_groups": fits.has_groups,
                    "uses_alpha": spec.per_alpha or fits.uses_alpha,
                }
                self._summary.append(row)
                self._replicates.append(table | scores)
        for rule, reason in fits.refusals.items():
            self._notes.append(f"{spec.label} is blank under `{rule}`: {reason}.")

    def _values(self, variant: str, fits: Fits, setting: Setting) -> dict[str, Array]:
        values: dict[str, Array] = {}
        for name, measure in STANDARD.items():
            if name in OF_GROUPS and not fits.has_groups:
                values[name] = values[OF_GROUPS[name]]
                continue
            kept = fits.kept_in_place(measure)
            values[name] = fits.measure(measure, setting) if kept is None else kept
        for item in self.added:
            name = item.measure.name
            with blamed_on(f"measure {name!r}, for {variant} in cell {fits.cell.name}"):
                values[name] = found = self._added_values(item, fits, setting)
            if 0 < np.isnan(found).sum() < len(found):
                self._partial.setdefault(name, set()).add(variant)
        return values

    def _added_values(self, item: Added, fits: Fits, setting: Setting) -> Array:
        at = f"{setting.alpha} {setting.rule}" + f" {self.manifest.delta}" * (setting.rule == "lr")
        if not item.from_store:
            values = fits.measure(item.measure, setting)
            if item.key:
                at = at if is_at_a_setting(item.measure) else ""
                pairs = zip(fits.succeeded, values.tolist(), strict=True)
                self.to_keep += [(record.id, item.key, at, value) for record, value in pairs]
            return values
        kept = [self.store.measured(record.id) if self.store else {} for record in fits.succeeded]
        found = [k.get((item.key, at), k.get((item.key, ""), "lacking")) for k in kept]
        if "lacking" in found:
            self._notes.append(
                f"{item.measure.name} is blank where no value was kept, since its code is not at "
                "hand; pass it to simstudy.load as `measures`."
            )
            return np.full(len(found), np.nan)
        return np.array(found, float)

    def _add_curves(self, scenario: Scenario, where: dict[str, str], fits: Fits) -> None:
        for claim in (claim for claim in scenario.claims if claim in self.curves):
            if (curve := self.curves[claim](fits, self.manifest.rules[0])) is not None:
                for x, column in zip(curve[0], curve[1].T, strict=True):
                    point = with_errors("y", montecarlo.mean(column))
                    self._points.append({**where, "curve": claim, "x": x, **point})

    def _pair(self, rows: list[dict[str, Any]], tables: list[dict[str, Any]]) -> None:
        """Differences from the baseline, over the replicates in which both methods succeeded."""
        baselines: dict[float, dict[str, Any]] = {}
        for row, table in zip(rows, tables, strict=True):
            if row["variant"] == self.manifest.baseline:
                baselines.setdefault(row["alpha"], table)
        for row, table in zip(rows, tables, strict=True):
            other = baselines.get(row["alpha"], {column: [] for column in table})
            _, ours, theirs = np.intersect1d(table["rep"], other["rep"], return_indices=True)
            row["baseline"] = self.manifest.baseline
            for name in self._paired:
                differences = table[name][ours] - np.asarray(other[name], float)[theirs]
                row |= with_errors(f"{name}_diff", montecarlo.mean(differences))
            own, base = (
                self._rankings.get((row[k], row["alpha"])) for k in ("variant", "baseline")
            )
            gap = ranking.matched_difference(own, base, row["alpha"])
            row |= with_errors("matched_power_diff", gap)


def _fit_table(fits: Fits) -> dict[str, Array]:
    by_rep = {r.rep: o.fit for r, o in zip(fits.succeeded, fits.stored, strict=True)}
    rows = [
        (
            r.rep,
            r.status.value,
            fit and fit.converged,
            r.seconds,
            " | ".join(fit.notes) if fit else r.message,
        )
        for r in fits.records
        for fit in [by_rep.get(r.rep)]
    ]
    kinds = (int, object, object, float, object)
    return {
        name: np.array([row[place] for row in rows], kind)
        for place, (name, kind) in enumerate(zip(FIT_COLUMNS, kinds, strict=True))
    }


def _frame(rows: dict[str, dict[str, Any]]) -> pd.DataFrame:
    """A key that a row lacks is empty there."""
    values = [
        {k: value_text(v) if isinstance(v, list | dict | str) else v for k, v in row.items()}
        for row in rows.values()
    ]
    return pd.DataFrame(values, index=list(rows))
