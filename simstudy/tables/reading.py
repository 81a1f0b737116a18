"""From a file or a data frame to a `DataTable`."""

import csv
import io
import re
from collections import deque
from collections.abc import Collection, Hashable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, islice, pairwise, zip_longest
from os import PathLike
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np
import pandas as pd

from simstudy.tables.formats import ARCHIVES, READERS, reading, stored_frames, unpacked
from simstudy.tables.frames import as_pandas, is_frame
from simstudy.tables.numerals import (
    COMMON_HOLES,
    EITHER_WAY,
    decimal_mark,
    looks_like_number,
    parsed,
    tidied,
)
from simstudy.tables.table import DataTable, folded
from simstudy.tables.workbooks import Sheet, Workbook
from simstudy.wording import listing

Source: TypeAlias = str | PathLike[str] | pd.DataFrame
# A file that may hold several tables, and the name of one.
WITH_PARTS = re.compile(r"(?is)(.*\.(?:xls[xmb]?|ods|rda|rdata))(?::(.+))?")
SEPARATORS = [",", ";", "\t", "|"]
MOST_BYTES = 2 * 10**9
PREVIEW_CHARACTERS, PREVIEW_ROWS, PREVIEW_CELLS = 32_000, 5, 5_000
LEADING_COLUMNS = 5  # where ids usually are


@dataclass(frozen=True)
class _Text:
    source: Path | bytes  # a file, which pandas reads fastest by its name; or its content
    encoding: str = "utf-8"

    def open(self) -> IO[str]:
        encoding = re.sub("(?i)^utf.?8$", "utf-8-sig", self.encoding)  # drops Excel's mark
        if isinstance(self.source, bytes):
            return io.TextIOWrapper(io.BytesIO(self.source), encoding)
        return self.source.open(encoding=encoding)


