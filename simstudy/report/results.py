"""What `run` and `load` return."""

import html
import inspect
import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from simstudy.errors import StudyError, blamed_on, unknown
from simstudy.measures.numbers import Numbers
from simstudy.paper.claim import Claim, Verdict, judge_claims
from simstudy.paper.published import judge_published
from simstudy.report import findings
from simstudy.report.layout import Layout, lay_out
from simstudy.report.pivot import Table, pivot
from simstudy.report.tables import KEY, performance_table
from simstudy.report.view import Names, View, listed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_ROWS_SHOWN = 60


@dataclass(frozen=True, repr=False, eq=False)
class Results(Numbers):
    """A study's results.

    summary     A DataFrame with a row for each scenario, cell, method and α, as in summary.csv.
    replicates  A row for each replicate of those, as in replicates.csv.
    failures    A row for each fit that failed.
    folder      Where the store and the report are.
    """

    folder: Path
    claims: dict[str, Claim]

    def plot(
        self,
        x: str | None = None,
        y: Names = ("fdr", "power"),
        methods: Names | Mapping[str, str] | None = None,
        *,
        facets: Names | None = None,
        where: Mapping[str, Any] | None = None,
        names: Mapping[str, str] | None = None,
        size: Sequence[float] | None = None,
        fdr_axis: str = "compressed",
    ) -> "Figure":
        """A matplotlib Figure of measures against one key, with 95% Monte Carlo intervals.

        x         A scenario key, `method.SETTING`, `alpha`, `method` or `cell`. By default, the
                  numeric key with the most values.
        y         Measures, by their columns in `summary`.
        methods   Which ones, in order; a dict also names them. `dlasso+holm` picks a rule.
        facets    Keys whose values each get a panel. So does any other key that varies.
        where     Keeps the rows with these values, as in {"alpha": 0.1, "n": [100, 200]}.
        names     What to call methods, measures and keys.
        size      Width and height in inches.
        fdr_axis  "compressed", a square-root scale, or "linear".
        """
        from simstudy.report.plot import draw

        return draw(self._layout(x, y, methods, facets, where, names, size, fdr_axis))

    def _layout(
        self,
        x: Any,
        y: Any,
        methods: Any,
        facets: Any,
        where: Any,
        names: Any,
        size: Any,
        fdr_axis: Any,
    ) -> Layout:
        view = View.choose(self, methods, where, names, all_rules="rule" in (x, *listed(facets)))
        return lay_out(view, x, listed(y), listed(facets), size, fdr_axis)

    def table(
        self,
        rows: Names | None = None,
        columns: Names | None = "method",
        values: Names = ("fdr", "power"),
        *,
        methods: Names | Mapping[str, str] | None = None,
        where: Mapping[str, Any] | None = None,
        names: Mapping[str, str] | None = None,
        digits: int | None = None,
        errors: bool = True,
        caption: str | None = None,
        label: str = "tab:results",
    ) -> Table:
        """A table for a paper, with `to_latex()`, `to_markdown()` and its `numbers`.

        rows, columns  Keys, as for `plot`'s x. Any other key that varies is added to the rows.
        values         Measures, by their columns in `summary`.
        methods, where, names  As for `plot`.
        digits         Decimals; three for most measures by default.
        errors         Whether Monte Carlo standard errors follow in brackets.
        caption        Plain text. By default it gives the measures, α and the replicates.
        label          For LaTeX's \\ref.
        """
        view = View.choose(self, methods, where, names, all_rules=True)
        across = [key for key in listed(columns) if key != "method" or key not in listed(rows)]
        return pivot(view, listed(rows), across, listed(values), digits, errors, caption, label)

    def check_choices(self) -> None:
        """That the study's own figures and tables can be made. It needs no fits."""
        for kind, make in (("figure", self.plot), ("table", self.table)):
            signature = inspect.signature(make)
            for name, choices in getattr(self.manifest, f"{kind}s").items():
                try:
                    if not re.fullmatch(r"\w[\w.-]*", str(name), re.ASCII):
                        raise StudyError("that is no name for a file")
                    for key in choices.keys() - signature.parameters.keys():
                        raise unknown("choice", key, signature.parameters)
                    (bound := signature.bind(**choices)).apply_defaults()
                    with blamed_on("a choice has the wrong form"):
                        (self._layout if kind == "figure" else self.table)(**bound.arguments)
                except StudyError as error:
                    raise StudyError(f"{kind} {name!r}: {error}") from None

    @cached_property
    def verdicts(self) -> list[Verdict]:
        published = (v for s in self.manifest.scenarios for v in judge_published(self, s))
        with blamed_on("judging the claims"):
            return [*judge_claims(self, self.claims), *published]

    def _shown(self) -> tuple[str, pd.DataFrame, list[str]]:
        manifest, notes = self.manifest, findings.caveats(self)
        title = (
            f"{manifest.name}: {len(manifest.methods)} method(s) in {len(manifest.cells)} cell(s), "
            f"kept in {self.folder}"
        )
        if len(self.summary) > MOST_ROWS_SHOWN:
            return title, findings.overview(self).set_index(["α", "Method"]), notes
        tables = {s.name: performance_table(self, s).text for s in manifest.scenarios}
        text = pd.concat(tables, names=["Scenario", None]).droplevel(1).fillna("")
        text = text.set_index(["Cell", "α", "Method"], append=len(tables) > 1)
        return title, text.drop(columns=["P(FDP > α)", "Selected"]), [KEY, *notes]

    def __repr__(self) -> str:
        title, table, notes = self._shown()
        return "\n\n".join(
            [title, table.to_string(), "\n".join(textwrap.fill(n, 100) for n in notes)]
        )

    def _repr_html_(self) -> str:
        title, table, notes = self._shown()
        before, *after = (f"<p>{html.escape(text)}</p>" for text in (title, *notes))
        return "".join([before, table.to_html(), *after])
