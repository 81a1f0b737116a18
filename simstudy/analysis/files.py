"""Reading a user's tables. Nothing is guessed: the options say how, and errors say which to set."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from simstudy.analysis.holes import BELOW_LIMIT, UNKNOWN, spelled
from simstudy.analysis.inputs import numbers
from simstudy.analysis.wording import listing

LAYOUT_HINT = "set --sep if the separator differs, or --skip-rows if a title precedes the header"
ERROR_COLUMNS = {"variance": "error_cov", "sd": "error_sd", "reliability": "reliability"}


@dataclass(frozen=True)
class Reader:
    sep: str | None = None  # a tab for .tsv and .tab, else a comma
    decimal: str = "."
    encoding: str = "utf-8"

    def read(self, path: Path, skip_rows: int = 0, text: tuple[str, ...] = ()) -> pd.DataFrame:
        """Rows are numbered from 1; blank ones are passed over. Columns in `text` stay text."""
        sep = self.sep or ("\t" if path.suffix.lower() in (".tsv", ".tab") else ",")
        options = {"sep": sep, "encoding": self.encoding, "skiprows": skip_rows, "header": None}
        try:
            # Read apart, as pandas would rename a duplicate and take a surplus field for a label.
            header = pd.read_csv(path, nrows=2, dtype=str, na_filter=False, **options).iloc[0]
            names = [name.strip() for name in header]
            table = pd.read_csv(
                path,
                names=range(len(names)),
                dtype={place: str for place, name in enumerate(names) if name in text},
                decimal=self.decimal,
                keep_default_na=False,
                na_values=[""],
                low_memory=False,
                **options | {"header": 0},
            )
        except UnicodeError:
            raise ValueError(f"{path} is not {self.encoding} text; set --encoding") from None
        except pd.errors.EmptyDataError:
            raise ValueError(f"{path} is empty") from None
        except pd.errors.ParserError as error:
            raise ValueError(f"cannot read {path}: {error}; {LAYOUT_HINT}") from None

        unused = [
            place for place, name in enumerate(names) if not name and table[place].isna().all()
        ]
        table = table.drop(columns=unused).dropna(how="all")
        table.columns = pd.Index([names[place] for place in table.columns])
        if (twice := table.columns.duplicated()).any():
            raise ValueError(
                f"{path} has duplicate column names: {listing(table.columns[twice].unique())}"
                + (f"; {LAYOUT_HINT}" if "" in table.columns[twice] else "")
            )
        return table.set_axis(table.index + 1)

    def numeric(self, table: pd.DataFrame, path: Path, may_miss: bool = False) -> pd.DataFrame:
        """With `may_miss`, words for a missing value stay as they are, among numbers."""
        table = table.copy()
        for name in (name for name, dtype in table.dtypes.items() if dtype.kind == "O"):
            column = table[name].astype(object)
            absent = column.isna() | (may_miss & spelled(column, f"{UNKNOWN}|{BELOW_LIMIT}"))
            # With a decimal comma a point is an error: 1.234 is ambiguous beside 5,6.
            swapped = column.astype(str).str.translate(str.maketrans(",.", ".,"))
            parsed = pd.to_numeric(column if self.decimal == "." else swapped, "coerce")
            if (wrong := parsed.isna() & ~absent).any():
                row = wrong.idxmax()
                raise ValueError(
                    f"column {name!r} of {path} has a non-numeric value, {column[row]!r}, in "
                    f"data row {row}; correct it, --exclude the column, or set --decimal"
                )
            table[name] = parsed.astype(object).where(~absent, column)
        if may_miss:
            return table
        return pd.DataFrame(numbers(table, str(path)), table.index, table.columns)

    def error_file(self, path: Path) -> dict[str, Any]:
        """`select`'s argument from a `variable` column, beside one measure or a matrix."""
        table = self.read(path, text=("variable",))
        require(table, ["variable"], path)
        values = self.numeric(table.drop(columns="variable"), path)
        values = values.set_axis(table.variable.str.strip())
        if values.shape[1] > 1:
            return {"error_cov": values}
        if not set(values.columns) & set(ERROR_COLUMNS):
            raise ValueError(f"the second column of {path} must be {' or '.join(ERROR_COLUMNS)}")
        return {ERROR_COLUMNS[values.columns[0]]: values.iloc[:, 0]}


def require(table: pd.DataFrame, names: list[str], path: Path) -> None:
    if absent := [name for name in names if name not in table.columns]:
        found = [name[:40] for name in table.columns]
        raise ValueError(
            f"{path} has no column {listing(absent)}, only {listing(found)}; check the name, or "
            + LAYOUT_HINT
        )


def check_rows_are_observations(table: pd.DataFrame, path: Path) -> None:
    """Spreadsheets often start or end with totals or means, which would pass for subjects."""
    values, (n, columns) = table.to_numpy(), table.shape
    ends = [(row, values[:row]) for row in range(max(n - 5, 0), n)]
    starts = [(row, values[below:]) for below in range(1, min(n, 4)) for row in range(below)]
    # With fewer columns than these, a real row could match by chance.
    for name, summarise, fewest in (("totals", np.nansum, 2), ("means", np.nanmean, 4)):
        for row, body in ends + starts:
            if columns < fewest or (~np.isnan(body)).sum(axis=0).min() < 5:
                continue
            if (abs(values[row] - summarise(body, axis=0)) < 0.01 * np.nanstd(body, axis=0)).all():
                raise ValueError(
                    f"data row {table.index[row]} of {path} holds the {name} of the others; remove "
                    "it and any other summary rows"
                )