@dataclass(frozen=True)
class Reader:
    """What is None is worked out. `settable` lists those that this file's user can set.

    They do so by a value that starts with `prefix`, as in samples=cp1252.
    """

    sep: str | None = None
    decimal: str | None = None
    encoding: str = "utf-8"
    skip_rows: int | None = None
    settable: tuple[str, ...] = ()
    prefix: str = ""

    def __post_init__(self) -> None:
        if self.sep is not None and len(self.sep) != 1:
            raise ValueError(f"`sep` must be one character, or tab, not {self.sep!r}")
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"`decimal` must be '.' or ',', not {self.decimal!r}")
        if self.skip_rows is not None and self.skip_rows < 0:
            raise ValueError(f"`skip_rows` must be at least 0, not {self.skip_rows}")

    def read(self, source: Source, role: str, ids: Collection[Hashable] = ()) -> DataTable:
        """`book.xlsx:Name` is one sheet. The columns named in `ids` are also kept as written."""
        if not isinstance(source, str | PathLike):
            if not (is_frame(source) or isinstance(source, pd.Series)):
                raise ValueError(f"{role} must be a file or a DataFrame; `select` takes arrays")
            return _from_frame(source, role)
        path, parts = file_of(source), WITH_PARTS.fullmatch(str(source))
        name, part = (str(source), parts[2]) if parts else (str(path), None)
        if path.exists() and not path.is_file():  # it is read more than once
            raise ValueError(f"{path} is a folder or a pipe; give a file")
        _check_size(path, path.stat().st_size)
        if path.suffix.lower() in READERS:
            frames = stored_frames(path)
            return _from_frame(frames[self._one(path, _named(path, frames, part), "table")], name)
        if parts:
            text, mark = self._as_text(self._sheet(path, part))
        else:
            text, mark = _Text(_content(path), self.encoding), None
        try:
            sep = "," if parts else self.sep or _separator(text)
            return self._table(text, sep, mark, name, set(map(folded, ids)))
        except UnicodeError:
            advice = self._or_set(
                "encoding",
                f"to {self.prefix}cp1252 for Excel's CSV, or {self.prefix}utf-16 for "
                "its Unicode Text",
            )
            raise ValueError(
                f"{path} is not {self.encoding} text, nor named as another format that is read; "
                f"save it as CSV UTF-8{advice}"
            ) from None
        except (pd.errors.ParserError, csv.Error) as error:
            cause = str(error).split("C error: ")[-1].strip()
            raise ValueError(
                f"cannot read {name}: {cause}; correct or remove that line{self._layout_advice()}"
            ) from None

    def _or_set(self, option: str, when: str) -> str:
        return f", or set `{option}` {when}" if option in self.settable else ""

    def _layout_advice(self) -> str:
        title = self._or_set("skip_rows", "to the number of lines above the header")
        return (title or ", or remove any lines above the header") + self._or_set(
            "sep", f"(as in '{self.prefix};') if the columns were split wrongly"
        )

    def _decimal_advice(self) -> str:
        return self._or_set(
            "decimal", f"to the file's decimal mark, '{self.prefix}.' or '{self.prefix},'"
        )

    def _one(self, path: Path, names: list[str], kind: str) -> str:
        if not names:
            raise ValueError(f"{path} holds no data frame, nor a matrix with named columns")
        if len(names) > 1:
            raise ValueError(
                f"{path} has the {kind}s {listing(names, 20)}; choose one, as in "
                f"{path}:{names[0]}{self._or_set('sheet', 'to its name')}"
            )
        return names[0]

    def _sheet(self, path: Path, part: str | None) -> Sheet:
        with reading(path, "workbook"):
            book = Workbook(path)
        with closing(book):
            names = _named(path, book.names, part, "sheet")
            with reading(path, "workbook"):
                sheets = {name: book.sheet(name) for name in names}
        tables = [name for name, s in sheets.items() if len(s.rows) > 2 and len(s.rows[0]) > 1]
        return sheets[self._one(path, tables or names[:1], "sheet")]

    def _as_text(self, sheet: Sheet) -> tuple[_Text, str]:
        """Comma-separated, so that every table is understood in one way; and its decimal mark.

        That is the mark of any numbers stored as text. True numbers are written to match.
        """
        sheet.fill_down()
        rows, skipped = sheet.rows, self.skip_rows or 0
        top = _preview([str(cell) for cell in row] for row in rows[skipped:])
        if any(map(any, top)):
            sheet.fill_across(skipped + _header_place(top, at_once=self.skip_rows is not None))
        texts = (cell for row in rows for cell in row if isinstance(cell, str) and cell)
        mark = decimal_mark(islice(texts, PREVIEW_CELLS)) or self.decimal or "."
        if mark == ",":
            rows = [
                [repr(cell).replace(".", ",") if isinstance(cell, float) else cell for cell in row]
                for row in rows
            ]
        csv.writer(content := io.StringIO()).writerows(rows)
        return _Text(content.getvalue().encode()), mark

    def _table(
        self, text: _Text, sep: str, mark: str | None, name: str, ids: set[str]
    ) -> DataTable:
        rows = _preview(islice(_rows(text, sep), self.skip_rows, None))
        if not any(cell for row in rows for cell in row):
            raise ValueError(f"{name} is empty")
        above = _header_place(rows, at_once=self.skip_rows is not None)
        names, body = rows[above], [row for row in rows[above + 1 :] if any(row)]
        if not body:
            raise ValueError(f"{name} has no rows below its header")
        if all(len(row) > len(names) for row in body):
            # R leaves out the name of its row labels; others end each row with a separator.
            names = ["", *names] if any(row[-1] for row in body) else [*names, ""]
        skipped = (self.skip_rows or 0) + above + 1
        mark = mark or self._mark(body, sep, name)

        as_written = [j for j, n in enumerate(names) if j < LEADING_COLUMNS or folded(n) in ids]
        frame = pd.read_csv(
            text.source if isinstance(text.source, Path) else io.BytesIO(text.source),
            encoding=text.encoding,
            sep=sep,
            skiprows=skipped,
            names=range(len(names)),
            converters=dict.fromkeys(as_written, " {}".format),  # with a space, an id NA is no hole
            decimal=mark,
            compression=None,
            keep_default_na=False,
            na_values=COMMON_HOLES,
            skipinitialspace=True,
            low_memory=False,
        )
        if not isinstance(frame.index, pd.RangeIndex):
            raise csv.Error(f"line {skipped + 1} has more fields than the header")
        written = frame[as_written]
        frame = _with_numbers(frame, mark, mark == self.decimal, self._decimal_advice())
        absent = frame.isna().to_numpy()
        filled, width = ~absent.all(axis=1), max(j for j, n in enumerate(names) if n) + 1
        if absent[filled, width - 1].any():
            _check_lengths(text, sep, skipped, width)
        used = [j for j, unused in enumerate(absent.all(axis=0)) if names[j] or not unused]
        numbered = pd.RangeIndex(1, filled.sum() + 1)
        frame = frame if filled.all() else frame[filled]
        frame = (frame if len(used) == len(names) else frame[used]).set_axis(numbered)
        return DataTable(
            frame.set_axis(pd.Index([names[j] for j in used], object), axis=1),
            name,
            self._layout_advice(),
            {names[j]: written[j][filled].set_axis(numbered) for j in as_written if j in used},
        )

    def _mark(self, body: list[list[str]], sep: str, name: str) -> str:
        """A file's own numbers outrank `decimal`."""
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
                    f"thousands separators{self._decimal_advice()}"
                )
        return "."


