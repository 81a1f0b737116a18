"""A table as a journal prints it: settings down, methods and measures across."""

import html
import itertools
import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from simstudy.display.markup import plain
from simstudy.errors import StudyError
from simstudy.measures.control import MARKS, Control
from simstudy.measures.measure import Measure
from simstudy.outputs import staged
from simstudy.report.tables import formats, journal
from simstudy.report.view import View
from simstudy.seeds import digest
from simstudy.study.naming import estimate_text

NOTHING = "–"
MEANINGS = {
    Control.VIOLATED.value: "significantly above its target",
    Control.UNDECIDED.value: "too imprecise to be called held or violated",
}


@dataclass(frozen=True, repr=False, eq=False)
class Table:
    """What `Results.table` returns. `numbers` has the estimates, and `errors` their errors."""

    numbers: pd.DataFrame
    errors: pd.DataFrame
    caption: str
    label: str
    _stub: list[str]  # the headings of the rows' keys
    _heads: list[tuple[str, ...]]  # each column's heading, from the outermost in
    _rows: list[tuple[str, ...]]
    _cells: list[list[str]]

    def to_latex(self, path: str | Path | None = None) -> str:
        """The table as LaTeX, which needs booktabs, and longtable past 45 rows.

        With `path`, it is also written there.
        """
        text = journal.typeset(
            self._head_rows(), self._stubs(), self._cells, self.caption, self.label
        )
        return _written(text, path)

    def to_markdown(self, path: str | Path | None = None) -> str:
        """The table as Markdown. With `path`, it is also written there."""
        return _written(formats.markdown(self._flat(), self.caption, len(self._stub)), path)

    def flat_numbers(self) -> pd.DataFrame:
        """The estimates and their errors with one line of headings, as a CSV file wants them."""
        numbers, errors = (
            f.set_axis(f.columns.map(": ".join), axis=1) for f in (self.numbers, self.errors)
        )
        return pd.concat([numbers, errors.add_suffix(" mcse")], axis=1).reset_index()

    def __repr__(self) -> str:
        frame = pd.DataFrame(self._cells, self.numbers.index, self.numbers.columns)
        return f"{plain(self.caption)}\n\n{frame.to_string()}"

    def _repr_html_(self) -> str:
        def cell(tag: str, text: str, align: str, span: int = 1) -> str:
            text = html.escape(plain(text))
            return f'<{tag} colspan="{span}" style="text-align: {align}">{text}</{tag}>'

        lines = []
        for stub, spans in self._head_rows():
            heads = (cell("th", text, "center", span) for text, span in spans)
            lines.append([*(cell("th", text, "left") for text in stub), *heads])
        for stub, cells in zip(self._stubs(), self._cells, strict=True):
            numbers = (cell("td", text, "right") for text in cells)
            lines.append([*(cell("td", text, "left") for text in stub), *numbers])
        rows = "".join(f"<tr>{''.join(line)}</tr>" for line in lines)
        return f"<table><caption>{html.escape(plain(self.caption))}</caption>{rows}</table>"

    def _flat(self) -> pd.DataFrame:
        rows = [[*stub, *cells] for stub, cells in zip(self._stubs(), self._cells, strict=True)]
        return pd.DataFrame(rows, columns=[*self._stub, *map(": ".join, self._heads)])

    def _stubs(self) -> list[list[str]]:
        """A key is given only where it, or one to its left, changes."""
        return [
            [text if row[: i + 1] != above[: i + 1] else "" for i, text in enumerate(row)]
            for above, row in itertools.pairwise([(), *self._rows])
        ]

    def _head_rows(self) -> list[journal.HeadRow]:
        depth, rows = len(self._heads[0]), []
        for level in range(1, depth + 1):
            groups = itertools.groupby(head[:level] for head in self._heads)
            spans = [(head[-1], len(list(group))) for head, group in groups]
            stub = self._stub if level == depth else [""] * len(self._stub)
            rows.append(journal.HeadRow(stub, spans))
        return rows


def _written(text: str, path: str | Path | None) -> str:
    if path is not None:
        with staged(Path(path).parent) as scratch:
            (scratch / Path(path).name).write_text(text, encoding="utf-8")
    return text


