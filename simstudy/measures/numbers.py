"""A run's numbers: all that a report shows."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from simstudy.arrays import Array
from simstudy.measures.control import Control
from simstudy.measures.measure import Measure
from simstudy.measures.replicates import Replicates
from simstudy.study.manifest import Manifest, Scenario


@dataclass(frozen=True, repr=False, eq=False)
class Numbers:
    manifest: Manifest
    summary: pd.DataFrame  # a row for each scenario, cell, method and α
    by_replicate: Replicates
    failures: pd.DataFrame  # a row for each failed fit, however many rows of those it touches
    curves: pd.DataFrame
    intervals: dict[tuple[str, str, str], Array]  # for zip plots, by scenario, cell and variant
    measures: dict[str, Measure]  # by their column in the summary
    key_columns: dict[str, str]  # a scenario key's column, which is `scenario.KEY` if KEY is taken
    notes: list[str]

    @cached_property
    def replicates(self) -> pd.DataFrame:
        """A row for each replicate of the summary's rows."""
        return self.by_replicate.table()

    def rows(self, scenario: Scenario, alpha: float | None = None) -> pd.DataFrame:
        rows = self.summary[self.summary.scenario == scenario.name]
        return rows if alpha is None else rows[rows.alpha == alpha]

    def plain(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Each method once: under the run's first rule, where rules apply to it."""
        return rows[rows.rule.isin(["", self.manifest.rules[0]])]

    def overview(self) -> pd.DataFrame:
        """Each method's error control over all of its cells. Powers need common cells."""
        rows = distinct(self.summary)
        rows = rows.assign(**{v.value: rows.fdr_verdict == v.value for v in Control})
        groups = rows.groupby(["alpha", "variant", "rule"], sort=False)
        totals = groups[[*(v.value for v in Control), "failed", "reps"]].sum()
        totals = totals.join(groups[["fdr", "fdp_exceed"]].max())
        return totals.reset_index().sort_values("alpha", kind="stable")

    def hopeless(self) -> list[str]:
        """The methods that failed every time."""
        counts = self.summary.groupby("variant", sort=False)[["failed", "reps"]].sum()
        return list(counts.index[(counts.failed == counts.reps) & (counts.reps > 0)])


def distinct(rows: pd.DataFrame) -> pd.DataFrame:
    """A cell that two scenarios share counts once, with the most replicates that it has."""
    most = rows.sort_values("reps", ascending=False, kind="stable")
    return most.drop_duplicates(["cell", "variant", "rule", "alpha"]).sort_index()


def failures_of(replicates: Replicates, manifest: Manifest) -> pd.DataFrame:
    failed = replicates.table((replicates.fits.status != "ok").to_numpy())
    per_alpha = failed.variant.isin([k for k, spec in manifest.methods.items() if spec.per_alpha])
    fits = failed[["cell", "variant", "rep"]].assign(alpha=failed.alpha.where(per_alpha))
    return failed[~fits.duplicated()]
