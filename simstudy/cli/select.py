"""`simstudy select FILE`: select variables in a user's own table."""

import argparse
import re
import shlex
from pathlib import Path
from typing import Any

from simstudy.cli.arguments import Parser
from simstudy.errors import StudyError

FLAGS_OF_KEYWORDS = {"repeat_ids": "repeat_id", "error_cov": "error_file"}


def _parser() -> Parser:
    parser = Parser(
        "simstudy select",
        usage="%(prog)s FILE --response NAME [the error] [options]",
        description="Select variables in a text, Excel, Stata, SPSS, SAS, R or Parquet file. "
        "A FILE may be book.xlsx:SHEET.",
        argument_default=argparse.SUPPRESS,
    )
    many: dict[str, Any] = {"nargs": "+", "action": "extend", "metavar": "NAME"}
    tests: dict[str, Any] = many | {"metavar": "CONDITION"}
    pairs: dict[str, Any] = many | {"metavar": "NAME=..."}
    parser.add_argument("data", metavar="FILE")

    add = parser.add_argument_group("columns and rows").add_argument
    add("--response", required=True, metavar="NAME")
    add("--case", metavar="VALUE", help="of a response that has two")
    add(
        "--outcome", metavar="KIND", help="continuous, binary, count or survival; judged by default"
    )
    add("--event", metavar="CONDITION", help="for a time: a column of 1 and 0, or such as status=2")
    add("--offset", metavar="NAME", help="for a count: the log of each row's exposure")
    add("--columns", help="the variables, such as 'M*'; by default all others", **many)
    add("--exclude", help="columns to ignore, such as an id", **many)
    add("--adjust", help="error-free covariates: adjusted for, not tested", **many)
    add("--keep", help="noisy variables always in the model: estimated, not selected among", **many)
    add("--categorical", help="covariates whose numbers are codes", **many)
    add("--where", help="rows to keep, such as Class=A,B or 'age>=40'", **tests)
    add("--transform", choices=["log", "log2", "log10", "log1p"], help="of data and repeats alike")
    add("--missing", choices=["random", "censored"], help="why values are; judged by default")
    add("--zeros", choices=["missing", "real"], help="needed where 0 stands apart, as a code does")

    add = parser.add_argument_group("subjects").add_argument
    add(
        "--subject",
        metavar="NAME",
        help="average each one's rows, and estimate the error from them",
    )
    add(
        "--counts", metavar="K", type=_count, help="rows are means of K repeats; or a column's name"
    )

    add("--cluster", metavar="NAME", help="rows that share it are not independent; or none")
    add("--weights", metavar="NAME", help="survey weights")

    add = parser.add_argument_group("the error of single variables").add_argument
    add("--repeated", help="repeats side by side: sbp=sbp1,sbp2", **pairs)
    add("--validated", help="true values for some rows: reported=true", **pairs)
    add("--misclassified", help="sensitivity and specificity: test=0.8,0.95", **pairs)

    group = parser.add_argument_group("the error of the others: one of these, or --subject")
    add = group.add_argument
    add("--qc", help="marks repeats of a pooled sample, such as type=pool", **tests)
    add("--repeats", metavar="FILE", help="repeat measurements, a row each")
    add(
        "--error-file",
        metavar="FILE",
        help="each variable's sd, variance, reliability or cv; or a matrix",
    )
    add("--value-sds", help="a file laid out as the data; or score=score_se", **pairs)
    add("--error-sd", type=float, metavar="SD", help="one for every column, after any --transform")
    add("--reliability", type=float, metavar="R", help="one for every column")
    add("--cv", "--relative-sd", help="the SD relative to the value, such as 0.15 or 15%%")
    add("--log-error-sd", type=float, metavar="SD", help="for an error that multiplies each value")
    group.add_argument(
        "--repeat-id", metavar="NAME", help="whose repeats they are, if not one sample's"
    )
    group.add_argument("--error-column", metavar="NAME", help="of --error-file, if it has several")

    add = parser.add_argument_group("files").add_argument
    add("--sheet", metavar="NAME", help="of a workbook")
    add("--transpose", action="store_true", help="the data have a row for each variable")
    add("--samples", metavar="FILE", help="a sample sheet, with a row for each id")
    add("--id", metavar="NAME", help="the column that joins them, if it is not evident")
    add("--encoding", action="append", help="of the data (utf-8); for another file, samples=cp1252")
    add("--sep", action="append", help="worked out by default; given as --encoding is")
    add("--decimal", action="append", metavar="MARK", help="likewise: . or ,")
    add("--skip-rows", type=int, metavar="N", help="lines above the data's header, if not evident")

    add = parser.add_argument_group("the selection").add_argument
    add("--alpha", type=float, help="the target (default 0.1)")
    add("--method", help="bayes_calibrated (default), another, my_file.my_method or FILE.R::NAME")
    add("--rule", help="bh (default), by, holm or lr")
    add("--delta", type=float, help="lr's bound on P(FDP > alpha), 0.1 by default")
    add("--seed", type=int, help="for the sampler (default 0)")
    add("--effort", type=float, help="multiplies the most work that the sampler may do (default 1)")
    add("--groups", action="store_true", help="also groups that hold a signal")
    add("--sensitivity", action="store_true", help="also scale Σ_w from 0 to 2")
    add(
        "--check",
        nargs="?",
        type=int,
        const=True,
        metavar="N",
        help="measure the FDR and power in N (100) simulations on these data",
    )
    add(
        "--out",
        action="append",
        metavar="FILE",
        help="a report (.html), or a table (.csv, .tsv, .xlsx) and figures; may be repeated",
    )
    return parser


def _count(word: str) -> float | str:
    return float(word) if re.fullmatch(r"-?\d+\.?\d*", word) else word


def _by_name(way: str, words: list[str]) -> Any:
    if way == "value_sds" and len(words) == 1 and ("=" not in words[0] or Path(words[0]).exists()):
        return words[0]
    pairs = [word.partition("=") for word in words]
    if not all(name and value for name, _, value in pairs) or len({p[0] for p in pairs}) < len(
        pairs
    ):
        raise StudyError(
            as_flags(f"`{way}` takes NAME=..., once for each variable, not {' '.join(words)}")
        )
    return {name: value.split(",") if way == "misclassified" else value for name, _, value in pairs}


def main(arguments: list[str]) -> int:
    options = vars(_parser().parse_args(arguments))
    if "delta" in options and options.get("rule") != "lr":
        raise StudyError("--delta has an effect only with --rule lr")
    for way in options.keys() & {"repeated", "validated", "misclassified", "value_sds"}:
        options[way] = _by_name(way, options[way])
    from simstudy import analyse

    command = shlex.join(["simstudy", "select", *arguments])
    try:
        result = analyse(**options, command=command)
    except (ValueError, LookupError, ArithmeticError) as error:
        raise StudyError(as_flags(str(error))) from None
    print(as_flags(str(result)))
    if result.written:
        print(f"\nWrote {', '.join(map(str, dict.fromkeys(result.written)))}")
    return 0


def as_flags(text: str) -> str:
    """Messages name options as Python's keywords."""
    keywords = {action.dest for action in _parser()._actions}

    def flag(match: re.Match[str]) -> str:
        name = FLAGS_OF_KEYWORDS.get(match[1], match[1])
        return f"--{name.replace('_', '-')}" if name in keywords else match[0]

    return re.sub(r"`(\w+)`", flag, text)
