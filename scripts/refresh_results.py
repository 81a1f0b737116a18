"""Regenerate the committed results.

Usage: python scripts/refresh_results.py [STUDY ...] [KEY=VALUE ...]

Each study, or every one in conf/study, runs in results/runs/STUDY. Its store and whole report stay
there, so a second time fits only what is missing. results/STUDY gets its summary, configuration
and page, and any figure or table that the README or the docs show. Last, the tables of results in
those pages are rewritten.
"""

import json
import re
import subprocess
import sys
from pathlib import Path

from simstudy.outputs import publish, staged

ROOT = Path(__file__).resolve().parent.parent
INDEX = "run.json"
ALWAYS_KEPT = ("report.html", "summary.csv")  # the page holds its own figures and tables
MOST_FILES = 40


def kept(root: Path, study: str) -> list[str]:
    pages = [root / "README.md", *root.glob("docs/*.md")]
    text = "".join(page.read_text(encoding="utf-8") for page in pages)
    shown = re.findall(rf"results/{re.escape(study)}/((?:figures|tables)/[\w.-]*\w)", text)
    return sorted({*ALWAYS_KEPT, *shown})


def rounded(table: bytes) -> bytes:
    """To five digits, which is finer than any Monte Carlo error and a third less to commit."""
    long_number = rb"(?<=,)-?\d+\.\d{6,}(e[-+]\d+)?(?=[,\r\n])"
    return re.sub(long_number, lambda found: b"%.5g" % float(found[0]), table)


def refresh(source: Path, target: Path, names: list[str]) -> None:
    """Only the files that the old report lists are replaced or removed."""
    config, old = json.loads((source / INDEX).read_bytes()), []
    if (target / INDEX).exists():
        old = [INDEX, *json.loads((target / INDEX).read_bytes())["files"]]
    for name in names:
        if name not in config["files"]:
            sys.exit(f"the docs show {target / name}, which the report in {source} lacks")
        if name not in old and (target / name).exists():
            sys.exit(f"{target / name} is no part of the old report; move it")
    with staged(target) as scratch:
        for name in names:
            (scratch / name).parent.mkdir(exist_ok=True)
            content = (source / name).read_bytes()
            (scratch / name).write_bytes(rounded(content) if name == "summary.csv" else content)
        (scratch / INDEX).write_text(json.dumps(config | {"files": names}, indent=1) + "\n")
        publish(scratch, target, old)
    for folder in list(target.iterdir()):
        if folder.is_dir() and not any(folder.iterdir()):
            folder.rmdir()


def main(arguments: list[str]) -> None:
    known = sorted(path.stem for path in ROOT.glob("conf/study/*.yaml"))
    words = [word for word in arguments if "=" in word]
    studies = [word for word in arguments if word not in words] or known
    if set(studies) - set(known):
        sys.exit(f"{__doc__}\nThe studies are {', '.join(known)}.")
    if any(word.lstrip("+").startswith(("out=", "share=")) for word in words):
        sys.exit("committed results come from whole runs in results/runs; drop out= and share=")
    if (count := sum(1 + len(kept(ROOT, study)) for study in known)) > MOST_FILES:
        sys.exit(f"that would commit {count} files, past the limit of {MOST_FILES}; show fewer")
    for study in studies:
        command = [sys.executable, "-m", "simstudy", f"+study={study}", *words]
        if code := subprocess.call(command, cwd=ROOT):
            sys.exit(code)
        refresh(ROOT / "results/runs" / study, ROOT / "results" / study, kept(ROOT, study))
    sys.exit(subprocess.call([sys.executable, ROOT / "scripts/result_tables.py"]))


if __name__ == "__main__":
    main(sys.argv[1:])
