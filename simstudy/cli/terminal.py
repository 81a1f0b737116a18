"""A run's results on an 80-column terminal."""

import shlex
import textwrap
from pathlib import Path

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table

from simstudy.report import findings
from simstudy.report.results import Results
from simstudy.report.tables import KEY, performance_table
from simstudy.report.verdicts import verdicts

WIDTH = 80
MOST_ROWS = 120
METHOD_FAILED = 1


def make_console() -> Console:
    return Console(width=WIDTH, markup=False, highlight=False, emoji=False)


def print_table(console: Console, frame: pd.DataFrame, title: str | None = None) -> None:
    """Names fold onto a second line; numbers never do."""
    table = Table(
        title=title,
        title_justify="left",
        box=box.SIMPLE_HEAD,
        show_edge=False,
        padding=(0, 1, 0, 0),
    )
    for name in frame.columns:
        is_name = name in ("Method", "variable")
        least = None if is_name else max(map(len, "\n".join(frame[name]).split("\n")))
        table.add_column(name, overflow="fold", min_width=least)
    for row in frame.itertuples(index=False):
        table.add_row(*row)
    console.print(table)
    console.print()


def show(results: Results, folder: Path) -> int:
    """Print the results, and return the exit code."""
    console = make_console()
    if len(results.summary) <= MOST_ROWS:
        _print_cells(console, results)
    else:
        overview = findings.overview(results).drop(columns="Largest P(FDP > α)")
        print_table(console, overview.replace(r" cells$", "", regex=True))
    for verdict in verdicts(results):
        console.print(f"{verdict.outcome}. {verdict.claim}.")
    for caveat in findings.caveats(results):
        console.print(caveat)
    print(f"\nTables, figures and report: {folder / 'report.html'}")
    return _print_failures(results, folder)


def _print_cells(console: Console, results: Results) -> None:
    for experiment in results.manifest.experiments:
        text = performance_table(results, experiment).text.drop(columns="Selected")
        text["P(FDP > α)"] = text["P(FDP > α)"].str.split().str[0]
        if "FDR bounds" in text:
            text["FDR"] += text.pop("FDR bounds").map(lambda b: f"\n[{b}]" if b else "")
        text = text.rename(columns={"P(FDP > α)": "P(FDP>α)"})
        for (cell, alpha), rows in text.groupby(["Cell", "α"], sort=False):
            title = f"{experiment.name}: {cell}, α={alpha}"
            print_table(console, rows.drop(columns=["Cell", "α"]), title)
    console.print(KEY)


def _print_failures(results: Results, folder: Path) -> int:
    failures = results.failures
    if failures.empty:
        return 0
    counts = results.summary.groupby("base_method")[["failed", "reps"]].sum()
    hopeless = counts.index[(counts.failed == counts.reps) & (counts.reps > 0)]
    if len(hopeless):
        print(f"Failed every time: {', '.join(hopeless)}")
    first = failures.iloc[0]
    cause = textwrap.shorten(first.message, 300)
    print(
        textwrap.fill(
            f"First failure: {first.base_method}, cell {first.cell}, replicate {first.rep} "
            f"({first.status}): {cause}",
            WIDTH,
        )
    )
    command = ["python", "-m", "simstudy", "replay", str(folder), "--method", first.base_method]
    command += ["--cell", first.cell, "--rep", str(first.rep), "--alpha", str(first.alpha)]
    print(f"Rerun it with:\n  {shlex.join(command)}")
    return METHOD_FAILED if len(hopeless) else 0
