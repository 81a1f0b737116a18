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

from simstudy.display.markup import plain
from simstudy.errors import StudyError, blamed_on, unknown
from simstudy.measures.estimates import estimates_table
from simstudy.measures.leaderboard import Leaderboard, leaderboards
from simstudy.measures.numbers import Numbers
from simstudy.paper.claim import Claim, Verdict, judge_claims
from simstudy.paper.published import judge_published
from simstudy.report.figures.layout import KINDS, Layout, check_choices, lay_out, lay_out_loops
from simstudy.report.prose import design, findings, standings
from simstudy.report.tables.formats import without_latex
from simstudy.report.tables.pivot import Table, pivot
from simstudy.report.tables.standard import KEY, performance_table
from simstudy.report.view import Names, View, listed
from simstudy.study.store.database import open_store

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_ROWS_SHOWN = 60
USUAL_MEASURES = ("fdr", "power")


@dataclass(frozen=True, repr=False, eq=False)
class Results(Numbers):
    """A study's results.

    summary     A DataFrame with a row for each scenario, cell, method and α, as in summary.csv.
    replicates  A row for each replicate of those, as in replicates.csv.
    failures    A row for each fit that failed.
    estimates   A row for each fit and variable, read from the store when first asked for.
    leaderboard A row for each method, over the cells that they share.
    folder      Where the store and the report are.
    """

    folder: Path
    claims: dict[str, Claim]
    stored: int = 0  # fits in the store when these were read

    def plot(
        self,
        x: str | None = None,
        y: Names = USUAL_MEASURES,
        methods: Names | Mapping[str, str] | None = None,
        *,
        kind: str = "auto",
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
        kind      "auto" gives lines against a number and otherwise dots, or past eight methods a
                  "grid". Or "loops", a nested-loop plot; "zip", for coverage; or "leaderboard".
        facets    Keys whose values each get a panel. So does any other key that varies. For
                  "loops", the outermost loops.
        where     Keeps the rows with these values, as in {"alpha": 0.1, "n": [100, 200]}.
        names     What to call methods, measures and keys.
        size      Width and height in inches.
        fdr_axis  "compressed", a square-root scale, or "linear".
        """
        from simstudy.display.theme import themed
        from simstudy.report.figures import leaderboard, plot, zip_plot

        plan = self._planned(x, y, methods, kind, facets, where, names, size, fdr_axis)
        with themed():
            if isinstance(plan, Layout):
                return plot.draw(plan)
            if kind == "zip":
                return zip_plot.draw_zip(plan, size)
            if not (boards := leaderboards(self, plan.rows)):
                raise StudyError("a leaderboard needs two methods that ran in the same cell")
            return leaderboard.draw_board(plan, boards[0], size)

    def _planned(
        self,
        x: Any,
        y: Any,
        methods: Any,
        kind: Any,
        facets: Any,
        where: Any,
        names: Any,
        size: Any,
        fdr_axis: Any,
    ) -> Layout | View:
        """All of `plot` that needs no fits."""
        if kind not in KINDS:
            raise unknown("kind of figure", kind, KINDS)
        y, facets = listed(y), listed(facets)
        view = View.choose(self, methods, where, names, all_rules="rule" in (x, *facets))
        if kind in ("auto", "grid"):
            return lay_out(view, x, y, facets, size, fdr_axis, grid=kind == "grid")
        if x is not None or (kind != "loops" and (facets or y != list(USUAL_MEASURES))):
            taken = "x" if kind == "loops" else "x, y or facets"
            raise StudyError(f"a figure of the kind {kind!r} takes no {taken}")
        if kind == "loops":
            return lay_out_loops(view, y, facets, size, fdr_axis)
        check_choices(y, size, fdr_axis)
        rows = view.once_each([]).rows
        rows = rows[rows.alpha == min(rows.alpha, key=lambda a: abs(a - self.manifest.main_alpha))]
        if rows.duplicated(["cell", "variant"]).any():
            raise StudyError(f"a figure of the kind {kind!r} takes each method under one rule")
        return view.of(rows)

    @cached_property
    def estimates(self) -> pd.DataFrame:
        """cell, method, rep, variable, truth, estimate, std_error, ci_low and ci_high."""
        with open_store(self.folder) as store:
            return estimates_table(store, self.manifest)

    @cached_property
    def leaderboards(self) -> list[Leaderboard]:
        return leaderboards(self)

    @property
    def leaderboard(self) -> pd.DataFrame:
        """The methods on the cells that they share, by falling delivered power."""
        return self.leaderboards[0].table.copy() if self.leaderboards else pd.DataFrame()

    def table(
        self,
        rows: Names | None = None,
        columns: Names | None = "method",
        values: Names = USUAL_MEASURES,
        *,
        methods: Names | Mapping[str, str] | None = None,
        where: Mapping[str, Any] | None = None,
        names: Mapping[str, str] | None = None,
        digits: int | None = None,
        errors: bool = True,
        caption: str | None = None,
        label: str | None = None,
    ) -> Table:
        """A table for a paper, with `to_latex()`, `to_markdown()` and its `numbers`.

        rows, columns  Keys, as for `plot`'s x. Any other key that varies is added to the rows.
        values         Measures, by their columns in `summary`.
        methods, where, names  As for `plot`.
        digits         Decimals; three for most measures by default.
        errors         Whether Monte Carlo standard errors follow in brackets.
        caption        By default it gives the measures, α and the replicates. Like a name, it is
                       text, except between <tex> and </tex>.
        label          For LaTeX's \\ref. By default it is made from the table's content.
        """
        view = View.choose(self, methods, where, names, all_rules=True)
        across = [key for key in listed(columns) if key != "method" or key not in listed(rows)]
        return pivot(view, listed(rows), across, listed(values), digits, errors, caption, label)

    def describe(self) -> str:
        """The study's design, as paragraphs for a methods section.

        They give its aims, data-generating mechanisms, estimands, methods and performance measures
        (ADEMP: Morris, White and Crowther, 2019), and quote the docstrings of your own functions.
        """
        sections = design.sections(self).items()
        return plain("\n\n".join(f"{title}. " + "\n\n".join(texts) for title, texts in sections))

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
                        (self._planned if kind == "figure" else self.table)(**bound.arguments)
                except StudyError as error:
                    raise StudyError(f"{kind} {name!r}: {error}") from None

    @cached_property
    def verdicts(self) -> list[Verdict]:
        published = (v for s in self.manifest.scenarios for v in judge_published(self, s))
        with blamed_on("judging the claims"):
            return [*judge_claims(self, self.claims), *published]

    def _shown(self) -> tuple[str, pd.DataFrame, list[str]]:
        manifest, notes = self.manifest, list(map(plain, findings.caveats(self)))
        title = (
            f"{manifest.name}: {len(manifest.methods)} method(s) in {len(manifest.cells)} cell(s), "
            f"kept in {self.folder}"
        )
        if len(self.summary) > MOST_ROWS_SHOWN and self.leaderboards:
            board = standings.describe(self, self.leaderboards[0])
            texts = [board.advice, board.scope, *board.notes, standings.KEY]
            return (
                title,
                without_latex(board.table).set_index("Method"),
                [*map(plain, texts), *notes],
            )
        if len(self.summary) > MOST_ROWS_SHOWN:
            return title, without_latex(findings.overview(self)).set_index(["α", "Method"]), notes
        tables = {
            s.name: without_latex(performance_table(self, s).text) for s in manifest.scenarios
        }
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
