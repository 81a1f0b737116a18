"""`simstudy replay DIR`: rerun one fit in the foreground."""

import traceback
from pathlib import Path

from simstudy.cli.arguments import Parser
from simstudy.report.series import Series
from simstudy.study.options import check_option
from simstudy.study.replay import Replay
from simstudy.study.store import open_store


def main(arguments: list[str]) -> int:
    parser = Parser("simstudy replay", description="Rerun one fit, with its traceback.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--method", required=True)
    parser.add_argument("--cell", help="the `cell` column of summary.csv")
    parser.add_argument("--rep", type=int, default=0, help="counted from 0")
    parser.add_argument("--alpha", type=float, help="the run's smallest, unless given")
    parser.add_argument("--run", type=int, help="an earlier run into this folder")
    parser.add_argument("--export", type=Path, metavar="FILE.npz", help="save the data first")
    args = parser.parse_args(arguments)
    with open_store(args.folder) as store:
        manifest = store.manifest(args.run)
    alpha = check_option("alpha", manifest.alpha if args.alpha is None else args.alpha)[0]

    replay = Replay(manifest, args.cell, args.method, args.rep)
    if replay.code_changed:
        print("The code has changed since the run; this is today's.")
    if args.export:
        replay.export(args.export)
        print(f"Wrote Z, y, error_cov, Sigma, X and beta to {args.export}", flush=True)
    try:
        record = replay.fit(alpha)
    except (Exception, SystemExit):
        traceback.print_exc()
        return 1

    series = Series([record], replay.cell.values["p"], manifest.delta)
    outcomes = series.outcomes(alpha, manifest.rules[0])
    print(f"selected: {(series.levels(manifest.rules[0])[0] <= alpha).nonzero()[0].tolist()}")
    print(f"signals:  {record.facts['signals']}")
    print(f"FDP {outcomes['fdp'][0]:.3f} and power {outcomes['power'][0]:.3f} at α = {alpha:g}")
    for warning in record.facts["warnings"]:
        print(f"warning: {warning}")
    return 0
