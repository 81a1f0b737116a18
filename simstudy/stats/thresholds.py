"""Selection rules. Each gives every variable the smallest α at which it is selected."""

from typing import NamedTuple

import numpy as np
from scipy import special

from simstudy.arrays import Array


class Rule(NamedTuple):
    title: str  # how it treats p-values
    aim: str  # with {alpha} and {delta} to fill in
    bounds: str  # what that aim is about, likewise


_FDR = "the expected share of false selections"
RULES = {
    "bh": Rule("the estimated FDP, which equals Benjamini–Hochberg", "FDR {alpha:g}", _FDR),
    "by": Rule("Benjamini–Yekutieli", "FDR {alpha:g} (Benjamini–Yekutieli)", _FDR),
    "holm": Rule(
        "Holm", "family-wise error rate {alpha:g}", "the chance that any selection is false"
    ),
    "lr": Rule(
        "Lehmann and Romano's step-down",
        "P(FDP > {alpha:g}) ≤ {delta:g}",
        "the chance that the share of false selections exceeds {alpha:g}",
    ),
}


def two_sided(z: Array) -> Array:
    return np.asarray(2 * special.ndtr(-np.abs(z)))


def q_values(p_values: Array, rule: str = "bh", delta: float = 0.1) -> Array:
    """Select where the result is at most α.

    bh    The paper's rule: the least estimated FDP, 2pΦ(−k)/R(k), at which a variable is kept.
    by    Benjamini–Yekutieli: the FDR is at most α under any dependence.
    holm  The chance of any false selection is at most α.
    lr    Lehmann and Romano's step-down: P(FDP > α) ≤ `delta`.
    """
    order = np.argsort(p_values)
    ranked, p = p_values[order], len(p_values)
    ranks = np.arange(1, p + 1)
    if rule in ("bh", "by"):
        dependence = (1 / ranks).sum() if rule == "by" else 1.0
        levels = np.minimum.accumulate((ranked * p * dependence / ranks)[::-1])[::-1]
    elif rule == "holm":
        levels = np.maximum.accumulate(ranked * (p + 1 - ranks))
    elif rule == "lr":
        # p_(i) ≤ (m + 1)δ/(p + m + 1 − i), solved for the least whole m = ⌊αi⌋ that passes.
        with np.errstate(divide="ignore", invalid="ignore"):
            allowed = np.ceil(ranked * (p - ranks) / (delta - ranked)) - 1
        needed = np.where(ranked < delta, np.maximum(allowed, 0) / ranks, 1.0)
        levels = np.maximum.accumulate(needed)
    else:
        raise ValueError(f"rule must be one of {', '.join(RULES)}, not {rule!r}")
    result = np.empty(p)
    result[order] = np.minimum(levels, 1.0)
    return result


def counted_q_values(
    expected: Array, remaining: Array, rule: str = "bh", delta: float = 0.1
) -> Array:
    """The same aims, for statistics whose null laws differ. Both arrays are of `FalseCounts`, and
    are the number of variables for one that cannot be selected.

    bh    Steps down while `remaining` is at most α times the number selected.
    holm  Steps down while `remaining` is at most α.
    by    As for the p-values `expected`/p, which hold on average over the variables.
    lr    Steps down while `expected` is at most `delta` times one more than α allows to be false.
    """
    p, order = len(expected), np.lexsort((remaining, expected))
    if rule not in ("bh", "holm", "lr"):
        return q_values(expected / p, rule)
    ranks = np.arange(1, p + 1)
    if rule == "lr":
        levels = np.maximum(np.ceil(expected[order] / delta) - 1, 0) / ranks
    else:
        levels = remaining[order] / (ranks if rule == "bh" else 1)
    result = np.empty(p)
    result[order] = np.minimum(np.maximum.accumulate(levels), 1.0)
    return result


def posterior_q_values(
    probabilities: Array, false_counts: Array | None, rule: str = "bh", delta: float = 0.1
) -> Array:
    """The same aims, for lists of columns by falling probability. None at or below ½ is selected.

    bh    The list's expected share of nulls is at most α.
    holm  The chance that it holds any null is at most α.
    lr    The chance that its share of nulls exceeds α is at most `delta`.

    Entry [k − 1, v] of `false_counts` is the chance that the first k hold exactly v nulls.
    """
    if rule == "by":
        raise ValueError("the rule `by` needs p-values, and this method has only probabilities")
    order = selectable(probabilities)
    if rule == "bh":
        levels = expected_fdp(probabilities[order])
    elif false_counts is None:
        raise ValueError(f"the rule `{rule}` needs false_counts beside the probabilities")
    else:
        order, counts = order[: len(false_counts)], false_counts[: len(order)]
        allowed = (counts.cumsum(axis=1) < 1 - delta - 1e-9).sum(axis=1)
        levels = 1 - counts[:, 0] if rule == "holm" else allowed / np.arange(1, len(order) + 1)
    result = np.ones(len(probabilities))
    result[order] = np.minimum.accumulate(levels[::-1])[::-1]
    return result


def selectable(probabilities: Array) -> Array:
    """Columns above ½, most probable first. With no floor, a sure list is padded with junk."""
    return np.argsort(-probabilities, kind="stable")[: np.count_nonzero(probabilities > 0.5)]


def expected_fdp(ranked: Array) -> Array:
    """The expected share of nulls among the first 1, 2, ... of these inclusion probabilities."""
    return np.asarray(np.cumsum(1 - ranked) / np.arange(1, len(ranked) + 1))


def knockoff_q_values(W: Array, offset: float = 1) -> Array:
    """The least (offset + #{W ≤ −t})/#{W ≥ t} over 0 < t ≤ W_j; 1 where W_j ≤ 0."""
    ordered = np.sort(W)
    cuts = np.unique(W[W > 0])
    below = np.searchsorted(ordered, -cuts, side="right")
    above = len(W) - np.searchsorted(ordered, cuts)
    levels = np.minimum.accumulate((offset + below) / above)
    result = np.ones(len(W))
    result[W > 0] = np.minimum(levels[np.searchsorted(cuts, W[W > 0])], 1.0)
    return result
