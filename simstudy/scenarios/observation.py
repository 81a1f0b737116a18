"""What is observed of X: an outcome part returns y, and a corruption part Z."""

from simstudy.arrays import Array


def linear(X: Array, beta: Array, noise: Array) -> Array:
    return X @ beta + noise


def additive(X: Array, errors: Array) -> Array:
    return X + errors