def pivot(
    view: View,
    rows: list[str],
    columns: list[str],
    values: list[str],
    digits: int | None,
    errors: bool,
    caption: str | None,
    label: str | None,
) -> Table:
    rows, columns = list(map(view.key, rows)), list(map(view.key, columns))
    measures = list(map(view.measure, values))
    if not measures or set(rows) & set(columns):
        raise StudyError("a table needs `values`, and no key in both `rows` and `columns`")
    if label is not None and not re.fullmatch(r"[A-Za-z0-9:._/-]+", label):
        raise StudyError(f"the label {label!r} may hold only letters, digits and : . _ / -")
    if digits is not None and digits not in range(11):
        raise StudyError(f"digits must be from 0 to 10, not {digits!r}")
    scenarios = view.scenario_key([*rows, *columns])
    view = view.once_each([*scenarios, *rows, *columns])
    rows = [*scenarios, *view.varying([*scenarios, *rows, *columns]), *rows]
    if "method" not in (*rows, *columns) and (view.levels("variant", "rule") > 1 or not rows):
        rows.append("method")
    rows = rows or ["cell"]
    shown = [*rows, *columns]
    down, row_order = _keys(view, rows, shown)
    across, column_order = _keys(view, columns, shown)
    by_method = {"design", "method", "cell", "scenario"}
    entries = {
        pair: row
        for pair, (_, row) in zip(zip(down, across, strict=True), view.rows.iterrows(), strict=True)
    }
    if len(entries) < len(view.rows):
        raise StudyError("two methods or cells would share one entry; give them different names")

    grid = [[(entries.get((r, c)), m) for c in column_order for m in measures] for r in row_order]
    heads = [
        (
            *(
                t if k in by_method else f"{view.heading(k)} = {t}"
                for k, t in zip(columns, c, strict=True)
            ),
            m.label,
        )
        for c in column_order
        for m in measures
    ]
    stub = list(map(view.heading, rows))
    axes = _index(row_order).set_names(list(map(plain, stub))), _index(heads)
    numbers, spreads = (
        pd.DataFrame(
            [[None if e is None else e[m.name + end] for e, m in r] for r in grid], *axes, float
        )
        for end in ("", "_mcse")
    )
    cells = [[_text(entry, measure, digits, errors) for entry, measure in row] for row in grid]
    if len(measures) == 1 and columns and caption is None:  # the caption names it
        heads = [head[:-1] for head in heads]
    caption = _caption(view, measures, errors, cells, caption)
    label = label or f"tab:results-{digest(caption, stub, heads, row_order, cells)[:8]}"
    return Table(numbers, spreads, caption, label, stub, heads, row_order, cells)


def _index(texts: list[tuple[str, ...]]) -> pd.MultiIndex:
    return pd.MultiIndex.from_tuples([tuple(map(plain, entry)) for entry in texts])


def _keys(
    view: View, keys: list[str], shown: list[str]
) -> tuple[list[tuple[str, ...]], list[tuple[str, ...]]]:
    """Each row's texts, and the distinct ones: numbers ascending, and the rest as they come."""
    texts = [[text or NOTHING for text in view.texts(key, shown)] for key in keys]
    ranks = [
        view.rows[key].rank(na_option="bottom")
        if view.rows[key].dtype.kind in "if"
        else pd.factorize(pd.Series(column))[0]
        for key, column in zip(keys, texts, strict=True)
    ]
    each = list(zip(*texts, strict=True)) or [()] * len(view.rows)
    order = dict(zip(each, zip(*ranks, strict=True), strict=False)) or {(): ()}
    return each, sorted(order, key=order.__getitem__)


def _text(entry: pd.Series | None, measure: Measure, digits: int | None, errors: bool) -> str:
    if entry is None:
        return NOTHING
    error = entry[f"{measure.name}_mcse"] if errors else float("nan")
    text = estimate_text(entry[measure.name], error, measure.digits if digits is None else digits)
    return text + (MARKS.get(entry.fdr_verdict, "") if measure.name == "fdr" else "")


def _caption(
    view: View, measures: list[Measure], errors: bool, cells: list[list[str]], own: str | None
) -> str:
    """Brackets, marks and failures are explained even under a caption of the user's own."""
    rows, text = view.rows, str(own).strip()
    sentences = [f"{text}." if re.search(r"[^.!?]$", plain(text)) else text]
    if own is None:
        *labels, last = (measure.label for measure in measures)
        level = f" at α = {rows.alpha.iloc[0]:g}" if rows.alpha.nunique() == 1 else ""
        reps = " to ".join(map(str, sorted({rows.reps.min(), rows.reps.max()})))
        named = f"{', '.join(labels)} and {last}" if labels else last
        sentences = [f"{named}{level}, over {reps} replicates."]
    if errors:
        sentences.append("Monte Carlo standard errors are in brackets.")
    for verdict, meaning in MEANINGS.items():
        if any(MARKS[verdict] in text for row in cells for text in row):
            sentences.append(f"{MARKS[verdict]} marks an FDR {meaning}.")
    if rows.failed.any():
        sentences.append(f"Up to {rows.failed.max()} failed fit(s) an entry are left out.")
    return " ".join(map(str, sentences))
