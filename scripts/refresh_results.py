"""Refresh the committed results. Usage: python scripts/refresh_results.py STUDY [KEY=VALUE ...]

The study runs in results/runs/STUDY, where its store stays. Its report then replaces results/STUDY.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from simstudy.outputs import publish, staged

ROOT = Path(__file__).resolve().parent.parent


def listed(folder: Path) -> list[str]:
    index = folder / "run.json"
    return [index.name, *json.loads(index.read_bytes())["files"]] if index.exists() else []


def refresh(source: Path, target: Path) -> None:
    """Only the files that the old report lists are replaced or removed."""
    old, new = listed(target), listed(source)
    if foreign := [name for name in new if name not in old and (target / name).exists()]:
        sys.exit(f"{target / foreign[0]} is no part of the old report; move it")
    with staged(target) as scratch:
        for name in new:
            (scratch / name).parent.mkdir(exist_ok=True)
            shutil.copyfile(source / name, scratch / name)
        publish(scratch, target, old)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    study, *words = sys.argv[1:]
    if code := subprocess.call(
        [sys.executable, "-m", "simstudy", f"+study={study}", *words], cwd=ROOT
    ):
        sys.exit(code)
    refresh(ROOT / "results" / "runs" / study, ROOT / "results" / study)
