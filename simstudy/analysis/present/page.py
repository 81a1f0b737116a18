"""An analysis as one offline page."""

import base64
from importlib.metadata import distributions
from pathlib import Path
from typing import TYPE_CHECKING

import jinja2
import pandas as pd

from simstudy.analysis.present import plots

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from simstudy.analysis.analysis import Analysis

MOST_ROWS = 2000  # beyond these a page is slow to open, and a table file serves better


def render(analysis: "Analysis") -> str:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    template = Path(__file__).with_name("page.html.jinja").read_text(encoding="utf-8")
    ranked = analysis.ranked()
    ranked = ranked[ranked.q_value.notna()]
    variables = _variables(analysis, ranked.head(max(MOST_ROWS, len(analysis.selected))))
    return environment.from_string(template).render(
        analysis=analysis,
        selected=variables.head(len(analysis.selected)),
        variables=variables,
        tested=len(ranked),
        groups=_groups(analysis),
        aside=pd.DataFrame(list(analysis.set_aside.items()), columns=["Variable", "Reason"]),
        embed=_embedded,
        marginal_figure=lambda: plots.marginal_figure(analysis.table, analysis.marginal),
        version=next((found.version for found in distributions(name="simstudy")), ""),
    )


def _embedded(figure: "Figure") -> str:
    return f"data:image/png;base64,{base64.b64encode(plots.saved(figure, 'png')['png']).decode()}"


def _number(value: float) -> str:
    return "–" if pd.isna(value) else f"{value:.3g}".replace("-", "−")


def _intervals(table: pd.DataFrame) -> list[str]:
    return [
        "–" if pd.isna(mean) else f"{_number(mean)} ({_number(low)} to {_number(high)})"
        for mean, low, high in zip(table.estimate, table.ci_low, table.ci_high, strict=True)
    ]


def _variables(analysis: "Analysis", rows: pd.DataFrame) -> pd.DataFrame:
    rows = rows.sort_values("selected", ascending=False, kind="stable")
    alone = analysis.marginal.loc[rows.index]
    evidence = (
        {"Probability": rows.probability.map("{:.2f}".format)}
        if "probability" in rows
        else {"p": rows.p_value.map(_number)}
    )
    columns = {"Variable": rows.variable, "Adjusted (95%)": _intervals(rows)} | evidence
    columns |= {
        "q": rows.q_value.map("{:.3f}".format),
        "Marginal (95%)": _intervals(alone),
        "Marginal p": alone.p_value.map(_number),
        "Reliability": rows.variable.map(analysis.reliability).map("{:.2f}".format),
    }
    return pd.DataFrame(columns)


def _groups(analysis: "Analysis") -> pd.DataFrame | None:
    """A row for each member."""
    if (groups := analysis.found_groups) is None:
        return None
    members = groups.assign(group=groups.index + 1).explode("variables")
    own = analysis.table.set_index("variable").loc[members.variables]
    opens = ~members.index.duplicated()
    columns = {
        "Group": members.group.astype(str).where(opens, ""),
        "Holds a signal": members.probability.map("{:.2f}".format).where(opens, ""),
        "Variable": members.variables,
        "Adjusted (95%)": _intervals(own),
        "Probability": [f"{chance:.2f}" for chance in own.probability],
    }
    return pd.DataFrame({name: list(column) for name, column in columns.items()})
