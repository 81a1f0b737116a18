"""For each hypothesis, the similar columns whose place in the support a member could take.

A chain tries such a swap only when the member's own z favours it. So the draws alone would make a
null look likelier, given the rest, just when its own z is large. The swaps are enumerated instead.
"""

import numpy as np
from scipy import sparse

from simstudy.arrays import Array
from simstudy.stats.bayes.model import Model
from simstudy.stats.forward import largest
from simstudy.stats.tuning import TUNING


class Substitutes:
    """`mean` is the posterior's."""

    def __init__(self, model: Model, mean: Array) -> None:
        self._gram, self._mean, self._is_free = model.gram, mean, model.weights > 0
        self._lengths = np.sqrt(model.gram.diagonal())
        # Each column's product with what the other columns leave of y.
        self._slopes = model.columns @ model.y - model.gram @ mean + self._lengths**2 * mean
        self._noise_sd = model.residual(mean).std()

    def of(self, signed: sparse.csr_array) -> sparse.csr_array:
        """Those that would best explain y were each hypothesis true, given its members' signs."""
        products = signed @ self._gram
        lengths = np.sqrt((signed * products).sum(axis=1))
        sizes = np.abs(products, out=products)
        sizes[signed.nonzero()] = 0.0
        least = TUNING.group_correlation * lengths[:, None]
        rows, columns = np.divmod(np.flatnonzero(sizes / self._lengths > least), len(self._mean))
        freed = (abs(signed) * self._mean).tocsr() @ self._gram
        z = (self._slopes[columns] + freed[rows, columns]) / self._lengths[columns]
        is_substitute = (np.abs(z) > TUNING.substitute_z * self._noise_sd) & self._is_free[columns]
        scores = np.abs(z) * sizes[rows, columns] / self._lengths[columns] * is_substitute
        return largest(
            sparse.csr_array((scores, (rows, columns)), signed.shape), TUNING.substitutes
        )
