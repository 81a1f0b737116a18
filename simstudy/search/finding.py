"""What a challenge found."""

import html
import textwrap
from dataclasses import dataclass
from typing import Any

import pandas as pd

from simstudy.report.folder.saved import WIDTH
from simstudy.report.results import Results
from simstudy.scenarios.keys import KEYS
from simstudy.scenarios.parts import own_parts
from simstudy.study.naming import estimate_text, settings_text
from simstudy.wording import counted

Values = dict[str, Any]  # a cell's keys


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Challenge(Results):
    """The results of the worst few cells, on replicates that the search did not see.

    measure   What the search went by.
    worst     The keys of the cell that it ranked worst, as `run` and `simulate` take them.
    command   It gives that cell's figures again.
    searched  The search's own summary, with a row for every cell. Its worst figures are biased.
    skipped   For each point of the ranges that could not be drawn, the reason.
    first_failure  The message of the first fit that failed in the search, if one did.
    """

    measure: str
    worst: Values
    command: str
    searched: pd.DataFrame
    skipped: list[str]
    first_failure: str

    def __repr__(self) -> str:
        manifest, measure = self.manifest, self.measures[self.measure]
        rows = self.plain(self.rows(scenario := manifest.scenarios[0], manifest.main_alpha))
        lines = [f"{rows.method.iloc[0]} at α = {manifest.main_alpha:g}. {manifest.description}"]
        for cell, (_, row) in zip(scenario.cells, rows.iterrows(), strict=True):
            figure = estimate_text(row[self.measure], row[f"{self.measure}_mcse"], measure.digits)
            verdict = f", {row.fdr_verdict}" * (self.measure == "fdr")
            failed = f"; {row.failed} failed" * bool(row.failed)
            keys = settings_text(to_type(cell.values), symbols=False)
            lines.append(
                f"{measure.label} {figure}{verdict}, in {row.reps} replicates{failed}: {keys}"
            )
        notes = []
        if len(failing := self.searched[self.searched.failed > 0]):
            notes.append(
                f"Fits failed in {counted(len(failing), 'cell')} of the search, which the figures "
                f"leave out. The first message: {self.first_failure}"
            )
        if self.skipped:
            notes.append(
                f"Skipped {counted(len(self.skipped), 'point')}, as where {self.skipped[0]}."
            )
        paragraphs = [textwrap.fill(text, WIDTH, subsequent_indent="  ") for text in lines + notes]
        return "\n\n".join([*paragraphs, f"The first cell, again:\n  {self.command}"])

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"


def to_type(cell: Values) -> Values:
    """Without the keys that are at their defaults. A user's part may have other defaults."""
    is_needed = {"design", *(cell if own_parts(cell) else ())} - {"error_cov_factor"}
    return {
        k: v for k, v in cell.items() if k in is_needed or k not in KEYS or v != KEYS[k].default
    }
