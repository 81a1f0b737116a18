"""The cells of a workbook's sheets, as a spreadsheet shows them."""

import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias
from xml.etree import ElementTree

Range: TypeAlias = tuple[tuple[int, int], tuple[int, int]]  # the first and last (row, column)
ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


@dataclass(frozen=True)
class Sheet:
    """A merged range keeps its value in its first cell alone, until it is filled."""

    rows: list[list[Any]]  # with '' for an empty cell
    merged: list[Range]

    def fill_down(self) -> None:
        """A row with nothing of its own only makes the one above it taller."""
        used = [any(cell != "" for cell in row) for row in self.rows]
        for (top, left), (bottom, _) in self.merged:
            for row in range(top + 1, min(bottom + 1, len(used))):
                if used[row]:
                    self.rows[row][left] = self.rows[top][left]

    def fill_across(self, header: int) -> None:
        """Titles and notes are merged across too: they are above the header, or alone in a row."""
        for (top, left), (bottom, right) in self.merged:
            for row in self.rows[max(top, header + 1) : bottom + 1]:
                if any(cell != "" for cell in row[:left] + row[right + 1 :]):
                    row[left : right + 1] = [row[left]] * len(row[left : right + 1])


class Workbook:
    def __init__(self, path: Path) -> None:
        from python_calamine import CalamineWorkbook

        self._path, self._book = path, CalamineWorkbook.from_path(path)
        self.names = self._book.sheet_names

    def sheet(self, name: str) -> Sheet:
        is_ods = self._path.suffix.lower() == ".ods"
        sheet = self._book.get_sheet_by_name(name, load_merged_cells=not is_ods)
        rows = [
            [int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in row]
            for row in sheet.to_python(skip_empty_area=False)
        ]
        merged = _merged_in_ods(self._path, name) if is_ods else sheet.merged_cell_ranges
        width = len(rows[0]) if rows else 0
        return Sheet(rows, [cells for cells in merged if cells[0][1] < width])

    def close(self) -> None:
        self._book.close()


def _merged_in_ods(path: Path, sheet: str) -> Iterator[Range]:
    """calamine reads those of every other format."""

    def count(element: ElementTree.Element, what: str) -> int:
        return int(element.get(f"{ODS}number-{what}", 1))

    with zipfile.ZipFile(path) as archive:
        tables = ElementTree.fromstring(archive.read("content.xml")).iter(f"{ODS}table")
    top = 0
    for row in next(t for t in tables if t.get(f"{ODS}name") == sheet).iter(f"{ODS}table-row"):
        left, repeats = 0, count(row, "rows-repeated")
        for cell in row:
            height, width = count(cell, "rows-spanned"), count(cell, "columns-spanned")
            if height * width > 1:
                yield (top, left), (top + height + repeats - 2, left + width - 1)
            left += count(cell, "columns-repeated")
        top += repeats
