"""The own z: a test that some columns have no effect, which holds whatever the others' effects are.

It is u'y over its standard error, for u the columns' own part, once a support that leaves them out
has been projected off both. The support only lowers the noise, so it need not be right.
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse, special

from simstudy.arrays import Array
from simstudy.stats.bayes.guards import (
    from_design,
    from_estimated_error,
    from_miscalibration,
    from_uneven_noise,
)
from simstudy.stats.bayes.model import Model
from simstudy.stats.bayes.substitutes import Substitutes
from simstudy.stats.forward import Residuals, regress
from simstudy.stats.noise import tail_inflation
from simstudy.stats.threads import pieces, spread
from simstudy.stats.tuning import TUNING

if TYPE_CHECKING:
    from simstudy.stats.kernels.cavity import Products

PIECE = 500  # hypotheses worked on at once


@dataclass(frozen=True)
class Sizes:
    """A prior on a signal's coefficient."""

    grid: Array
    log_chances: Array


@dataclass(frozen=True)
class OwnTests:
    """An entry, or a row, for each hypothesis."""

    z: Array
    slopes: Array  # the mean of z, for each unit of a member's coefficient
    # The posterior given all the data but the own z: for each of the sizes, and last for the null.
    cavities: Array


NO_SIZES = Sizes(np.empty(0), np.empty(0))


def single_columns(model: Model) -> sparse.csr_array:
    """The hypotheses that each of the model's columns is null, as `own_parts` takes them."""
    signs, count = np.sign(model.calibration.scale[model.index]), len(model.index)
    return sparse.csr_array((signs, model.index, np.arange(count + 1)), (count, model.sample.p))


def own_parts(model: Model, targets: sparse.csr_array) -> Residuals:
    """What the other true columns do not predict of each target, a sum of columns with signs.

    That is uncorrelated with each of them, and so with the response unless it has an effect.
    """
    measured, nodes = model.calibration.measured, model.calibration.nodes
    if nodes.pools is None or not model.sample.error.is_diagonal:
        return regress(measured, targets, nodes.factors)
    members = np.split((fitted := targets[:, nodes.index]).indices, fitted.indptr[1:-1])
    pools = [np.concatenate([nodes.pools[node] for node in row]) for row in members]
    return regress(measured, targets, nodes.factors, pools)


