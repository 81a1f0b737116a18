"""Which files are the user's, and the state in which each input is."""

import hashlib
import importlib.metadata
import os
import re
import site
import sys
import sysconfig
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path

from simstudy.home import CONF, PACKAGE

Stamp = tuple[int, int, int]  # a file's size and times
ABSENT = "absent"
# These open files through Python. Any other package may not.
SEEN = ("simstudy", "numpy", "scipy", "sklearn", "pandas", "numba", "llvmlite", "joblib")
SCRIPTS = (".py", ".r", ".jl", ".m", ".sh", ".stan")
# Logs, documents and leftovers, which come and go beside any study.
NEVER_READ = re.compile(
    r".*\.(log|err|Rout|[oe]\d+(\.\d+)?|pdf|svg|html|tex|md|docx|ipynb|sw.|Rhistory|DS_Store)"
    r"|(slurm-.*|nohup)\.out|.*~"
)
A_RUNS_OWN = re.compile(
    r"results\.sqlite.*|(run|report)\.(json|html|lock|pid)|(summary|replicates)\.csv"
    r"|figures|tables|\.screen\.json"
)
INSTALLED = re.compile(r"(?:^|[/\\])(?:site-packages|dist-packages|__pycache__)(?:[/\\]|$)")
BUNDLE_MARK = b"simstudy bundle"  # the comment, and so the last bytes, of an archive of ours
# A folder that holds one of these is a run's, or an environment.
SET_APART = {"results.sqlite", "run.lock", "run.pid", "pyvenv.cfg", "conda-meta"}
_NOT_THE_USERS: tuple[str | Path, ...] = (
    *("/proc", "/sys", sysconfig.get_path("stdlib")),
    *(folder for folder in site.getsitepackages() if folder != sys.prefix),
    *(PACKAGE, CONF / "method", CONF / "parts.yaml"),
)


def is_users(path: str) -> bool:
    """Whether a file is neither installed software nor the kernel's."""
    if INSTALLED.search(path):
        return False
    places = _installed(*sys.path)  # asked of every loaded module, so links are followed last
    is_plainly_installed = ".." not in path and path.startswith(places)
    return not (is_plainly_installed or f"{Path(path).resolve()}{os.sep}".startswith(places))


@cache
def _installed(*entries: str) -> tuple[str, ...]:
    """With what pip lists as its own in a folder on the path, as after `install --target`."""
    places = set(map(Path, _NOT_THE_USERS))
    for folder in {Path(entry).resolve() for entry in entries} - places:
        for record in folder.glob("*.dist-info/RECORD"):
            tops = set(re.findall(r"^\w[^/,]*", record.read_text("utf-8"), re.MULTILINE))
            places |= {folder / top for top in tops}
    return tuple(f"{place.resolve()}{os.sep}" for place in places)


def text_digest(text: bytes) -> str:
    return hashlib.sha256(text).hexdigest()[:32]


def _stamp(status: os.stat_result) -> Stamp:
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def file_state(path: str | Path) -> str:
    with suppress(OSError, ValueError):
        if Path(path).is_file():  # opening a pipe would drain it
            return _file_digest(os.fspath(Path(path).absolute()), _stamp(Path(path).stat()))
    return ABSENT


@cache
def _file_digest(path: str, stamp: Stamp) -> str:
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


_distributions = cache(importlib.metadata.packages_distributions)


def distribution_versions(name: str) -> dict[str, str]:
    """Of those that provide a top-level module."""
    if name in SEEN[1:]:  # whose names are known, which spares reading every package's list
        with suppress(importlib.metadata.PackageNotFoundError):
            known = "scikit-learn" if name == "sklearn" else name
            return {known: importlib.metadata.version(known)}
    return {k: importlib.metadata.version(k) for k in _distributions().get(name, [])}


def package_state(name: str) -> str:
    """Its version; but for those in SEEN its files too, which `pip install .` can change alone."""
    versions = sorted(distribution_versions(name).values())
    spec = None if name in SEEN else PathFinder.find_spec(name)
    places = list(spec.submodule_search_locations or [spec.origin or ""]) if spec else []
    files = [file for place in map(Path, places) for file in (place, *sorted(place.rglob("*.py")))]
    return text_digest(ascii([versions, *map(file_state, files)]).encode())


def quoted(text: str) -> list[str]:
    return re.findall(r"""(?<=["'])[^"'\n]+(?=["'])""", text)


def existing(texts: Iterable[str]) -> list[str]:
    """Those that name a file, or a folder that is not everything's: home, say, or one above us."""
    paths, broad = set(), {Path.cwd(), *Path.cwd().parents, Path(tempfile.gettempdir()).resolve()}
    for text in set(texts) - {"", "~", "~/"}:
        with suppress(OSError, ValueError, RuntimeError):  # most name nothing
            path = Path(os.path.normpath(Path(text).expanduser().absolute()))
            if path.is_file() or (path.is_dir() and path.resolve() not in broad):
                paths.add(str(path))
    return sorted(filter(is_users, paths))


def _is_never_read(entry: os.DirEntry[str]) -> bool:
    if entry.name.lower().endswith(".zip"):
        with suppress(OSError), Path(entry).open("rb") as file:
            file.seek(-len(BUNDLE_MARK), os.SEEK_END)
            return file.read() == BUNDLE_MARK
    return bool(NEVER_READ.fullmatch(entry.name))


def files_under(root: Path) -> Iterator[tuple[str, Stamp]]:
    """Each file there that a fit might read."""
    if root.is_file() and not NEVER_READ.fullmatch(root.name):
        yield str(root), _stamp(root.stat())
    logs = set()  # as in `> out.txt`
    with suppress(OSError):
        logs = {(status.st_dev, status.st_ino) for status in map(os.fstat, (1, 2))}
    folders = [str(root)]
    seen: set[str] = set()
    for folder in folders:  # which grows
        with suppress(OSError):
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
            is_apart = not SET_APART.isdisjoint(entry.name for entry in entries)
            if (is_apart and seen) or (real := os.path.realpath(folder)) in seen:
                continue
            seen.add(real)
            for entry in entries:
                if is_apart and A_RUNS_OWN.fullmatch(entry.name):
                    continue
                if entry.is_dir() and entry.name[0] != "." and is_users(entry.path):
                    folders.append(entry.path)
                elif entry.is_file() and not _is_never_read(entry):
                    with suppress(OSError):
                        if ((status := entry.stat()).st_dev, status.st_ino) not in logs:
                            yield entry.path, _stamp(status)
