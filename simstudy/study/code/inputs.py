"""What a stored fit depends on beside its key, and whether that still holds.

An input's name is the path of a file that the fit read, relative if inside the working folder, or
one of the prefixes below before a name or path.
"""

import fnmatch
import json
import os
from collections.abc import Iterable
from functools import cache
from glob import escape
from pathlib import Path

from simstudy.errors import StudyError
from simstudy.methods.r import function as r
from simstudy.study.code.files import (
    ABSENT,
    file_state,
    files_under,
    package_state,
    text_digest,
)

Inputs = dict[str, str]  # the state of each, by name
PACKAGE_PREFIX, R_PACKAGE, VARIABLE = "package:", "package:R:", "env:"
NEAR = "near:"  # a file that it may have read unseen, or a folder with too many to list
FOLDER = "folder:"  # one where a new file would count too; the state lists patterns that do not
LISTED = "listed:"  # a folder that it listed or that a setting names, which is a FOLDER too
MADE = "made:"  # a file that fits wrote, and later ones may have read: a cache
OUTPUT = "output:"  # a pattern of files that fits write over and over
UNSETTLED = "changed during the run"
LARGEST_DIGESTED = 2**24  # bytes


class InputChangedError(StudyError):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.name = name

    def __str__(self) -> str:
        return (
            f"{in_words(self.name)} changed while fits were reading it, or differs between "
            "workers, so the run stopped. Finished fits are kept with what they read; the same "
            "command resumes"
        )


def parts_of(name: str) -> tuple[str, str]:
    """Its prefix, which is empty for a file that was read, and the rest."""
    prefixes = (PACKAGE_PREFIX, VARIABLE, NEAR, FOLDER, LISTED, MADE, OUTPUT)
    prefix = next(filter(name.startswith, prefixes), "")
    return prefix, name.removeprefix(prefix)


def in_words(name: str) -> str:
    words = {PACKAGE_PREFIX: "the package ", VARIABLE: "the variable ", NEAR: "the nearby file "}
    if name.startswith(NEAR) and Path(folder := name.removeprefix(NEAR)).is_dir():
        return f"a file under {Path(folder).absolute()}"
    prefix, rest = parts_of(name)
    return words.get(prefix, "the file ") + rest


def state_of(name: str) -> str:
    if name.startswith(VARIABLE):
        return text_digest(ascii(os.environ.get(name.removeprefix(VARIABLE))).encode())
    if name.startswith(R_PACKAGE):
        try:
            return r.version(name.removeprefix(PACKAGE_PREFIX)) or ABSENT
        except StudyError:  # no R, which a replay of some other method does not need
            return ABSENT
    if name.startswith(PACKAGE_PREFIX):
        return package_state(name.removeprefix(PACKAGE_PREFIX))
    path = Path(name.removeprefix(NEAR).removeprefix(MADE))
    is_large = path.is_dir() or (path.is_file() and path.stat().st_size > LARGEST_DIGESTED)
    if is_large and name.startswith(NEAR):  # known by sizes and dates, to stay quick
        found = [(os.path.relpath(file, path), stamp[:2]) for file, stamp in files_under(path)]
        return text_digest(ascii(found).encode())
    return file_state(path)


def relative(path: Path, working: Path) -> str:
    return (path.relative_to(working) if path.is_relative_to(working) else path).as_posix()


def matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)


def shared(inputs: Inputs) -> Inputs:
    """Those on which all of a study's fits must agree."""
    own = (FOLDER, LISTED, MADE, OUTPUT)
    return {k: state for k, state in inputs.items() if state != UNSETTLED and not k.startswith(own)}


class Present:
    """The inputs as they are now, seen from the working folder. Each is looked up once."""

    def __init__(self, outputs: list[str]) -> None:
        self._outputs, self._state = outputs, cache(state_of)
        self._files = cache(
            lambda root: [relative(Path(f), Path.cwd()) for f, _ in files_under(root)]
        )

    def change(self, inputs: Inputs) -> str | None:
        """In words, the first thing that is not as it was for a fit with these inputs."""
        for name, state in inputs.items():
            if state == UNSETTLED:
                return f"{in_words(name)} {UNSETTLED}"
            is_output = name.startswith(MADE) and escape(name.removeprefix(MADE)) in self._outputs
            is_mark = name.startswith((FOLDER, LISTED, OUTPUT))
            if not (is_output or is_mark) and self._state(name) != state:
                return f"{in_words(name)} has changed"
        for name in (name for name in inputs if name.startswith(FOLDER)):
            exempt = [*json.loads(inputs[name]), *self._outputs]
            for file in self._files(Path(name.removeprefix(FOLDER)).absolute()):
                is_known = NEAR + file in inputs or MADE + file in inputs or file in inputs
                if not (is_known or matches(file, exempt)):
                    return f"{in_words(NEAR + file)} is new"
        return None
