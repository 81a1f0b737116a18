"""Inside a worker that runs a user's code: noting what it reads and writes.

Python's audit events tell of the files that Python opens. What another program or compiled code
opens cannot be seen, so the journal only notes that one was used.
"""

import importlib.util
import json
import os
import re
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from importlib.machinery import PathFinder
from pathlib import Path
from types import FrameType
from typing import Any

from simstudy.methods.r import function as r
from simstudy.study.code.files import SCRIPTS, SEEN, existing, is_users, quoted
from simstudy.study.code.inputs import PACKAGE_PREFIX, VARIABLE, matches, state_of

# These say where a fit runs, not what it computes.
PLACE_VARIABLES = ("*_THREADS", "PYTHON*", "SIMSTUDY_*", "SLURM_*", "PBS_*", "TMP*", "HOME", "USER")
# These read source to show it, or list folders to find modules. Neither shapes a result.
BYSTANDERS = ("linecache", "importlib.metadata", "importlib_metadata", "_fill_cache", "rmtree")
GO_BETWEENS = ("importlib", "os", "genericpath", "pathlib", "collections", "ctypes")
PROGRAMS = ("os.system", "subprocess.Popen", "os.posix_spawn", "os.exec", "os.spawn")
CLOCK_TICK_NS = 20_000_000  # file times lag the clock by up to a tick


def _callers() -> Iterator[tuple[str, FrameType]]:
    """From the innermost outside this module, each with its module's name."""
    frame: FrameType | None = sys._getframe()
    while frame := frame and frame.f_back:
        if (module := str(frame.f_globals.get("__name__"))) != __name__:
            yield module, frame


def _asked_by_user() -> bool:
    """Whether the user's own code, and no library's, called for what is being done."""
    frames = (f for module, f in _callers() if module.partition(".")[0] not in GO_BETWEENS)
    path = next(frames).f_code.co_filename
    return not path.startswith("<frozen") and is_users(path)


def _is_incidental() -> bool:
    """Whether a bystander is at work, or a package in `SEEN` is setting itself up."""
    return any(
        module.startswith(BYSTANDERS)
        or frame.f_code.co_name in BYSTANDERS
        or (frame.f_code.co_name == "<module>" and module.partition(".")[0] in SEEN)
        for module, frame in _callers()
    )


class Journal:
    """Appends a line of JSON for each event: its kind, and a name with its state and time.

    The kinds are `code` (it cannot change under a running process), `read`, `maybe` (it may be an
    output), `write`, `folder` (it was listed or named), `compiled` and `program`.
    """

    def __init__(self, folder: Path) -> None:
        self._folder, self._busy = folder, threading.local()

    def start(self) -> None:
        """No audit event tells of a variable that is read, or of a file that is not found."""
        get_variable, stat = type(os.environ).__getitem__, os.stat

        def noted_variable(environment: Any, name: Any) -> Any:
            self._audit("variable", (name,))
            return get_variable(environment, name)

        def noted_stat(path: Any, **options: Any) -> os.stat_result:
            try:
                return stat(path, **options)
            except FileNotFoundError:
                self._audit("missing", (path,))
                raise

        type(os.environ).__getitem__ = noted_variable  # type: ignore[method-assign]
        os.stat = noted_stat
        for group in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks):
            group.update([noted_stat] if stat in group else [])
        sys.meta_path.insert(0, self)
        sys.addaudithook(self._audit)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> None:
        """Finds nothing. The audit event misses `importlib.import_module`."""
        self._audit("module", (name, path))

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _EVENTS or getattr(self._busy, "flag", False):
            return
        self._busy.flag = True
        try:
            with suppress(ValueError, TypeError, PermissionError):  # the call will complain
                if not _is_incidental():
                    for kind, name in _EVENTS[event](*arguments):
                        self._note(kind, name)
        finally:
            self._busy.flag = False

    def _note(self, kind: str, name: str) -> None:
        state, changed = "", time.time_ns() - CLOCK_TICK_NS if kind == "program" else 0
        if kind in ("code", "read", "maybe"):
            state = state_of(name)
            with suppress(OSError):
                changed = Path(name).stat().st_ctime_ns
        if kind == "program" and "numba" in sys.modules:  # whose cache misses an edit elsewhere
            os.environ["NUMBA_CACHE_DIR"] = str(self._folder)
        journal = self._folder.parent / "written" if kind == "write" else self._folder / "journal"
        with journal.open("ab", buffering=0) as file:
            file.write(json.dumps([kind, name, state, changed]).encode() + b"\n")


