"""`bayes_calibrated` and its yardstick `bayes_limit`, derived in docs/bayes-calibrated.md."""

from dataclasses import dataclass

import numpy as np

from simstudy.methods.limits import DENSE_MAX_P, check_positive
from simstudy.methods.plus import shared_even_noise
from simstudy.methods.protocol import Data, Fit
from simstudy.stats.bayes.inference import Inference, infer
from simstudy.stats.bayes.limit import calibrator, limit_probabilities
from simstudy.stats.thresholds import count_false, expected_fdp, selectable


@dataclass(frozen=True)
class BayesCalibrated:
    """A spike-and-slab posterior on E[X | Z].

    tolerance    The Monte Carlo standard error that every inclusion probability must reach.
    most_sweeps  Over all chains. A run that ends here, short of `tolerance`, says so.
    """

    tolerance: float = 0.05
    most_sweeps: int = 6000
    square_arrays = 0

    def __post_init__(self) -> None:
        check_positive(tolerance=self.tolerance, most_sweeps=self.most_sweeps)

    def fit(self, data: Data, rng: np.random.Generator) -> Fit:
        result = infer(*shared_even_noise(data), rng, self.tolerance, int(self.most_sweeps))
        listed = result.draws[:, selectable(result.probabilities)]
        return Fit(
            probabilities=result.probabilities,
            false_counts=count_false((listed != 0).toarray()),
            estimate=result.mean,
            ci_low=result.low,
            ci_high=result.high,
            coef=result.mean,
            converged=result.error <= self.tolerance,
            notes=self._notes(result),
        )

    def _notes(self, result: Inference) -> tuple[str, ...]:
        notes = []
        if result.error > self.tolerance:
            notes.append(
                f"The sampler had not converged after {self.most_sweeps:,} sweeps: some "
                f"probabilities may be off by {2 * result.error:.2f} or more. Compare another seed."
            )
        if result.capped:
            notes.append(
                f"Given the other columns, {result.capped} probable one(s) vary hardly more than "
                "their stated error. Less error was assumed, and their estimates are unreliable."
            )
        if result.crowded:
            notes.append(
                "The data ask for more signals than half the rows, which is all that the model "
                "allows. It assumes that signals are few, so its probabilities are in doubt."
            )
        return tuple(notes)


@dataclass(frozen=True)
class BayesLimit:
    """The Bayes rule given Σ, the noise SD and the signals' sizes: the yardstick for power."""

    needs = ("Sigma", "beta", "noise_sd")
    max_p = DENSE_MAX_P

    def fit(self, data: Data, rng: np.random.Generator) -> Fit:
        key = "calibrator"
        gain, unexplained = data.per_cell(key, lambda: calibrator(data.Sigma, data.error_cov))
        chances = limit_probabilities(
            data.Z, data.y, gain, unexplained, data.beta, data.noise_sd, rng
        )
        # As q-values, since the limit spends all of α and so has no floor on the probability.
        order, levels = np.argsort(-chances, kind="stable"), np.empty(len(chances))
        levels[order] = expected_fdp(chances[order])
        return Fit(q_values=levels, scores=chances)
