"""The code behind a result: fingerprints of ours and the user's, and carrying theirs to workers."""

import ast
import hashlib
import importlib.metadata
import importlib.util
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from typing import Any

import numpy as np

from simstudy.study.seeds import digest

PACKAGE = Path(__file__).resolve().parent.parent
NUMERICS = ["stats/**/*.py", "scenarios/*.py", "methods/*.py"]
NUMERICS += [f"study/{name}.py" for name in ("fitting", "scoring", "seeds", "targets")]


@dataclass(frozen=True)
class Source:
    path: str
    text: bytes
    is_package: bool


@cache
def numerics_fingerprint() -> str:
    """Changes with our numerical code, bar comments, and with NumPy's random streams."""
    paths = sorted(path for pattern in NUMERICS for path in PACKAGE.glob(pattern))
    code = [ast.unparse(ast.parse(path.read_bytes())) for path in paths]
    return digest(code, np.__version__.split(".")[:2])


def fingerprint(settings: Any, targets: list[str]) -> tuple[str, dict[str, Source]]:
    """A digest of `settings`, the files it names and the code behind `targets`; and that code."""
    sources: dict[str, Source] = {}
    libraries: dict[str, list[str]] = {}
    for target in targets:
        _gather(target, sources, libraries)
    code = {name: hashlib.sha256(source.text).hexdigest() for name, source in sources.items()}
    return digest(settings, code, libraries, list(_file_digests(settings))), sources


def _file_digests(settings: Any) -> Iterator[str]:
    if isinstance(settings, dict):
        settings = [settings[key] for key in sorted(settings)]
    if isinstance(settings, list):
        for item in settings:
            yield from _file_digests(item)
    elif isinstance(settings, str):
        with suppress(OSError, ValueError, RuntimeError):  # most strings name no file
            if (path := Path(settings).expanduser()).is_file():
                with path.open("rb") as file:
                    yield hashlib.file_digest(file, "sha256").hexdigest()


def _gather(dotted: str, sources: dict[str, Source], libraries: dict[str, list[str]]) -> None:
    """Follow import statements through the user's files; note the versions of installed ones."""
    steps = dotted.replace(":", ".").split(".")
    if steps[0] == "simstudy" or steps[0] in libraries:
        return
    for name in (".".join(steps[: i + 1]) for i in range(len(steps))):
        if name not in sources:
            spec = None if name == "__main__" else importlib.util.find_spec(name)
            if spec is None or (spec.origin is not None and not spec.has_location):
                return
            if _is_installed(spec):
                libraries[steps[0]] = _versions(steps[0])
                return
            text = Path(spec.origin).read_bytes() if spec.origin else b""
            is_package = spec.submodule_search_locations is not None
            sources[name] = Source(spec.origin or f"{name}/__init__.py", text, is_package)
            for imported in _imports(text, spec):
                _gather(imported, sources, libraries)
        if not sources[name].is_package:
            return


def _is_installed(spec: ModuleSpec) -> bool:
    place = Path(spec.origin or next(iter(spec.submodule_search_locations or [""])))
    return (
        bool({"site-packages", "dist-packages"} & set(place.parts))
        or place.is_relative_to(sysconfig.get_path("stdlib"))
        or (spec.origin is not None and place.suffix != ".py")
    )


@cache
def _distributions() -> Any:
    return importlib.metadata.packages_distributions()


def _versions(package: str) -> list[str]:
    if package in sys.stdlib_module_names or package == "numpy":
        return []
    return sorted({importlib.metadata.version(name) for name in _distributions().get(package, [])})


def _imports(text: bytes, spec: ModuleSpec) -> Iterator[str]:
    for node in ast.walk(ast.parse(text, spec.origin or spec.name)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (spec.parent or not node.level):
            module = importlib.util.resolve_name(
                "." * node.level + (node.module or ""), spec.parent
            )
            yield from (f"{module}.{alias.name}" for alias in node.names)


class _SnapshotLoader(SourceFileLoader):
    def __init__(self, name: str, source: Source) -> None:
        super().__init__(name, source.path)
        self._source = source

    def get_code(self, fullname: str) -> Any:
        return compile(self._source.text, self._source.path, "exec", dont_inherit=True)


@dataclass(frozen=True)
class _SnapshotFinder:
    sources: dict[str, Source]

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in self.sources:
            return None
        source = self.sources[name]
        loader = _SnapshotLoader(name, source)
        return importlib.util.spec_from_file_location(name, source.path, loader=loader)


def import_from(sources: dict[str, Source]) -> None:
    """Import these modules as fingerprinted, even if the files change or are on another machine."""
    sys.meta_path.insert(0, _SnapshotFinder(sources))
