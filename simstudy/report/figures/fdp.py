"""The distribution of the FDP over replicates, with a panel for each cell."""

from collections.abc import Iterator

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from simstudy.display import theme
from simstudy.display.lettering import typeset
from simstudy.measures.numbers import Numbers
from simstudy.report.figures.looks import variant_look, with_lightness
from simstudy.report.figures.panels import columns_for, panelled_figures
from simstudy.study.manifest import Scenario
from simstudy.study.naming import cell_names, method_name

# Not a box plot: seaborn's uses an argument that matplotlib is about to remove.
DEPTH = 4  # boxes, each of which leaves out half as many replicates as the one before
CAPTION = (
    "The FDP over replicates: the median, ever thinner boxes around the middle 50%, 75%, 88% and "
    "94%, and a dot at the mean. The line is the target."
)


def fdp_figures(results: Numbers, scenario: Scenario) -> Iterator[Figure]:
    manifest, alpha = results.manifest, results.manifest.main_alpha
    fits = results.by_replicate.behind(results.plain(results.rows(scenario, alpha)))
    fits = fits[["cell", "variant", "fdp"]].dropna()
    if not (methods := [method for method in scenario.methods if (fits.variant == method).any()]):
        return
    # Places stand for the methods, since seaborn would show their labels as mathematics.
    fits["place"] = fits.variant.map({method: place for place, method in enumerate(methods)})
    fills = [with_lightness(variant_look(manifest, method)["color"], 0.6) for method in methods]
    names = [typeset(method_name(manifest, method), wrap=45) for method in methods]
    for figure, panels in panelled_figures(cell_names(scenario), 0.18 * len(methods) + 0.45, 0.3):
        for axis, cell in panels:
            if len(own := fits[fits.cell == cell]):
                _boxes(axis, own, fills)
            axis.axvline(alpha, **theme.GUIDE)
            axis.set(xlim=(-0.03, 1.02), ylim=(len(methods) - 0.5, -0.5), xlabel="", ylabel="")
            axis.set_xticks([0, 0.5, 1], ["0", "0.5", "1"])
            axis.set_yticks([])
        for axis, _ in panels[:: columns_for(len(panels))]:
            axis.set_yticks(range(len(methods)), names)
        figure.supxlabel(f"FDP at α = {alpha:g}", size=theme.LARGE)
        yield figure


def _boxes(axis: Axes, fits: pd.DataFrame, fills: list[str]) -> None:
    sns.boxenplot(
        fits,
        x="fdp",
        y="place",
        hue="place",
        order=range(len(fills)),
        palette=dict(enumerate(fills)),
        orient="y",
        dodge=False,
        k_depth=DEPTH,
        saturation=1,
        linecolor="0.25",
        linewidth=0.5,
        line_kws={"linewidth": 1.3},
        showfliers=False,
        legend=False,
        ax=axis,
    )
    means = fits.groupby("place").fdp.mean()
    axis.plot(means, means.index, "o", color="black", markersize=2.5)
