"""Inside a process that runs a user's code: serve it as it was planned, and note what it reads.

Python processes that the code starts load this file by its path, through `sitecustomize`, perhaps
without simstudy installed. So it imports only the standard library.
"""

import fnmatch
import glob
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
from urllib.parse import unquote, urlsplit

Source = tuple[str, bytes, bool]  # a module's path and text, and whether it is a package
ABSENT = "absent"
# An input is a path, or one of these before a name, pattern or path.
PACKAGE_PREFIX, VARIABLE, PATTERN, MADE = PREFIXES = ("package:", "env:", "glob:", "made:")
# These say where a fit runs, not what it computes.
PLACE_VARIABLES = ("*_THREADS", "PYTHON*", "SIMSTUDY_*", "SLURM_*", "PBS_*", "TMP*", "HOME", "USER")
SCRIPTS = (".py", ".r", ".jl", ".m", ".sh", ".stan")
# These read source to show it, or list folders to find modules. Neither shapes a result.
BYSTANDERS = ("linecache", "importlib.metadata", "importlib_metadata")
GO_BETWEENS = ("importlib", "os", "genericpath", "pathlib", "collections", "_collections_abc")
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
    roots = _NOT_THE_USERS + _install_folders(*sys.path)
    return not (installed or f"{Path(path).resolve()}{os.sep}".startswith(roots))


@cache
def _install_folders(*entries: str) -> tuple[str, ...]:
    """Such as `pip install --target` makes."""
    folders = (Path(entry).resolve() for entry in entries)
    apart = (folder for folder in folders if not Path.cwd().is_relative_to(folder))
    return tuple(f"{folder}{os.sep}" for folder in apart if _holds_distributions(folder))


@cache
def _holds_distributions(folder: Path) -> bool:
    return folder.is_dir() and any(item.suffix == ".dist-info" for item in folder.iterdir())


def state_of(path: str) -> str:
    """A package's version, or a digest of any other input."""
    path = path.removeprefix(MADE)
    if path.startswith(VARIABLE):
        return text_digest(ascii(os.environ.get(path.removeprefix(VARIABLE))).encode())
    if path.startswith(PATTERN):
        found = glob.glob(path.removeprefix(PATTERN), recursive=True)  # noqa: PTH207
        return text_digest(ascii(sorted(Path(name).name for name in found)).encode())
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
        if self.journal and name == "numba.core.caching":
            return _without_users_caches(PathFinder.find_spec(name, path))
        if name not in self.sources:
            if name.partition(".")[0] in sys.stdlib_module_names:
                return None
            spec = PathFinder.find_spec(name, path)
            if not (spec and spec.origin):
                return None
            if not (spec.origin.endswith(".py") and is_users(spec.origin)):
                if self.journal and path is None and _asked_by_user():
                    self.journal.note("code", PACKAGE_PREFIX + name)
                return None
            text = Path(spec.origin).read_bytes()
            self.sources[name] = (spec.origin, text, spec.submodule_search_locations is not None)
        origin, text, _ = self.sources[name]
        loader = _TextLoader(name, origin, text)
        return importlib.util.spec_from_file_location(name, origin, loader=loader)


def _without_users_caches(spec: Any) -> Any:
    """numba trusts a file's date, so it would mix the code on disk with the planned code."""

    def skipping(original: Any) -> Any:
        return lambda cache, *rest: (
            None if is_users(cache._py_func.__code__.co_filename) else original(cache, *rest)
        )

    def execute(module: Any, plainly: Any = spec.loader.exec_module) -> None:
        plainly(module)
        for name in ("load_overload", "save_overload"):
            setattr(module.Cache, name, skipping(getattr(module.Cache, name)))

    spec.loader.exec_module = execute
    return spec


def _asked_by_user() -> bool:
    """Whether the user's own code, and no library's, called for what is being done."""
    frame, between = sys._getframe(), (*GO_BETWEENS, __name__)
    while frame.f_back and (name := str(frame.f_globals.get("__name__"))):
        if name not in between and name.partition(".")[0] not in between:
            break
        frame = frame.f_back
    path = frame.f_code.co_filename
    return not path.startswith("<frozen") and _is_users_code(path)


