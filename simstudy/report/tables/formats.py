"""Writing a table as CSV, Markdown or LaTeX, so that users' text stays text."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable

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
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    "²": "$^2$",
    "†": r"$\dagger$",
    "−": "$-$",
    "–": "--",
}
_LATEX |= {chr(ord("₀") + digit): f"$_{digit}$" for digit in range(10)}
for _letter in "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ":
    _name = unicodedata.name(_letter).split()[-1].replace("LAMDA", "LAMBDA")
    _LATEX[_letter] = f"$\\{_name.title() if _letter.isupper() else _name.lower()}$"
_LATEX_PATTERN = re.compile("|".join(map(re.escape, sorted(_LATEX, key=len, reverse=True))))
WIDEST_ENTRY = 32  # characters; a column with a longer one is wrapped, to fit the page
WIDEST_HEADING = 14
ROWS_ON_A_PAGE = 45
NAMING_COLUMNS = 3  # repeated in each part of a table that is too wide for one page
COLUMNS_ON_A_PAGE = 5  # beside those


def markdown(table: pd.DataFrame, caption: str, numeric_from: int | None = None) -> str:
    """Columns from `numeric_from` on are set flush right."""

    def escape(text: str) -> str:
        return re.sub(r"([\\`*\[\]<>|&$~#_])", r"\\\1", text).replace("\n", " ")

    count = table.shape[1]
    rules = ["---" if numeric_from is None or i < numeric_from else "---:" for i in range(count)]
    rows = [map(escape, table.columns), rules]
    rows += [map(escape, row) for row in table.itertuples(index=False)]
    return "".join([escape(caption), "\n\n", *(f"| {' | '.join(row)} |\n" for row in rows)])


def escape_latex(text: str) -> str:
    return _LATEX_PATTERN.sub(lambda match: _LATEX[match.group()], text)


def latex_heading(name: str, align: str = "l", width: int = WIDEST_HEADING) -> str:
    lines = [escape_latex(line) for line in textwrap.wrap(name, width, break_long_words=False)]
    return (
        rf"\shortstack[{align}]{{" + r"\\{}".join(lines) + "}" if lines[1:] else escape_latex(name)
    )


def latex(table: pd.DataFrame, caption: str) -> str:
    """Needs booktabs, and longtable if it is longer than a page."""
    wrapped = [name for name in table if table[name].str.len().max() > WIDEST_ENTRY]
    cells = table.map(escape_latex)
    cells[wrapped] = cells[wrapped].map(
        lambda text: rf"\parbox[t]{{12em}}{{\raggedright {text}\strut}}"
    )
    parts, titles = [], rf"\caption{{{escape_latex(caption)}}}"
    for start in range(NAMING_COLUMNS, max(table.shape[1], NAMING_COLUMNS + 1), COLUMNS_ON_A_PAGE):
        part = pd.concat(
            [cells.iloc[:, :NAMING_COLUMNS], cells.iloc[:, start : start + COLUMNS_ON_A_PAGE]],
            axis=1,
        )
        head = [latex_row(map(latex_heading, part.columns))]
        body = [latex_row(row) for row in part.itertuples(index=False)]
        parts.append(latex_table("l" * part.shape[1], head, body, titles, r"\scriptsize", 3))
    return "\n".join(parts)


def latex_row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def latex_table(
    columns: str, head: list[str], body: list[str], titles: str, size: str, padding: int
) -> str:
    """A float, or a longtable if it is longer than a page."""
    setup = rf"{size}\setlength{{\tabcolsep}}{{{padding}pt}}"
    head = [r"\toprule", *head, r"\midrule"]
    if len(body) > ROWS_ON_A_PAGE:
        start = [f"{{{setup}", rf"\begin{{longtable}}{{{columns}}}", titles + r" \\"]
        start += [*head, r"\endfirsthead", *head, r"\endhead"]
        end = [r"\end{longtable}}"]
    else:
        start = [r"\begin{table}", r"\centering\setlength{\belowcaptionskip}{4pt}", titles, setup]
        start += [rf"\begin{{tabular}}{{{columns}}}", *head]
        end = [r"\end{tabular}", r"\end{table}"]
    return "\n".join([*start, *body, r"\bottomrule", *end, ""])
