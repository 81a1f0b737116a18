"""Lists, sentences and scenario keys in plain English."""

from collections.abc import Iterable
from typing import Any

from simstudy.study.naming import value_text

KEY_NAMES = {
    "generator": "the generating function",
    "design": "the distribution of X",
    "rho": "the correlation ρ",
    "block_size": "the size of a block",
    "degree": "the graph's mean degree",
    "factors": "the number of factors",
    "design_seed": "the design's seed",
    "path": "the file of X",
    "n": "the sample size n",
    "p": "the number of covariates p",
    "signal": "the pattern of the effects",
    "s0": "the number of signals",
    "amplitude": "the size of the effects",
    "signs": "the signs of the effects",
    "beta": "the coefficients β",
    "error": "the structure of the errors",
    "error_sd": "the error SD σ_w",
    "error_rho": "the correlation of the errors",
    "noisy_share": "the share of columns with error",
    "error_law": "the distribution of the errors",
    "noise_law": "the distribution of the noise",
    "df": "the degrees of freedom",
    "noise_sd": "the noise SD σ",
    "error_cov_factor": "the ratio of the stated error covariance to the true one",
    "repeats": "the number of subjects measured twice",
    "outcome": "the model of the outcome",
    "corruption": "the form of the measurement error",
    "log_sd": "the SD of log X",
    "min_frequency": "the least frequency",
    "max_frequency": "the greatest frequency",
    "min_amplitude": "the least effect size",
    "max_amplitude": "the greatest effect size",
    "nonzero_share": "the share of exponential draws",
    "row_scale": "the SD of a row's log scale",
    "outliers": "the number of outlying rows",
    "outlier_size": "the size of the outliers",
    "missing": "the share of missing values",
    "missingness": "the mechanism of missingness",
    "prevalence": "the prevalence",
    "most_repeats": "the most measurements of a row",
    "unevenness": "the spread of the errors' log SDs",
    "totals": "the number of totals",
    "total_of": "the number of parts in a total",
    "own_share": "a total's own share of its variance",
    "part_effect": "the effect of a total's parts",
    "censoring": "the share of censored times",
    "distinct_times": "the number of distinct times",
    "mean_count": "the mean count",
    "dispersion": "the dispersion",
    "exposure_sd": "the SD of the log exposure",
    "keep": "the number of kept columns",
    "clusters": "the number of clusters",
    "cluster_share": "the share of X's variance between clusters",
    "cluster_sd": "the SD of the clusters' intercepts",
    "cluster_slope_sd": "the SD of the clusters' slopes",
    "oversampling": "the log ratio of the sampling probabilities",
    "validated": "the size of the validation subset",
    "error_slope": "the slope of Z on X",
    "sensitivity": "the sensitivity",
    "specificity": "the specificity",
}


def joined(items: Iterable[str], word: str = "and") -> str:
    *others, last = dict.fromkeys(items)
    return f"{', '.join(others)} {word} {last}" if others else last


def levels(values: Iterable[Any], word: str = "or") -> str:
    """Numbers ascend, and the rest stay as they come."""
    values = list(values)
    is_numeric = all(isinstance(value, int | float) for value in values)
    return joined(map(value_text, sorted(values) if is_numeric else values), word)


def sentence(clause: str) -> str:
    """Of our own words, which start with no symbol."""
    return ended(clause[0].upper() + clause[1:])


def ended(text: str) -> str:
    return text if text.endswith((".", "!", "?", ".”", "!”", "?”")) else f"{text}."
