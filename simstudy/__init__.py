"""Variable selection when covariates are measured with error, and its simulation study."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.3.0"

if TYPE_CHECKING:
    from simstudy.analysis.analysis import analyse as analyse
    from simstudy.analysis.estimators import CoCoLasso as CoCoLasso
    from simstudy.analysis.estimators import FDPSelector as FDPSelector
    from simstudy.analysis.example import example_data as example_data
    from simstudy.analysis.present.analysis import Analysis as Analysis
    from simstudy.analysis.present.selection import Selection as Selection
    from simstudy.analysis.selection import select as select
    from simstudy.analysis.sensitivity import sensitivity as sensitivity
    from simstudy.api import MethodFailedError as MethodFailedError
    from simstudy.api import challenge as challenge
    from simstudy.api import load as load
    from simstudy.api import merge as merge
    from simstudy.api import run as run
    from simstudy.api import simulate as simulate
    from simstudy.errors import StudyError as StudyError
    from simstudy.measures.measure import Measure as Measure
    from simstudy.methods.protocol import Data as Data
    from simstudy.methods.protocol import Fit as Fit
    from simstudy.model.outcomes import Outcome as Outcome
    from simstudy.report.results import Results as Results
    from simstudy.report.tables.pivot import Table as Table
    from simstudy.scenarios.dataset import Dataset as Dataset
    from simstudy.search.finding import Challenge as Challenge
    from simstudy.stats.projection import nearest_psd as nearest_psd
else:
    # Loaded on first use, so that the command line starts without numba or scikit-learn. A type
    # checker must not see this, or it would accept any name.
    _HOMES = {
        "analysis.analysis": ("analyse",),
        "analysis.present.analysis": ("Analysis",),
        "analysis.estimators": ("CoCoLasso", "FDPSelector"),
        "analysis.example": ("example_data",),
        "analysis.present.selection": ("Selection",),
        "analysis.sensitivity": ("sensitivity",),
        "analysis.selection": ("select",),
        "api": ("MethodFailedError", "challenge", "load", "merge", "run", "simulate"),
        "errors": ("StudyError",),
        "measures.measure": ("Measure",),
        "methods.protocol": ("Data", "Fit"),
        "model.outcomes": ("Outcome",),
        "report.tables.pivot": ("Table",),
        "report.results": ("Results",),
        "scenarios.dataset": ("Dataset",),
        "search.finding": ("Challenge",),
        "stats.projection": ("nearest_psd",),
    }
    __all__ = sorted(name for names in _HOMES.values() for name in names)

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"simstudy.{home}"), name)
        raise AttributeError(f"module 'simstudy' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
