"""Writing a bundle: the files, a store of the run's fits, and how to rerun them."""

import json
import os
import shlex
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from jinja2 import StrictUndefined, Template

from simstudy.errors import StudyError
from simstudy.outputs import new_file
from simstudy.study.bundle.contents import Contents, choose, located
from simstudy.study.bundle.layout import Layout
from simstudy.study.code.files import BUNDLE_MARK, distribution_versions
from simstudy.study.code.inputs import PACKAGE_PREFIX, VARIABLE, Inputs, parts_of, state_of
from simstudy.study.code.provenance import Provenance
from simstudy.study.code.targets import short_name
from simstudy.study.manifest import Manifest
from simstudy.study.store.database import FILE_NAME, Store, open_store
from simstudy.study.store.merging import Contribution, joint_fits

NOT_FROM_PIP = ("python", "numerics", "simstudy", "R")
MOST_NAMED = 10


@dataclass(frozen=True)
class Written:
    members: dict[str, int]  # the size of each file in the archive
    warnings: list[str]


def write_bundle(folder: Path, archive: Path, include: list[Path], exclude: list[Path]) -> Written:
    """Of the latest run into `folder`. The archive appears whole or not at all."""
    with open_store(folder) as store, tempfile.TemporaryDirectory() as scratch:
        manifest = store.latest()
        if (made := store.provenance(manifest.run)) is None:
            raise StudyError(
                f"{folder} was written by `merge` or by an older simstudy, and has no record of "
                "the files behind it; run the study's command into it, and then bundle it"
            )
        inputs = [store.inputs(id_) for id_ in store.accepted(manifest.run)]
        choices = ([located(path, Path.cwd()) for path in paths] for paths in (include, exclude))
        contents = choose(manifest, made, inputs, *choices)
        layout = Layout(manifest, made, contents)
        warnings = list(_warnings(manifest, made, contents, layout))
        texts = _documents(layout, contents, inputs, warnings)

        with (
            new_file(archive) as path,
            ZipFile(path, "w", ZIP_DEFLATED, strict_timestamps=False) as zipped,
        ):
            zipped.comment = BUNDLE_MARK
            _copy_fits(Contribution(folder, store, manifest), layout, Path(scratch))
            for name, text in texts.items():
                Path(scratch, name).write_text(text, "utf-8")
                zipped.write(Path(scratch, name), f"{archive.stem}/{name}")
            for place in dict.fromkeys(layout.folders):  # which may hold nothing
                zipped.mkdir(f"{archive.stem}/{layout.in_archive(place)}", 0o755)
            origins = {file: file for file in contents.files}
            for place, origin in (
                origins | {layout.out / FILE_NAME: Path(scratch, FILE_NAME)}
            ).items():
                zipped.write(origin, f"{archive.stem}/{layout.in_archive(place)}")
            members = {m.filename: m.file_size for m in zipped.infolist() if not m.is_dir()}
    if contents.unseen:  # whose names are no business of the archive's reader
        warnings.append(
            "Left out, since no fit was seen to read them: "
            f"{_some(map(layout.name, contents.unseen))}. If compiled code or another program "
            "reads one, add it with --include."
        )
    return Written(members, warnings)


def _copy_fits(source: Contribution, layout: Layout, folder: Path) -> None:
    """Into a new store, since earlier runs name files and code that stay behind."""
    moved = cache(lambda items: layout.inputs(dict(items)))
    with open_store(folder, create=True) as store, store.transaction():
        run = _started(store, source, layout)
        for record, _ in joint_fits([source]):
            id_ = store.add([replace(record, inputs=moved(tuple(record.inputs.items())))], run)
            values = source.store.measured(record.id)
            store.add_measured((id_, *key, value) for key, value in values.items())


def _started(store: Store, source: Contribution, layout: Layout) -> int:
    manifest = store.insert_run(layout.manifest())
    store.update_run(manifest, started=source.store.runs()[source.manifest.run][0])
    store.add_provenance(manifest.run, layout.provenance())
    return manifest.run


def _documents(
    layout: Layout, contents: Contents, inputs: list[Inputs], warnings: list[str]
) -> dict[str, str]:
    manifest, made = layout.manifest(), layout.provenance()
    states = {name: state for one in inputs for name, state in one.items()}
    versions = _imported_by_fits(states) | made.packages | manifest.versions
    in_r = {k.removeprefix("R:"): versions[k] for k in sorted(versions) if k.split(":")[0] == "R"}
    pinned = {k: v for k, v in versions.items() if k.partition(":")[0] not in NOT_FROM_PIP}
    command = shlex.join(["python", *made.script]) if made.script else manifest.command
    usual = {
        ".",
        *map(layout.name, layout.folders),
        *(str(Path(w).parent) for w in made.script[:1]),
    }
    if roots := [root for root in made.import_roots if root not in usual]:
        command = f"PYTHONPATH={shlex.quote(os.pathsep.join(roots))} {command}"
    template = Path(__file__).with_name("README.md.jinja").read_text("utf-8")
    readme = Template(template, trim_blocks=True, undefined=StrictUndefined).render(
        manifest=manifest,
        in_r=in_r,
        working=shlex.quote(layout.in_archive(layout.working)),
        out=shlex.quote(made.out),
        command=command,
        has_command=bool(made.script) or not manifest.is_from_python,
        method=shlex.quote(manifest.scenarios[0].methods[0]),
        variables=sorted(parts_of(name)[1] for name in states if name.startswith(VARIABLE)),
        files=[layout.in_archive(path) for path in (*contents.files, layout.out / FILE_NAME)],
        warnings=warnings,
    )
    return {
        "README.md": f"{readme}\n",
        "requirements.txt": "".join(f"{k}=={v}\n" for k, v in sorted(pinned.items())),
        "run.json": json.dumps(asdict(replace(manifest, versions=versions, run=1)), indent=1),
    }


def _imported_by_fits(states: Inputs) -> dict[str, str]:
    """The versions of packages that workers loaded, where those can still be told."""
    versions: dict[str, str] = {}
    for name, state in states.items():
        kind, package = parts_of(name)
        if kind == PACKAGE_PREFIX and package.startswith("R:"):
            versions[package] = state
        elif kind == PACKAGE_PREFIX and state_of(name) == state:
            versions |= distribution_versions(package)
    return versions


def _warnings(
    manifest: Manifest, made: Provenance, contents: Contents, layout: Layout
) -> Iterator[str]:
    if contents.withheld:
        yield (
            "In use, but left out as excluded, hidden or far from the project: "
            f"{_some(map(layout.name, contents.withheld))}. Without them a rerun may refit or "
            "fail; `simstudy bundle --include PATH` adds one."
        )
    for path in sorted(contents.fixed):
        yield (
            f"The study names {path} by its absolute path, so a rerun or replay looks there, and "
            "not at the archive's copy. To make it portable, run it with a relative path."
        )
    if made.variables:
        yield (
            f"The value of the environment variable {_some(made.variables)} became a setting, so "
            "it is in the archive, as it is in the run's own run.json."
        )
    if manifest.is_from_python and not made.script:
        yield "The run was started from a notebook or prompt, whose text is not in the archive."
    if lost := set(manifest.in_script) - made.packed.keys() - made.set_in_memory.keys():
        yield (
            f"`replay` lacks {_some(map(short_name, lost))}: an object is not kept if it is very "
            "large, or holds an environment variable's value."
        )


def _some(names: Iterable[str]) -> str:
    ordered = sorted(names)
    more = f" and {len(ordered) - MOST_NAMED} more" if ordered[MOST_NAMED:] else ""
    return ", ".join(ordered[:MOST_NAMED]) + more
