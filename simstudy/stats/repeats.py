"""Estimating Σ_w from repeat measurements, which may have missing values."""

import numpy as np
from scipy import linalg, sparse, special

from simstudy.arrays import Array
from simstudy.stats.tuning import TUNING

LEAST_DF, ENOUGH_DF = 2, 10
CLEARANCE = 1.5  # error SDs above a detection limit, from where it hardly cuts a subject's repeats
EM_STEPS = 15
FALSE_LINKS = 0.001  # the chance that any two independent errors are taken to be plainly linked


def estimate_error_cov(repeats: Array, subjects: Array) -> tuple[Array, int]:
    """The pooled within-subject covariance of complete repeats, and its degrees of freedom."""
    deviations, dfs = within_subjects(repeats, subjects)
    if dfs[0] < LEAST_DF:
        raise ValueError(
            f"the repeats give {dfs[0]} degrees of freedom and at least {LEAST_DF} are "
            "needed: measure a subject or sample more than once"
        )
    return pooled_covariance(deviations, dfs), int(dfs[0])


def subject_means(values: Array, subjects: Array) -> tuple[Array, Array]:
    """For subjects numbered from 0, the mean of each column's values, and how many there were."""
    members = sparse.csr_array((np.ones(len(subjects)), (subjects, np.arange(len(subjects)))))
    seen = ~np.isnan(values)
    sums, counts = members @ np.where(seen, values, 0), members @ seen.astype(float)
    return np.divide(sums, counts, out=np.full(sums.shape, np.nan), where=counts > 0), counts


def within_subjects(
    repeats: Array, subjects: Array, covariates: Array | None = None
) -> tuple[Array, Array]:
    """What neither subject nor covariates explain, with 0 where missing; and each column's df."""
    subjects, seen = np.unique(subjects, return_inverse=True)[1], ~np.isnan(repeats)
    means, counts = subject_means(repeats, subjects)
    deviations = np.where(seen, repeats - means[subjects], 0)
    dfs = seen.sum(axis=0) - np.count_nonzero(counts, axis=0)
    if covariates is not None:
        sizes = np.maximum(np.abs(covariates).max(axis=0), 1e-300)
        patterns, kinds = np.unique(seen, axis=1, return_inverse=True)
        for kind, rows in enumerate(patterns.T):
            terms = np.where(rows[:, None], covariates / sizes, np.nan)
            terms = np.nan_to_num(terms - subject_means(terms, subjects)[0][subjects])
            basis, lengths, _ = np.linalg.svd(terms, full_matrices=False)
            basis, columns = basis[:, lengths > 1e-10], kinds.ravel() == kind
            deviations[:, columns] -= basis @ (basis.T @ deviations[:, columns])
            dfs[columns] -= basis.shape[1]
    rounding = np.abs(deviations).max(axis=0) <= 1e-12 * np.abs(np.nan_to_num(repeats)).max(axis=0)
    deviations[:, rounding] = 0
    return deviations, dfs


def clear_of_limit(repeats: Array, censored: Array, subjects: Array) -> Array:
    """The repeats of subjects far enough above each column's detection limit to show all error."""
    means, limits = subject_means(repeats, subjects)[0][subjects], np.fmin.reduce(repeats)
    whole = subject_means(censored.astype(float), subjects)[0][subjects] == 0
    clear = whole & (
        means > limits + CLEARANCE * _spreads(np.where(whole, repeats, np.nan), subjects)
    )
    is_enough = within_subjects(np.where(clear, repeats, np.nan), subjects)[1] >= ENOUGH_DF
    return np.where(np.where(is_enough, clear, whole), repeats, np.nan)


