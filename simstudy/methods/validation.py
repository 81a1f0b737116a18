"""Checking what a method returned, so that a malformed result is never scored."""

from dataclasses import replace
from typing import Any

import numpy as np

from simstudy.arrays import Array
from simstudy.methods.protocol import Fit

SHARES = ("p_values", "probabilities", "q_values")
DECISIONS = (*SHARES, "selected")
COUNTS = ("expected_false", "remaining_false")
VECTORS = (*SHARES, *COUNTS, "scores", "z", "estimate", "std_error", "ci_low", "ci_high", "coef")


ESTIMATES = ("estimate", "std_error", "ci_low", "ci_high")  # NaN where a variable has none


def validate(fit: Any, p: int) -> Fit:
    """`fit` with float vectors of length p and `selected` as sorted indices."""
    if not isinstance(fit, Fit):
        raise ValueError(f"fit must return a simstudy.Fit, not {type(fit).__name__}")
    decisions = sum(getattr(fit, name) is not None for name in DECISIONS)
    if decisions > 1 or (not decisions and fit.scores is None and fit.groups is None):
        raise ValueError(
            f"a Fit needs exactly one of {', '.join(DECISIONS)}, or scores or groups alone"
        )
    clean: dict[str, Any] = {
        name: _vector(name, getattr(fit, name), p)
        for name in VECTORS
        if getattr(fit, name) is not None
    }
    if fit.selected is not None:
        clean["selected"] = _indices(fit.selected, p)
    if fit.groups is not None:
        clean |= _groups(fit, p)
        if not decisions and fit.group_probabilities is None:
            clean["selected"] = np.sort([g[0] for g in clean["groups"] if len(g) == 1]).astype(int)
    if fit.false_counts is not None:
        clean["false_counts"] = _false_counts(fit.false_counts, p)
    if (fit.ci_low is None) != (fit.ci_high is None):
        raise ValueError("give both ci_low and ci_high, or neither")
    counts = [clean[name] for name in COUNTS if name in clean]
    if counts and (len(counts) < 2 or np.min(counts) < 0 or fit.probabilities is None):
        raise ValueError(f"give both {' and '.join(COUNTS)}, at least 0, with probabilities")
    if isinstance(fit.notes, str):
        clean["notes"] = (fit.notes,)
    return replace(fit, **clean)


def _vector(name: str, values: Any, p: int) -> Array:
    vector = np.asarray(values)
    if vector.dtype.kind not in "fiu":
        raise ValueError(f"{name} must be numbers, not {vector.dtype}")
    if vector.shape != (p,):
        raise ValueError(f"{name} has shape {vector.shape}, and Z has {p} columns")
    if np.isinf(vector).any() or (name not in ESTIMATES and np.isnan(vector).any()):
        raise ValueError(f"{name} contains NaN or infinity")
    if name in SHARES and not (vector.min() >= 0 and vector.max() <= 1):
        raise ValueError(f"{name} must lie between 0 and 1")
    return np.where(np.isnan(vector), np.nan, vector).astype(float)  # R's NA is a NaN that signals


def _groups(fit: Fit, p: int) -> dict[str, Any]:
    groups = [_indices(group, p) for group in fit.groups]
    if not all(map(len, groups)):
        raise ValueError("a group is empty")
    if fit.group_probabilities is None:
        if len({j for group in groups for j in group}) < sum(map(len, groups)):
            raise ValueError("selected groups must not share a column")
        return {"groups": groups}
    clean: dict[str, Any] = {"groups": groups}
    for name in ("group_probabilities", "group_q_values"):
        if getattr(fit, name) is not None:
            clean[name] = shares = np.asarray(getattr(fit, name), float)
            if shares.shape != (len(groups),) or not ((shares >= 0) & (shares <= 1)).all():
                raise ValueError(f"{name} must be one number from 0 to 1 for each group")
    if (np.diff(clean.get("group_q_values", [])) < 0).any():
        raise ValueError("list the groups in the order of their group_q_values")
    return clean


def _false_counts(values: Any, p: int) -> Array:
    table = np.asarray(values, float)
    if table.ndim != 2 or table.shape[1] != len(table) + 1 or len(table) > p:
        raise ValueError(f"false_counts must be K × (K + 1) with K ≤ {p}, not {table.shape}")
    if not ((table >= 0).all() and np.allclose(table.sum(axis=1), 1)):
        raise ValueError("each row of false_counts must be probabilities that sum to 1")
    return table


def _indices(selected: Any, p: int) -> Array:
    values = np.asarray(list(selected) if isinstance(selected, set | frozenset) else selected)
    if values.ndim != 1:
        raise ValueError(
            f"the selection must be a flat list of indices, not of shape {values.shape}"
        )
    if not values.size:
        return np.empty(0, int)
    if values.dtype == bool:
        if len(values) != p:
            raise ValueError(f"the mask has length {len(values)}, and Z has {p} columns")
        return np.flatnonzero(values)
    if values.dtype.kind == "f" and np.isnan(values).any():
        raise ValueError("the selection contains NaN")
    if values.dtype.kind not in "iu":
        raise ValueError(f"the selection must be integer indices or booleans, not {values.dtype}")
    if values.min() < 0 or values.max() >= p:
        outside = values[(values < 0) | (values >= p)][0]
        raise ValueError(f"index {outside} is out of range: columns run from 0 to {p - 1}")
    unique = np.unique(values)
    if len(unique) < len(values):
        raise ValueError("the selection has repeated indices (a mask must be boolean)")
    return unique
