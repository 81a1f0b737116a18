"""Inside a process that runs a user's code: serve it as it was planned, and note what it reads.

Python processes that the code starts load this file by its path, through `sitecustomize`, perhaps
without simstudy installed. So it imports only the standard library.
"""

import hashlib
import importlib.metadata
import importlib.util
import json
import marshal
import os
import shlex
import site
import sys
import sysconfig
import threading
import time
from contextlib import suppress
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from typing import Any

Source = tuple[str, bytes, bool]  # a module's path and text, and whether it is a package
ABSENT = "absent"
PACKAGE_PREFIX = "package:"
SCRIPTS = (".py", ".r", ".jl", ".m", ".sh", ".stan")
# These read source to show it, or list folders to find modules. Neither shapes a result.
BYSTANDERS = ("linecache", "importlib.metadata", "importlib_metadata")
_OWN_PACKAGE = Path(__file__).resolve().parents[2]
_NOT_THE_USERS = tuple(
    f"{Path(folder).resolve()}{os.sep}"
    for folder in (
        *("/proc", "/sys", "/dev", "/etc", "/run", "/usr/lib", "/usr/share"),
        sysconfig.get_path("stdlib"),
        *(folder for folder in site.getsitepackages() if folder != sys.prefix),
        *(f"{_OWN_PACKAGE}{inside}" for inside in ("", "/../conf/method", "/../conf/parts.yaml")),
    )
)


def is_users(path: str) -> bool:
    """Whether a file is neither installed software nor the operating system's."""
    parts = set(Path(path).parts)
    installed = parts & {"site-packages", "dist-packages", "__pycache__"}
    return not (installed or f"{Path(path).resolve()}{os.sep}".startswith(_NOT_THE_USERS))


