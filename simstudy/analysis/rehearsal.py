"""Data sets like the user's own, whose signals are known."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import linalg

from simstudy.analysis.problem import Problem
from simstudy.arrays import Array
from simstudy.methods.protocol import Data
from simstudy.model.covariance import Covariance
from simstudy.model.errors import Additive
from simstudy.model.observations import Observations
from simstudy.stats.repeats import estimate_error_cov
from simstudy.stats.tuning import TUNING

# Effects, in standard errors of a lone variable: from faint to unmissable. Ratios stop
# short of those that would separate the outcomes.
STRENGTHS, RATIO_STRENGTHS = np.array([[2.0, 4.0, 8.0, 16.0], [2.0, 3.5, 6.0, 10.0]])
MOST_SIGNALS = 12
MOST_DF = 1000  # beyond this Σ_w is as good as known, and is not estimated afresh
TINY = 1e-6  # an error variance that stands in for none


@dataclass(frozen=True)
class Variation:
    """A study: the user's own, with more subjects or more measurements of each."""

    name: str
    subjects: int = 1  # as multiples of those in the data
    repeats: int = 1
    has_signals: bool = True


class Drawn(NamedTuple):
    """Each array has an entry for each column."""

    data: Data
    kinds: Array  # the place of a signal's effect among the sizes, or −1
    truths: Array  # the coefficient that its interval should hold, or NaN if that is not judged


