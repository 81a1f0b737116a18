"""Which of the user's files a bundle holds, and the check that they are as the run had them."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from simstudy.errors import StudyError
from simstudy.study.code.files import ABSENT, SCRIPTS, file_state, files_under
from simstudy.study.code.inputs import LISTED, NEAR, Inputs, parts_of, state_of
from simstudy.study.code.provenance import Provenance, named_files, strings_in
from simstudy.study.code.targets import texts_in
from simstudy.study.manifest import Manifest, MeasureSpec, MethodSpec


@dataclass(frozen=True)
class Contents:
    """All paths are absolute."""

    working: Path
    files: dict[Path, str]  # the digest of each
    added: set[Path]  # those of them that only the user asked for
    withheld: set[Path]  # in use, but excluded, hidden as credentials are, or the machine's own
    unseen: set[Path]  # nearby, and left out since nothing shows that a fit read them
    fixed: set[Path]  # named by their absolute paths, so that a copy elsewhere is not found


def located(name: str | Path, working: Path) -> Path:
    return Path(os.path.normpath(working / name))


def choose(
    manifest: Manifest,
    made: Provenance,
    inputs: list[Inputs],
    include: list[Path],
    exclude: list[Path],
) -> Contents:
    """`inputs` are those of the run's fits, and the rest the user's choices."""
    working = Path(manifest.folders[0])
    code = {located(name, working): state for name, state in made.code.items()}
    _check(code, "")
    for path in code:
        if any(map(path.is_relative_to, exclude)):
            raise StudyError(f"cannot exclude {path}: it is part of the study's code")
    read, near, listed = _by_certainty(made, inputs, working)

    sources = [str(p) for p in {*code, *read} if p.suffix.lower() in SCRIPTS and p.is_file()]
    named = set(map(Path, named_files(sources, working)))
    # A folder of code counts for the programs in it, and holds much else.
    listed -= {folder for path in (*code, working / "_") for folder in path.parents}
    listed -= {Path(source).parent for source in sources}
    added, barred = set(_expanded(include)), set(exclude)
    absolute = set(_absolute_paths(manifest, made, sources))
    likely = {
        path: state
        for path, state in near.items()
        if path in named or path in added or not listed.isdisjoint([path, *path.parents])
    }
    withheld = {
        path
        for path in {*read, *likely} - added - code.keys()
        if _is_hidden(path, working)
        or not barred.isdisjoint([path, *path.parents])
        or (_is_far(path, working) and absolute.isdisjoint([path, *path.parents]))
    }
    for kind, states in (("", read), (NEAR, likely)):
        held = {path: state for path, state in states.items() if path not in withheld}
        _check(held, kind, ". If it is only an output, leave it out with --exclude")

    needed = {*code, *_expanded({*read, *likely} - withheld)}
    files = {path: file_state(path) for path in sorted(needed | added)}
    places = {p for path in (*files, located(made.out, working)) for p in (path, *path.parents)}
    return Contents(
        working,
        files,
        added - needed,
        withheld,
        near.keys() - likely.keys() - files.keys() - withheld,
        absolute & places,
    )


def _by_certainty(
    made: Provenance, inputs: list[Inputs], working: Path
) -> tuple[dict[Path, str], dict[Path, str], set[Path]]:
    """The states of the files that were read and of those that may have been; listed folders."""
    kinds: dict[str, dict[Path, str]] = {"": {}, NEAR: {}, LISTED: {}}
    for states in (made.data, *inputs):
        for name, state in states.items():
            kind, path = parts_of(name)
            if kind in kinds and state != ABSENT:
                kinds[kind][located(path, working)] = state
    return kinds[""], kinds[NEAR], set(kinds[LISTED])


def _check(states: dict[Path, str], kind: str, advice: str = "") -> None:
    for path, state in states.items():
        if not path.exists():
            raise StudyError(f"the run needs {path}, which is gone; put it back{advice}")
        if state_of(f"{kind}{path}") != state:
            raise StudyError(
                f"the run needs {path}, which has changed since; put it back as it was, or run the "
                f"study again, which refits only what the change bears on{advice}"
            )


def _expanded(paths: Iterable[Path]) -> Iterator[Path]:
    for path in paths:
        if not path.exists():
            raise StudyError(f"cannot include {path}: there is no such file or folder")
        yield from [path] if path.is_file() else (Path(file) for file, _ in files_under(path))


def _absolute_paths(manifest: Manifest, made: Provenance, sources: list[str]) -> Iterator[Path]:
    specs: list[MethodSpec | MeasureSpec] = [
        *manifest.methods.values(),
        *manifest.measures.values(),
    ]
    texts = [
        *texts_in([[spec.target.partition("::")[0], spec.settings] for spec in specs]),
        *texts_in([cell.values for cell in manifest.cells]),
        *(text for source in sources for text, _ in strings_in(source)),
        *(text for item in (made.packed | made.set_in_memory).values() for text in item.texts),
        *made.script[1:],
    ]
    paths = (Path(os.path.normpath(text)) for text in texts)
    return (path for path in paths if path.is_absolute() and path.name)


def _shared(path: Path, working: Path) -> Path | None:
    """The deepest folder that holds both, short of the file system's root."""
    return next((p for p in path.parents[:-1] if working.is_relative_to(p)), None)


def _is_far(path: Path, working: Path) -> bool:
    return _shared(path, working) is None


def _is_hidden(path: Path, working: Path) -> bool:
    steps = path.relative_to(_shared(path, working) or path.anchor).parts
    return any(step.startswith(".") for step in steps)
