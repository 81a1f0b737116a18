"""Aggregating a run's stored fits into tables."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from simstudy.report import measures, montecarlo, ranking
from simstudy.report.labels import given, value_text
from simstudy.report.series import Series
from simstudy.study.manifest import Cell, Experiment, Manifest, MethodSpec
from simstudy.study.store import Store


@dataclass(frozen=True)
class Results:
    manifest: Manifest
    summary: pd.DataFrame  # a row for each scenario, cell, method and α
    replicates: pd.DataFrame  # and for each replicate
    curves: pd.DataFrame

    @property
    def main_alpha(self) -> float:
        """The α of the figures and verdicts that show only one."""
        return min(self.manifest.alpha, key=lambda alpha: abs(alpha - 0.1))

    def rows(self, experiment: Experiment, alpha: float | None = None) -> pd.DataFrame:
        rows = self.summary[self.summary.scenario == experiment.name]
        return rows if alpha is None else rows[rows.alpha == alpha]

    def plain(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Each method once: under the run's first rule, where it has p-values."""
        return rows[rows.rule.isin(["", self.manifest.rules[0]])]

    @property
    def failures(self) -> pd.DataFrame:
        """A row for each failed fit, however many rows of the summary it touches."""
        failed = self.replicates[self.replicates.status != "ok"]
        per_alpha = failed.base_method.map(lambda label: self.manifest.methods[label].per_alpha)
        failed = failed.assign(fit_alpha=failed.alpha.where(per_alpha.astype(bool)))
        return failed.drop_duplicates(["cell", "base_method", "fit_alpha", "rep"])


def aggregate(store: Store, manifest: Manifest) -> Results:
    collected = _Collector(store, manifest)
    for experiment in manifest.experiments:
        for cell in experiment.cells:
            collected.add_cell(experiment, cell)

    measured = pd.DataFrame(collected.summary).astype({"fdr_holds": "boolean"})
    replicates = pd.concat(collected.replicates, ignore_index=True)
    keys = _cell_keys(manifest, taken={*measured.columns, *replicates.columns})
    summary = pd.concat([keys.loc[measured.cell].reset_index(drop=True), measured], axis=1)
    front = ["scenario", "cell", *keys.columns]
    summary = summary[front + [column for column in summary.columns if column not in front]]
    varying = [key for key in keys.columns if keys[key].nunique(dropna=False) > 1]
    columns = ["scenario", "cell", "base_method", "curve", "x", "y", "y_mcse"]
    return Results(
        manifest,
        summary,
        replicates.join(keys[varying], on="cell"),
        pd.DataFrame(collected.curves, columns=columns),
    )


def _cell_keys(manifest: Manifest, taken: set[str]) -> pd.DataFrame:
    """A row for each cell. A key that a cell lacks is empty there."""
    values = {
        cell.name: {
            f"scenario.{key}" if key in taken else key: (
                value_text(value) if isinstance(value, list | dict) else value
            )
            for key, value in cell.values.items()
        }
        for cell in manifest.cells
    }
    return pd.DataFrame(list(values.values()), index=list(values))


class _Collector:
    def __init__(self, store: Store, manifest: Manifest) -> None:
        self.store, self.manifest = store, manifest
        self.summary: list[dict[str, Any]] = []
        self.replicates: list[pd.DataFrame] = []
        self.curves: list[dict[str, Any]] = []

    def add_cell(self, experiment: Experiment, cell: Cell) -> None:
        start = len(self.summary)
        for label in experiment.methods:
            spec = self.manifest.methods[label]
            for stored in spec.stored_alphas(self.manifest.alpha):
                records = self.store.records(cell.key, spec.key, stored, experiment.reps)
                series = Series(records, cell.values["p"], self.manifest.delta)
                alphas = [stored] if spec.per_alpha else self.manifest.alpha
                self._add_series(experiment, cell, spec, series, alphas)
        self._pair(self.summary[start:], self.replicates[start:])

    def _add_series(
        self,
        experiment: Experiment,
        cell: Cell,
        spec: MethodSpec,
        series: Series,
        alphas: list[float],
    ) -> None:
        rules = self.manifest.rules
        where = {"scenario": experiment.name, "cell": cell.name}
        common = measures.fit_measures(series)
        matched = ranking.matched_power(series, alphas)
        for point in measures.curves(series, experiment.claims, rules[0]):
            self.curves.append(where | {"base_method": spec.label} | point)
        fits = _fit_table(series)
        for rule in rules if series.has_p_values else [""]:
            method = spec.label if rule in ("", "bh") else f"{spec.label}+{rule}"
            for alpha in alphas:
                outcomes = series.outcomes(alpha, rule or "bh")
                row = where | {"method": method, "alpha": alpha}
                self.summary.append(
                    row
                    | measures.selection_measures(series, outcomes, alpha)
                    | measures.with_errors(matched_power=matched[alpha])
                    | common
                    | {
                        "missing": experiment.reps - len(series.records),
                        "base_method": spec.label,
                        "rule": rule,
                        "given": given(spec),
                        "uses_alpha": spec.per_alpha or series.has_levels,
                    }
                )
                scored = pd.DataFrame(outcomes, index=np.flatnonzero(series.succeeded))
                ids = pd.DataFrame(
                    row | {"base_method": spec.label, "rule": rule}, index=fits.index
                )
                self.replicates.append(pd.concat([ids, fits, scored], axis=1))

    def _pair(self, rows: list[dict[str, Any]], tables: list[pd.DataFrame]) -> None:
        """Differences from the baseline, over the replicates in which both methods succeeded."""
        baselines: dict[float, pd.DataFrame] = {}
        scores = [table.set_index("rep")[["power", "fdp"]] for table in tables]
        for row, score in zip(rows, scores, strict=True):
            if row["base_method"] == self.manifest.baseline:
                baselines.setdefault(row["alpha"], score)
        for row, score in zip(rows, scores, strict=True):
            difference = score - baselines.get(row["alpha"], np.nan)
            row["baseline"] = self.manifest.baseline
            row |= measures.with_errors(
                power_diff=montecarlo.mean(difference.power.to_numpy(float)),
                fdp_diff=montecarlo.mean(difference.fdp.to_numpy(float)),
            )


def _fit_table(series: Series) -> pd.DataFrame:
    rows = [
        (r.rep, r.status, r.facts.get("converged"), r.seconds, r.message or _warnings(r.facts))
        for r in series.records
    ]
    return pd.DataFrame(rows, columns=["rep", "status", "converged", "seconds", "message"])


def _warnings(facts: dict[str, Any]) -> str:
    return " | ".join(facts.get("warnings", []))
