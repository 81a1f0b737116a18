"""`simstudy select FILE`: select variables in a user's own table."""

import argparse
import io
from pathlib import Path
from typing import TYPE_CHECKING, Any

from simstudy.cli.arguments import Parser
from simstudy.errors import StudyError
from simstudy.outputs import staged

if TYPE_CHECKING:
    import pandas as pd


def _parser() -> Parser:
    parser = Parser("simstudy select", description="Select variables in a CSV or TSV file.")
    names: dict[str, Any] = {"nargs": "+", "action": "extend", "default": [], "metavar": "NAME"}
    parser.add_argument("file", type=Path)
    parser.add_argument("--response", required=True, metavar="NAME")
    parser.add_argument("--exclude", help="columns to ignore, such as an id", **names)
    parser.add_argument("--adjust", help="error-free covariates: adjusted for, not tested", **names)

    error = parser.add_mutually_exclusive_group(required=True)
    error.add_argument("--error-sd", type=float, metavar="SD", help="one SD for every column")
    error.add_argument("--reliability", type=float, metavar="R", help="one for every column")
    error.add_argument(
        "--log-error-sd", type=float, metavar="SD", help="for an error that multiplies each value"
    )
    error.add_argument(
        "--value-sds", type=Path, metavar="FILE", help="an SD for each value, laid out as the data"
    )
    error.add_argument(
        "--error-file",
        type=Path,
        metavar="FILE",
        help="a column `variable`, then one named variance, sd or reliability, or a whole matrix",
    )
    error.add_argument(
        "--repeats", type=Path, metavar="FILE", help="repeat measurements, a row each"
    )
    parser.add_argument(
        "--repeat-id", metavar="NAME", help="the repeats' subject column; omit for one QC sample"
    )

    parser.add_argument(
        "--counts", metavar="NAME", help="how many measurements each row is the mean of"
    )
    parser.add_argument(
        "--missing",
        choices=["random", "censored"],
        help="why values are missing; judged by default",
    )
    parser.add_argument("--case", metavar="VALUE", help="of a response that has two")
    parser.add_argument("--groups", action="store_true", help="also groups that hold a signal")
    parser.add_argument("--alpha", type=float, default=0.1, help="the target (default 0.1)")
    parser.add_argument(
        "--method",
        default="bayes_calibrated",
        help="or, for p-values, dcocolasso_plus, dcocolasso or dlasso",
    )
    parser.add_argument("--rule", default="bh", help="bh (default), holm, lr, or with p-values by")
    parser.add_argument("--delta", type=float, help="lr's bound on P(FDP > alpha), 0.1 by default")
    parser.add_argument("--seed", type=int, default=0, help="for the sampler (default 0)")
    parser.add_argument("--sensitivity", action="store_true", help="also scale Σ_w from 0 to 2")
    parser.add_argument("--out", type=Path, help="the whole table; figures are written beside it")

    parser.add_argument("--sep", help="default: a tab for .tsv files, else a comma")
    parser.add_argument("--decimal", default=".", choices=[".", ","], metavar="MARK")
    parser.add_argument("--encoding", default="utf-8")
    parser.add_argument(
        "--skip-rows", type=int, default=0, metavar="N", help="lines above the header"
    )
    return parser


def main(arguments: list[str]) -> int:
    args = _parser().parse_args(arguments)
    _check_outputs(args)

    from simstudy import select, sensitivity
    from simstudy.cli.select_files import read_arguments

    options = {
        name: getattr(args, name) for name in ("alpha", "method", "rule", "seed", "missing", "case")
    }
    if args.delta is not None:
        if args.rule != "lr":
            raise StudyError("--delta has an effect only with --rule lr")
        options["delta"] = args.delta
    try:
        options |= read_arguments(args)
        results: dict[str, Any] = {"": select(**options, groups=args.groups)}
        if args.sensitivity:
            results["-sensitivity"] = sensitivity(**options)
    except (ValueError, LookupError, ArithmeticError) as error:
        raise StudyError(str(error)) from None
    written = _write(results, args.out) if args.out else []  # first, since the pipe may be closed
    print(*results.values(), *written, sep="\n\n")
    return 0


def _outputs(out: Path, tag: str) -> list[Path]:
    table = out.with_stem(out.stem + tag)
    return [table, *(out.with_name(f"{table.stem}-figure.{kind}") for kind in ("png", "pdf"))]


def _check_outputs(args: argparse.Namespace) -> None:
    if args.out is None:
        return
    if args.out.suffix.lower() not in (".csv", ".tsv", ".xlsx"):
        raise StudyError(f"--out must end in .csv, .tsv or .xlsx, not {args.out}")
    for output in (
        *_outputs(args.out, ""),
        *_outputs(args.out, "-sensitivity"),
        _outputs(args.out, "-groups")[0],
    ):
        for source in filter(None, (args.file, args.error_file, args.repeats, args.value_sds)):
            if output.exists() and source.exists() and output.samefile(source):
                raise StudyError(f"--out would overwrite the input {source}")


def _write(results: dict[str, Any], out: Path) -> list[str]:
    import matplotlib

    matplotlib.use("agg")
    try:
        with staged(out.parent) as scratch:
            for tag, result in results.items():
                table, *pictures = _outputs(scratch / out.name, tag)
                _write_table(result.table, table)
                figure = result.plot()
                for picture in pictures:
                    figure.savefig(picture, dpi=200)
            if (groups := results[""].groups) is not None:  # a row for each member
                members = groups.assign(group=groups.index + 1).explode("variables")
                members = members.rename(columns={"variables": "variable"})
                _write_table(
                    members[["group", "variable", "size", "probability"]],
                    _outputs(scratch / out.name, "-groups")[0],
                )
    except OSError as error:
        raise StudyError(f"cannot write {out}: {error.strerror or error}") from None
    lines = ["Wrote {}, {} and {}".format(*_outputs(out, tag)) for tag in results]
    return lines + [f"Wrote {_outputs(out, '-groups')[0]}"] * (groups is not None)


def _write_table(table: "pd.DataFrame", path: Path) -> None:
    from simstudy.report.formats import write_csv

    if path.suffix.lower() == ".xlsx":
        options = {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}
        workbook = io.BytesIO()
        table.to_excel(
            workbook, index=False, engine="xlsxwriter", engine_kwargs={"options": options}
        )
        path.write_bytes(workbook.getvalue())
        return
    # Without the mark, Excel misreads names that are not ASCII.
    encoding = "utf-8" if all(name.isascii() for name in table.variable) else "utf-8-sig"
    write_csv(table, path, sep="\t" if path.suffix.lower() == ".tsv" else ",", encoding=encoding)
