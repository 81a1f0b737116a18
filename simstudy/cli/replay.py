"""`simstudy replay DIR`: rerun one fit in the foreground."""

import contextlib
import os
import subprocess
import traceback
from pathlib import Path

import numpy as np

from simstudy.cli.arguments import Parser
from simstudy.measures.fits import Fits, Setting
from simstudy.measures.standard import STANDARD
from simstudy.outputs import new_file
from simstudy.study.code.inputs import Present
from simstudy.study.config.options import check_option
from simstudy.study.config.plan import stored_code
from simstudy.study.execution.guardian import MARK, Guardian
from simstudy.study.execution.launch import REPRODUCIBLE, python_command
from simstudy.study.execution.replay import Replay
from simstudy.study.execution.reuse import known_outputs
from simstudy.study.store.database import open_store
from simstudy.study.store.record import Record, Status


def main(arguments: list[str]) -> int:
    parser = Parser("simstudy replay", description="Rerun one fit, with its traceback.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--method", required=True, help="the `variant` column of summary.csv")
    parser.add_argument("--cell", help="its `cell` column")
    parser.add_argument("--rep", type=int, default=0, help="counted from 0")
    parser.add_argument("--alpha", type=float, help="the run's smallest, unless given")
    parser.add_argument("--run", type=int, help="an earlier run into this folder")
    parser.add_argument("--export", type=Path, metavar="FILE.npz", help="save the data first")
    args = parser.parse_args(arguments)
    if not REPRODUCIBLE.items() <= os.environ.items():
        return _in_a_workers_environment(arguments)
    with open_store(args.folder) as store:
        manifest = store.manifest(args.run)
        inputs = [store.inputs(id_) for id_ in store.accepted(manifest.run)]
        made = store.provenance(manifest.run)
        present = Present(known_outputs(store))
    alpha = check_option("alpha", manifest.alpha if args.alpha is None else args.alpha)[0]
    export, code = args.export and args.export.absolute(), stored_code(manifest)
    if made:
        made.restore(code, manifest.versions["python"])

    with contextlib.chdir(code.folders[0]), code.importable():
        replay = Replay(manifest, code, args.cell, args.method, args.rep)
        if replay.code_changed or any(map(present.change, inputs)):
            print("The code or a file that it reads has changed since the run; this is today's.")
        try:
            if export:
                _export(replay, export)
            kept = replay.fit(alpha)
        except FileExistsError:
            raise
        except (Exception, SystemExit):
            traceback.print_exc()
            return 1

    record = Record("", "", alpha, args.rep, Status.OK, packed=kept.pack())
    fits, setting = Fits([record], replay.cell, manifest.delta), Setting(alpha, manifest.rules[0])
    selected = fits.stack("selected", setting)
    fdp, power = (fits.measure(STANDARD[name], setting)[0] for name in ("fdr", "power"))
    print(f"selected: {[] if selected is None else selected[0].tolist()}")
    print(f"signals:  {np.flatnonzero(kept.is_signal).tolist()}")
    print(f"FDP {fdp:.3f} and power {power:.3f} at α = {alpha:g}")
    for warning in kept.fit.notes:
        print(f"warning: {warning}")
    return 0


def _in_a_workers_environment(arguments: list[str]) -> int:
    """The hash seed can be set only when Python starts."""
    start = "from simstudy.cli.main import main; sys.exit(main())"
    with contextlib.closing(Guardian()) as guardian:
        environment = os.environ | REPRODUCIBLE | {MARK: guardian.token}
        code = subprocess.call(python_command(start, "replay", *arguments), env=environment)
    return code if code >= 0 else 128 - code


def _export(replay: Replay, path: Path) -> None:
    fields = dict(vars(replay.dataset()))
    fields |= fields.pop("extras")
    arrays = {name: value for name, value in fields.items() if value is not None}
    with new_file(path) as scratch, scratch.open("wb") as file:
        np.savez(file, **arrays)
    print(f"Wrote {', '.join(arrays)} to {path}", flush=True)
