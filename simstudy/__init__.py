"""Variable selection when covariates are measured with error, and its simulation study."""

from importlib import import_module
from typing import Any

# Loaded on first use, so that the command line starts without numba or scikit-learn.
_HOMES = {
    "select": "analysis.selection",
    "Selection": "analysis.result",
    "sensitivity": "analysis.robustness",
    "example_data": "analysis.example",
    "CoCoLasso": "analysis.estimators",
    "FDPSelector": "analysis.estimators",
    "nearest_psd": "stats.projection",
    "Data": "methods.protocol",
    "Fit": "methods.protocol",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'simstudy' has no attribute {name!r}")
    return getattr(import_module(f"simstudy.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