def state_of(path: str) -> str:
    """A digest of a file's content or a folder's names, or an installed package's version."""
    if path.startswith(PACKAGE_PREFIX):
        names = _distributions().get(path.removeprefix(PACKAGE_PREFIX), [])
        return " ".join(sorted({importlib.metadata.version(name) for name in names}))
    try:
        if Path(path).is_dir():
            names = sorted(item.name for item in Path(path).iterdir())
            return text_digest(ascii([n for n in names if not n.startswith((".", "__"))]).encode())
        if not Path(path).is_file():  # opening a pipe would drain it
            return ABSENT
        status = Path(path).stat()
        return _file_digest(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    except (OSError, ValueError):
        return ABSENT


def text_digest(text: bytes) -> str:
    return hashlib.sha256(text).hexdigest()[:32]


@cache
def _file_digest(path: str, *stamp: int) -> str:
    digest = hashlib.sha256()
    with Path(path).open("rb") as file:
        while block := file.read(2**20):
            digest.update(block)
    return digest.hexdigest()[:32]


_distributions = cache(lambda: importlib.metadata.packages_distributions())


class _TextLoader(SourceFileLoader):
    """Compiles the given text: never the file, which may have changed, nor its cached bytecode."""

    def __init__(self, name: str, path: str, text: bytes) -> None:
        super().__init__(name, path)
        self._text = text

    def get_code(self, fullname: str) -> Any:
        return compile(self._text, self.path, "exec", dont_inherit=True)


class Finder:
    """Imports the modules in `sources` from there, and the user's others afresh into it."""

    def __init__(self, sources: dict[str, Source], journal: "Journal | None" = None) -> None:
        self.sources, self.journal = sources, journal

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in self.sources:
            if name.partition(".")[0] in sys.stdlib_module_names:
                return None
            spec = PathFinder.find_spec(name, path)
            if not (spec and spec.origin):
                return None
            if not (spec.origin.endswith(".py") and is_users(spec.origin)):
                if self.journal and path is None and is_users(_importer()):
                    self.journal.note("code", PACKAGE_PREFIX + name)
                return None
            text = Path(spec.origin).read_bytes()
            self.sources[name] = (spec.origin, text, spec.submodule_search_locations is not None)
        origin, text, _ = self.sources[name]
        loader = _TextLoader(name, origin, text)
        return importlib.util.spec_from_file_location(name, origin, loader=loader)


def _importer() -> str:
    """The file whose code asked for the import that is under way."""
    frame = sys._getframe(2)
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("importlib"):
        frame = frame.f_back
    return frame.f_code.co_filename


class Journal:
    """Appends a line of JSON for each use of a user's file: its kind, path, state and time.

    The kinds are `code` (imported, so read only once), `read`, `maybe` (it may be an output),
    `write` and `program` (one that Python cannot see into was started).
    """

    def __init__(self, path: Path, written: Path) -> None:
        self._paths, self._busy = (path, written), threading.local()

    def note(self, kind: str, path: str = "") -> None:
        was_busy, self._busy.flag = getattr(self._busy, "flag", False), True
        try:
            state, changed = "", time.time_ns() if kind == "program" else 0
            if kind in ("code", "read", "maybe"):
                state = state_of(path)
                with suppress(OSError, ValueError):
                    changed = Path(path).stat().st_ctime_ns
            with self._paths[kind == "write"].open("ab", buffering=0) as file:
                file.write(json.dumps([kind, path, state, changed]).encode() + b"\n")
        finally:
            self._busy.flag = was_busy

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _EVENTS or getattr(self._busy, "flag", False):
            return
        self._busy.flag = True
        try:
            with suppress(ValueError, TypeError):  # the call that follows will complain
                for kind, name in _EVENTS[event](*arguments):
                    if kind == "program":
                        self.note(kind)
                    elif not isinstance(name, int) and (used := _used(kind, os.fsdecode(name))):
                        self.note(*used)
        finally:
            self._busy.flag = False


def _used(kind: str, name: str) -> tuple[str, str] | None:
    path = os.path.normpath(Path(name).absolute())
    if path.endswith(".pyc") and kind == "read":
        path = importlib.util.source_from_cache(path)
    if not is_users(path):
        return None
    modules, frame = [], sys._getframe(2)
    while frame.f_back:
        modules.append(str(frame.f_globals.get("__name__")))
        if frame.f_code.co_name in ("_fill_cache", "rmtree"):  # listings that read nothing
            return None
        frame = frame.f_back
    if any(module.startswith(BYSTANDERS) for module in modules):
        return None
    return ("code" if kind == "read" and path.endswith(".py") else kind), path


def _opened(path: Any, mode: Any, flags: int) -> list[tuple[str, Any]]:
    if flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
        return [("write", path)]
    if isinstance(path, int) or Path(os.fsdecode(path)).is_dir():
        return []
    return [("maybe" if flags & os.O_RDWR else "read", path)]


def _started(command: Any) -> list[tuple[str, Any]]:
    """Another program's reads cannot be seen, but the files on its command line can."""
    given = [command] if isinstance(command, str | bytes | os.PathLike) else command
    words = list(map(os.fsdecode, given))
    found: list[tuple[str, Any]] = [] if words[:1] == [sys.executable] else [("program", "")]
    for word in list(words):
        with suppress(ValueError):
            words += shlex.split(word)
    for word in dict.fromkeys(word.rpartition("=")[2] for word in words):
        with suppress(OSError):
            if Path(word).is_file():
                found.append(("read" if word.lower().endswith(SCRIPTS) else "maybe", word))
    return found


_EVENTS: dict[str, Any] = {
    "open": _opened,
    "os.listdir": lambda path: [("maybe", "." if path is None else path)],
    "os.scandir": lambda path: [("maybe", "." if path is None else path)],
    "os.rename": lambda source, target, *_: [("write", target)],
    "os.mkdir": lambda path, *_: [] if Path(os.fsdecode(path)).exists() else [("write", path)],
    "sqlite3.connect": lambda path: [("maybe", path)],
    "ctypes.dlopen": lambda path: [("code", path)] if os.sep in str(path) else [],
    "os.system": _started,
    "subprocess.Popen": lambda program, arguments, *_: _started(arguments),
}


def start(folder: str) -> None:
    """`folder` is this worker's: it holds the planned sources, and gets the journal."""
    home = Path(folder)
    sources = marshal.loads((home / "sources").read_bytes())
    journal = Journal(home / "journal", home.parent / "written")
    sys.meta_path.insert(0, Finder(sources, journal))
    sys.addaudithook(journal.audit)
