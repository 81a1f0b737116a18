"""Setting a scenario's medians beside a published table."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from simstudy.report.labels import cell_names, estimate_text
from simstudy.report.results import Results
from simstudy.study.manifest import Experiment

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


def compare_with_published(results: Results, experiment: Experiment) -> Comparison | None:
    """A published row applies to the cells that have all of its `cell` and `settings` values."""
    published = experiment.published
    if published is None or published["method"] not in experiment.methods:
        return None
    rows = results.plain(results.rows(experiment, results.main_alpha))
    ours = rows[rows.base_method == published["method"]].set_index("cell")
    names, numbers, text = cell_names(experiment), [], []
    for theirs in published["rows"]:
        wanted = published.get("settings", {}) | theirs["cell"]
        for cell in experiment.cells:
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
