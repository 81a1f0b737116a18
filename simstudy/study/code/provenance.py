"""What a run was made from, beside what its fits read: all that `bundle` and `replay` need later.

Files are named as inputs are: relative to the working folder if they are inside it.
"""

import ast
import os
import platform
import re
import sys
import traceback
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from simstudy.study.code import sources
from simstudy.study.code.files import (
    NEVER_READ,
    SEEN,
    distribution_versions,
    existing,
    file_state,
    is_users,
    quoted,
    text_digest,
)
from simstudy.study.code.inputs import Inputs, relative
from simstudy.study.code.objects import SHORTEST_SECRET, Packed
from simstudy.study.code.targets import Code, plug_ins
from simstudy.study.manifest import Manifest

CONFIG_GROUPS = ("study", "scenario", "method", "measure", "claim")
LARGEST_KEPT_OBJECT = 2**26  # bytes


@dataclass(frozen=True)
class Provenance:
    out: str  # the run's folder
    script: list[str]  # Python's arguments, if a script started the run
    code: Inputs  # the user's source and config files
    data: Inputs  # files that are named by code which runs unwatched, in the caller's process
    import_roots: list[str]
    packages: dict[str, str]  # the version of each distribution that the user's code imports
    variables: list[str]  # those of the environment whose values have become settings
    packed: dict[str, Packed]
    set_in_memory: dict[str, Packed]

    @classmethod
    def of(cls, manifest: Manifest, code: Code, out: Path) -> Self:
        """Call it within the call that started the run."""
        working, script = Path(code.folders[0]), _script(manifest)
        packed = [*code.packed.values(), *code.set_in_memory.values()]
        modules = code.callers_modules() if script else {}
        unwatched = {*modules.values(), *existing(f for item in packed for f in item.files)}
        targets = [*(spec.target for spec in manifest.measures.values()), *manifest.claims.values()]
        unwatched |= {code.sources[name][0] for name in code.own_modules(plug_ins(targets))}
        modules |= {name: path for name, (path, _, _) in code.sources.items()}

        files = {*unwatched, *_config_files(manifest)}
        files.update(file for function in code.in_r.values() for file in function.files)
        states = {file: file_state(file) for file in files}
        states |= {path: text_digest(text) for path, text, _ in code.sources.values()}
        texts = [Path(file).read_bytes() for file in existing(states) if file.endswith(".py")]
        data = named_files(existing(unwatched), working, _lines_to_come(script)) - states.keys()
        data = {file for file in data if not _is_output(Path(file), out, working)}
        values = _variables(states)
        settings = repr([manifest.command, manifest.cells, manifest.methods, sys.argv[1:]])

        def name(path: str | Path) -> str:
            return relative(Path(os.path.normpath(working / path)), working)

        def keepable(items: dict[str, Packed]) -> dict[str, Packed]:
            return {
                target: replace(item, texts=item.fixed_paths, files=[])
                for target, item in items.items()
                if len(item.content) <= LARGEST_KEPT_OBJECT
                if not any(os.fsencode(value) in item.content for value in values.values())
            }

        roots = (
            Path(path).parents[module.count(".") + (Path(path).stem == "__init__")]
            for module, path in modules.items()
        )
        return cls(
            out=name(out),
            script=[*_started_as(name(script)), *sys.argv[1:]] if script else [],
            code={name(file): state for file, state in sorted(states.items())},
            data={name(file): file_state(file) for file in sorted(data)},
            import_roots=sorted(set(map(name, roots))),
            packages=_packages(texts, ["rpy2"] if code.in_r else []),
            variables=sorted(key for key, value in values.items() if value in settings),
            packed=keepable(code.packed),
            set_in_memory=keepable(code.set_in_memory),
        )

    def restore(self, code: Code, python: str) -> None:
        """Give `code` what the script handed over, and the folders that it imported from."""
        working = code.folders[0]
        code.also += [os.path.normpath(Path(working, root)) for root in self.import_roots]
        if python.split(".")[:2] != list(platform.python_version_tuple()[:2]):
            return  # its bytecode would crash this one
        code.packed |= {k: replace(item, home=working) for k, item in self.packed.items()}
        code.set_in_memory |= {k: replace(v, home=working) for k, v in self.set_in_memory.items()}


