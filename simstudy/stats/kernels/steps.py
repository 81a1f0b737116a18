"""Steps that several kernels share. Loops compile far faster than array expressions."""

import math

from numpy.random import Generator

from simstudy.arrays import Array
from simstudy.stats.kernels import step

OVERWHELMING = 500.0  # log odds beyond which exp would overflow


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


@step
def total_of(values: Array) -> float:
    total = 0.0
    for i in range(len(values)):
        total += values[i]
    return total


@step
def pick(weights: Array, total: float, rng: Generator) -> int:
    """An index, with chances in proportion to `weights`."""
    left, last = rng.random() * total, 0
    for i in range(len(weights)):
        if weights[i] > 0:
            left, last = left - weights[i], i
            if left <= 0:
                break
    return last


@step
def accepts(gain: float, rng: Generator) -> bool:
    """Metropolis' rule, for a proposal that raises the log density by `gain`."""
    return rng.standard_exponential() > -gain


@step
def quick_exp(x: float) -> float:
    """exp to nine digits for |x| < 60. Unlike the library's, it lets a loop use vector units."""
    x = min(max(x, -OVERWHELMING), OVERWHELMING) / 1024
    value = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * (1 / 720))))))
    for _ in range(10):
        value *= value
    return value