class Rehearsal:
    """The user's rows, shrunk to the covariance S − Σ_w, serve as true values.

    Each data set adds fresh error, the user's missing values, and an outcome like the user's, with
    any clusters, weights and validation subset. None of this uses the method's own model of the
    design, which would flatter it.

    sizes  The effects on the outcome's index, for an SD of a true variable.
    """

    def __init__(self, problem: Problem, selected: Array) -> None:
        """`selected` marks the analysed columns that the real analysis chose."""
        self._real, self._repeats, sample = problem.observed, problem.repeats, problem.data.sample
        reliabilities = np.maximum(problem.reliabilities_under(None), TUNING.least_reliability)
        variances = np.maximum(sample.error.variances, 1e-300)
        self._error = sample.error.rescaled(np.sqrt((1 - reliabilities) / variances))
        self._root = self._error.plus(TINY).power(0.5)
        self._sds = np.sqrt(reliabilities)
        self._unit = self._denoised(sample.columns.T)
        self._X = self._unit * self._sds
        spread = sample.error_spread
        self._uneven = None if spread is None else (1 + spread.T / variances).clip(0)

        self._keep, outcome = np.array(sample.kept, int), self._real.outcome
        chosen = sample.columns[
            np.union1d(np.flatnonzero(selected), self._keep)[: sample.effective_n // 2]
        ]
        index = outcome.adjusted(np.zeros(sample.n), np.hstack([sample.nuisance, chosen.T]))
        # What is estimated is a ratio over all clusters, which is nearer to 1 than within each.
        self.knows_effects = sample.clusters is None or outcome.is_linear
        self._cluster_sd = 0.0
        if (clusters := sample.clusters) is not None:
            score, curvature = outcome.fitted_to(index).derivatives(index)
            noise, ones = score / curvature.mean(), np.ones(sample.n)
            shared = clusters.variances(
                clusters.sums(noise) ** 2, noise @ noise, ones, sample.nuisance
            )[1]
            self._cluster_sd = float(np.sqrt(shared))
            if outcome.is_linear:  # whose residuals then stand for the rows' own noise
                index += (
                    clusters.sums(noise)
                    / np.maximum(clusters.sums(ones), 1)
                    * (clusters.sums(ones) > 1)
                )[clusters.codes]
        self._outcome = outcome.fitted_to(index)
        if outcome.is_linear:
            sizes = STRENGTHS * (outcome.y - index).std()
        else:
            curvature = self._outcome.derivatives(self._outcome.adjusted(0 * index))[1]
            sizes = RATIO_STRENGTHS / np.sqrt(curvature.mean())
        sizes /= np.sqrt(sample.n * np.median(reliabilities))
        self.sizes = np.array([float(f"{size:.2g}") for size in sizes])
        wanted = np.clip(selected.sum(), len(STRENGTHS), MOST_SIGNALS)
        free = sample.p - len(self._keep)
        self.signals = int(max(min(wanted, free // 3), min(free, 1)))

    def _denoised(self, Z: Array) -> Array:
        """With unit variances. White errors add max(n, p) to each squared singular value."""
        white = Z @ self._error.plus(TINY).power(-0.5)
        left, values, _ = linalg.svd(white, full_matrices=False)
        kept = np.sqrt(np.maximum(1 - max(Z.shape) / np.maximum(values**2, 1e-300), TINY))
        X = (left * kept) @ (left.T @ Z)
        return np.asarray(X / X.std(axis=0))

    def draw(self, variation: Variation, rng: np.random.Generator) -> Drawn:
        real, (n, p) = self._real, self._X.shape
        kinds, truths = np.full(p, -1), np.full(p, np.nan)
        if not variation.has_signals:
            truths[self._keep] = 0
            shuffled = replace(real, outcome=real.outcome.rows(rng.permutation(n)))
            return Drawn(Data(shuffled, {"repeats": lambda: self._repeats}), kinds, truths)
        signals = rng.choice(np.setdiff1d(np.arange(p), self._keep), self.signals, replace=False)
        kinds[signals] = (rng.integers(len(self.sizes)) + np.arange(self.signals)) % len(self.sizes)
        causes = np.append(signals, self._keep)  # a kept variable gets the second size
        effects = self.sizes[np.where(kinds < 0, 1, kinds)[causes]] * rng.choice(
            [-1, 1], len(causes)
        )

        rows = np.tile(np.arange(n), variation.subjects)
        covariates = None if real.covariates is None else real.covariates[rows]
        unit, sds, readings = self._unit[rows], self._sds.copy(), {}
        for j, reading in real.readings.items():
            readings[j], unit[:, j] = reading.redrawn(unit[:, j], rows, covariates, rng)
            sds[j] = 1.0
        index, cluster = unit[:, causes] @ effects, None
        if real.cluster is not None:
            cluster = real.cluster[rows] + (real.cluster.max() + 1) * (np.arange(len(rows)) // n)
            index += rng.normal(0, self._cluster_sd, cluster.max() + 1)[cluster]
        if self.knows_effects:
            truths[causes] = effects / sds[causes]

        errors = self._errors(len(rows), rng) / np.sqrt(variation.repeats)
        uneven = np.ones((1, 1)) if self._uneven is None else self._uneven[rows]
        Z, censored = self._with_missing(self._X[rows] + errors * np.sqrt(uneven), rows)
        error = Additive(self._stated_error(rng), real.error.df, uneven, real.error.is_estimated)
        observed = Observations(
            Z,
            self._outcome.rows(rows).redrawn(index, rng),
            error.scaled(1 / variation.repeats),
            covariates,
            censored,
            real.keep,
            cluster,
            None if real.weights is None else real.weights[rows],
        )
        repeats = {"repeats": lambda: self._drawn_repeats(rng, variation.repeats)}
        return Drawn(Data(observed.with_readings(readings), repeats), kinds, truths)

    def _errors(self, count: int, rng: np.random.Generator) -> Array:
        return np.asarray(rng.standard_normal((count, self._X.shape[1])) @ self._root)

    def _drawn_repeats(self, rng: np.random.Generator, averaged: int) -> Array:
        assert self._repeats is not None
        subjects, times, _ = shape = self._repeats.shape
        errors = self._errors(subjects * times, rng).reshape(shape) / np.sqrt(averaged)
        return np.asarray(rng.choice(self._X, subjects)[:, None] + errors)

    def _stated_error(self, rng: np.random.Generator) -> Covariance:
        """From as many repeats as the user had."""
        if self._real.error.df > MOST_DF:
            return self._error
        count = int(self._real.error.df) + 1
        found = Covariance.of(estimate_error_cov(self._errors(count, rng), np.zeros(count))[0])
        is_estimated = np.broadcast_to(self._real.error.is_estimated, len(self._sds))
        return found.rescaled(1.0 * is_estimated).plus(self._error.variances * ~is_estimated)

    def _with_missing(self, Z: Array, rows: Array) -> tuple[Array, Array | bool]:
        """Values go missing at random where the user's did. A limit cuts off as many as it did."""
        if (missing := self._real.missing) is None:
            return Z, False
        cut = (missing & self._real.censored)[rows]
        below = Z.argsort(axis=0).argsort(axis=0) < cut.sum(axis=0)
        return np.where(below | (missing[rows] & ~cut), np.nan, Z), below
