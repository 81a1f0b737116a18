"""The columns of summary.csv for one method in one cell."""

from typing import Any

import numpy as np

from simstudy.report import calibration, montecarlo, ranking
from simstudy.report.series import Series
from simstudy.stats.sample import Array


def with_errors(**estimates: tuple[float, float]) -> dict[str, float]:
    return {
        column: value
        for name, pair in estimates.items()
        for column, value in zip((name, f"{name}_mcse"), pair, strict=True)
    }


def selection_measures(series: Series, outcomes: dict[str, Array], alpha: float) -> dict[str, Any]:
    """Over the successful fits. The bounds give every failed fit an FDP of 0, then of 1."""
    fdp, attempted = outcomes["fdp"], len(series.records)
    failed = attempted - len(fdp)
    return {
        "reps": attempted,
        "failed": failed,
        **with_errors(
            fdr=montecarlo.mean(fdp),
            power=montecarlo.mean(outcomes["power"]),
            fdp_exceed=montecarlo.proportion(fdp[series.selects] > alpha),
        ),
        "fdr_holds": montecarlo.within_target(*montecarlo.mean(fdp), alpha),
        "fdr_lower_bound": fdp.sum() / attempted if attempted else np.nan,
        "fdr_upper_bound": (fdp.sum() + failed) / attempted if attempted else np.nan,
        **with_errors(
            fdp_median=montecarlo.quantile(fdp, 0.5),
            fdp_q75=montecarlo.quantile(fdp, 0.75),
            fdp_q90=montecarlo.quantile(fdp, 0.9),
            selected=montecarlo.mean(outcomes["selected"]),
            true_selected_median=montecarlo.quantile(outcomes["true_selected"], 0.5),
            false_selected_median=montecarlo.quantile(outcomes["false_selected"], 0.5),
        ),
    }


def fit_measures(series: Series) -> dict[str, Any]:
    """Those that do not depend on α."""
    fdps = calibration.fdp_by_threshold(series)
    fdp_error = np.empty(0) if fdps is None else np.abs(fdps[0] - fdps[1]).mean(axis=1)
    averaged = ("signal_coverage", "null_coverage", "interval_width", "remainder")
    return {
        "unconverged": sum(not fit.facts["converged"] for fit in series.fits),
        "warned": sum(bool(fit.facts["warnings"]) for fit in series.fits),
        **with_errors(
            separation=montecarlo.proportion(ranking.separated(series)),
            null_rejection=montecarlo.mean(calibration.null_rejections(series)),
            fdp_error=montecarlo.mean(fdp_error),
            **{name: montecarlo.mean(series.fact(name)) for name in averaged},
            prediction_error_median=montecarlo.quantile(series.fact("prediction_error"), 0.5),
            squared_error_median=montecarlo.quantile(series.fact("squared_error"), 0.5),
            seconds=montecarlo.mean(np.array([fit.seconds for fit in series.fits])),
        ),
    }


def curves(series: Series, claims: list[str], rule: str) -> list[dict[str, Any]]:
    """Points of the curves that `claims` call for: curve, x, y and y's standard error."""
    found: list[tuple[str, Array, Array | None]] = []
    if "normality" in claims and (quantiles := calibration.null_quantiles(series)) is not None:
        found.append(("normality", calibration.NORMAL_QUANTILES, quantiles[None]))
    if "ranking" in claims:
        found.append(("ranking", ranking.RECALLS, ranking.fdp_along_ranking(series)))
    if "consistency" in claims and (fdps := calibration.fdp_by_threshold(series)) is not None:
        found.append(("consistency", fdps[0].mean(axis=0), fdps[1]))
    if "control" in claims:
        found.append(("control", calibration.ALPHAS, calibration.fdp_by_alpha(series, rule)))
    return [
        {"curve": name, "x": x, **with_errors(y=montecarlo.mean(column))}
        for name, xs, values in found
        if values is not None
        for x, column in zip(xs, values.T, strict=True)
    ]
