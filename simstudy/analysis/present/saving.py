"""Writing an analysis: a report, or tables with their figures."""

import io
from collections.abc import Callable, Iterator
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from simstudy.analysis.present.analysis import Analysis
from simstudy.outputs import files_in, staged
from simstudy.tables.reading import Source, file_of
from simstudy.tables.writing import write_csv

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SUFFIXES = (".html", ".csv", ".tsv", ".xlsx")
TAGS = ("", "-sensitivity", "-groups", "-check", "-covariates")


class Output(NamedTuple):
    tag: str  # ends the files' names
    table: pd.DataFrame
    plot: "Callable[[], Figure] | None" = None


def check_destinations(paths: list[Path], sources: list[Source]) -> None:
    inputs = [file_of(source) for source in sources if isinstance(source, str | PathLike)]
    for path in paths:
        if path.suffix.lower() not in SUFFIXES:
            raise ValueError(f"`out` must end in {', '.join(SUFFIXES)}, not {path}")
        if path.is_dir():
            raise ValueError(f"cannot write {path}: it is a folder")
        for output in (path.with_stem(path.stem + tag) for tag in TAGS):
            for source in inputs:
                if output.exists() and source.exists() and output.samefile(source):
                    raise ValueError(f"`out` would overwrite the input {source}")


def save(analysis: Analysis, paths: list[Path]) -> tuple[Path, ...]:
    """All the files that were written."""
    written = []
    for path in paths:
        try:
            with staged(path.parent) as scratch:
                if path.suffix.lower() == ".html":
                    from simstudy.analysis.present.page import render

                    (scratch / path.name).write_text(render(analysis), encoding="utf-8")
                else:
                    _write_tables(analysis, scratch / path.name)
                names = sorted(files_in(scratch), key=lambda name: name != path.name)
        except OSError as error:
            raise OSError(f"cannot write {path}: {error.strerror or error}") from None
        written += [path.with_name(name) for name in names]
    return tuple(written)


def _write_tables(analysis: Analysis, path: Path) -> None:
    from simstudy.display import figures

    for tag, table, plot in _tables(analysis):
        _write_table(table, path.with_stem(path.stem + tag))
        if plot is not None:
            figures.save(plot(), path.with_name(f"{path.stem}{tag}-figure"))


def _tables(analysis: Analysis) -> Iterator[Output]:
    table = analysis.table
    if analysis.set_aside:
        table = table.assign(set_aside=table.variable.map(analysis.set_aside))
    yield Output("", table, analysis.plot)
    if analysis.covariates is not None:
        yield Output("-covariates", analysis.covariates)
    if analysis.sensitivity is not None:
        yield Output("-sensitivity", analysis.sensitivity.table, analysis.sensitivity.plot)
    if (groups := analysis.groups) is not None:  # a row for each member
        members = groups.assign(group=groups.index + 1).explode("variables")
        members = members.rename(columns={"variables": "variable"})
        yield Output("-groups", members[["group", "variable", "size", "probability"]])
    if (check := analysis.check) is not None:
        yield Output(
            "-check",
            check.errors.merge(check.power, how="left"),
            check.plot if len(check.power) else None,
        )


def _write_table(table: pd.DataFrame, path: Path) -> None:
    if path.suffix.lower() == ".xlsx":
        options = {"strings_to_formulas": False, "strings_to_urls": False, "in_memory": True}
        workbook = io.BytesIO()
        table.to_excel(
            workbook, index=False, engine="xlsxwriter", engine_kwargs={"options": options}
        )
        path.write_bytes(workbook.getvalue())
        return
    # Without the mark, Excel misreads names that are not ASCII.
    is_ascii = all(
        str(name).isascii() for name in table.get("variable", table.get("covariate", ()))
    )
    sep = "\t" if path.suffix.lower() == ".tsv" else ","
    write_csv(table, path, sep=sep, encoding="utf-8" if is_ascii else "utf-8-sig")
