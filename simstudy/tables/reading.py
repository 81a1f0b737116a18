"""From a text file, a workbook or a DataFrame to a `Table`."""

import csv
import gzip
import io
import re
from collections.abc import Collection, Hashable, Iterator
from dataclasses import dataclass
from itertools import islice, zip_longest
from os import PathLike
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np
import pandas as pd

from simstudy.tables.numerals import COMMON_HOLES, EITHER_WAY, decimal_mark, parsed, tidied
from simstudy.tables.table import Table, folded
from simstudy.wording import listing

Source: TypeAlias = str | PathLike[str] | pd.DataFrame
WORKBOOK = re.compile(r"(.*\.(?:xlsx|xlsm|xlsb|xls|ods))(?::(.+))?", re.IGNORECASE | re.DOTALL)
SEPARATORS = [",", ";", "\t", "|"]
MOST_BYTES = 2 * 10**9
PREVIEW_CHARACTERS, PREVIEW_ROWS, PREVIEW_CELLS = 32_000, 5, 5_000
LEADING_COLUMNS = 5  # where ids usually are


@dataclass(frozen=True)
class _Text:
    source: Path | str  # a file, which pandas reads fastest by its name; or the text itself
    encoding: str = "utf-8"

    def open(self) -> IO[str]:
        if isinstance(self.source, str):
            return io.StringIO(self.source)
        encoding = re.sub("(?i)^utf.?8$", "utf-8-sig", self.encoding)  # drops Excel's mark
        opener: Any = gzip.open if self.source.suffix.lower() == ".gz" else open
        return opener(self.source, "rt", encoding=encoding)


