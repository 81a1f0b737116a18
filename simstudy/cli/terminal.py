"""A run's results on an 80-column terminal."""

import shlex
import textwrap

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table

from simstudy.report import findings
from simstudy.report.results import Results
from simstudy.report.tables import KEY, performance_table

WIDTH = 80
MOST_ROWS = 120
ADDED_PER_TABLE = 3
METHOD_FAILED = 1


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError


def make_console() -> Console:
    return _Console(width=WIDTH, markup=False, highlight=False, emoji=False)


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


def show(results: Results, written: bool = True) -> int:
    """Print the results, and return the exit code."""
    console = make_console()
    if len(results.summary) <= MOST_ROWS:
        _print_cells(console, results)
    else:
        overview = findings.overview(results).drop(columns="Largest P(FDP > α)")
        short = {"FDR held": "held", "violated": "†", "undecided": "?"}
        print_table(
            console,
            overview.rename(columns=short),
            "Cells by their FDR: held, violated (†) or undecided (?)",
        )
    for verdict in results.verdicts:
        console.print(f"{verdict.outcome}. {verdict.claim}.")
    for caveat in findings.caveats(results):
        console.print(caveat)
    if written:
        print(f"\nTables, figures and report: {results.folder / 'report.html'}")
    else:
        print(f"\n{results.folder} is read-only; `merge OUT {results.folder}` reports elsewhere.")
    return _print_failures(results)


def _print_cells(console: Console, results: Results) -> None:
    for scenario in results.manifest.scenarios:
        text = performance_table(results, scenario).text.drop(columns="Selected")
        text["P(FDP > α)"] = text["P(FDP > α)"].str.split().str[0]
        if "FDR bounds" in text:
            text["FDR"] += text.pop("FDR bounds").map(lambda b: f"\n[{b}]" if b else "")
        text = text.rename(columns={"P(FDP > α)": "P(FDP>α)"})
        added = list(text.columns[6:-1])  # they get a table of their own, to fit the width
        for (cell, alpha), rows in text.groupby(["Cell", "α"], sort=False):
            title = f"{scenario.name}: {cell}, α={alpha}"
            print_table(console, rows.drop(columns=["Cell", "α", *added]), title)
            for start in range(0, len(added), ADDED_PER_TABLE):
                print_table(console, rows[["Method", *added[start : start + ADDED_PER_TABLE]]])
    console.print(KEY)


def _print_failures(results: Results) -> int:
    failures = results.failures
    if failures.empty:
        return 0
    if hopeless := results.hopeless():
        print(f"Failed every time: {', '.join(hopeless)}")
    first = failures.iloc[0]
    cause = textwrap.shorten(first.message, 300)
    print(
        textwrap.fill(
            f"First failure: {first.variant}, cell {first.cell}, replicate {first.rep} "
            f"({first.status}): {cause}",
            WIDTH,
        )
    )
    command = ["python", "-m", "simstudy", "replay", str(results.folder), "--method", first.variant]
    command += ["--cell", first.cell, "--rep", str(first.rep), "--alpha", str(first.alpha)]
    print(f"Rerun it with:\n  {shlex.join(command)}")
    return METHOD_FAILED if hopeless else 0
