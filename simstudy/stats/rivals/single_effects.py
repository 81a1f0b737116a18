"""Wang, Sarkar, Carbonetto and Stephens' sum of single effects, fitted one effect at a time."""

from typing import Self

import numpy as np

from simstudy.arrays import Array
from simstudy.stats.sample import Sample

# The defaults of the R package susieR. Variances are in units of y's.
MOST_ROUNDS, MOST_EFFECTS = 100, 1024
TOLERANCE, STAGE_TOLERANCE, ROUGH_TOLERANCE = 1e-3, 1e-2, 1.0  # on the evidence lower bound
LEAST_NOISE, COLD_NOISE = 1e-4, 1e-2
COVERAGE, PURITY = 0.95, 0.5  # of a credible set; and its least absolute correlation


class SingleEffects:
    """Each effect lies on one column. Its posterior is a row of `chances` and of `means`."""

    def __init__(self, sample: Sample, effects: int) -> None:
        self.sample, self.converged = sample, False
        self.noise = self._y_variance = sample.n / (sample.effective_n - 1)
        self.chances = self.means = np.zeros((0, sample.p))
        self.priors = np.zeros(0)  # the variances of the effects' sizes
        self._add(effects)

    @classmethod
    def annealed(cls, sample: Sample) -> Self:
        """The schedule of susieR's `susie_auto`: the effects are doubled until one is unused.

        Each stage starts with too little noise. Otherwise many signals pass for noise together.
        """
        fit = cls(sample, 1)
        while True:
            fit.noise = COLD_NOISE * fit._y_variance
            fit.improve(ROUGH_TOLERANCE, learn_noise=False, learn_priors=False)
            fit.improve(ROUGH_TOLERANCE, learn_priors=False)
            fit.improve(ROUGH_TOLERANCE)
            if not fit.priors.all() or len(fit.priors) >= min(sample.p, MOST_EFFECTS):
                return fit.improve(STAGE_TOLERANCE)
            fit._add(len(fit.priors))

    def _add(self, effects: int) -> None:
        none = np.zeros((effects, self.sample.p))
        self.chances, self.means = np.vstack([self.chances, none]), np.vstack([self.means, none])
        # The variance of y over that of a column, both being standardised.
        self.priors = np.append(self.priors, np.ones(effects))

    def improve(
        self, tolerance: float = TOLERANCE, learn_noise: bool = True, learn_priors: bool = True
    ) -> Self:
        """Iterative Bayesian stepwise selection."""
        from simstudy.stats.kernels.effects import update

        sample, n, bound = self.sample, self.sample.n, -np.inf
        shifts = (self.chances * self.means) @ sample.observed_gram
        slopes = sample.rho - shifts.sum(axis=0)
        for _ in range(MOST_ROUNDS):
            state = self.priors, self.chances, self.means, shifts, slopes
            divergence, spread = update(sample.observed_gram, self.noise / n, learn_priors, *state)
            rss = n * (1 - self.coef @ (sample.rho + slopes) + spread)
            loss = (sample.effective_n * np.log(self.noise) + rss / self.noise) / 2 + divergence
            self.converged, bound = bool(-loss - bound < tolerance), -loss
            if self.converged:
                break
            if learn_noise:
                self.noise = max(rss / sample.effective_n, LEAST_NOISE * self._y_variance)
        return self

    @property
    def probabilities(self) -> Array:
        return np.asarray(1 - np.prod(1 - self.chances[self.priors > 0], axis=0))

    @property
    def coef(self) -> Array:
        return np.asarray((self.chances * self.means).sum(axis=0))

    def credible_sets(self) -> dict[tuple[int, ...], float]:
        """Those whose columns are alike, each with the chance that it holds its effect."""
        sets: dict[tuple[int, ...], float] = {}
        for chances in self.chances[self.priors > 0]:
            order = np.argsort(-chances)
            members = np.sort(order[: np.searchsorted(chances[order].cumsum(), COVERAGE) + 1])
            if np.abs(self.sample.observed_gram[np.ix_(members, members)]).min() >= PURITY:
                sets.setdefault(tuple(members.tolist()), min(chances[members].sum(), 1.0))
        return sets
