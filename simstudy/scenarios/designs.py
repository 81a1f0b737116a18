"""Models of X. A part returns a Design, or simply Σ for Gaussian rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from simstudy.arrays import Array
from simstudy.scenarios.design_file import read_design


@dataclass(frozen=True)
class Design:
    """`covariance` is called only if a method needs Σ, so a wide design never forms it."""

    draw: Callable[[int, np.random.Generator], Array]
    covariance: Callable[[], Array]
    product: Callable[[Array], Array] | None = None  # Σv, if that is cheaper than Σ

    @cached_property
    def covariance_times(self) -> Callable[[Array], Array]:
        return self.product or self.covariance().dot

    def quadratic_form(self, vector: Array) -> float:
        return float(vector @ self.covariance_times(vector))

    def sample(self, rows: int, rng: np.random.Generator) -> Array:
        """Exactly `rows` rows, although a fixed design draws all of its own."""
        X = self.draw(rows, rng)
        return np.asarray(X[np.arange(rows) % len(X)])


def gaussian(covariance: Array) -> Design:
    if not (np.isfinite(covariance).all() and np.allclose(covariance, covariance.T)):
        raise ValueError("Σ must be finite and symmetric")
    try:
        root = np.linalg.cholesky(covariance).T
    except np.linalg.LinAlgError:
        raise ValueError("Σ is not positive definite") from None
    return Design(lambda n, rng: rng.standard_normal((n, len(root))) @ root, lambda: covariance)


def identity(p: int) -> Design:
    return Design(lambda n, rng: rng.standard_normal((n, p)), lambda: np.eye(p), lambda v: v)


def toeplitz(p: int, rho: float) -> Design:
    """Σ_jk = ρ^|j−k|, drawn as an autoregression along the columns."""

    def draw(n: int, rng: np.random.Generator) -> Array:
        columns = rng.standard_normal((p, n))
        columns[1:] *= np.sqrt(1 - rho**2)
        for j in range(1, p):
            columns[j] += rho * columns[j - 1]
        return columns.T

    return _stationary(draw, rho ** np.arange(p))


def _stationary(draw: Callable[[int, np.random.Generator], Array], by_lag: Array) -> Design:
    """Σ_jk = by_lag[|j − k|]."""
    return Design(
        draw, lambda: linalg.toeplitz(by_lag), lambda v: linalg.matmul_toeplitz(by_lag, v)
    )


def _side_by_side(blocks: list[Design], widths: list[int]) -> Design:
    """Independent blocks of columns."""

    def product(vector: Array) -> Array:
        pairs = zip(blocks, np.split(vector, np.cumsum(widths)[:-1]), strict=True)
        return np.concatenate([block.covariance_times(part) for block, part in pairs])

    return Design(
        lambda n, rng: np.hstack([block.draw(n, rng) for block in blocks]),
        lambda: linalg.block_diag(*(block.covariance() for block in blocks)),
        product,
    )


def block(p: int, rho: float, block_size: int) -> Design:
    """Correlation ρ within consecutive blocks and 0 between them. The last may be shorter."""
    starts = np.arange(0, p, block_size)
    sizes = np.diff(starts, append=p)
    if 1 + (sizes[0] - 1) * rho <= 1e-12:
        raise ValueError(
            f"Σ is not positive definite: among {sizes[0]} equicorrelated columns, rho must "
            f"exceed {-1 / (sizes[0] - 1):.4g}"
        )
    common = (np.sqrt(1 + (sizes - 1) * rho) - np.sqrt(1 - rho)) / sizes

    def draw(n: int, rng: np.random.Generator) -> Array:
        noise = rng.standard_normal((n, p))
        shared = common * np.add.reduceat(noise, starts, axis=1)
        return np.asarray(np.sqrt(1 - rho) * noise + np.repeat(shared, sizes, axis=1))

    def covariance() -> Array:
        group = np.arange(p) // block_size
        return np.asarray(rho * (group == group[:, None]) + (1 - rho) * np.eye(p))

    return Design(
        draw,
        covariance,
        lambda v: (1 - rho) * v + rho * np.repeat(np.add.reduceat(v, starts), sizes),
    )


def block_toeplitz(p: int, rho: float, block_size: int) -> Design:
    """Σ_jk = ρ^|j−k| within consecutive blocks, and 0 between them. The last may be shorter."""
    widths = [min(block_size, p - start) for start in range(0, p, block_size)]
    return _side_by_side([toeplitz(width, rho) for width in widths], widths)


def totals(p: int, rho: float, totals: int, total_of: int, own_share: float) -> Design:
    """Each total stands before the independent columns that it sums. The rest are Toeplitz."""
    rest = p - totals * (total_of + 1)
    if rest < 0:
        raise ValueError(f"{totals} total(s) of {total_of} need p of at least {p - rest}, not {p}")
    covariance = np.eye(total_of + 1)
    covariance[0, 1:] = covariance[1:, 0] = np.sqrt((1 - own_share) / total_of)
    blocks, widths = [gaussian(covariance)] * totals, [total_of + 1] * totals
    if rest:
        blocks, widths = [*blocks, toeplitz(rest, rho)], [*widths, rest]
    return _side_by_side(blocks, widths)


def equicorrelated(p: int, rho: float) -> Design:
    return block(p, rho, p)


def sparse_graph(p: int, degree: float, design_seed: int) -> Design:
    """Σ⁻¹ is a random graph with `degree` edges a node on average; Σ has a unit diagonal."""
    rng = np.random.default_rng(design_seed)
    edges = np.triu(rng.random((p, p)) < degree / max(p - 1, 1), 1) * rng.choice([-1, 1], (p, p))
    weights = 0.3 * (edges + edges.T)
    precision = weights + (0.3 - np.linalg.eigvalsh(weights)[0]) * np.eye(p)
    covariance = np.linalg.inv(precision)
    sd = np.sqrt(np.diag(covariance))
    return gaussian(covariance / np.outer(sd, sd))


def factor(p: int, rho: float, factors: int, design_seed: int) -> Design:
    """`factors` common factors with random loadings explain a share ρ of every column."""
    if rho < 0:
        raise ValueError(f"rho is a share of variance in a factor design, and cannot be {rho}")
    loadings = np.random.default_rng(design_seed).standard_normal((factors, p))
    loadings *= np.sqrt(rho) / np.linalg.norm(loadings, axis=0)

    def draw(n: int, rng: np.random.Generator) -> Array:
        common = rng.standard_normal((n, factors)) @ loadings
        return np.asarray(common + np.sqrt(1 - rho) * rng.standard_normal((n, p)))

    return Design(
        draw,
        lambda: loadings.T @ loadings + (1 - rho) * np.eye(p),
        lambda v: (1 - rho) * v + loadings @ v @ loadings,
    )


def lognormal(p: int, rho: float, log_sd: float) -> Design:
    """exp(log_sd · x) for Toeplitz Gaussian x, with mean 0 and variance 1."""
    latent, variance = toeplitz(p, rho), np.expm1(log_sd**2)
    return _stationary(
        lambda n, rng: np.expm1(log_sd * latent.draw(n, rng) - log_sd**2 / 2) / np.sqrt(variance),
        np.expm1(log_sd**2 * rho ** np.arange(p)) / variance,
    )


def zero_inflated(p: int, rho: float) -> Design:
    """max(x, 0) for Toeplitz Gaussian x, with mean 0 and variance 1."""
    latent, lags = toeplitz(p, rho), rho ** np.arange(p)
    mean, sd = (2 * np.pi) ** -0.5, np.sqrt((np.pi - 1) / (2 * np.pi))
    return _stationary(
        lambda n, rng: (np.maximum(latent.draw(n, rng), 0) - mean) / sd,
        (np.sqrt(1 - lags**2) + lags * np.arccos(-lags) - 1) / (np.pi - 1),
    )


def two_valued(p: int, rho: float) -> Design:
    """The signs of Toeplitz Gaussian columns."""
    latent = toeplitz(p, rho)
    return _stationary(
        lambda n, rng: np.sign(latent.draw(n, rng)), np.arcsin(rho ** np.arange(p)) / (np.pi / 2)
    )


def rare(p: int, min_frequency: float, max_frequency: float, design_seed: int) -> Design:
    """Independent counts of 0, 1 or 2, as of rare alleles. They are not standardised."""
    if min_frequency > max_frequency:
        raise ValueError(f"min_frequency={min_frequency} exceeds max_frequency={max_frequency}")
    frequencies = np.random.default_rng(design_seed).uniform(min_frequency, max_frequency, p)
    variances = 2 * frequencies * (1 - frequencies)
    return Design(
        lambda n, rng: rng.binomial(2, frequencies, (n, p)).astype(float),
        lambda: np.diag(variances),
        lambda v: variances * v,
    )


def file(path: str, n: int) -> Design:
    """The user's own X, standardised: held fixed, or n of its rows. Σ is that of all of them."""
    X = read_design(path)

    def draw(rows: int, rng: np.random.Generator) -> Array:
        return X if n == len(X) else X[rng.choice(len(X), rows, replace=rows > len(X))]

    return Design(draw, lambda: X.T @ X / len(X), lambda v: X @ v @ X / len(X))