def censored_means(repeats: Array, censored: Array, subjects: Array) -> tuple[Array, Array]:
    """Each subject's mean by maximum likelihood, or NaN; and whether it is below the limit.

    The mean of the values that were seen would be too high.
    """
    limits, filled = np.fmin.reduce(repeats), np.where(censored, np.fmin.reduce(repeats), repeats)
    spreads = np.maximum(_spreads(clear_of_limit(repeats, censored, subjects), subjects), 1e-12)
    for _ in range(EM_STEPS):
        means = subject_means(filled, subjects)[0][subjects]
        edges = ((limits - means) / spreads).clip(-30, 30)
        hazards = np.exp(-(edges**2) / 2 - special.log_ndtr(edges)) / np.sqrt(2 * np.pi)
        filled = np.where(censored, np.minimum(means - spreads * hazards, limits), repeats)
    means, (_, seen) = subject_means(filled, subjects)[0], subject_means(repeats, subjects)
    below = ~np.isnan(means) & ((means < limits) | (seen == 0))
    return np.where(below, np.nan, means), below


def _spreads(repeats: Array, subjects: Array) -> Array:
    deviations, dfs = within_subjects(repeats, subjects)
    return np.asarray(np.sqrt(np.square(deviations).sum(axis=0) / np.maximum(dfs, 1)))


def pooled_covariance(deviations: Array, dfs: Array) -> Array:
    """Σ_w; or its variances, beyond TUNING.wide_p columns or if nothing suggests covariances.

    Repeats are usually fewer than columns, so the correlations shrink towards zero by the share of
    their size that chance explains. Plainly linked columns are judged among themselves, lest a
    few strong correlations be lost among many that are absent.
    """
    squares = np.square(deviations).sum(axis=0)
    variances, noisy = squares / np.maximum(dfs, 1), np.flatnonzero(squares)
    if len(variances) > TUNING.wide_p or len(noisy) < 2:
        return variances
    unit, df = deviations[:, noisy] / np.sqrt(squares[noisy]), np.median(dfs[noisy])
    correlation = unit.T @ unit
    kept = np.full(correlation.shape, overall := _beyond_chance(correlation, df))
    plain = 1 - special.betaincinv((df - 1) / 2, 0.5, 2 * FALSE_LINKS / len(noisy) ** 2)
    clusters = sparse.csgraph.connected_components(correlation**2 > max(plain, 0) + 1e-9)[1]
    for cluster in np.flatnonzero(np.bincount(clusters) > 1):
        block = np.ix_(clusters == cluster, clusters == cluster)
        kept[block] = max(_beyond_chance(correlation[block], df), overall)
    np.fill_diagonal(kept, 1)
    shrunk = _within_reach(kept * correlation, correlation, df)
    if np.count_nonzero(shrunk) == len(noisy):
        return variances
    sd, covariance = np.sqrt(variances[noisy]), np.zeros((len(variances), len(variances)))
    covariance[np.ix_(noisy, noisy)] = shrunk * np.outer(sd, sd)
    return covariance


def _within_reach(shrunk: Array, correlation: Array, df: float) -> Array:
    """Shrinking must not add error to a combination in which many repeats plainly show little.

    Energy, less that of its nutrients, is such a combination.
    """
    floor = least_eigenvalue(len(shrunk), df, FALSE_LINKS)
    if not floor or not linalg.lapack.dpotrf(correlation - floor * shrunk)[1]:
        return shrunk
    ratios, axes = linalg.eigh(correlation, shrunk)
    excess = (shrunk @ axes * np.sqrt(1 - ratios.clip(0, 1)))[:, ratios < floor]
    return np.asarray(shrunk - excess @ excess.T)


def least_eigenvalue(p: int, df: float, chance: float) -> float:
    """Davidson and Szarek's floor for the sample covariance of p independent normal columns."""
    return float(max(1 - (np.sqrt(p) + np.sqrt(-2 * np.log(chance))) / np.sqrt(df), 0) ** 2)


def _beyond_chance(correlation: Array, df: float) -> float:
    """Independent Gaussian errors have E[r²] = 1/df."""
    squares = np.square(correlation[np.triu_indices(len(correlation), 1)])
    return float(1 - 1 / max(df * squares.mean(), 1.0))
