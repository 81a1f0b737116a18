"""The tables that every scenario gets: a row for each cell, α and method."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from simstudy.measures.control import MARKS, VIOLATION
from simstudy.measures.numbers import Numbers
from simstudy.measures.standard import OF_GROUPS
from simstudy.paper.claim import Claim
from simstudy.paper.published import compare_with_published
from simstudy.study.manifest import Scenario
from simstudy.study.naming import cell_names, estimate_text, method_name

KEY = (
    f"Standard errors are in brackets; {VIOLATION} marks an FDR that is violated, and ? one that "
    "needs more replicates to decide."
)


@dataclass(frozen=True)
class Listing:
    name: str
    caption: str
    numbers: pd.DataFrame
    text: pd.DataFrame


def scenario_tables(
    results: Numbers, scenario: Scenario, claims: Mapping[str, Claim]
) -> list[Listing]:
    manifest, rows = results.manifest, results.rows(scenario)
    tables = [
        performance_table(results, scenario),
        _listing(
            results,
            scenario,
            "comparison",
            f"Delivered power, the ranking's power at matched FDR, paired differences from "
            f"{manifest.baseline}, and time a fit.",
            results.plain(rows),
            [
                *("delivered_power", "matched_power"),
                *(f"{name}_diff" for name in ("matched_power", "power", "fdp", *manifest.measures)),
                "seconds",
            ],
        ),
    ]
    for name in scenario.claims:
        if name in claims and (measures := [measure.name for measure in claims[name].tabled]):
            shown = results.plain(results.rows(scenario, manifest.main_alpha))
            tables.append(
                _listing(results, scenario, name, f"Measures of {name}.", shown, measures)
            )
    if (comparison := compare_with_published(results, scenario)) is not None:
        tables.insert(
            0, Listing("published", comparison.caption, comparison.numbers, comparison.text)
        )
    return tables


def performance_table(results: Numbers, scenario: Scenario) -> Listing:
    measures = ["fdr", "power", "fdp_exceed", "selected", *results.manifest.measures]
    measures += list(OF_GROUPS) if results.rows(scenario).gives_groups.any() else []
    caption = f"FDR and power. {KEY}"
    return _listing(results, scenario, "performance", caption, results.rows(scenario), measures)


def _listing(
    results: Numbers,
    scenario: Scenario,
    name: str,
    caption: str,
    rows: pd.DataFrame,
    measures: list[str],
) -> Listing:
    order = {cell.name: place for place, cell in enumerate(scenario.cells)}
    rows = rows.sort_values("alpha", kind="stable")
    rows = rows.sort_values("cell", key=lambda cells: cells.map(order), kind="stable")
    names = zip(rows.variant, rows.rule, strict=True)
    text = pd.DataFrame({"Cell": rows.cell.map(cell_names(scenario))})
    text["α"] = rows.alpha.map("{:g}".format)
    text["Method"] = [method_name(results.manifest, variant, rule) for variant, rule in names]
    for measure in (results.measures[column] for column in measures):
        pairs = zip(rows[measure.name], rows[f"{measure.name}_mcse"], strict=True)
        is_taken = measure.label in (*text.columns, "Failed", "FDR bounds")
        heading = f"{measure.label} ({measure.name})" if is_taken else measure.label
        text[heading] = [estimate_text(*pair, measure.digits) for pair in pairs]
    text["Failed"] = rows.failed.astype(str) + "/" + rows.reps.astype(str)

    columns = [column for measure in measures for column in (measure, f"{measure}_mcse")]
    if "fdr" in measures:
        text["FDR"] += [MARKS.get(verdict, "") for verdict in rows.fdr_verdict]
        columns += ["fdr_verdict", "fdr_holds", "fdr_lower_bound", "fdr_upper_bound"]
        if rows.failed.any():
            bounds = zip(rows.fdr_lower_bound, rows.fdr_upper_bound, rows.failed, strict=True)
            text["FDR bounds"] = [f"{lo:.2f}–{hi:.2f}" if bad else "" for lo, hi, bad in bounds]
    axes = [results.key_columns[key] for key in scenario.axes]
    swept = [column for column in rows if column.startswith("method.")]
    numbers = rows[["cell", *axes, "method", *swept, "given", "alpha", "reps", "failed", *columns]]
    return Listing(name, f"{scenario.name}: {caption}", numbers, text)