def _script(manifest: Manifest) -> str:
    path = getattr(sys.modules["__main__"], "__file__", "")
    return path if manifest.is_from_python and path.endswith(".py") and is_users(path) else ""


def _started_as(script: str) -> list[str]:
    spec = sys.modules["__main__"].__spec__
    return ["-m", spec.name] if spec else [script]


def _lines_to_come(script: str) -> set[tuple[str, int]]:
    """The script's lines after the call. What they name is an output, or serves no fit."""
    return {
        (script, line)
        for frame, reached in traceback.walk_stack(sys._getframe())
        if frame.f_code.co_filename == script
        for _, _, line in frame.f_code.co_lines()
        if line and line > reached
    }


def strings_in(file: str) -> Iterator[tuple[str, int]]:
    """Those in a source file, each with its line."""
    text = Path(file).read_bytes()
    if not file.endswith(".py"):
        for number, line in enumerate(text.decode(errors="replace").splitlines(), 1):
            yield from ((string, number) for string in quoted(line.partition("#")[0]))
        return
    for node in _nodes(text):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value, node.lineno


def _nodes(text: bytes) -> Iterator[Any]:
    try:
        yield from ast.walk(ast.parse(text))
    except (SyntaxError, ValueError):  # it is being edited
        return


def named_files(
    files: Iterable[str], working: Path, skipped: Container[tuple[str, int]] = ()
) -> set[str]:
    """Those that source files name, whole or in steps, as `HERE / "data" / "w.csv"` does."""
    found: set[str] = set()
    for file in files:
        strings = {text for text, line in strings_in(file) if (file, line) not in skipped}
        strings = {text for text in strings if "\n" not in text and text.strip("./")}
        strings |= {text.lstrip("/") for text in strings}  # as in f"{HERE}/w.csv"
        climbs = re.search(rb"parent\.parent|parents\[|dirname\(.*dirname", Path(file).read_bytes())
        folders = {working, *Path(file).parents[: 2 if climbs else 1]}
        for _ in range(3):
            paths = existing(str(folder / text) for folder in folders for text in strings)
            found |= {path for path in paths if Path(path).is_file()}
            folders = {Path(path) for path in paths if Path(path).is_dir()}
    return found


def _config_files(manifest: Manifest) -> Iterator[str]:
    """Those whose names are words of the command, or of another that is so found."""
    if not manifest.folders[1:]:
        return
    root = Path(manifest.folders[1])
    found: set[str] = set()
    texts = [" ".join([manifest.command, *(spec.label for spec in manifest.methods.values())])]
    for text in texts:  # which grows
        words = {word.strip("/") for word in re.findall(r"[\w./-]+", re.sub("#.*", "", text))}
        words = {word.removesuffix(".yaml") for word in words}
        groups = [*CONFIG_GROUPS, *([".", *words] if found else [])]  # as in a defaults list
        folders = [root / group for group in groups if os.path.isdir(root / group)]  # noqa: PTH112
        for file in set(existing(f"{f / word}.yaml" for f in folders for word in words)) - found:
            found.add(file)
            texts.append(Path(file).read_text("utf-8", "replace"))
            yield file


def _is_output(path: Path, out: Path, working: Path) -> bool:
    is_the_runs = path.is_relative_to(out) and not working.is_relative_to(out)
    return is_the_runs or bool(NEVER_READ.fullmatch(path.name))


def _variables(files: Iterable[str]) -> dict[str, str]:
    """Those of the environment that the files name, with values that they do not spell out."""
    source = "\n".join(Path(file).read_text("utf-8", "replace") for file in existing(files))
    names = {*quoted(source), *re.findall(r"oc\.env:\s*(\w+)", source)}.intersection(os.environ)
    values = {name: os.environ[name] for name in names}
    return {k: v for k, v in values.items() if len(v) >= SHORTEST_SECRET and v not in source}


def _packages(texts: list[bytes], further: list[str]) -> dict[str, str]:
    tops = {name.partition(".")[0] for text in texts for name in sources.imports(_nodes(text), "")}
    tops = tops.union(further).difference(SEEN, sys.stdlib_module_names)
    return {k: version for top in sorted(tops) for k, version in distribution_versions(top).items()}
