"""`simstudy report DIR`: rebuild a report from the store, without fitting.

Imports wait until they are needed, since they take longer than a small report does.
"""

import os
import shlex
from argparse import Namespace
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from simstudy.cli.arguments import Parser
from simstudy.cli.terminal import show, show_screen
from simstudy.errors import StudyError
from simstudy.report.folder import saved
from simstudy.study.code.targets import Code
from simstudy.study.manifest import Manifest
from simstudy.study.store.database import FILE_NAME, Store, open_store
from simstudy.study.store.locks import is_writable

CHANGES = "alpha, rules, delta, baseline, measures, figures, tables or +measure.NAME._target_"


def main(arguments: list[str]) -> int:
    parser = Parser("simstudy report", description="Rebuild tables and figures without fitting.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("changes", nargs="*", metavar="KEY=VALUE", help=CHANGES)
    parser.add_argument("--run", type=int, help="an earlier run into this folder; see --list")
    parser.add_argument("--list", action="store_true", help="list the runs in the store")
    args = parser.parse_intermixed_args(arguments)
    folder = args.folder
    writable = not args.list and is_writable(folder) and os.access(folder / FILE_NAME, os.W_OK)
    with open_store(folder, write=writable) as store, ExitStack() as stack:
        if args.list:
            for number, (started, command) in store.runs().items():
                print(
                    number, f"{started} UTC", command.removeprefix("python -m simstudy "), sep="  "
                )
            return 0

        manifest, shown = store.manifest(args.run), store.shown()
        if shown.run == manifest.run:  # measures that an earlier report added stay
            manifest = replace(manifest, measures=shown.measures)
        code, runnable = Code(manifest.folders), None
        if args.changes or manifest.study or manifest.measures or saved.runs_users_code(manifest):
            manifest, code, runnable = _as_asked(manifest, args, stack)
        _note_unfitted(store, manifest)
        if screen := saved.current_screen(folder, store, manifest):
            if writable:
                store.show(manifest)
            return show_screen(screen, folder)

        if runnable is None:
            from simstudy.report.gather import gather

            results = gather(folder, store, manifest, code)
        else:
            from simstudy.workflow import summarise

            results = summarise(folder, store, manifest, code, runnable, keep=writable)
        results.check_choices()
        if not writable:
            return show(results, written=False)

        from simstudy.report.build import write_report

        screen = write_report(results, store)
    return show_screen(screen, folder)


def _as_asked(
    manifest: Manifest, args: Namespace, stack: ExitStack
) -> tuple[Manifest, Code, list[str]]:
    """Under today's study file and the command's changes. The user's code stays in reach."""
    from simstudy.study.config import changes
    from simstudy.study.config.overrides import apply_overrides
    from simstudy.study.config.plan import stored_code
    from simstudy.study.config.request import Request

    request, code = apply_overrides(args.changes, Request()), stored_code(manifest)
    stack.enter_context(code.importable())
    if args.run is None:
        manifest = changes.with_study_file(manifest, request, code)
    manifest, runnable = changes.refreshed(changes.changed(manifest, request, code)[0], code)
    if args.changes:
        again = shlex.join(["python", "-m", "simstudy", "report", str(args.folder), *args.changes])
        manifest = replace(manifest, command=f"{manifest.command}\n{again}")
    return manifest, code, runnable


def _note_unfitted(store: Store, manifest: Manifest) -> None:
    if not store.size():
        raise StudyError("the store holds no fits yet")
    for name, spec in manifest.methods.items():
        for alpha in manifest.alpha if spec.per_alpha else []:
            series = ((cell.key, spec.key, alpha) for cell in manifest.cells)
            if not any(store.statuses(one, range(2**62), manifest.run) for one in series):
                print(f"{name} is fitted once for each α, and was not run at {alpha:g}.")
