"""`analyse`: from the tables that a user has to a selection, its checks and its report."""

from collections.abc import Hashable
from dataclasses import fields, replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from simstudy.analysis.check import checked_reps, rehearse
from simstudy.analysis.marginal import marginal_associations
from simstudy.analysis.posing import pose
from simstudy.analysis.present.analysis import Analysis
from simstudy.analysis.present.saving import check_destinations, save
from simstudy.analysis.procedure import Procedure
from simstudy.analysis.read.choosing import as_list
from simstudy.analysis.read.layout import Arrangement
from simstudy.analysis.selection import selection
from simstudy.analysis.sensitivity import SCALES, rescaled
from simstudy.display.progress import working
from simstudy.tables.reading import Source


def analyse(
    data: Source,
    response: Hashable,
    *,
    sensitivity: bool = False,
    check: bool | int = False,
    out: str | PathLike[str] | list[str | PathLike[str]] | None = None,
    progress: bool = True,
    command: str | None = None,
    **options: Any,
) -> Analysis:
    """`simstudy select`, with a keyword for each of its flags. A table is a file or a DataFrame.

    sheet        Of a workbook. For any file, `book.xlsx:Name` does the same.
    transpose    The data have a row for each variable, named in the first column.
    samples      A sample sheet, joined by the column `id`, or by the one that evidently matches.
    columns      The variables, by name or pattern such as "M*"; by default all without a part.
    exclude      Columns to ignore.
    where        Rows to keep: "Class=GC,HE", "age>=40", a list of such, or {"Class": ["GC", "HE"]}.
    event        Makes the response a survival time: a column of 1 for an event and 0 for a censored
                 time, or a condition such as "status=2".
    offset       Makes it a count: the column that has the log of each row's exposure.
    adjust       Error-free covariates. Text is coded as levels, as are those in `categorical`.
    subject      The column that names each row's subject. Their rows are averaged.
    keep         Noisy variables that are always in the model, by name or pattern.
    cluster      The column that names each row's cluster; or "none", if rows are independent.
    weights      The column of survey weights.
    counts       How many measurements the rows are means of: a number, or a column's name.

    The error comes from `subject` alone, from one of `select`'s arguments, or from one of these:

    qc           The condition that marks quality-control rows, such as "sampleType=pool".
    repeats      A table of repeats: of one sample, or of those named in its column `repeat_id`.
    error_file   A table of each variable's sd, variance, reliability or cv, of which
                 `error_column` chooses one; or a covariance matrix.
    value_sds    A table with an SD for each value, laid out as the data; or `select`'s dict.

    sensitivity  Also select with Σ_w scaled from 0 to 2.
    check        Also simulate on these data, to measure the FDR and power: True, or how often.
    out          Where to write a report (.html), or tables and figures (.csv, .tsv, .xlsx).
    command      What the report shows as its origin; by default this call.

    `sep`, `decimal`, `encoding` and `skip_rows` say how to read the data, where that is not
    evident. The first three can name other files, as {"data": "utf-16", "samples": "cp1252"} does.
    `repeated`, `validated`, `misclassified`, `transform`, `missing`, `zeros`, `outcome`, `case`,
    `alpha`, `method`, `groups`, `rule`, `delta`, `seed` and `effort` are `select`'s.
    """
    extras = {"sensitivity": sensitivity, "check": check}
    command = command or _call(
        data, {"response": response} | options | {k: v for k, v in extras.items() if v}
    )
    procedure, reps = Procedure.taken_from(options), checked_reps(check)
    about_tables = [field.name for field in fields(Arrangement) if field.name in options]
    layout = Arrangement(data, response, **{name: options.pop(name) for name in about_tables})
    paths = [Path(path) for path in as_list(out)]
    check_destinations(paths, layout.sources)

    problem = pose(layout.given(options))
    with working("Fitting", None, progress):
        found = selection(problem, procedure)
    has_page, scaled = any(path.suffix.lower() == ".html" for path in paths), None
    has_error = problem.observed.error.cov.any() and not procedure.declares("ignores_error")
    if sensitivity or (has_page and has_error):
        scaled = rescaled(problem, procedure, SCALES, progress, found)
    checked = rehearse(problem, procedure, found, reps, progress) if reps else None
    if checked is not None:
        found = replace(found, warnings=found.warnings + checked.warnings)
    analysis = Analysis(
        **vars(found),
        reliability=pd.Series(problem.reliabilities, problem.names, name="reliability"),
        marginal=marginal_associations(problem),
        sensitivity=scaled,
        check=checked,
        command=command,
    )
    return replace(analysis, written=save(analysis, paths))


def _call(data: Source, arguments: dict[str, Any]) -> str:
    """Tables are named by their kind, since a report should not carry the data."""

    def shown(value: Any) -> str:
        if isinstance(value, PathLike):
            return repr(str(value))
        if callable(value):
            return str(getattr(value, "__name__", type(value).__name__))
        return f"<{type(value).__name__}>" if getattr(value, "ndim", 0) else repr(value)

    keywords = (f"{name}={shown(value)}" for name, value in arguments.items())
    return f"simstudy.analyse({', '.join([shown(data), *keywords])})"
