"""A leaderboard in words: which method to use, and the table behind that."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from simstudy.measures.control import Control
from simstudy.measures.leaderboard import Leaderboard
from simstudy.measures.numbers import Numbers, distinct
from simstudy.paper.claim import FEWEST_REPS
from simstudy.study.naming import estimate_text, method_name

KEY = (
    "Delivered power is the mean over these cells, counting 0 for a cell where the FDR is violated "
    "and for a failed fit. Its standard error, in brackets, allows for verdicts that are close."
)
MOST_NAMED = 3  # methods in one sentence


@dataclass(frozen=True)
class Standings:
    advice: str
    scope: str
    table: pd.DataFrame
    notes: list[str]


def describe(numbers: Numbers, board: Leaderboard) -> Standings:
    manifest, table = numbers.manifest, board.table
    pairs = zip(table.variant, table.rule, strict=True)
    names = {variant: method_name(manifest, variant, rule) for variant, rule in pairs}
    scope = f"{len(table)} methods on the same {board.cells} cell(s), at α = {board.alpha:g}."
    if board.cells < len(manifest.cells) and manifest.scenarios[1:]:
        scope += f" The cells are from {', '.join(board.rows.scenario.unique())}."
    notes = []
    if board.limit:
        notes.append(
            f"The share of the limit is delivered power over the power of "
            f"{method_name(manifest, board.limit)}, in the {board.limit_cells} cell(s) with "
            "signals where that ran."
        )
    return Standings(_advice(board, names), scope, _table(board, names), notes)


def _table(board: Leaderboard, names: dict[str, str]) -> pd.DataFrame:
    table = board.table

    def plain(column: str, digits: int = 3) -> list[str]:
        return [estimate_text(value, np.nan, digits) for value in table[column]]

    def with_errors(column: str) -> list[str]:
        return list(map(estimate_text, table[column], table[f"{column}_mcse"]))

    counts = table[[verdict.value for verdict in Control]].astype(str)
    counts[table.largest_fdr.isna()] = "–"
    columns = {
        "Method": list(names.values()),
        "FDR held": counts.held,
        "violated": counts.violated,
        "undecided": counts.undecided,
        "Largest FDR": plain("largest_fdr"),
        "Delivered power": with_errors("delivered_power"),
        "Share of limit": with_errors("share_of_limit") if board.limit else None,
        "Power in all cells": plain("power"),
        "Power at matched FDR": plain("matched_power"),
        "Seconds": list(map(_seconds, table.seconds)),
        "Failed": [f"{a}/{b}" for a, b in zip(table.failed, table.fits, strict=True)],
    }
    text = pd.DataFrame({name: texts for name, texts in columns.items() if texts is not None})
    return text if table.failed.any() else text.drop(columns="Failed")


def _seconds(value: float) -> str:
    if np.isnan(value):
        return "–"
    return "<0.001" if value < 0.001 else np.format_float_positional(value, 2, False, False, "-")


def _advice(board: Leaderboard, names: dict[str, str]) -> str:
    """A method that is handed the truth is no choice for an analyst, however well it does."""
    table = board.table
    if table.delivered_power.isna().all():
        return "No power can be compared here, for want of signals or of selections."
    finds = table[(table.delivered_power > 0) & (table.power > 2 * table.power_mcse.fillna(0))]
    if (usable := finds[finds.given == ""]).empty:
        return "No method that an analyst could run finds signals here without violating its FDR."
    best, rest = usable.iloc[0], usable.iloc[1:]
    name, power = names[best.variant], f"{best.delivered_power:.3f}"
    if board.rows.reps.median() < FEWEST_REPS:
        return f"Too few replicates to choose. So far {name} delivers the most power, {power}."

    among = " without being handed the truth" if (table.given != "").any() else ""
    record = (
        f"delivers the most power{among}, {power}. Of {board.cells} cell(s), its FDR is held in "
        f"{best.held}, undecided in {best.undecided} and violated in {best.violated or 'none'}."
    )
    # An undecided FDR may be a violated one that wants more replicates.
    is_clear = not best.violated and best.held > best.undecided
    text = f"Use {name}. It {record}" if is_clear else f"{name} {record}"
    safe = rest[(rest.violated == 0) & (rest.held > rest.undecided)]
    if not is_clear and len(safe):
        text += (
            f" The strongest that mostly holds its FDR and never violates it is "
            f"{names[safe.variant.iloc[0]]}, with {safe.delivered_power.iloc[0]:.3f}."
        )
    gaps = {v: board.delivered[best.variant] - board.delivered[v] for v in rest.variant}
    if close := [names[v] for v, gap in gaps.items() if gap.value <= 2 * gap.error + 1e-12]:
        more = f" and {len(close) - MOST_NAMED} more" if len(close) > MOST_NAMED else ""
        text += f" Not significantly behind {name}: "
        text += f"{', '.join(close[:MOST_NAMED])}{more}."
    return text


def beyond(numbers: Numbers, board: Leaderboard) -> list[str]:
    """What the first leaderboard leaves out, so that no violation hides behind it."""
    manifest, summary = numbers.manifest, numbers.summary
    rows = distinct(numbers.plain(summary[(summary.alpha == board.alpha) & (summary.reps > 0)]))
    listed, notes = {*board.table.variant, board.limit}, []
    if absent := [method_name(manifest, v) for v in rows.variant.unique() if v not in listed]:
        notes.append(f"Not run in all of these cells: {', '.join(absent)}.")
    if more := len(set(rows.cell) - set(board.rows.cell)):
        notes.append(f"{more} more cell(s) have other sets of methods.")
    left_out = rows[~(rows.cell.isin(board.rows.cell) & rows.variant.isin(board.table.variant))]
    counts = (left_out.fdr_verdict == Control.VIOLATED).groupby(left_out.variant, sort=False)
    violators = [
        f"{method_name(manifest, str(variant))} in {flags.sum()} of {len(flags)} cell(s)"
        for variant, flags in counts
        if flags.any()
    ]
    if violators:
        notes.append(f"Outside this board, the FDR is violated by {', '.join(violators)}.")
    elif len(left_out):
        undecided = (left_out.fdr_verdict == Control.UNDECIDED).sum()
        proviso = f", and {undecided} of {len(left_out)} are undecided" if undecided else ""
        notes.append(f"Outside this board, no FDR is violated{proviso}.")
    return notes
