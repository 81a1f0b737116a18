"""What a claim is, and judging the baseline method by the fixed rule that each claim states."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from simstudy.measures.aggregate import Curve
from simstudy.measures.measure import Measure
from simstudy.measures.numbers import Numbers, distinct
from simstudy.study.naming import cell_names, estimate_text, method_name

FEWEST_REPS = 50


@dataclass(frozen=True)
class Verdict:
    claim: str
    outcome: str
    evidence: str
    rule: str
    scenario: str = ""


@dataclass(frozen=True)
class Evidence:
    """The summary's rows at the main α, in the claim's scenarios. `name` is the cell's."""

    numbers: Numbers
    rows: pd.DataFrame
    own: pd.DataFrame  # the baseline's

    def others(self, at: pd.Series, measure: str) -> str:
        rows = self.rows
        rivals = rows[(rows.cell == at.cell) & (rows.variant != at.variant) & rows[measure].notna()]
        listed = [
            f"{method_name(self.numbers.manifest, row.variant)} {row[measure]:.3f}"
            for _, row in rivals.iterrows()
        ]
        return f" Others there: {', '.join(listed)}." if listed else ""


@dataclass(frozen=True)
class CurveFigure:
    """A panel for each cell, with a line for each method."""

    points: Curve
    caption: str
    x_title: str
    y_title: str
    diagonal: bool = True
    shared_y: bool = True


@dataclass(frozen=True)
class Claim:
    judge: Callable[[Evidence], Iterator[Verdict]]
    curve: CurveFigure | None = None
    drawn: tuple[Measure, ...] = ()  # against the scenario's sweep
    caption: str = ""  # of that figure
    tabled: tuple[Measure, ...] = ()


def judge_claims(numbers: Numbers, claims: Mapping[str, Claim]) -> list[Verdict]:
    manifest, found = numbers.manifest, []
    at_main_alpha = numbers.plain(numbers.summary[numbers.summary.alpha == manifest.main_alpha])
    for name, claim in claims.items():
        scenarios = [scenario for scenario in manifest.scenarios if name in scenario.claims]
        rows = distinct(at_main_alpha[at_main_alpha.scenario.isin([s.name for s in scenarios])])
        names = {cell: text for s in scenarios for cell, text in cell_names(s).items()}
        rows = rows.assign(name=rows.cell.map(names))
        own = rows[rows.variant == manifest.baseline]
        if len(own) and own.fdr_mcse.notna().all():
            verdicts = claim.judge(Evidence(numbers, rows, own))
            found += [hedged(replace(v, scenario=scenarios[0].name), own) for v in verdicts]
    return found


def hedged(verdict: Verdict, rows: pd.DataFrame) -> Verdict:
    """Wide standard errors would let almost anything pass."""
    too_few = (rows.reps - rows.failed).median() < FEWEST_REPS
    return replace(verdict, outcome="Too few replicates to judge") if too_few else verdict


def outcome(*tests: bool) -> str:
    return "Supported" if all(tests) else "Partly supported" if any(tests) else "Not supported"


def text(row: pd.Series, measure: str) -> str:
    return estimate_text(row[measure], row[f"{measure}_mcse"])


def ends(own: pd.DataFrame, key: str, measure: str) -> tuple[pd.Series, pd.Series] | None:
    """The cells with the least and greatest `key`, if they differ and have the measure."""
    if key not in own or own[key].nunique() < 2 or own[measure].isna().any():
        return None
    ordered = own.sort_values(key)
    return ordered.iloc[0], ordered.iloc[-1]


def fell(first: pd.Series, last: pd.Series, measure: str) -> bool:
    error = np.hypot(first[f"{measure}_mcse"], last[f"{measure}_mcse"])
    return bool(first[measure] - last[measure] > 2 * error)


def change(first: pd.Series, last: pd.Series, measure: str) -> str:
    return "from " + " to ".join(f"{text(row, measure)} at {row['name']}" for row in (first, last))
