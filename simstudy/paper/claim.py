"""What a claim is, and judging the baseline method by the fixed rule that each claim states."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from simstudy.measures.aggregate import Curve
from simstudy.measures.control import MARKS
from simstudy.measures.measure import Measure
from simstudy.measures.numbers import Numbers, distinct
from simstudy.study.manifest import Manifest
from simstudy.study.naming import cell_names, estimate_text, method_name

FEWEST_REPS = 50


@dataclass(frozen=True)
class Verdict:
    """`evidence` is a sentence, and `table` the few numbers behind it, as text."""

    claim: str
    outcome: str
    evidence: str
    rule: str
    scenario: str = ""
    table: pd.DataFrame | None = field(default=None, compare=False)
    source: str = ""  # where the paper says so; it is cited in the paper's study alone


@dataclass(frozen=True)
class Evidence:
    """The summary's rows at the main α, in the claim's scenarios. `name` is the cell's."""

    numbers: Numbers
    rows: pd.DataFrame
    own: pd.DataFrame  # the baseline's

    def table(self, cells: list[pd.Series], measures: list[str]) -> pd.DataFrame:
        """A row for each method, with its `measures` in some of the baseline's cells."""
        columns = {}
        for measure in measures:
            for at in cells:
                label = self.numbers.measures[measure].label
                rows = self.rows[(self.rows.cell == at.cell) & self.rows[measure].notna()]
                texts = {row.variant: marked(row, measure) for _, row in rows.iterrows()}
                columns[f"{label} at {at['name']}" if cells[1:] else label] = texts
        table = pd.DataFrame(columns, dtype=object).fillna("–")
        names = [method_name(self.numbers.manifest, variant) for variant in table.index]
        return table.set_axis(names).rename_axis("Method").reset_index()


@dataclass(frozen=True)
class CurveFigure:
    """A panel for each cell with a line for each method, or with `by_method` the reverse."""

    points: Curve
    caption: str
    x_title: str
    y_title: str
    diagonal: bool = True
    shared_y: bool = True
    by_method: bool = False  # for curves that would hide each other


@dataclass(frozen=True)
class Claim:
    judge: Callable[[Evidence], Iterator[Verdict]]
    curve: CurveFigure | None = None
    drawn: tuple[Measure, ...] = ()  # against the scenario's sweep
    caption: str = ""  # of that figure
    tabled: tuple[Measure, ...] = ()
    zipped: bool = False  # whether its scenarios get a zip plot


def judge_claims(numbers: Numbers, claims: Mapping[str, Claim]) -> list[Verdict]:
    manifest, found = numbers.manifest, []
    at_main_alpha = numbers.plain(numbers.summary[numbers.summary.alpha == manifest.main_alpha])
    for name, claim in claims.items():
        scenarios = [scenario for scenario in manifest.scenarios if name in scenario.claims]
        rows = distinct(at_main_alpha[at_main_alpha.scenario.isin([s.name for s in scenarios])])
        names = {(s.name, cell): text for s in scenarios for cell, text in cell_names(s).items()}
        rows = rows.assign(name=[names[at] for at in zip(rows.scenario, rows.cell, strict=True)])
        own = rows[rows.variant == manifest.baseline]
        if len(own) and own.fdr_mcse.notna().all():
            for verdict in claim.judge(Evidence(numbers, rows, own)):
                place = verdict.scenario or scenarios[0].name
                titled = replace(verdict, claim=_title(manifest, verdict), scenario=place)
                found.append(hedged(titled, own))
    return found


def _title(manifest: Manifest, verdict: Verdict) -> str:
    if not verdict.source:
        return verdict.claim
    subject = method_name(manifest, manifest.baseline)
    return f"{verdict.source if manifest.judges_the_paper else subject}: {verdict.claim}"


def hedged(verdict: Verdict, rows: pd.DataFrame) -> Verdict:
    """Wide standard errors would let almost anything pass."""
    too_few = (rows.reps - rows.failed).median() < FEWEST_REPS
    return replace(verdict, outcome="Too few replicates to judge") if too_few else verdict


def outcome(*tests: bool) -> str:
    return "Supported" if all(tests) else "Partly supported" if any(tests) else "Not supported"


def text(row: pd.Series, measure: str) -> str:
    return estimate_text(row[measure], row[f"{measure}_mcse"])


def marked(row: pd.Series, measure: str) -> str:
    return text(row, measure) + (MARKS.get(row.fdr_verdict, "") if measure == "fdr" else "")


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
