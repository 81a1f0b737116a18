"""An analysis as one offline page."""

from importlib.metadata import distributions
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from simstudy.analysis.present import plots
from simstudy.analysis.present.account import SMALLEST_P
from simstudy.analysis.present.analysis import Analysis
from simstudy.analysis.present.plots import has
from simstudy.display.figures import as_png
from simstudy.display.page import Picture, render_page
from simstudy.wording import counted

MOST_ROWS = 2000  # beyond these a page is slow to open, and a table file serves better
NOTHING = "–"
MARGINAL = (
    "A variable low on the right is associated with the response, but others can explain that."
)
SCALES = "Estimates and 95% intervals, as the error is scaled."
POWER = "Power in the simulations, with two standard errors."


def render(analysis: Analysis) -> str:
    tested = analysis.tested()
    variables = _variables(analysis, tested.head(max(MOST_ROWS, len(analysis.selected))))
    scaled, caption = analysis.sensitivity, "The leading variables"
    if has(analysis.table, "estimate"):
        caption += " (per SD of each column, where the tables are per unit)"
    if has(tested, "q_value"):
        caption += ", and how the error rate grows as more are selected"
    return render_page(
        Path(__file__).with_name("page.html.jinja"),
        analysis=analysis,
        given=[column for column in analysis.table if has(analysis.table, column)],
        selected=variables.head(len(analysis.selected)),
        variables=variables,
        kept=_variables(analysis, analysis.kept),
        covariates=_covariates(analysis.covariates),
        scales_picture=_picture(scaled.plot_estimates(), SCALES)
        if scaled and len(scaled.estimates)
        else None,
        tested=len(tested),
        extent=plots.extent(len(variables), len(tested)),
        groups=_groups(analysis),
        aside=pd.DataFrame(list(analysis.set_aside.items()), columns=["Variable", "Reason"]),
        selection_picture=_picture(analysis.plot(), f"{caption}."),
        marginal_picture=len(tested)
        and _picture(plots.marginal_figure(tested, analysis.marginal), MARGINAL),
        power_picture=analysis.check
        and len(analysis.check.power)
        and _picture(analysis.check.plot(), POWER),
        counted=counted,
        version=next((found.version for found in distributions(name="simstudy")), ""),
    )


def _picture(figure: Figure, caption: str) -> Picture:
    return Picture(as_png(figure), figure.get_figwidth(), caption)


def _number(value: float, form: str = ".3g", least: float | None = None) -> str:
    """Below `least` it is given as a bound, where it would read as 0."""
    if pd.isna(value):
        return NOTHING
    text = f"< {least:{form}}" if least and value < least else f"{value:{form}}"
    return text.replace("-", "−")


def _numbers(values: pd.Series, form: str = ".3g", least: float | None = None) -> list[str]:
    return [_number(value, form, least) for value in values]


def _effects(heading: str, table: pd.DataFrame) -> dict[str, list[str]]:
    """A column of estimates and intervals, as far as there are any."""
    if not has(table, "ci_low", "ci_high"):
        return {heading: _numbers(table.estimate)} if has(table, "estimate") else {}
    numbers = table.reindex(columns=["estimate", "ci_low", "ci_high"])
    texts = [
        estimate if low == high == NOTHING else f"{estimate} ({low} to {high})"
        for estimate, low, high in numbers.map(_number).itertuples(index=False)
    ]
    return {f"{heading} (95%)": texts}


def _ratios(table: pd.DataFrame) -> dict[str, list[str]]:
    if "ratio_low" not in table:
        return {}
    name = table.columns[list(table).index("ratio_low") - 1]
    ratios = table[[name, "ratio_low", "ratio_high"]].set_axis(
        ["estimate", "ci_low", "ci_high"], axis=1
    )
    return _effects(name.replace("_", " ").capitalize(), ratios)


def _covariates(table: pd.DataFrame | None) -> pd.DataFrame | None:
    if table is None:
        return None
    columns = {
        "Covariate": list(table.covariate),
        **_effects("Coefficient", table),
        **_ratios(table),
    }
    return pd.DataFrame(columns | {"p": _numbers(table.p_value, least=SMALLEST_P)})


def _variables(analysis: Analysis, rows: pd.DataFrame) -> pd.DataFrame:
    alone = analysis.marginal.loc[rows.index]
    columns = {"Variable": list(rows.variable), **_effects("Adjusted", rows), **_ratios(rows)}
    if has(rows, "uncorrected"):
        columns["Uncorrected"] = _numbers(rows.uncorrected)
    if has(rows, "probability"):
        columns["Probability"] = _numbers(rows.probability, ".2f")
    if has(rows, "p_value"):
        columns["p"] = _numbers(rows.p_value, least=SMALLEST_P)
    elif has(rows, "z"):
        columns["z"] = _numbers(rows.z)
    if has(rows, "q_value"):
        columns["q"] = _numbers(rows.q_value.clip(upper=1), ".3f", least=0.001)
    columns |= _effects("Marginal", alone)
    columns["Marginal p"] = _numbers(alone.p_value, least=SMALLEST_P)
    columns["Reliability"] = _numbers(rows.variable.map(analysis.reliability), ".2f")
    return pd.DataFrame(columns)


def _groups(analysis: Analysis) -> pd.DataFrame | None:
    """A row for each member."""
    if (groups := analysis.found_groups) is None:
        return None
    members = groups.assign(group=groups.index + 1).explode("variables")
    own = analysis.table.set_index("variable").loc[members.variables]
    columns = {"Group": list(members.group)}
    if has(members, "probability"):
        chances = pd.Series(_numbers(members.probability, ".2f"))
        columns["Holds a signal"] = list(chances.mask(members.index.duplicated(), ""))
    columns |= {"Variable": list(members.variables), **_effects("Adjusted", own)}
    if has(own, "probability"):
        columns["Probability"] = _numbers(own.probability, ".2f")
    return pd.DataFrame(columns)
