"""LaTeX for a table of estimates: decimal points in line, and no wider than an article's text."""

import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from simstudy.measures.control import VIOLATION
from simstudy.report.tables import formats
from simstudy.report.tables.formats import SIZES, TEXT_WIDTH, latex_heading, latex_row
from simstudy.report.tables.latex_text import Size, escape, paragraph, width

MARKS = {VIOLATION: r"\rlap{$^\dagger$}", "?": r"\rlap{$^?$}"}
TALLEST_BODY = 430  # points, which leaves a page room for the caption and the headings
ROOM_FOR_KEYS = 150  # points, before they are wrapped to make room for more numbers
NARROWEST_KEY = 45  # to which a column of keys can be wrapped and still be read


class HeadRow(NamedTuple):
    stub: list[str]  # the headings over the rows' keys
    spans: list[tuple[str, int]]  # each heading over the numbers, and how many columns it spans


@dataclass(frozen=True)
class _Part:
    head: list[HeadRow]
    stubs: list[list[str]]
    cells: list[list[str]]

    def key_widths(self, size: Size) -> list[float]:
        keys = zip(self.head[-1].stub, *self.stubs, strict=True)
        return [max(width(text, size) for text in key) for key in keys]

    def room_for_keys(self, size: Size, stacked: bool) -> float:
        widths = [_column_width(column, size, stacked) for column in zip(*self.cells, strict=True)]
        for _, spans in reversed(self.head):
            start = 0
            for text, span in spans:
                room = sum(widths[start : start + span]) + 2 * size.padding * (span - 1)
                widths[start] += max(formats.heading_width(text, size, _wrap_at(span)) - room, 0)
                start += span
        return TEXT_WIDTH - sum(widths) - 2 * size.padding * (len(self.stubs[0]) + len(widths))

    def halves(self) -> list["_Part"]:
        """Parted between the outermost headings that there are several of."""
        outer = next(spans for _, spans in self.head if spans[1:])
        cut = sum(span for _, span in outer[: -(-len(outer) // 2)])
        return [
            _Part(
                [HeadRow(stub, _spans_in(spans, half)) for stub, spans in self.head],
                self.stubs,
                [row[half] for row in self.cells],
            )
            for half in (slice(cut), slice(cut, None))
        ]

    def with_keys_joined(self) -> "_Part":
        """All keys in one column, as in `n=100, ρ=0.5`."""
        names, stubs = self.head[-1].stub, []
        row = self.stubs[0]
        for stub in self.stubs:  # a blank repeats the key above it
            row = [text or above for text, above in zip(stub, row, strict=True)]
            stubs.append([", ".join(map("=".join, zip(names, row, strict=True)))])
        return _Part([HeadRow([""], spans) for _, spans in self.head], stubs, self.cells)


def typeset(
    head: list[HeadRow], stubs: list[list[str]], cells: list[list[str]], caption: str, label: str
) -> str:
    """The largest type that fits. Errors then go under their estimates, and keys are wrapped.

    If nothing fits, the columns are shared between tables.
    """
    whole = _Part(head, stubs, cells)
    if _least_room(whole) > TEXT_WIDTH * 2 / 3:
        whole = whole.with_keys_joined()
    parts = zip(_fitted(whole), formats.titles(caption, label), strict=False)
    return "\n".join(_table(*part, title) for part, title in parts)


def _least_room(part: _Part) -> float:
    size = SIZES[-1]
    widths = part.key_widths(size)
    narrowest = sum(min(key, NARROWEST_KEY) + 2 * size.padding for key in widths)
    return min(sum(widths), max(narrowest, ROOM_FOR_KEYS))


def _fitted(part: _Part) -> Iterator[tuple[_Part, Size, bool]]:
    """Each table's content and size, and whether its errors go under their estimates."""
    for stacked, size in [*((False, size) for size in SIZES), *((True, s) for s in SIZES[1:])]:
        if sum(part.key_widths(size)) <= part.room_for_keys(size, stacked):
            lines = _body(part, size, stacked, TEXT_WIDTH)[1]
            is_tall = lines <= formats.ROWS_ON_A_PAGE and lines * size.line > TALLEST_BODY
            if not is_tall:
                yield part, size, stacked
                return
    for stacked in (False, True):
        is_last = stacked and len(part.cells[0]) == 1
        if is_last or _least_room(part) <= part.room_for_keys(SIZES[-1], stacked):
            yield part, SIZES[-1], stacked
            return
    for half in part.halves():
        yield from _fitted(half)


def _table(part: _Part, size: Size, stacked: bool, title: str) -> str:
    room = formats.widest_name(part.key_widths(size), part.room_for_keys(size, stacked))
    keys = ("r" if "".join(key).isdigit() else "l" for key in zip(*part.stubs, strict=True))
    columns, head = "".join(keys) + "c" * len(part.cells[0]), _head(part.head, size, room)
    return formats.latex_table(columns, head, *_body(part, size, stacked, room), title, size)


def _body(part: _Part, size: Size, stacked: bool, room: float) -> tuple[list[str], int]:
    """The rows, with each key wrapped at `room`, and how many lines they take."""
    columns = [_column(list(column), stacked) for column in zip(*part.cells, strict=True)]
    body, lines = [], 0
    for place, stub in enumerate(part.stubs):
        first, second = ([column[place][line] for column in columns] for line in (0, 1))
        keys = [paragraph(text, room, size) for text in stub]
        height = max(count for _, count in keys)
        if place and stub[0] and (stub[1:] or any(second) or height > 1):
            body.append(r"\addlinespace")
            lines += 1
        if height > 1 and any(second):  # a second row would come after all of the key's lines
            first = [
                rf"\begin{{tabular}}[t]{{@{{}}c@{{}}}}{value}\\{error}\end{{tabular}}"
                for value, error in zip(first, second, strict=True)
            ]
            second = []
        body.append(latex_row([*(text for text, _ in keys), *first]))
        if any(second):
            body[-1] += "*"  # no page ends between an estimate and its error
            body.append(latex_row([""] * len(stub) + second))
        lines += height + any(second)
    return body, lines


def _spans_in(spans: list[tuple[str, int]], columns: slice) -> list[tuple[str, int]]:
    owners = [place for place, (_, span) in enumerate(spans) for _ in range(span)]
    return [(spans[place][0], span) for place, span in Counter(owners[columns]).items()]


def _wrap_at(span: int) -> int:
    return min(6 * span + 4, 40)


def _head(head: list[HeadRow], size: Size, room: float) -> list[str]:
    lines = []
    for level, (stub, spans) in enumerate(head, 1):
        texts = [(latex_heading(text, "c", _wrap_at(span)), span) for text, span in spans]
        heads = (text if n == 1 else rf"\multicolumn{{{n}}}{{c}}{{{text}}}" for text, n in texts)
        lines.append(latex_row([*(paragraph(text, room, size)[0] for text in stub), *heads]))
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
            lines.append((escape(value), ""))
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


def _column_width(cells: tuple[str, ...], size: Size, stacked: bool) -> float:
    values, errors = zip(*map(_parts, cells), strict=True)
    sign = "−" if any(value.startswith("-") for value in values) else ""
    value = max(width(sign + value.lstrip("-"), size) for value in values)
    error = max(width(error, size) for error in errors)
    return max(value, error) if stacked or not error else value + width(" ", size) + error
