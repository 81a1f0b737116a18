"""The tables of one scenario, as numbers and as text."""

from dataclasses import dataclass

import pandas as pd

from simstudy.report.labels import MEASURES, cell_names, estimate_text, method_name
from simstudy.report.published import compare_with_published
from simstudy.report.results import Results
from simstudy.study.manifest import Experiment

VIOLATION = "†"
KEY = f"Standard errors are in brackets; {VIOLATION} marks an FDR more than two of them above α."
CLAIM_MEASURES = {
    "normality": ["null_rejection", "signal_coverage", "null_coverage", "remainder"],
    "ranking": ["separation"],
    "consistency": ["fdp_error"],
}


@dataclass(frozen=True)
class Table:
    name: str
    caption: str
    numbers: pd.DataFrame
    text: pd.DataFrame


def experiment_tables(results: Results, experiment: Experiment) -> list[Table]:
    rows = results.rows(experiment)
    baseline = results.manifest.baseline
    tables = [
        performance_table(results, experiment),
        _table(
            results,
            experiment,
            "comparison",
            f"Paired differences from {baseline}, power at matched realised FDR, and time a fit.",
            results.plain(rows),
            ["power_diff", "fdp_diff", "matched_power", "seconds"],
        ),
    ]
    for claim in experiment.claims:
        if claim in CLAIM_MEASURES:
            shown = results.plain(results.rows(experiment, results.main_alpha))
            caption = f"Measures of {claim}."
            tables.append(_table(results, experiment, claim, caption, shown, CLAIM_MEASURES[claim]))
    if (comparison := compare_with_published(results, experiment)) is not None:
        tables.insert(
            0, Table("published", comparison.caption, comparison.numbers, comparison.text)
        )
    return tables


def performance_table(results: Results, experiment: Experiment) -> Table:
    rows, measures = results.rows(experiment), ["fdr", "power", "fdp_exceed", "selected"]
    return _table(results, experiment, "performance", f"FDR and power. {KEY}", rows, measures)


def _table(
    results: Results,
    experiment: Experiment,
    name: str,
    caption: str,
    rows: pd.DataFrame,
    measures: list[str],
) -> Table:
    order = {cell.name: place for place, cell in enumerate(experiment.cells)}
    rows = rows.assign(place=rows.cell.map(order)).sort_values(["place", "alpha"], kind="stable")
    names = zip(rows.base_method, rows.method, strict=True)
    text = pd.DataFrame({"Cell": rows.cell.map(cell_names(experiment))})
    text["α"] = rows.alpha.map("{:g}".format)
    text["Method"] = [method_name(results.manifest, base, variant) for base, variant in names]
    for measure in measures:
        pairs = zip(rows[measure], rows[f"{measure}_mcse"], strict=True)
        digits = 1 if measure == "selected" else 3
        text[MEASURES[measure]] = [estimate_text(*pair, digits) for pair in pairs]
    text["Failed"] = rows.failed.astype(str) + "/" + rows.reps.astype(str)

    columns = [column for measure in measures for column in (measure, f"{measure}_mcse")]
    if "fdr" in measures:
        text["FDR"] += rows.fdr_holds.map(lambda holds: VIOLATION if holds is False else "")
        columns += ["fdr_holds", "fdr_lower_bound", "fdr_upper_bound"]
        if rows.failed.any():
            bounds = zip(rows.fdr_lower_bound, rows.fdr_upper_bound, rows.failed, strict=True)
            text["FDR bounds"] = [f"{lo:.2f}–{hi:.2f}" if bad else "" for lo, hi, bad in bounds]
    axes = [key for key in experiment.axes if key in rows]
    numbers = rows[["cell", *axes, "method", "given", "alpha", "reps", "failed", *columns]]
    return Table(name, f"{experiment.name}: {caption}", numbers, text)
