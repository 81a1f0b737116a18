"""The files that a worker's fits have read, so that a fit is reused only while they are unchanged.

Code can keep what it read for later fits, so a fit depends on all that its process has read.
"""

import itertools
import json
import marshal
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from simstudy.errors import StudyError
from simstudy.study.code import watch

Inputs = dict[str, str]  # the state of each, by path; relative, if inside the working folder
MOST_FILES_IN_A_FOLDER = 2000  # beyond this, only those that Python opens are followed
CLOCK_TICK_NS = 20_000_000  # file times lag the clock by up to a tick
# Every Python that a fit starts imports this, and then the `sitecustomize` that it hides.
SITECUSTOMIZE = """\
import importlib, os, sys
if sys.version_info >= (3, 10):
    import importlib.util
    spec = importlib.util.spec_from_file_location("_simstudy_watch", {watch!r})
    watch = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(watch)
    watch.start({folder!r})
sys.path[:] = [entry for entry in sys.path if entry != {folder!r}]
this = sys.modules.pop("sitecustomize")
try:
    importlib.import_module("sitecustomize")
except ImportError:
    sys.modules["sitecustomize"] = this
"""


class InputChangedError(StudyError):
    def __init__(self, path: str) -> None:
        super().__init__(path)
        self.path = path

    def __str__(self) -> str:
        return (
            f"{self.path} changed while fits were reading it, or differs between workers, so the "
            "run stopped. Finished fits are kept with what they read; the same command resumes"
        )


def named_paths(settings: Any) -> list[str]:
    """The files and folders that settings name. Compiled code may open them unseen."""
    if isinstance(settings, dict | list):
        items = settings.values() if isinstance(settings, dict) else settings
        return sorted({path for item in items for path in named_paths(item)})
    if isinstance(settings, str) and settings:
        with suppress(OSError, ValueError, RuntimeError):  # most strings name no file
            path = Path(settings).expanduser()
            if path.exists() and not Path.cwd().is_relative_to(path.resolve()):
                return [str(path)]
    return []


def unchanged(inputs: Inputs, states: Inputs) -> bool:
    """`states` remembers what has been looked up."""
    for name in inputs.keys() - states.keys():
        prefix, path = _split(name)
        is_path = prefix not in (watch.PACKAGE_PREFIX, watch.VARIABLE)
        states[name] = watch.state_of(prefix + str(Path(path).absolute()) if is_path else name)
    return inputs.items() <= states.items()


def first_change(inputs: Inputs, states: Inputs) -> str | None:
    """An input that differs from what other fits saw, which `states` collects."""
    seen = ((name, state) for name, state in inputs.items() if not name.startswith(watch.MADE))
    return next((name for name, state in seen if states.setdefault(name, state) != state), None)


def _split(name: str) -> tuple[str, str]:
    prefix = next(filter(name.startswith, watch.PREFIXES), "")
    return prefix, name.removeprefix(prefix)


class Ledger:
    """Follows the journal of one worker, and of the Python processes that it starts."""

    def __init__(
        self, folder: Path, sources: dict[str, watch.Source], named: list[str], working: Path
    ) -> None:
        folder.mkdir()
        (folder / "sources").write_bytes(marshal.dumps(sources))
        script = SITECUSTOMIZE.format(watch=watch.__file__, folder=str(folder))
        (folder / "sitecustomize.py").write_text(script, encoding="utf-8")
        self._folder, self._working = folder, working
        self._offsets: dict[Path, int] = {}
        self._outputs: set[str] = set()  # what the fits wrote themselves is not an input
        self._written: set[str] = set()  # those of them that Python was seen to write
        self._states: Inputs = {}
        paths = {Path(os.path.normpath(working / name)) for name in named}
        self._folders = set(filter(Path.is_dir, paths))
        self._named: dict[str, str] = {}  # the kind of use of each
        for path in paths:
            self._named |= self._members(path) if path in self._folders else {str(path): "read"}
        self._at_start = {path: watch.state_of(path) for path in self._named}

    @staticmethod
    def _members(folder: Path) -> dict[str, str]:
        paths = list(itertools.islice(folder.rglob("*"), MOST_FILES_IN_A_FOLDER + 1))
        runs = {path.parent for path in paths if path.name in ("run.lock", "run.pid")}
        apart = (path for path in paths if runs.isdisjoint(path.parents))  # from studies' results
        files = [str(path) for path in apart if path.is_file() and watch.is_users(str(path))]
        return dict.fromkeys(files, "maybe") if len(paths) <= MOST_FILES_IN_A_FOLDER else {}

    def settle(self) -> Inputs:
        """All that has been read so far. Call it between tasks, while the worker is idle."""
        written = {path for _, path, *_ in self._news(self._folder.parent / "written")}
        self._note_outputs(written)
        named = [(kind, path, self._at_start[path], 0) for path, kind in self._named.items()]
        uses: dict[str, list[tuple[str, str]]] = {}
        program_started = None
        for kind, path, state, changed in [*named, *self._news(self._folder / "journal")]:
            if kind == "program":
                program_started = program_started or changed - CLOCK_TICK_NS
            elif program_started and changed > program_started and self._may_be_output(path, kind):
                self._outputs.add(path)
            else:
                uses.setdefault(path, []).append((kind, state))
        for path, seen in uses.items():
            if not self._is_output(path):
                self._enter(path, seen)
            elif path in written and seen[0][1] == watch.ABSENT and Path(path).is_file():
                # A cache: looked for, then made. Fits that come later only read it.
                self._states[watch.MADE + path] = watch.state_of(path)
            elif path not in written and path in self._written and Path(path).is_file():
                self._states.setdefault(watch.MADE + path, seen[-1][1])
        return {
            self._relative(path): state
            for path, state in sorted(self._states.items())
            if path not in self._outputs
        }

    def _note_outputs(self, written: set[str]) -> None:
        self._outputs |= written
        self._written |= written
        for path in written:
            self._states.pop(watch.MADE + path, None)
        for folder in self._folders.intersection(p for path in written for p in Path(path).parents):
            self._folders.remove(folder)  # it is named as a place for outputs
            for path in [path for path in self._named if folder in Path(path).parents]:
                del self._named[path]
                self._states.pop(path, None)

    def _may_be_output(self, path: str, kind: str) -> bool:
        return kind != "code" and path not in self._states and path not in self._named

    def _is_output(self, path: str) -> bool:
        return not self._outputs.isdisjoint([path, *map(str, Path(path).parents)])

    def _enter(self, path: str, seen: list[tuple[str, str]]) -> None:
        kinds, states = ({use[column] for use in seen} for column in (0, 1))
        now = None if kinds == {"code"} else watch.state_of(path)
        if len({*states, now, self._states.get(path)} - {None}) == 1:
            self._states[path] = seen[0][1]
        elif path not in self._states and (kinds == {"maybe"} or now == watch.ABSENT):
            self._outputs.add(path)
        else:
            raise InputChangedError(self._relative(path))

    def _relative(self, name: str) -> str:
        prefix, path = _split(name)
        inside = Path(path).is_relative_to(self._working)
        return prefix + Path(path).relative_to(self._working).as_posix() if inside else name

    def _news(self, journal: Path) -> Iterator[Any]:
        offset = self._offsets.get(journal, 0)
        if journal.exists() and journal.stat().st_size > offset:
            with journal.open("rb") as file:
                file.seek(offset)
                text = file.read()
            text = text[: text.rfind(b"\n") + 1]
            self._offsets[journal] = offset + len(text)
            yield from map(json.loads, text.splitlines())