def file_of(source: str | PathLike[str]) -> Path:
    parts = WITH_PARTS.fullmatch(str(source))
    return Path(parts[1] if parts else source).expanduser()


def _check_size(path: Path, size: int) -> None:
    if size > MOST_BYTES:
        raise ValueError(f"{path} is larger than the limit of {MOST_BYTES / 1e9:g} GB")


def _content(path: Path) -> Path | bytes:
    if path.suffix.lower() not in ARCHIVES:
        return path
    name, content = unpacked(path, MOST_BYTES + 1)
    if WITH_PARTS.fullmatch(name) or Path(name).suffix.lower() in (*READERS, *ARCHIVES):
        raise ValueError(f"{path} holds {name}, and only text is read compressed; unpack it")
    _check_size(path, len(content))
    return content


def _named(path: Path, names: Collection[str], part: str | None, kind: str = "table") -> list[str]:
    found = [name for name in names if part is None or folded(name) == folded(part)]
    if names and not found:
        raise ValueError(f"{path} has no {kind} {part!r}, only {listing(names)}")
    return found


def _from_frame(given: Any, role: str) -> DataTable:
    """An index that is more than a row number becomes the first column, as in a saved file."""
    frame = as_pandas(given)
    index, names = frame.index, []
    if index.names != [None] or index.dtype.kind not in "iu":
        names = ["" if name is None else name for name in index.names]
        frame = frame.reset_index(names=names)
    return DataTable(
        frame.set_axis(pd.RangeIndex(1, len(frame) + 1)), role, id_columns=tuple(names)
    )


def _separator(text: _Text) -> str:
    from clevercsv import Detector

    with text.open() as file:
        dialect = Detector().detect(file.read(PREVIEW_CHARACTERS).replace("\0", ""), SEPARATORS)
    return (dialect and dialect.delimiter) or ","


def _rows(text: _Text, sep: str) -> Iterator[list[str]]:
    with text.open() as file:
        yield from csv.reader(file, delimiter=sep, skipinitialspace=True)


def _preview(all_rows: Iterable[list[str]]) -> list[list[str]]:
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


def _check_lengths(text: _Text, sep: str, skipped: int, width: int) -> None:
    """A row that has lost a field is shifted or cut short. A footer is short, with no numbers."""
    with text.open() as file:
        is_ended = deque(file, maxlen=1)[0].endswith("\n")
    for line, (row, following) in enumerate(pairwise(chain(_rows(text, sep), [None])), 1):
        if row and any(row) and line > skipped and len(row) < width:
            is_cut = following is None and not is_ended
            if is_cut or len(row) > width / 2 or any(map(looks_like_number, row)):
                raise csv.Error(f"line {line} has {len(row)} fields, and the header {width}")


def _with_numbers(frame: pd.DataFrame, mark: str, is_stated: bool, advice: str) -> pd.DataFrame:
    """Its numbers are one block: pandas reads a block for each column, and all is slow on those."""
    texts = [j for j, dtype in enumerate(frame.dtypes) if dtype.kind not in "fiu"]
    cells = parsed(frame[texts].to_numpy(object), mark, is_stated, advice)
    for j in texts:
        frame.isetitem(j, np.nan)
    leading = next((j for j, text in enumerate(texts) if text != j), len(texts))  # cut, not copied
    numbers = pd.DataFrame(frame.to_numpy(float), copy=False).iloc[:, leading:]
    numbers = numbers.drop(columns=texts[leading:])
    read = pd.DataFrame(cells, columns=texts, dtype=object).infer_objects()
    return pd.concat([read, numbers], axis=1)[frame.columns]