Events = list[tuple[str, str]]


def _file(kind: str, name: Any) -> Events:
    path = os.path.normpath(Path(os.fsdecode(name)).absolute())
    if path.endswith(".pyc") and kind == "read":
        path = importlib.util.source_from_cache(path)
    kind = "code" if kind == "read" and path.endswith(".py") else kind
    return [(kind, path)] if is_users(path) else []


def _opened(path: Any, mode: Any, flags: int) -> Events:
    if Path(os.fsdecode(path)).is_dir():  # as tempfile opens one
        return []
    if flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
        return _file("write", path)
    return _file("maybe" if flags & os.O_RDWR else "read", path)


def _variable(key: Any) -> Events:
    return _setting(os.fsdecode(key)) if _asked_by_user() else []


def _setting(name: str) -> Events:
    return [] if matches(name, PLACE_VARIABLES) else [("code", VARIABLE + name)]


def _missing(path: Any) -> Events:
    """Without a suffix it is a folder or a marker, and holds no data."""
    return _file("maybe", path) if Path(path).suffix and _asked_by_user() else []


def _module(name: str, path: Any) -> Events:
    top = name.partition(".")[0]
    if ".popen_" in name and not name.endswith("_fork"):  # multiprocessing and joblib start one
        return [("program", "")]
    if name == "scipy.io":  # which has compiled readers
        return [("compiled", "")]
    spec = top not in sys.stdlib_module_names and PathFinder.find_spec(name, path)
    if not (spec and spec.origin):
        return []
    if is_users(spec.origin):
        return [] if spec.origin.endswith(".py") else _compiled(spec.origin)
    version = [("code", PACKAGE_PREFIX + top)] if path is None else []
    is_new_code = path is None or not spec.origin.endswith(".py")
    return [*version, ("compiled", "")] if is_new_code and top not in SEEN else version


def _named(words: list[str]) -> Events:
    return [("folder" if Path(path).is_dir() else "maybe", path) for path in existing(words)]


def _compiled(path: Any) -> Events:
    return [("compiled", ""), *_named([os.fsdecode(path).removeprefix("file:").partition("?")[0]])]


def _library(path: Any) -> Events:
    """Not those that NumPy, numba and threadpoolctl load for themselves."""
    return (
        _compiled(path or "")
        if _asked_by_user() or (os.sep in str(path) and is_users(path))
        else []
    )


def _started(*arguments: Any) -> Events:
    """With the files that its command line names, and those that any script among them does."""
    importing = (f.f_code.co_filename for _, f in _callers() if f.f_code.co_name == "<module>")
    if not is_users(next(importing, "")):  # a package asks `uname`, say, as it sets itself up
        return []
    lists = (item if isinstance(item, list | tuple) else [item] for item in arguments[:3])
    given = [os.fsdecode(w) for one in lists for w in one if isinstance(w, str | bytes | Path)]
    texts = [word for word in given if word != sys.executable]
    events = [("program", ""), *_named(texts)]
    read = set()
    for text in texts:  # which grows
        for kind, path in _named([text, *quoted(text), *re.split(r"""[\s"'(),;=<>|&]+""", text)]):
            if kind != "folder" and path not in read:
                read.add(path)
                events.append((kind, path))
                if path.lower().endswith(SCRIPTS):
                    texts.append(Path(path).read_text("utf-8", "replace"))
                    events += _named([str(Path(path).parent)])
    return events


_EVENTS: dict[str, Any] = {
    "open": _opened,
    "variable": _variable,
    "missing": _missing,
    "module": _module,
    "os.listdir": lambda path: _file("folder", path or "."),
    "os.scandir": lambda path: _file("folder", path or "."),
    "os.rename": lambda source, target, *_: _file("write", target),
    "os.mkdir": lambda path, *_: [] if Path(os.fsdecode(path)).exists() else _file("write", path),
    "sqlite3.connect": _compiled,
    "ctypes.dlopen": _library,
    r.OPENED: _opened,
    r.LOOKED_UP: _setting,
    r.LOADED: lambda package: [("code", PACKAGE_PREFIX + package)],
} | dict.fromkeys(PROGRAMS, _started)
