"""Every stored estimate, in one long table."""

import numpy as np
import pandas as pd
import psutil

from simstudy.arrays import Array
from simstudy.errors import StudyError
from simstudy.measures.aggregate import each_series
from simstudy.measures.fits import Fits
from simstudy.study.manifest import Manifest
from simstudy.study.store.database import Store

OFFERED_AS = {"truth": "beta", "estimate": "point_estimate"}
NUMBERS = ("truth", "estimate", "std_error", "ci_low", "ci_high")
BYTES_PER_ROW = 80  # with the pieces of one column, while they are joined


def estimates_table(store: Store, manifest: Manifest) -> pd.DataFrame:
    """A method that is fitted at each α is given at the main one."""
    cells, methods = [cell.name for cell in manifest.cells], list(manifest.methods)
    pieces: dict[tuple[str, str], dict[str, Array]] = {}
    rows, most = 0, psutil.virtual_memory().available // BYTES_PER_ROW
    for scenario in manifest.scenarios:
        for cell in scenario.cells:
            for method, fits, alphas, _ in each_series(store, manifest, scenario, cell, None):
                if manifest.main_alpha not in alphas or not (piece := _columns(fits)):
                    continue
                key = cell.name, method
                if key not in pieces or len(pieces[key]["rep"]) < len(piece["rep"]):
                    pieces[key] = piece  # two scenarios may share a cell
                if (rows := rows + len(piece["rep"])) > most:
                    raise StudyError(
                        f"there are over {most:,} estimates, more than fit in memory; ask for "
                        "measures such as `bias`, which take one cell at a time"
                    )

    sizes = [len(piece["rep"]) for piece in pieces.values()]
    table = {}
    for place, (column, names) in enumerate((("cell", cells), ("method", methods))):
        codes = np.array([names.index(key[place]) for key in pieces], np.int32)
        table[column] = pd.Categorical.from_codes(codes.repeat(sizes), pd.Index(names))
    for column in ("rep", "variable", *NUMBERS):
        table[column] = np.concatenate(
            [piece.pop(column) for piece in pieces.values()] or [np.empty(0)]
        )
    return pd.DataFrame(table, copy=False)


def _columns(fits: Fits) -> dict[str, Array]:
    """Of the fits that have an estimate or an interval."""
    offers = {name: fits.offer(OFFERED_AS.get(name, name)) for name in NUMBERS}
    pairs = enumerate(zip(offers["estimate"], offers["ci_low"], strict=True))
    if not (places := [i for i, pair in pairs if any(one is not None for one in pair)]):
        return {}
    none = np.full(p := len(fits.stored[0].is_signal), np.nan)
    return {
        "rep": np.array([fits.succeeded[i].rep for i in places], np.int32).repeat(p),
        "variable": np.tile(np.arange(p, dtype=np.int32), len(places)),
    } | {
        name: np.concatenate([none if offer[i] is None else offer[i] for i in places])
        for name, offer in offers.items()
    }