@dataclass(frozen=True)
class Reader:
    """What is None is worked out. `settable` lists those that this file's user can set."""

    sep: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8"
    skip_rows: int | None = None
    settable: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.sep is not None and len(self.sep) != 1:
            raise ValueError(f"`sep` must be one character, or tab, not {self.sep!r}")
        if self.skip_rows is not None and self.skip_rows < 0:
            raise ValueError(f"`skip_rows` must be at least 0, not {self.skip_rows}")

    def read(self, source: Source, role: str, ids: Collection[Hashable] = ()) -> Table:
        """`book.xlsx:Name` is one sheet. The columns named in `ids` are also kept as written."""
        if isinstance(source, pd.DataFrame | pd.Series):
            return _from_frame(pd.DataFrame(source), role)
        if not isinstance(source, str | PathLike):
            raise ValueError(f"{role} must be a file or a DataFrame; `select` takes arrays")
        path = file_of(source)
        if path.exists() and not path.is_file():  # it is read more than once
            raise ValueError(f"{path} is a folder or a pipe; give a file")
        if path.stat().st_size > MOST_BYTES:
            raise ValueError(f"{path} is larger than the limit of {MOST_BYTES / 1e9:g} GB")
        if book := WORKBOOK.fullmatch(str(source)):
            content, mark = self._as_text(self._sheet(path, book[2]))
            text, name = _Text(content), str(source)
        else:
            text, mark, name = _Text(path, self.encoding), None, str(path)
        try:
            sep = "," if book else self.sep or _separator(text)
            return self._table(text, sep, mark, name, set(map(folded, ids)))
        except UnicodeError:
            advice = self._or_set("encoding", "(cp1252 for Excel's CSV, utf-16 for Unicode Text)")
            raise ValueError(
                f"{path} is not {self.encoding} text or a workbook; save it as CSV UTF-8{advice}"
            ) from None
        except (pd.errors.ParserError, csv.Error) as error:
            cause = str(error).split("C error: ")[-1].strip()
            raise ValueError(
                f"cannot read {name}: {cause}; correct that line{self._layout_advice()}"
            ) from None

    def _or_set(self, option: str, when: str) -> str:
        return f", or set `{option}` {when}" if option in self.settable else ""

    def _layout_advice(self) -> str:
        title = self._or_set("skip_rows", "to the number of lines above the header")
        return (title or ", or remove any lines above the header") + self._or_set(
            "sep", "if the columns were split wrongly"
        )

    def _sheet(self, path: Path, sheet: str | None) -> pd.DataFrame:
        from python_calamine import CalamineError

        try:
            book = pd.ExcelFile(path, engine="calamine")
        except CalamineError as error:
            raise ValueError(
                f"{path} is not a readable workbook ({error}); if it is text, end its name in .csv"
            ) from None
        with book:
            names = [n for n in book.sheet_names if sheet is None or folded(n) == folded(sheet)]
            if not names:
                raise ValueError(f"{path} has no sheet {sheet!r}, only {listing(book.sheet_names)}")
            sheets = pd.read_excel(book, names, header=None, dtype=object, na_filter=False)
        tables = [name for name, cells in sheets.items() if len(cells) > 2 and cells.shape[1] > 1]
        if len(tables) > 1:
            choice = self._or_set("sheet", "to its name")
            raise ValueError(
                f"{path} has the sheets {listing(tables, 20)}; choose one, as in "
                f"{path}:{tables[0]}{choice}"
            )
        return sheets[(tables or names)[0]]

    def _as_text(self, cells: pd.DataFrame) -> tuple[str, str | None]:
        """Comma-separated, so that every table is understood in one way; and its decimal mark.

        That is the mark of any numbers stored as text. True numbers are written to match.
        """
        texts = (cell for cell in cells.to_numpy().ravel() if isinstance(cell, str) and cell)
        mark = decimal_mark(islice(texts, PREVIEW_CELLS)) or self.decimal
        if mark == ",":
            cells = cells.map(lambda v: repr(v).replace(".", ",") if isinstance(v, float) else v)
        return cells.to_csv(header=False, index=False), mark

    def _table(self, text: _Text, sep: str, mark: str | None, name: str, ids: set[str]) -> Table:
        rows = _preview(islice(_rows(text, sep), self.skip_rows, None))
        if not any(cell for row in rows for cell in row):
            raise ValueError(f"{name} is empty")
        above = _header_place(rows, at_once=self.skip_rows is not None)
        names, body = rows[above], [row for row in rows[above + 1 :] if any(row)]
        if body and all(len(row) > len(names) for row in body):
            # R leaves out the name of its row labels; others end each row with a separator.
            names = ["", *names] if any(row[-1] for row in body) else [*names, ""]
        skipped = (self.skip_rows or 0) + above + 1
        mark = mark or self._mark(body, sep, name)

        as_written = [j for j, n in enumerate(names) if j < LEADING_COLUMNS or folded(n) in ids]
        frame = pd.read_csv(
            text.source if isinstance(text.source, Path) else text.open(),
            encoding=text.encoding,
            sep=sep,
            skiprows=skipped,
            names=range(len(names)),
            converters=dict.fromkeys(as_written, " {}".format),  # with a space, an id NA is no hole
            decimal=mark or ".",
            keep_default_na=False,
            na_values=COMMON_HOLES,
            skipinitialspace=True,
            low_memory=False,
        )
        if not isinstance(frame.index, pd.RangeIndex):
            raise csv.Error(f"line {skipped + 1} has more fields than the header")
        written = frame[as_written]
        frame = _with_numbers(frame, mark)
        absent = frame.isna().to_numpy()
        filled, width = ~absent.all(axis=1), max(j for j, n in enumerate(names) if n) + 1
        if absent[filled, width - 1].any():
            _check_lengths(_rows(text, sep), skipped, width)
        used = [j for j, unused in enumerate(absent.all(axis=0)) if names[j] or not unused]
        numbered = pd.RangeIndex(1, filled.sum() + 1)
        frame = frame if filled.all() else frame[filled]
        frame = (frame if len(used) == len(names) else frame[used]).set_axis(numbered)
        return Table(
            frame.set_axis(pd.Index([names[j] for j in used], object), axis=1),
            name,
            self._layout_advice(),
            {names[j]: written[j][filled].set_axis(numbered) for j in as_written if j in used},
        )

    def _mark(self, body: list[list[str]], sep: str, name: str) -> str | None:
        """A file's own numbers outrank `decimal`, which may have been set for another file."""
        cells = list(islice((cell for row in body for cell in row), PREVIEW_CELLS))
        if mark := decimal_mark(cells):
            return mark
        if self.decimal is not None:
            return "." if sep == "," and not any("," in cell for cell in cells) else self.decimal
        # Three decimals are common, but not beside whole numbers, or between semicolons.
        for column in islice(zip_longest(*body, fillvalue=""), PREVIEW_CELLS * (sep != ",")):
            unsure = next(filter(EITHER_WAY.fullmatch, column), None)
            if unsure and (sep == ";" or any(cell.isdigit() for cell in column)):
                raise ValueError(
                    f"in {name}, {unsure!r} could have decimals or thousands; save it without "
                    f"thousands separators{self._or_set('decimal', 'to the decimal mark')}"
                )
        return None