class OwnTester:
    """Tests, averaged over the supports of `draws`. `singles` are the columns' own parts."""

    def __init__(self, model: Model, singles: Residuals, draws: sparse.csr_array) -> None:
        self._model, self._draws, self._mean = model, draws, draws.mean(axis=0)
        self._residual = model.residual(self._mean)
        self._miscalibration = from_miscalibration(model, singles, self._mean)
        self._active, root = np.unique(draws.indices), model.noise_root(draws)
        self._columns, self._y = model.whitened(root)
        # Whitening u too would turn it towards its neighbours. This leaves u'y as it is.
        self._unwhitened = model.calibration.basis @ root
        self._with_active = self._columns @ self._columns[self._active].T
        self._places = np.full(len(model.index), -1)
        self._places[self._active] = np.arange(len(self._active))

    def tests(
        self, parts: Residuals, sizes: Sizes = NO_SIZES, strides: Array | None = None
    ) -> OwnTests:
        """Each uses one in `strides` of the draws."""
        from simstudy.stats.kernels.cavity import weigh_draws

        model, draws, count = self._model, self._draws, len(parts.values)
        strides = np.ones(count, np.int64) if strides is None else strides
        supports = np.searchsorted(self._active, draws.indices).astype(np.int64)
        signed = parts.targets[:, model.index] * np.sign(model.calibration.scale[model.index])
        signed, cavities = sparse.csr_array(signed), np.zeros((count, len(sizes.grid) + 2))
        cavities[:, -1] = -1e300

        substitutes = Substitutes(model, self._mean) if len(sizes.grid) else None

        def test(part: slice) -> Array:
            values, sums = parts.values[part], np.zeros((part.stop - part.start, 5))
            weigh_draws(
                self._products(signed[part], values, substitutes),
                draws.indptr.astype(np.int64),
                supports,
                strides[part],
                model.rows,
                model.sample.p,
                sizes.grid,
                sizes.log_chances,
                sums,
                cavities[part],
            )
            scores, slopes, noises, squares = sums[:, 1:].T / sums[:, 0]
            shifts, *spreads = self._guarded(values, noises, slopes * (signed[part] @ self._mean))
            return np.array([scores + shifts, slopes, squares, *spreads])

        scores, slopes, squares, variances, inverse_dfs = np.hstack(
            spread(test, pieces(count, PIECE))
        )
        variances += from_estimated_error(model, parts, self._mean) / squares + self._miscalibration
        df = max(TUNING.df_share * (model.rows - draws.nnz / draws.shape[0] - 1), 1)
        dfs = 1 / (1 / df + inverse_dfs)
        # Where the p-value underflows, so do all differences of note.
        tails = special.stdtr(dfs, -np.abs(scores) / np.sqrt(variances)).clip(1e-300)
        chances = cavities[:, :-1]
        return OwnTests(
            np.copysign(special.ndtri(tails), scores),
            np.maximum(slopes / np.sqrt(variances), TUNING.least_slope),
            chances / np.maximum(chances.sum(axis=1, keepdims=True), 1e-300),
        )

    def _guarded(self, values: Array, noises: Array, effects: Array) -> tuple[Array, Array, Array]:
        """For each own part: what to add to its score, that score's variance, and 1/its df."""
        sample, curve, residual = self._model.sample, self._model.curve, self._residual
        unit = values / np.sqrt(np.maximum(np.vecdot(values, values), 1e-300))[:, None]
        tails, shifts, inverse_dfs = tail_inflation(unit, residual), *np.zeros((2, len(unit)))
        if curve is None:
            sandwich = from_uneven_noise(unit, residual)
        else:
            changes, at_null, at_fit, least = curve.at_null(unit, effects)
            shifts, tails = np.vecdot(unit, changes) - effects, np.maximum(tails * at_null, least)
            # The tested column may have absorbed the outliers that make it seem a signal.
            changes -= (shifts + effects)[:, None] * unit
            # Noise that the tested effect itself explains is no part of the null's.
            share = at_null / np.maximum(np.maximum(at_null, at_fit), 1e-300)
            sandwich = share * from_uneven_noise(unit, residual, changes)
        inflation = np.maximum(tails, sandwich)
        variances = noises * inflation
        if sample.clusters is not None or sample.is_survey:
            variances, inverse_dfs = from_design(sample, unit, residual, variances, inflation)
        return shifts, variances, inverse_dfs

    def _products(
        self, signed: sparse.csr_array, values: Array, substitutes: Substitutes | None
    ) -> "Products":
        """`signed` has each hypothesis's signs on the model's columns; `values` its own part."""
        from simstudy.stats.kernels.cavity import RESPONSE, Products

        counts, y, active = np.diff(signed.indptr), self._y, self._columns[self._active]
        others = substitutes.of(signed) if substitutes else sparse.csr_array(signed.shape)
        more = np.diff(others.indptr)
        places = np.arange((counts + more).max()) - counts[:, None]
        members, signs = np.zeros(places.shape, np.int64), np.ones(places.shape)
        members[places < 0], signs[places < 0] = signed.indices, signed.data
        members[(places >= 0) & (places < more[:, None])] = others.indices
        parts = values @ self._unwhitened
        variables = [parts, y, *(self._columns[member] for member in members.T)]
        own = np.empty((len(parts), len(variables), len(variables)))
        for a, b in combinations_with_replacement(range(len(variables)), 2):
            own[:, a, b] = own[:, b, a] = np.vecdot(variables[a], variables[b])
        own[:, RESPONSE, RESPONSE] += self._model.beyond
        return Products(
            own,
            counts.astype(np.int64),
            more.astype(np.int64),
            members,
            self._places[members],
            signs,
            parts @ active.T,
            self._with_active,
            self._with_active[self._active],
            active @ y,
        )
