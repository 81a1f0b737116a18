"""Which figures a scenario gets, and their captions."""

from collections.abc import Iterator

from matplotlib.figure import Figure

from simstudy.report.cell_figures import curve_figures, fdp_figures
from simstudy.report.results import Results
from simstudy.report.sweep_figures import measure_figures
from simstudy.study.manifest import Experiment

BARS = "Bars are 95% Monte Carlo intervals."
CURVES = {
    "normality": "Null statistics, pooled over variables and replicates, against the normal law.",
    "ranking": "The FDP on the way down each method's own ranking. Lower is better.",
    "consistency": "True against estimated FDP. A consistent estimate lies on the diagonal.",
    "control": "Realised against nominal FDR. A method in control lies on or below the diagonal.",
}
MEASURES = {
    "normality": (
        ["signal_coverage", "null_rejection", "remainder"],
        "Coverage of 95% intervals, the level of the 5% test, and the non-normal remainder.",
    ),
    "ranking": (["separation"], "How often every signal outranks every null."),
    "consistency": (["fdp_error"], "The FDP estimate's error, averaged over thresholds 2 to 4."),
    "control": (["fdp_exceed"], "How often a single data set's FDP exceeds the target."),
}


def experiment_figures(
    results: Results, experiment: Experiment
) -> Iterator[tuple[str, str, Figure]]:
    """Each figure with its name and caption."""
    groups = []
    for claim in experiment.claims:
        if claim in CURVES:
            measures, caption = MEASURES[claim]
            drawn = measure_figures(results, experiment, results.main_alpha, measures)
            groups.append((claim, CURVES[claim], curve_figures(results, experiment, claim)))
            groups.append((f"{claim}-summary", f"{caption} {BARS}", drawn))
    for alpha in results.manifest.alpha:
        name = "performance" if alpha == results.main_alpha else f"performance-alpha{alpha:g}"
        caption = f"FDR, on a square-root scale with a line at its target, and power. {BARS}"
        groups.append(
            (name, caption, measure_figures(results, experiment, alpha, ["fdr", "power"]))
        )
    caption = (
        "The FDP over replicates: quartiles, 5th to 95th percentile, and a marker at the mean. "
        "The line is the target."
    )
    groups.append(("fdp", caption, fdp_figures(results, experiment)))

    for name, caption, figures in groups:
        for part, figure in enumerate(figures, 1):
            yield (name if part == 1 else f"{name}-{part}"), caption, figure
