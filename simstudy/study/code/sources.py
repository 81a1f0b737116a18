"""Source files: their fingerprints, and importing a plug-in's just as they were fingerprinted."""

import ast
import importlib.util
import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from typing import Any

import numpy as np

from simstudy.home import PACKAGE
from simstudy.seeds import digest
from simstudy.study.code.files import file_state, is_users, package_state, text_digest
from simstudy.study.code.inputs import PACKAGE_PREFIX

ModuleText = tuple[str, bytes, bool]  # a module's path and text, and whether it is a package
# What every fit runs through, and what only a plug-in can reach.
NUMERICS = (
    *("model/**/*.py", "stats/**/*.py", "scenarios/**/*.py", "methods/**/*.py"),
    *("arrays.py", "seeds.py", "study/execution/fitting.py", "study/code/targets.py"),
    *("study/code/in_memory.py", "methods/r/*.R"),
)
ANALYSIS = ("analysis/**/*.py",)


def code_digest(text: bytes) -> str:
    """Blind to comments, docstrings and layout."""
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError):
        return text_digest(text)
    for node in ast.walk(tree):
        documentable = ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef
        if isinstance(node, documentable) and ast.get_docstring(node, clean=False) is not None:
            del node.body[0]
    return text_digest(ast.unparse(tree).encode(errors="backslashreplace"))


def _texts(patterns: tuple[str, ...]) -> list[bytes]:
    return [path.read_bytes() for pattern in patterns for path in sorted(PACKAGE.glob(pattern))]


def _numpy_streams() -> list[str]:
    return np.__version__.split(".")[:2]


@cache
def own_fingerprint(patterns: tuple[str, ...] = NUMERICS) -> str:
    """Parsing takes a quarter of a second, so the result is kept beside the bytecode."""
    texts = _texts(patterns)
    version = digest(list(map(text_digest, [*texts, Path(__file__).read_bytes()])), sys.version)
    kept = Path(importlib.util.cache_from_source(__file__)).with_name(digest(patterns) + ".json")
    digests = None
    with suppress(OSError, ValueError):  # another process may be writing it
        digests = json.loads(kept.read_bytes()).get(version)
    if digests is None:
        digests = list(map(code_digest, texts))
        with suppress(OSError):
            kept.write_text(json.dumps({version: digests}))
    return digest(digests, _numpy_streams())


@cache
def own_bytes() -> str:
    """A stricter and far quicker digest, with which a worker first checks its copy."""
    return digest(list(map(text_digest, _texts(NUMERICS + ANALYSIS))), _numpy_streams())


def gather(names: Iterable[str], sources: dict[str, ModuleText]) -> dict[str, str]:
    """The digest or version of each module that `names` lead to through import statements.

    The text of the user's own modules is taken from `sources`, or added to it.
    """
    found: dict[str, str] = {}
    for name in names:
        _gather(name, sources, found)
    return found


def _gather(dotted: str, sources: dict[str, ModuleText], found: dict[str, str]) -> None:
    steps = dotted.replace(":", ".").split(".")
    if steps[0] in ("simstudy", "numpy", "__main__") or steps[0] in sys.stdlib_module_names:
        return
    for name in (".".join(steps[: i + 1]) for i in range(len(steps))):
        if name not in found:
            if name not in sources:
                spec = _find(name)
                if spec is None:
                    return
                if not _is_source(spec):
                    found[PACKAGE_PREFIX + steps[0]] = package_state(steps[0])
                    if spec.origin and is_users(spec.origin):  # compiled by the user
                        found[name] = file_state(spec.origin)
                    return
                if spec.origin is None:  # a folder with no __init__.py
                    continue
                sources[name] = _read(spec.origin, spec)
            _, text, is_package = sources[name]
            found[name] = code_digest(text)
            package = name if is_package else name.rpartition(".")[0]
            for imported in imports(ast.walk(ast.parse(text)), package):
                _gather(imported, sources, found)
        if name in sources and not sources[name][2]:
            return


def _find(name: str) -> ModuleSpec | None:
    try:
        return importlib.util.find_spec(name)
    except (ImportError, ValueError):
        return None


def _is_source(spec: ModuleSpec) -> bool:
    place = spec.origin or next(iter(spec.submodule_search_locations or [""]))
    return is_users(place) and (spec.origin is None or place.endswith(".py"))


def imports(nodes: Iterable[ast.AST], package: str) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


class _TextLoader(SourceFileLoader):
    """Compiles the given text: never the file, which may have changed, nor its cached bytecode."""

    def __init__(self, name: str, path: str, text: bytes, scratch: Path | None) -> None:
        super().__init__(name, path)
        self._text, self._scratch = text, scratch

    def get_code(self, fullname: str) -> Any:
        path = Path(self.path)
        # numba's cache lies beside a function's file, and misses an edit to any other file.
        if self._scratch and (b"numba" in self._text or b"cache=" in self._text):
            (path := self._scratch / f"{fullname}.py").write_bytes(self._text)
        return compile(self._text, path, "exec", dont_inherit=True)


class Finder:
    """Imports the modules in `sources` from there, and the user's others afresh into it."""

    def __init__(self, sources: dict[str, ModuleText], scratch: Path | None = None) -> None:
        self._sources, self._scratch = sources, scratch

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in self._sources:
            is_standard = name.partition(".")[0] in sys.stdlib_module_names
            spec = None if is_standard else PathFinder.find_spec(name, path)
            if not (spec and spec.origin and _is_source(spec)):
                return None
            self._sources[name] = _read(spec.origin, spec)
        origin, text, _ = self._sources[name]
        loader = _TextLoader(name, origin, text, self._scratch)
        return importlib.util.spec_from_file_location(name, origin, loader=loader)


def _read(path: str, spec: ModuleSpec) -> ModuleText:
    return path, Path(path).read_bytes(), spec.submodule_search_locations is not None
