"""Writing a table as CSV, Markdown or LaTeX, so that users' text stays text."""

import re
import textwrap
from pathlib import Path
from typing import Any

import pandas as pd

_LATEX = {character: "\\" + character for character in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "\n": " ",
    "σ_w": r"$\sigma_w$",
    "Σ_w": r"$\Sigma_w$",
    "₀": "$_0$",
    "α": r"$\alpha$",
    "β": r"$\beta$",
    "ρ": r"$\rho$",
    "σ": r"$\sigma$",
    "Σ": r"$\Sigma$",
    "†": r"$\dagger$",
    "−": "$-$",
    "–": "--",
}
_LATEX_PATTERN = re.compile("|".join(map(re.escape, sorted(_LATEX, key=len, reverse=True))))
WIDEST_ENTRY = 32  # characters; a column with a longer one is wrapped, to fit the page
WIDEST_HEADING = 14
ROWS_ON_A_PAGE = 45


def write_csv(table: pd.DataFrame, path: Path, **options: Any) -> None:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = table.copy()
    for name in table.select_dtypes(exclude=["number", "bool"]):
        risky = [value for value in table[name].dropna().unique() if _inert(value) is not value]
        safe[name] = table[name].replace({value: _inert(value) for value in risky})
    safe.rename(columns=_inert).to_csv(path, index=False, **options)


def _inert(value: Any) -> Any:
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value


def markdown(table: pd.DataFrame, caption: str) -> str:
    def escape(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&$~#])", r"\\\1", text).replace("\n", " ")

    rows = [map(escape, table.columns), ["---"] * table.shape[1]]
    rows += [map(escape, row) for row in table.itertuples(index=False)]
    return "".join([escape(caption), "\n\n", *(f"| {' | '.join(row)} |\n" for row in rows)])


def latex(table: pd.DataFrame, caption: str) -> str:
    """Needs booktabs, and longtable if it is longer than a page."""

    def escape(text: str) -> str:
        return _LATEX_PATTERN.sub(lambda match: _LATEX[match.group()], text)

    def heading(name: str) -> str:
        lines = [escape(line) for line in textwrap.wrap(name, WIDEST_HEADING)]
        return r"\shortstack[l]{" + r"\\{}".join(lines) + "}" if len(lines) > 1 else escape(name)

    wrapped = [name for name in table if table[name].str.len().max() > WIDEST_ENTRY]
    cells = table.map(escape)
    cells[wrapped] = cells[wrapped].map(
        lambda text: rf"\parbox[t]{{12em}}{{\raggedright {text}\strut}}"
    )
    styler = cells.rename(columns=heading).style.hide(axis="index")
    body = styler.to_latex(
        hrules=True,
        caption=escape(caption),
        column_format="l" * table.shape[1],
        environment="longtable" if len(table) > ROWS_ON_A_PAGE else "table",
    )
    return f"{{\\scriptsize\\setlength{{\\tabcolsep}}{{3pt}}\n{body}}}\n".replace(
        "\\begin{table}\n", "\\begin{table}\\scriptsize\n"
    )
