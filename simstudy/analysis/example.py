"""A generated data set to try `select` on."""

import numpy as np
import pandas as pd
from scipy.linalg import toeplitz

EFFECTS = {"x05": 1.0, "x12": -1.0, "x20": 0.8, "x33": -0.8, "x41": 0.6}
ERROR_SD = 0.5


def example_data(seed: int = 0) -> pd.DataFrame:
    """600 rows of id, y, an error-free age, and x01 to x50 measured with an error SD of 0.5.

    y depends on age and on x05, x12, x20, x33 and x41.
    """
    rng, rows = np.random.default_rng(seed), 600
    root = np.linalg.cholesky(toeplitz(0.6 ** np.arange(50))).T
    X = pd.DataFrame(
        rng.standard_normal((rows, 50)) @ root, columns=[f"x{j:02}" for j in range(1, 51)]
    )
    age = rng.integers(20, 70, rows)
    y = X[list(EFFECTS)] @ pd.Series(EFFECTS) + 0.03 * age + rng.standard_normal(rows)
    front = pd.DataFrame({"id": [f"s{i:03}" for i in range(1, rows + 1)], "y": y, "age": age})
    return pd.concat([front, X + ERROR_SD * rng.standard_normal(X.shape)], axis=1).round(4)
