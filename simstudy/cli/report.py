"""`simstudy report DIR`: rebuild a report from the store, without fitting."""

import shlex
from dataclasses import replace
from pathlib import Path

from simstudy.cli.arguments import Parser
from simstudy.study.manifest import Manifest
from simstudy.study.options import check_option
from simstudy.study.overrides import parse_overrides
from simstudy.study.problems import StudyError, unknown
from simstudy.study.store import Store, open_store

OPTIONS = ("alpha", "rules", "delta", "baseline")


def main(arguments: list[str]) -> int:
    parser = Parser("simstudy report", description="Rebuild tables and figures without fitting.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("changes", nargs="*", metavar="KEY=VALUE", help=", ".join(OPTIONS))
    parser.add_argument("--run", type=int, help="an earlier run into this folder; see --list")
    parser.add_argument("--list", action="store_true", help="list the runs in the store")
    args = parser.parse_intermixed_args(arguments)
    with open_store(args.folder) as store:
        if args.list:
            for number, (started, manifest) in store.runs().items():
                print(number, f"{started} UTC", shlex.join(manifest.arguments), sep="  ")
            return 0
        manifest = _changed(store.manifest(args.run), args.changes)
        _note_unfitted(store, manifest)

        from simstudy.cli.terminal import show
        from simstudy.report.build import write_report

        return show(write_report(args.folder, store, manifest), args.folder)


def _changed(manifest: Manifest, words: list[str]) -> Manifest:
    for word in words:
        if (key := word.lstrip("+").partition("=")[0]) not in OPTIONS:
            raise unknown("report option", key, OPTIONS)
    changes = {k: check_option(k, v) for k, v in parse_overrides(words).options.items()}
    changed = replace(manifest, **changes, arguments=[*manifest.arguments, *words])
    if changed.baseline not in manifest.methods:
        raise unknown("baseline", changed.baseline, manifest.methods)
    return replace(changed, alpha=sorted(changed.alpha))


def _note_unfitted(store: Store, manifest: Manifest) -> None:
    if not store.size():
        raise StudyError("the store holds no fits yet")
    for spec in manifest.methods.values():
        for alpha in spec.stored_alphas(manifest.alpha):
            stored = (any(store.statuses(c.key, spec.key, alpha, 2**62)) for c in manifest.cells)
            if spec.per_alpha and not any(stored):
                print(f"{spec.label} is fitted once for each α, and was not run at {alpha:g}.")
