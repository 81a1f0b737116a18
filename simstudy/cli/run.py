"""`simstudy key=value ...`: plan a study, run what is missing, and report."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import yaml

from simstudy.cli.arguments import Parser
from simstudy.cli.help import help_text
from simstudy.study.library import Library

if TYPE_CHECKING:
    from simstudy.study.plan import Plan

LOG_EVERY_SECONDS = 30


def main(arguments: list[str]) -> int:
    parser = Parser("simstudy", add_help=False)
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("-h", "--help", action="store_true")
    parser.add_argument("-m", "--multirun", action="store_true")  # commas sweep with or without
    parser.add_argument("-cd", "--config-dir", type=Path)
    parser.add_argument("--cfg", action="store_true")
    args = parser.parse_intermixed_args(arguments)
    if args.help or not args.overrides:
        print(help_text(Library(args.config_dir)), end="")
        return 0

    from simstudy.study.plan import make_plan

    words = [word for word in args.overrides if not (args.cfg and word == "job")]  # as in Hydra
    plan = make_plan(words, args.config_dir)
    if args.cfg:
        print(_describe(plan), end="")
        return 0
    return _run(plan)


def _run(plan: "Plan") -> int:
    from simstudy.study.runner import check_cells, find_pending, run
    from simstudy.study.store import FILE_NAME, open_store

    resuming = (plan.out / FILE_NAME).exists()
    if not resuming:
        check_cells(plan, plan.manifest.cells)  # before anything is written
    with open_store(plan.out, write=True) as store:
        pending = find_pending(plan, store)
        if resuming:
            check_cells(plan, [work.cell for work in pending])
        store.add_run(plan.manifest)
        fits, stored = sum(work.fits for work in pending), store.size()
        kept = f"; the store holds {stored:,}" if stored else ""
        print(f"{fits:,} fits to run in {len(pending)} cell(s){kept}.", file=sys.stderr)
        if fits:
            with _progress(fits) as advance:
                run(plan, store, pending, advance)

        from simstudy.cli.terminal import show
        from simstudy.report.build import write_report

        return show(write_report(plan.out, store, plan.manifest, reuse=True), plan.out)


@contextmanager
def _progress(total: int) -> Iterator[Callable[[int], None]]:
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    columns = (
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        "elapsed,",
        progress.TimeRemainingColumn(),
        "left",
    )
    with progress.Progress(*columns, console=console, refresh_per_second=2) as bar:
        task, logged = bar.add_task("", total=total), time.monotonic()

        def advance(count: int) -> None:
            nonlocal logged
            bar.advance(task, count)
            # A log file cannot show a live bar.
            if not console.is_terminal and time.monotonic() - logged > LOG_EVERY_SECONDS:
                console.print(bar.get_renderable())
                logged = time.monotonic()

        yield advance


def _describe(plan: "Plan") -> str:
    manifest = plan.manifest
    scenarios = {}
    for experiment in manifest.experiments:
        axes, cells = experiment.axes, [cell.values for cell in experiment.cells]
        scenarios[experiment.name] = experiment.fixed | {
            "reps": experiment.reps,
            "methods": list(experiment.methods),
            "cells": [{key: cell[key] for key in axes if key in cell} for cell in cells],
        }
    methods = {
        label: {"_target_": spec.target, **spec.settings}
        for label, spec in manifest.methods.items()
    }
    content = asdict(plan.options) | {"scenarios": scenarios, "method": methods}
    return str(yaml.safe_dump(content, sort_keys=False, allow_unicode=True))