_is_users_code = cache(is_users)


class Journal:
    """Appends a line of JSON for each use of a user's file: its kind, path, state and time.

    The kinds are `code` (it cannot change under a running process), `read`, `maybe` (it may be an
    output), `write` and `program` (one that Python cannot see into was started).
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

    def follow_lookups(self) -> None:
        """No audit event tells of a variable that is read, or of a file that is not found."""
        get_variable, stat = type(os.environ).__getitem__, os.stat

        def noted_variable(environment: Any, name: Any) -> Any:
            self.audit("variable", (name,))
            return get_variable(environment, name)

        def noted_stat(path: Any, **options: Any) -> os.stat_result:
            try:
                return stat(path, **options)
            except FileNotFoundError:
                self.audit("missing", (path,))
                raise

        type(os.environ).__getitem__ = noted_variable  # type: ignore[method-assign]
        os.stat = noted_stat
        for group in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
            group.update([noted_stat] if stat in group else [])

    def audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _EVENTS or getattr(self._busy, "flag", False):
            return
        self._busy.flag = True
        try:
            with suppress(ValueError, TypeError):  # the call that follows will complain
                for kind, name in _EVENTS[event](*arguments):
                    if kind == "program":
                        self.note(kind)
                    elif kind == VARIABLE:
                        self.note("code", VARIABLE + name)
                    elif not isinstance(name, int) and (used := _used(kind, os.fsdecode(name))):
                        self.note(*used)
        finally:
            self._busy.flag = False


def _listed(path: Any) -> list[tuple[str, Any]]:
    """A listing for a pattern is followed by what matches, so other files can come and go."""
    caller = sys._getframe(2)
    is_for_a_pattern = (
        caller.f_globals.get("__name__") == "glob" or caller.f_code.co_name == "_scandir"
    )
    return [] if is_for_a_pattern else [("maybe", "." if path is None else path)]


def _variable(key: Any) -> list[tuple[str, Any]]:
    name = os.fsdecode(key)
    is_setting = _asked_by_user() and not any(fnmatch.fnmatch(name, p) for p in PLACE_VARIABLES)
    return [(VARIABLE, name)] if is_setting else []


def _missing(path: Any) -> list[tuple[str, Any]]:
    """Without a suffix it is a folder or a marker, and holds no data."""
    return [("maybe", path)] if _asked_by_user() and Path(os.fsdecode(path)).suffix else []


def _database(name: Any) -> list[tuple[str, Any]]:
    path = os.fsdecode(name)
    return [("maybe", unquote(urlsplit(path).path) if path.startswith("file:") else path)]


def _used(kind: str, name: str) -> tuple[str, str] | None:
    path = os.path.normpath(Path(name).absolute())
    if path.endswith(".pyc") and kind == "read":
        path = importlib.util.source_from_cache(path)
    if not is_users(path):
        return None
    modules, frame = [], sys._getframe(2)
    while frame.f_back:
        modules.append(str(frame.f_globals.get("__name__")))
        if frame.f_code.co_name in (
            "_fill_cache",
            "_holds_distributions",
            "rmtree",
        ):  # listings that read nothing
            return None
        frame = frame.f_back
    if any(module.startswith(BYSTANDERS) for module in modules):
        return None
    if kind == PATTERN:
        return "maybe", PATTERN + path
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
    "variable": _variable,
    "missing": _missing,
    "os.listdir": _listed,
    "os.scandir": _listed,
    "glob.glob/2": lambda pattern, _, root, *rest: [
        (PATTERN, Path(root or "", os.fsdecode(pattern)))
    ],
    "pathlib.Path.glob": lambda folder, pattern: [(PATTERN, folder / pattern)],
    "pathlib.Path.rglob": lambda folder, pattern: [(PATTERN, folder / "**" / pattern)],
    "os.rename": lambda source, target, *_: [("write", target)],
    "os.mkdir": lambda path, *_: [] if Path(os.fsdecode(path)).exists() else [("write", path)],
    "sqlite3.connect": _database,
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
    journal.follow_lookups()
