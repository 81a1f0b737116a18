"""Setting a scenario's results beside a published table, as docs/outside-checks.md describes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd

from simstudy.errors import unknown
from simstudy.measures.numbers import Numbers
from simstudy.paper.claim import Verdict, hedged, outcome
from simstudy.study.manifest import Scenario
from simstudy.study.naming import cell_names, estimate_text

# A table that names no `columns` and no `agreement` has Datta and Zou's.
COLUMNS = {
    "C": "true_selected_median",
    "IC": "false_selected_median",
    "PE": "prediction_error_median",
    "SE": "squared_error_median",
}
JUDGED = ("PE", "SE")


@dataclass(frozen=True)
class Agreement:
    """When a table counts as reproduced."""

    judged: Sequence[str]
    within: float = 0.25  # of the published value
    standard_errors: float = 0.0  # of the difference; either allowance is enough
    share: float = 1.0  # of the judged entries

    def holds(self, entries: pd.DataFrame) -> pd.Series:
        spread = np.hypot(entries.ours_mcse.fillna(0), entries.published_se.fillna(0))
        allowed = np.maximum(self.within * entries.published.abs(), self.standard_errors * spread)
        agrees = (entries.ours - entries.published).abs() <= allowed
        return agrees.astype("boolean").where(entries.measure.isin(self.judged))

    @property
    def rule(self) -> str:
        count = "All" if self.share == 1 else f"At least {self.share:.0%} of the"
        errors = f" or {self.standard_errors:g} standard errors" if self.standard_errors else ""
        names = ", ".join(self.judged)
        return f"{count} entries ({names}) are within {self.within:.0%}{errors} of the published."


@dataclass(frozen=True)
class Comparison:
    caption: str
    numbers: pd.DataFrame
    text: pd.DataFrame
    agreement: Agreement


def compare_with_published(results: Numbers, scenario: Scenario) -> Comparison | None:
    if (published := scenario.published) is None:
        return None
    wanted = published.get("columns", COLUMNS)
    columns = {short: name for short, name in wanted.items() if name in results.measures}
    numbers = pd.DataFrame(_entries(results, scenario, published, columns))
    if numbers.empty:
        return None
    agreement = _agreement(published)
    numbers["agrees"] = agreement.holds(numbers)
    text = pd.DataFrame(
        {
            "Cell": row.cell,
            "Method": row.method,
            "Measure": row.measure,
            "Ours": estimate_text(row.ours, row.ours_mcse, 2),
            "Published": estimate_text(row.published, row.published_se, 2),
            "Ratio": estimate_text(row.ours / (row.published or np.nan), np.nan, 2),
            "Agrees": "–" if pd.isna(row.agrees) else "yes" if row.agrees else "no",
            "Failed": f"{row.failed}/{row.reps}",
        }
        for row in numbers.itertuples()
    )
    meanings = "; ".join(
        f"{short}: {results.measures[name].label if short in columns else f'{name}, not measured'}"
        for short, name in wanted.items()
    )
    caption = f"Our results, with standard errors, beside {published['source']}. {meanings}."
    return Comparison(caption, numbers.drop(columns=["failed", "reps"]), text, agreement)


def _agreement(published: dict[str, Any]) -> Agreement:
    settings, known = published.get("agreement", {}), [field.name for field in fields(Agreement)]
    if stray := settings.keys() - known:
        raise unknown("key of `agreement`", min(stray), known)
    return Agreement(**{"judged": list(published.get("columns", JUDGED))} | settings)


def _entries(
    results: Numbers, scenario: Scenario, published: dict[str, Any], columns: dict[str, str]
) -> Iterator[dict[str, Any]]:
    """A published row applies to the cells that have all of its `cell` and `settings` values."""
    rows = results.plain(results.rows(scenario, results.manifest.main_alpha))
    names = cell_names(scenario)
    for theirs in published["rows"]:
        method = theirs.get("method", published["method"])
        wanted = published.get("settings", {}) | theirs["cell"]
        cells = [
            c.name for c in scenario.cells if all(c.values.get(k) == wanted[k] for k in wanted)
        ]
        for _, ours in rows[(rows.variant == method) & rows.cell.isin(cells)].iterrows():
            for short in (short for short in columns if short in theirs):
                target, target_error = np.append(theirs[short], np.nan)[:2]
                yield {
                    "cell": names[ours.cell],
                    "method": method,
                    "measure": short,
                    "ours": ours[columns[short]],
                    "ours_mcse": ours[f"{columns[short]}_mcse"],
                    "published": target,
                    "published_se": target_error,
                    "failed": ours.failed,
                    "reps": ours.reps,
                }


def judge_published(results: Numbers, scenario: Scenario) -> list[Verdict]:
    comparison = compare_with_published(results, scenario)
    if comparison is None or (judged := comparison.numbers.dropna(subset="agrees")).empty:
        return []
    enough = judged.agrees.mean() >= comparison.agreement.share
    whole_rows = judged.groupby(["cell", "method"]).agrees.all()
    ratio = judged.ours / judged.published.replace(0, np.nan)
    verdict = Verdict(
        f"The published table is reproduced ({scenario.name})",
        outcome(True) if enough else outcome(*whole_rows),
        f"{judged.agrees.sum()} of {len(judged)} entries agree; ours are {ratio.min():.2f} to "
        f"{ratio.max():.2f} times the published values.",
        comparison.agreement.rule,
        scenario.name,
    )
    return [hedged(verdict, results.rows(scenario))]
