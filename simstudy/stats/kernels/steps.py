"""Steps that several kernels share. Loops compile far faster than array expressions."""

import math

from numpy.random import Generator

from simstudy.stats.kernels import step
from simstudy.stats.sample import Array


@step
def dot(left: Array, right: Array) -> float:
    total = 0.0
    for i in range(len(left)):
        total += left[i] * right[i]
    return total


@step
def add_to(target: Array, weight: float, vector: Array) -> None:
    for i in range(len(target)):
        target[i] += weight * vector[i]


@step
def normal_above(edge: float, rng: Generator) -> float:
    """A standard normal draw given that it exceeds `edge`; in the tail, by Robert's proposals."""
    draw = edge
    while draw <= edge:
        if edge < 0.3:
            draw = rng.standard_normal()
        else:
            rate = (edge + math.sqrt(edge**2 + 4)) / 2
            proposal = edge + rng.standard_exponential() / rate
            draw = proposal if (proposal - rate) ** 2 < 2 * rng.standard_exponential() else edge
    return draw
