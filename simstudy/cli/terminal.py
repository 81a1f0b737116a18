"""Printing a run's results, and the exit code that they call for."""

import shlex
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING

from simstudy.report.folder.saved import WIDTH, Screen

if TYPE_CHECKING:
    from simstudy.report.results import Results

METHOD_FAILED = 1


def show(results: "Results", written: bool = True) -> int:
    from simstudy.report.documents.terminal import screen

    return show_screen(screen(results), results.folder, written)


def show_screen(screen: Screen, folder: Path, written: bool = True) -> int:
    print(screen.text)
    if written:
        print(f"Tables, figures and report: {folder / 'report.html'}")
    else:
        print(f"{folder} is read-only; `merge OUT {folder}` reports elsewhere.")
    if screen.hopeless:
        print(f"Failed every time: {', '.join(screen.hopeless)}")
    if screen.failure:
        print(textwrap.fill(screen.failure, WIDTH))
        command = ["python", "-m", "simstudy", "replay", str(folder), *screen.replay]
        print(f"Rerun it with:\n  {shlex.join(command)}")
    return METHOD_FAILED if screen.hopeless else 0
