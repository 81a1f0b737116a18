"""Fingerprints of source files: simstudy's numerical code, and the modules behind a plug-in."""

import ast
import importlib.util
import sys
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.machinery import ModuleSpec
from pathlib import Path

import numpy as np

from simstudy.home import PACKAGE
from simstudy.study.code.watch import PACKAGE_PREFIX, Source, is_users, state_of, text_digest
from simstudy.study.seeds import digest

# What every fit runs through, and what only a plug-in can reach.
NUMERICS = (
    *("stats/**/*.py", "scenarios/**/*.py", "methods/**/*.py"),
    *("study/seeds.py", "study/execution/fitting.py", "study/code/targets.py"),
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
    return digest(list(map(code_digest, _texts(patterns))), _numpy_streams())


@cache
def own_bytes() -> str:
    """A stricter and far quicker digest, with which a worker first checks its copy."""
    return digest(list(map(text_digest, _texts(NUMERICS + ANALYSIS))), _numpy_streams())


def gather(names: Iterable[str], sources: dict[str, Source]) -> dict[str, str]:
    """The digest or version of each module that `names` lead to through import statements.

    The text of the user's own modules is taken from `sources`, or added to it.
    """
    found: dict[str, str] = {}
    for name in names:
        _gather(name, sources, found)
    return found


def _gather(dotted: str, sources: dict[str, Source], found: dict[str, str]) -> None:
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
                    found[PACKAGE_PREFIX + steps[0]] = state_of(PACKAGE_PREFIX + steps[0])
                    if spec.origin and is_users(spec.origin):  # compiled by the user
                        found[name] = state_of(spec.origin)
                    return
                if spec.origin is None:  # a folder with no __init__.py
                    continue
                is_package = spec.submodule_search_locations is not None
                sources[name] = (spec.origin, Path(spec.origin).read_bytes(), is_package)
            _, text, is_package = sources[name]
            found[name] = code_digest(text)
            for imported in _imports(text, name if is_package else name.rpartition(".")[0]):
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


def _imports(text: bytes, package: str) -> Iterator[str]:
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            module = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)