def file_of(source: str | PathLike[str]) -> Path:
    book = WORKBOOK.fullmatch(str(source))
    return Path(book[1] if book else source).expanduser()


def _from_frame(frame: pd.DataFrame, role: str) -> Table:
    """An index that is more than a row number becomes the first column, as in a saved file."""
    index, names = frame.index, []
    if index.names != [None] or index.dtype.kind not in "iu":
        names = ["" if name is None else name for name in index.names]
        frame = frame.reset_index(names=names)
    return Table(frame.set_axis(pd.RangeIndex(1, len(frame) + 1)), role, id_columns=tuple(names))


def _separator(text: _Text) -> str:
    from clevercsv import Detector

    with text.open() as file:
        dialect = Detector().detect(file.read(PREVIEW_CHARACTERS).replace("\0", ""), SEPARATORS)
    return (dialect and dialect.delimiter) or ","


def _rows(text: _Text, sep: str) -> Iterator[list[str]]:
    with text.open() as file:
        yield from csv.reader(file, delimiter=sep, skipinitialspace=True)


def _preview(all_rows: Iterator[list[str]]) -> list[list[str]]:
    rows, size = [], 0
    for row in all_rows:
        rows.append([tidied(cell) for cell in row])
        size += sum(map(len, row)) + len(row)
        if size > PREVIEW_CHARACTERS and sum(len(r) >= len(row) for r in rows) >= PREVIEW_ROWS:
            break
    return rows


def _header_place(rows: list[list[str]], at_once: bool) -> int:
    """Titles and export details are narrower than the table. Row labels may have no name."""
    widths = [sum(map(bool, row)) + (any(row) and not row[0]) for row in rows]
    widest = 0 if at_once else max(sum(map(bool, row)) for row in rows)
    return next(place for place, width in enumerate(widths) if 3 * width > 2 * widest)


def _check_lengths(rows: Iterator[list[str]], skipped: int, width: int) -> None:
    """A row that has lost a field would shift its values into other columns. Footers are short."""
    for line, row in enumerate(rows, 1):
        if line > skipped and width / 2 < len(row) < width and any(row):
            raise csv.Error(f"line {line} has {len(row)} fields, and the header {width}")


def _with_numbers(frame: pd.DataFrame, mark: str | None) -> pd.DataFrame:
    """Its numbers are one block: pandas reads a block for each column, and all is slow on those."""
    texts = [j for j, dtype in enumerate(frame.dtypes) if dtype.kind not in "fiu"]
    cells = parsed(frame[texts].to_numpy(object), mark)
    for j in texts:
        frame.isetitem(j, np.nan)
    leading = next((j for j, text in enumerate(texts) if text != j), len(texts))  # cut, not copied
    numbers = pd.DataFrame(frame.to_numpy(float), copy=False).iloc[:, leading:]
    numbers = numbers.drop(columns=texts[leading:])
    read = pd.DataFrame(cells, columns=texts, dtype=object).infer_objects()
    return pd.concat([read, numbers], axis=1)[frame.columns]
