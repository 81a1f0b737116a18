"""`simstudy report DIR`: rebuild a report from the store, without fitting."""

import os
import shlex
from dataclasses import replace
from pathlib import Path

from simstudy.cli.arguments import Parser
from simstudy.errors import StudyError
from simstudy.study.config import changes
from simstudy.study.config.overrides import apply_overrides
from simstudy.study.config.plan import stored_code
from simstudy.study.config.request import Request
from simstudy.study.manifest import Manifest
from simstudy.study.store.database import FILE_NAME, Store, open_store
from simstudy.study.store.locks import is_writable


def main(arguments: list[str]) -> int:
    parser = Parser("simstudy report", description="Rebuild tables and figures without fitting.")
    parser.add_argument("folder", type=Path)
    options = f"{', '.join(changes.OPTIONS)} or +measure.NAME._target_"
    parser.add_argument("changes", nargs="*", metavar="KEY=VALUE", help=options)
    parser.add_argument("--run", type=int, help="an earlier run into this folder; see --list")
    parser.add_argument("--list", action="store_true", help="list the runs in the store")
    args = parser.parse_intermixed_args(arguments)
    folder, request = args.folder, apply_overrides(args.changes, Request())
    writable = not args.list and is_writable(folder) and os.access(folder / FILE_NAME, os.W_OK)
    with open_store(folder, write=writable) as store:
        if args.list:
            for number, (started, command) in store.runs().items():
                print(
                    number, f"{started} UTC", command.removeprefix("python -m simstudy "), sep="  "
                )
            return 0

        from simstudy.cli.terminal import show
        from simstudy.report.build import write_report
        from simstudy.workflow import summarise

        manifest, shown = store.manifest(args.run), store.shown()
        if shown.run == manifest.run:  # measures that an earlier report added stay
            manifest = replace(manifest, measures=shown.measures)
        code = stored_code(manifest)
        with code.importable():
            if args.run is None:
                manifest = changes.with_study_file(manifest, request, code)
            manifest, runnable = changes.refreshed(
                changes.changed(manifest, request, code)[0], code
            )
            if args.changes:
                again = shlex.join(
                    ["python", "-m", "simstudy", "report", str(folder), *args.changes]
                )
                manifest = replace(manifest, command=f"{manifest.command}\n{again}")
            _note_unfitted(store, manifest)
            results = summarise(folder, store, manifest, code, runnable, keep=writable)
            results.check_choices()
            if writable:
                write_report(results, store)
    return show(results, written=writable)


def _note_unfitted(store: Store, manifest: Manifest) -> None:
    if not store.size():
        raise StudyError("the store holds no fits yet")
    for name, spec in manifest.methods.items():
        for alpha in manifest.alpha if spec.per_alpha else []:
            series = ((cell.key, spec.key, alpha) for cell in manifest.cells)
            if not any(store.statuses(one, range(2**62), manifest.run) for one in series):
                print(f"{name} is fitted once for each α, and was not run at {alpha:g}.")
