"""Setting a scenario's medians beside a published table."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from simstudy.measures.numbers import Numbers
from simstudy.paper.claim import Verdict, hedged, outcome
from simstudy.study.manifest import Scenario
from simstudy.study.naming import cell_names, estimate_text

TOLERANCE = 0.25
COLUMNS = {
    "C": "true_selected_median",
    "IC": "false_selected_median",
    "PE": "prediction_error_median",
    "SE": "squared_error_median",
}


@dataclass(frozen=True)
class Comparison:
    caption: str
    numbers: pd.DataFrame
    text: pd.DataFrame


def compare_with_published(results: Numbers, scenario: Scenario) -> Comparison | None:
    """A published row applies to the cells that have all of its `cell` and `settings` values."""
    published = scenario.published
    if published is None or published["method"] not in scenario.methods:
        return None
    rows = results.plain(results.rows(scenario, results.manifest.main_alpha))
    ours = rows[rows.variant == published["method"]].set_index("cell")
    names, numbers, text = cell_names(scenario), [], []
    for theirs in published["rows"]:
        wanted = published.get("settings", {}) | theirs["cell"]
        for cell in scenario.cells:
            if any(cell.values.get(key) != value for key, value in wanted.items()):
                continue
            for short, column in COLUMNS.items():
                value, error = ours.loc[cell.name, [column, f"{column}_mcse"]]
                target, target_error = np.append(theirs[short], np.nan)[:2]
                digits = 2 if short in ("PE", "SE") else 0
                numbers.append((names[cell.name], short, value, error, target, target_error))
                estimates = (
                    estimate_text(value, error, 2),
                    estimate_text(target, target_error, digits),
                )
                ratio = f"{value / target:.2f}" if target else "–"
                failed = "{}/{}".format(*ours.loc[cell.name, ["failed", "reps"]])
                text.append((names[cell.name], short, *estimates, ratio, failed))
    if not numbers:
        return None
    return Comparison(
        f"Medians for {published['method']}, with standard errors, beside {published['source']}. "
        "C and IC count true and false selections; PE and SE are prediction and squared error.",
        pd.DataFrame(
            numbers, columns=["cell", "measure", "ours", "ours_mcse", "published", "published_se"]
        ),
        pd.DataFrame(text, columns=["Cell", "Measure", "Ours", "Published", "Ratio", "Failed"]),
    )


def judge_published(results: Numbers, scenario: Scenario) -> list[Verdict]:
    if (comparison := compare_with_published(results, scenario)) is None:
        return []
    errors = comparison.numbers[comparison.numbers.measure.isin(["PE", "SE"])]
    ratio = errors.ours / errors.published
    close = ((ratio - 1).abs() <= TOLERANCE).groupby(errors.cell).all()
    verdict = Verdict(
        "The published table is reproduced",
        outcome(*close),
        f"PE and SE agree in {close.sum()} of {len(close)} rows; ours are {ratio.min():.2f} to "
        f"{ratio.max():.2f} times the published values.",
        f"Median PE and SE are within {TOLERANCE:.0%} in every row.",
        scenario.name,
    )
    return [hedged(verdict, results.rows(scenario))]
