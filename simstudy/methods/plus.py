"""`dcocolasso_plus`: this project's statistic, derived in docs/dcocolasso-plus.md."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri, stdtr

from simstudy.methods.limits import CONTINUOUS, NODEWISE_MAX_P, check_positive, needs_kernels
from simstudy.methods.protocol import Z_95, Data, Fit
from simstudy.stats import unprojected
from simstudy.stats.debiasing.debias import Directions, guarded_z
from simstudy.stats.debiasing.intervals import double_selection
from simstudy.stats.debiasing.relaxation import relax
from simstudy.stats.debiasing.score import leave_one_out_score
from simstudy.stats.noise import even_rows, normal_noise
from simstudy.stats.sample import MIN_RELIABILITY, Array, Sample, as_variances, rescale
from simstudy.stats.thresholds import two_sided

# Missed signals leak into a few nulls, which gives z the tails of a t law. Its freedom falls
# towards this as the pilot grows doubtful or crowded, and the column becomes all error.
LEAK_FREEDOM = 3.5


@dataclass(frozen=True)
class DCoCoLassoPlus:
    """A weighted mean of the debiased statistic and a leave-one-out score, with no projection."""

    spurious: float = 2.0  # null variables that the pilot fit lets in, on average
    spurious_share: float = 0.3  # and more of them for each variable that it finds
    node_penalty: float = 1.15
    outcomes = (CONTINUOUS,)
    max_p = NODEWISE_MAX_P
    square_arrays = 0
    kernels = needs_kernels("descent", "subsets")

    def __post_init__(self) -> None:
        check_positive(
            spurious=self.spurious,
            spurious_share=self.spurious_share,
            node_penalty=self.node_penalty,
        )

    def fit(self, data: Data, rng: np.random.Generator) -> Fit:
        sample, capped = _cap_error(shared_even_noise(data)[0])
        pilot = self._pilot(sample)
        coef = pilot.coefs.toarray()[0]
        rate = np.sqrt(np.log(max(sample.p, 2)) / sample.effective_n)
        nodes = unprojected.fit_nodes(sample, self.node_penalty * rate)
        directions = Directions.from_nodewise(sample, nodes.coefs)
        unexplained = np.minimum(directions.instruments.var(axis=1), 1.0)
        z = _statistic(sample, coef, directions, unexplained)
        if (caution := _caution(sample, coef, z)).any():
            directions = Directions.from_nodewise(sample, relax(sample, nodes.coefs))
            z += caution * (_statistic(sample, coef, directions, unexplained) - z)
        freedom = max(sample.effective_n - 1 - pilot.coefs.nnz, 1)
        leak = (
            (caution + pilot.coefs.nnz * rate**2) * as_variances(sample.error) ** 2 / LEAK_FREEDOM
        )
        z = _normal_equivalent(z, 1 / (1 / freedom + leak))
        z, estimate, std_error = _reconciled(z, *double_selection(sample, coef, nodes.coefs))
        return Fit(
            p_values=two_sided(z),
            z=z,
            estimate=estimate * sample.units,
            std_error=std_error * sample.units,
            coef=coef * sample.units,
            notes=_notes(capped, pilot.weakened + nodes.weakened),
        )

    def _pilot(self, sample: Sample) -> unprojected.Regressions:
        """A penalty that falls as more is found: with many signals, a missed one costs more."""
        n, p, found = sample.effective_n, sample.p, 0
        for _ in range(3):
            spurious = min(self.spurious + self.spurious_share * found, 0.05 * n, 0.1 * p)
            pilot = unprojected.fit_response(sample, -ndtri(spurious / (2 * p)) / np.sqrt(n))
            found = pilot.coefs.nnz
        return pilot


def shared_even_noise(data: Data) -> tuple[Sample, float]:
    """`normal_noise` of the sample with its rows weighted, once for all methods."""
    return data.shared(shared_even_noise, lambda: normal_noise(even_rows(data.sample)))


def _statistic(sample: Sample, coef: Array, directions: Directions, unexplained: Array) -> Array:
    """Weights sum to at most 1, so the null variance is at most 1 in the limit.

    The better the other columns predict a variable, the more of their signal can leak into its
    debiased statistic, so the less that counts.
    """
    wald = guarded_z(sample, coef, directions)
    score = leave_one_out_score(sample, np.flatnonzero(coef), directions)
    weight = 0.7 * unexplained
    damping = np.minimum(0.88 + 0.17 * unexplained, 1.0)
    return np.asarray(damping * (weight * wald + (1 - weight) * score))


def _caution(sample: Sample, coef: Array, z: Array) -> Array:
    """How far to move to unshrunk node-wise fits, which cost power but let less signal leak.

    A pilot that confirms few of its own variables has probably missed signals, and noisy
    neighbours then stand in for them.
    """
    expected = max(0.7 * np.count_nonzero(coef) - 2, 1)
    confirmed = np.count_nonzero(np.abs(z[coef != 0]) > 2.75) / expected
    doubt = np.clip((0.9 - confirmed) / 0.55, 0, 1)
    return np.asarray(doubt * np.clip(5 * (as_variances(sample.error) - 0.06), 0, 1))


def _normal_equivalent(t: Array, freedom: Array) -> Array:
    """The z that has the same p-value. Where that underflows, so do all differences of note."""
    return np.asarray(np.copysign(ndtri(stdtr(freedom, -np.abs(t)).clip(1e-300)), t))


def _reconciled(z: Array, estimate: Array, std_error: Array) -> tuple[Array, Array, Array]:
    """The test and the interval come from different regressions; where signs differ, both yield.

    The interval is centred on 0 and widened to hold the old one. If that excluded 0, z becomes 0.
    """
    opposed = z * estimate < 0
    contradicted = opposed & (np.abs(estimate) > Z_95 * std_error)
    widened = std_error + opposed * np.abs(estimate) / Z_95
    return np.where(contradicted, 0.0, z), np.where(opposed, 0.0, estimate), widened


def _cap_error(sample: Sample) -> tuple[Sample, int]:
    """By chance a column can vary less than its error alone should; leave it a little signal."""
    shares = as_variances(sample.error)
    limit = 1 - MIN_RELIABILITY
    capped = int((shares > limit).sum())
    if not capped:
        return sample, 0
    factors = np.sqrt(limit / np.maximum(shares, limit))
    return sample.with_error(rescale(sample.error, factors)), capped


def _notes(capped: int, weakened: int) -> tuple[str, ...]:
    notes = []
    if capped:
        notes.append(
            f"The error variance of {capped} column(s) was capped at {1 - MIN_RELIABILITY:.0%} "
            "of their observed variance."
        )
    if weakened:
        notes.append(
            f"{weakened} preliminary regression(s) diverged under the full error correction and "
            "were refitted with part of it."
        )
    return tuple(notes)
