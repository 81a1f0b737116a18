"""LaTeX for a table of estimates: decimal points in line, and no wider than an article's text."""

import itertools
import textwrap
from typing import NamedTuple

from simstudy.measures.control import VIOLATION
from simstudy.report.tables.formats import escape_latex, latex_heading, latex_row, latex_table

TEXT_WIDTH = 345  # points, in LaTeX's article class
# A size, a character's width in it, and the padding of a column, in points.
SIZES = (("", 4.7, 5), (r"\small", 4.4, 4), (r"\footnotesize", 4.1, 3), (r"\scriptsize", 3.8, 3))
MARKS = {VIOLATION: r"\rlap{$^\dagger$}", "?": r"\rlap{$^?$}"}
MORE = " (Continued.)"
LETTER = 1.12  # the width of a letter, in those characters


class HeadRow(NamedTuple):
    stub: list[str]  # the headings over the rows' keys
    spans: list[tuple[str, int]]  # each heading over the numbers, and how many columns it spans


def typeset(
    head: list[HeadRow], stubs: list[list[str]], cells: list[list[str]], caption: str, label: str
) -> str:
    """The largest type that fits. Errors go under their estimates before it gets very small.

    If nothing fits, the columns are shared between two tables.
    """
    trials = [(False, size) for size in SIZES[:-1]] + [(True, size) for size in SIZES[1:]]
    fitting = (
        (stacked, size)
        for stacked, size in trials
        if size[1] * _characters(head, stubs, cells, stacked)
        <= TEXT_WIDTH - 2 * size[2] * (len(stubs[0]) + len(cells[0]))
    )
    if not (found := next(fitting, None)) and len(outer := head[0].spans) > 1:
        cut = sum(span for _, span in outer[: -(-len(outer) // 2)])
        halves = (slice(cut), slice(cut, None))
        titles = ((caption, label), (caption.removesuffix(MORE) + MORE, f"{label}-{len(outer)}"))
        return "\n".join(
            typeset(
                [HeadRow(stub, _spans_in(spans, half)) for stub, spans in head],
                stubs,
                [row[half] for row in cells],
                *names,
            )
            for half, names in zip(halves, titles, strict=True)
        )
    stacked, (size, _, padding) = found or (True, SIZES[-1])

    columns = [_column(list(column), stacked) for column in zip(*cells, strict=True)]
    body = []
    for place, stub in enumerate(stubs):
        first, second = ([column[place][line] for column in columns] for line in (0, 1))
        if place and stub[0] and (stub[1:] or any(second)):
            body.append(r"\addlinespace")
        body.append(latex_row([*map(escape_latex, stub), *first]))
        body += [latex_row([""] * len(stub) + second)] if any(second) else []
    keys = ("r" if "".join(key).isdigit() else "l" for key in zip(*stubs, strict=True))
    title = rf"\caption{{{escape_latex(caption)}}}\label{{{label}}}"
    return latex_table("".join(keys) + "c" * len(columns), _head(head), body, title, size, padding)


def _spans_in(spans: list[tuple[str, int]], columns: slice) -> list[tuple[str, int]]:
    owners = [place for place, (_, span) in enumerate(spans) for _ in range(span)]
    return [spans[place] for place in dict.fromkeys(owners[columns])]


def _wrap_at(span: int) -> int:
    return 6 * span + 4


def _head(head: list[HeadRow]) -> list[str]:
    lines = []
    for level, (stub, spans) in enumerate(head, 1):
        texts = [(latex_heading(text, "c", _wrap_at(span)), span) for text, span in spans]
        heads = (text if n == 1 else rf"\multicolumn{{{n}}}{{c}}{{{text}}}" for text, n in texts)
        lines.append(latex_row([*map(escape_latex, stub), *heads]))
        if level < len(head):
            ends = itertools.accumulate((span for _, span in spans), initial=len(stub))
            lines.append(
                " ".join(rf"\cmidrule(lr){{{a + 1}-{b}}}" for a, b in itertools.pairwise(ends))
            )
    return lines


def _parts(cell: str) -> tuple[str, str]:
    value, _, error = cell.rstrip("".join(MARKS)).partition(" ")
    return value, error


def _column(cells: list[str], stacked: bool) -> list[tuple[str, str]]:
    """Each entry's two lines. Phantoms make all equally wide, so that their points line up."""
    values, errors = zip(*map(_parts, cells), strict=True)
    digits, widest = max(len(value.lstrip("-")) for value in values), max(errors, key=len)
    signed, lines = any(value.startswith("-") for value in values), []
    for cell, value, error in zip(cells, values, errors, strict=True):
        if not value[-1].isdigit():
            lines.append((escape_latex(value), ""))
            continue
        sign = "$-$" if signed and value[0] != "-" else ""
        room = sign + "0" * (digits - len(value.lstrip("-")))
        value = _phantom(room) + value.replace("-", "$-$")
        error = _phantom("0" * (len(widest) - len(error)) if error else widest) + error
        mark = MARKS.get(cell[-1], "")
        lines.append((value + mark, error) if stacked else (f"{value} {error}".strip() + mark, ""))
    return lines


def _phantom(text: str) -> str:
    return text and rf"\phantom{{{text}}}"


def _characters(
    head: list[HeadRow], stubs: list[list[str]], cells: list[list[str]], stacked: bool
) -> float:
    """About how many characters wide the table is."""
    widths: list[float] = [
        max(max(map(len, _parts(cell))) if stacked else len(cell) for cell in column)
        for column in zip(*cells, strict=True)
    ]
    for _, spans in reversed(head):
        start = 0
        for text, span in spans:
            lines = textwrap.wrap(text, _wrap_at(span), break_long_words=False)
            needed = LETTER * max(map(len, lines), default=0) - 1.5 * (span - 1)
            widths[start] += max(needed - sum(widths[start : start + span]), 0)
            start += span
    keys = zip(head[-1].stub, *stubs, strict=True)
    return sum(widths) + LETTER * sum(max(map(len, key)) for key in keys)
