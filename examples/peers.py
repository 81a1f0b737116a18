"""Adapters for hidimstat and knockpy, which `pip install '.[peers]'` installs."""

import simstudy
from simstudy.stats.thresholds import knockoff_q_values


class Hidimstat:
    def __init__(self, **settings):
        from hidimstat import DesparsifiedLasso

        self.model = DesparsifiedLasso(**settings)

    def fit(self, data, rng):
        self.model.fit_importance(data.Z, data.y)
        return simstudy.Fit(p_values=self.model.pvalues_)


class Knockpy:
    def __init__(self, **settings):
        from knockpy import KnockoffFilter

        self.filter = KnockoffFilter(**settings)

    def fit(self, data, rng):
        # knockpy draws from NumPy's global generator, which is seeded for every fit.
        self.filter.forward(X=data.Z, y=data.y)
        return simstudy.Fit(q_values=knockoff_q_values(self.filter.W), scores=self.filter.W)
