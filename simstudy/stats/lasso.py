"""The Lasso in covariance form: minimise ½ b'Gb − ρ'b + λ‖b‖₁."""

import numpy as np

from simstudy.arrays import Array
from simstudy.stats.sample import Sample

# Where G is singular the objective is unbounded at small penalties; these raise one past that.
PENALTY_LADDER = 1.25 ** np.arange(30)
PATH_TOLERANCE = 1e-5


class DivergenceError(ArithmeticError):
    """The objective has no minimum that coordinate descent can reach."""


def solve(gram: Array, rho: Array, penalty: float, y_variance: float = 1.0) -> Array:
    """The minimiser at one penalty. `y_variance` says how far an honest objective can fall."""
    from simstudy.stats.kernels import descent

    coef = np.zeros(len(rho))
    if not descent.descend(gram, rho, penalty, coef, -1, descent.FLOOR * y_variance, 1e-10):
        raise DivergenceError("the Lasso objective is unbounded at this penalty; use a larger one")
    return coef


def penalty_grid(rho: Array, size: int = 60, ratio: float = 0.005) -> Array:
    return np.abs(rho).max() * np.geomspace(1, ratio, size)


class Path:
    """Warm-started fits down `penalties`, made when first asked for."""

    def __init__(
        self,
        gram: Array,
        rho: Array,
        penalties: Array,
        y_variance: float = 1.0,
        tolerance: float = PATH_TOLERANCE,
    ) -> None:
        self._gram, self._rho, self._penalties = gram, rho, penalties
        self._y_variance, self._tolerance = y_variance, tolerance
        self._coefs, self._made = np.zeros((len(penalties), len(rho))), 0

    def fits(self, count: int | None = None) -> Array:
        """The first `count`, or all; but they end before the first that diverges."""
        from simstudy.stats.kernels import descent, paths

        problem = self._gram, self._rho, self._penalties[:count]
        floor = descent.FLOOR * self._y_variance
        self._made = paths.follow(*problem, self._coefs, self._made, floor, self._tolerance)
        return self._coefs[: self._made]


def on_rows(sample: Sample, rows: Array, penalty: float) -> Array:
    """The fit to some rows, centred on their own means and blind to the error."""
    from simstudy.stats.kernels import paths

    coef = np.zeros(sample.p)
    converged = paths.fit_rows(sample.columns, sample.y, rows, penalty, coef, PATH_TOLERANCE)
    return coef if converged else np.zeros(sample.p)


def scaled(sample: Sample, gram: Array, level: float) -> tuple[Array, bool]:
    """The fit with λ = level × SD(y − Zβ̂), and whether `level` had to be raised to get one."""
    from simstudy.stats.kernels import descent

    for factor in PENALTY_LADDER:
        coef = np.zeros(sample.p)
        spread = descent.descend_scaled(
            gram, sample.rho, sample.observed_gram, level * factor, coef, 1.0
        )
        if spread > 0:
            return coef, bool(factor > 1)
    raise DivergenceError("the scaled Lasso diverged at every penalty")


def scaled_uncorrected(sample: Sample, level: float) -> Array:
    """The same for Z taken as exact, on a working set, so that no p × p matrix is formed."""
    from simstudy.stats.kernels import descent

    coef, work, spread = np.zeros(sample.p), np.empty(0, np.int64), 1.0
    while True:
        slopes = (sample.columns @ sample.residual(coef) / sample.n).astype(np.float32)
        most = max(descent.ENTRANTS, len(work))
        if not (entrants := descent.violators(slopes, work, level * spread, most)).size:
            return coef
        work = np.concatenate([work, entrants])
        columns, part = sample.columns[work], coef[work]
        gram = columns @ columns.T / sample.n
        spread = descent.descend_scaled(gram, sample.rho[work], gram, level, part, spread)
        if spread < 0:
            raise DivergenceError("the Lasso did not converge")
        coef[work] = part


def nodewise(gram: Array, penalty: float) -> tuple[Array, bool]:
    """Row j regresses column j on the others. Also says whether any penalty had to be raised."""
    from simstudy.stats.kernels import paths

    p = len(gram)
    gamma, pending = np.zeros((p, p)), np.arange(p)
    for factor in PENALTY_LADDER:
        coefs, status = np.zeros((len(pending), p)), np.empty(len(pending))
        paths.descend_nodes(gram, pending, penalty * factor, coefs, status)
        gamma[pending] = coefs
        pending = pending[status < 0]
        if not pending.size:
            return gamma, bool(factor > 1)
    raise DivergenceError("a node-wise regression diverged at every penalty")
