"""Writing a table of texts as Markdown, or as LaTeX that is no wider than an article's text."""

import itertools
import re
from collections.abc import Iterable

import pandas as pd

from simstudy.display.markup import plain, wrap
from simstudy.report.tables.latex_text import Size, escape, paragraph, width

TEXT_WIDTH = 340  # points: those of LaTeX's article class, less a margin of error
SIZES = (Size("", 10, 12, 5), Size(r"\small", 9.3, 11, 4), Size(r"\footnotesize", 8.55, 9.5, 3))
WIDEST_HEADING = 14  # characters
LONGEST_WORD = 30  # of a heading
ROWS_ON_A_PAGE = 45
ROOM_FOR_NAMES = 80  # points, before names are wrapped to make room for more numbers
GROUPING = ("Cell", "α")  # columns that head a group of rows instead
NAMING = ("Method", "Measure")  # and those that every part of a table repeats


def without_latex(table: pd.DataFrame) -> pd.DataFrame:
    return table.map(plain).rename(columns=plain)


def markdown(table: pd.DataFrame, caption: str, numeric_from: int | None = None) -> str:
    """Columns from `numeric_from` on are set flush right."""

    def escape(text: str) -> str:
        return re.sub(r"([\\`*\[\]<>|&$~#_])", r"\\\1", plain(text)).replace("\n", " ")

    count = table.shape[1]
    rules = ["---" if numeric_from is None or i < numeric_from else "---:" for i in range(count)]
    rows = [map(escape, table.columns), rules]
    rows += [map(escape, row) for row in table.itertuples(index=False)]
    return "".join([escape(caption), "\n\n", *(f"| {' | '.join(row)} |\n" for row in rows)])


def latex(table: pd.DataFrame, caption: str, label: str = "") -> str:
    """Columns that do not fit continue in a further table."""
    size, grouping = SIZES[-1], [name for name in GROUPING if name in table]
    naming = [name for name in NAMING if name in table]
    groups = [
        ", ".join(row[name] if name == "Cell" else f"{name}={row[name]}" for name in grouping)
        for row in table.to_dict("records")
    ]
    entries = {name: max(width(text, size) for text in table[name]) for name in table}
    widths = {name: max(entries[name], heading_width(name, size)) for name in table}

    def spare(numbers: list[str]) -> float:
        padding = 2 * size.padding * (len(naming) + len(numbers))
        return TEXT_WIDTH - padding - sum(widths[name] for name in numbers)

    parts: list[list[str]] = [[]]
    least = sum(min(widths[name], ROOM_FOR_NAMES) for name in naming)
    for name in table.columns.drop([*grouping, *naming]):
        if parts[-1] and spare([*parts[-1], name]) < least:
            parts.append([])
        parts[-1].append(name)
    if len(parts) > 1:  # share the columns evenly, if they still fit
        names, count = sum(parts, list[str]()), len(parts)
        ends = [-(-len(names) * place // count) for place in range(count + 1)]
        even = [names[start:end] for start, end in itertools.pairwise(ends)]
        parts = even if min(map(spare, even)) >= least else parts

    tables = []
    for numbers, title in zip(parts, titles(caption, label), strict=False):
        room = widest_name([widths[name] for name in naming], spare(numbers))
        rooms = dict.fromkeys(naming, room) | dict.fromkeys(numbers, TEXT_WIDTH)
        body, lines = _grouped_rows(table, groups, rooms, size)
        head = [latex_row(map(latex_heading, rooms))]
        tables.append(latex_table("l" * len(rooms), head, body, lines, title, size))
    return "\n".join(tables)


def _grouped_rows(
    table: pd.DataFrame, groups: list[str], rooms: dict[str, float], size: Size
) -> tuple[list[str], int]:
    """The rows of the columns in `rooms`, and how many lines they take."""
    body: list[str] = []
    lines = 0
    for (above, group), row in zip(
        itertools.pairwise(["", *groups]), table.to_dict("records"), strict=True
    ):
        if group != above:
            text, height = paragraph(group, TEXT_WIDTH - 2 * size.padding, size)
            body += [r"\addlinespace"] if body else []
            body.append(rf"\multicolumn{{{len(rooms)}}}{{l}}{{\slshape {text}}} \\*")
            lines += height + 1
        entries = [paragraph(row[name], room, size) for name, room in rooms.items()]
        body.append(latex_row(text for text, _ in entries))
        lines += max(height for _, height in entries)
    return body, lines


def widest_name(widths: list[float], room: float) -> float:
    """The width at which to wrap columns, so that together they fit `room`."""
    for place, narrowest in enumerate(sorted(widths)):
        if narrowest > (share := room / (len(widths) - place)):
            return share
        room -= narrowest
    return TEXT_WIDTH


def titles(caption: str, label: str) -> Iterable[str]:
    """Those of a table's parts. Only the first has the label."""
    first = rf"\caption{{{escape(caption)}}}" + (label and rf"\label{{{label}}}")
    return itertools.chain(
        [first], itertools.repeat(rf"\caption{{{escape(caption)} (Continued.)}}")
    )


def _heading_lines(name: str, letters: int) -> list[str]:
    lines = wrap(name, letters, break_long_words=False)
    return [part for line in lines for part in wrap(line, max(letters, LONGEST_WORD))]


def heading_width(name: str, size: Size, letters: int = WIDEST_HEADING) -> float:
    return max((width(line, size) for line in _heading_lines(name, letters)), default=0)


def latex_heading(name: str, align: str = "l", letters: int = WIDEST_HEADING) -> str:
    lines = list(map(escape, _heading_lines(name, letters)))
    return rf"\shortstack[{align}]{{" + r"\\{}".join(lines) + "}" if lines[1:] else escape(name)


def latex_row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def latex_table(
    columns: str, head: list[str], body: list[str], lines: int, title: str, size: Size
) -> str:
    """A float, which needs booktabs; or a longtable, if its `lines` are more than a page's."""
    setup = rf"{size.command}\setlength{{\tabcolsep}}{{{size.padding}pt}}"
    head = [r"\toprule", *head, r"\midrule"]
    if lines > ROWS_ON_A_PAGE:
        start = [f"{{{setup}", rf"\begin{{longtable}}{{{columns}}}", title + r" \\"]
        start += [*head, r"\endfirsthead", *head, r"\endhead"]
        end = [r"\end{longtable}}"]
    else:
        start = [r"\begin{table}[htbp]", r"\centering\setlength{\belowcaptionskip}{4pt}", title]
        start += [setup, rf"\begin{{tabular}}{{{columns}}}", *head]
        end = [r"\end{tabular}", r"\end{table}"]
    return "\n".join([*start, *body, r"\bottomrule", *end, ""])
