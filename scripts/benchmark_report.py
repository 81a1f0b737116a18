"""Time the report of +scenario=toeplitz, as whole commands, beside any other checkouts.

Usage: python scripts/benchmark_report.py [--keep FOLDER] [CHECKOUT ...]

Each checkout first runs the scenario, which takes about a minute unless FOLDER has its fits.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ROUNDS = 7
REBUILD = "report, rebuilt"


def timed(checkout: Path, folder: Path, *words: str) -> tuple[float, float]:
    """Seconds on the clock and on the processor. Bytecode is cached, as it is once installed."""
    environment = os.environ | {
        "PYTHONPATH": str(checkout),
        "PYTHONPYCACHEPREFIX": str(folder.parent / "bytecode"),
        "PYTHONDONTWRITEBYTECODE": "",
    }
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    command = [sys.executable, "-m", "simstudy", *words]
    subprocess.run(command, cwd=folder.parent, env=environment, check=True, capture_output=True)
    seconds, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    return seconds, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(checkouts: list[Path], home: Path) -> None:
    seconds = defaultdict(list)
    for round_ in range(ROUNDS + 1):  # in turns, so that all meet the same load
        for place, checkout in enumerate(checkouts):
            folder = home / f"run{place}"
            run, report = ("+scenario=toeplitz", f"out={folder.name}"), ("report", folder.name)
            commands = {"the run again": run, REBUILD: report, "report, nothing changed": report}
            for name, words in commands.items():
                if name == REBUILD:
                    (folder / "report.html").unlink()
                pair = timed(checkout, folder, *words)
                if round_:  # the first fills the caches
                    seconds[name, checkout].append(pair)
    for (name, checkout), pairs in sorted(seconds.items()):
        clock, processor = map(statistics.median, zip(*pairs, strict=True))
        print(f"{name}, {checkout}: {clock:.2f} s, and {processor:.2f} s of processor time")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkouts", nargs="*", type=Path)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the fits for another time")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        (home := (args.keep or Path(scratch)).resolve()).mkdir(exist_ok=True)
        measure([ROOT, *(checkout.resolve() for checkout in args.checkouts)], home)
