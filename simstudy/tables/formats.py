"""Files that are neither plain text nor workbooks, each read by its own library."""

import bz2
import gzip
import lzma
import warnings
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from simstudy.wording import listing

COMPRESSED: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
ARCHIVES = (*COMPRESSED, ".zip")


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Each library has errors of its own for a file that it cannot read."""
    try:
        yield
    except (MemoryError, PermissionError):
        raise
    except Exception as error:
        cause = str(error) or type(error).__name__
        raise ValueError(
            f"{path} is not a readable {kind} ({cause}); it may be damaged or cut short, or hold "
            "more than tables. If it is plain text, end its name in .csv"
        ) from None


def unpacked(path: Path, most: int) -> tuple[str, bytes]:
    """The name of the file inside, and up to `most` of its bytes."""
    suffix = path.suffix.lower()
    with reading(path, f"{suffix} file"):
        if suffix in COMPRESSED:
            with COMPRESSED[suffix](path) as file:
                return path.stem, file.read(most)
        with zipfile.ZipFile(path) as archive:
            names = [n for n in archive.namelist() if n[-1] != "/" and "__MACOSX/" not in n]
            if len(names) == 1:
                with archive.open(names[0]) as file:
                    return names[0], file.read(most)
    raise ValueError(f"{path} must hold one file, not {listing(names) or 'none'}; unpack it")


def stored_frames(path: Path) -> dict[str, pd.DataFrame]:
    """The tables in a file of one of `READERS`, by name."""
    suffix = path.suffix.lower()
    if suffix == ".parquet" and find_spec("pyarrow") is None:
        raise ValueError(f"reading {path} needs pyarrow: pip install pyarrow")
    with reading(path, f"{suffix} file"):
        if suffix == ".xpt" and path.stat().st_size % 80:  # nothing in it counts the rows
            raise EOFError("its last record of 80 bytes is incomplete")
        return READERS[suffix](path)


def _with_labels(codes: Any, labels: Mapping[Any, str]) -> Any:
    """Categories in the order of their codes; or, if only some have labels, numbers and text."""
    codes = pd.Series(codes)
    seen = codes.dropna().drop_duplicates().sort_values()
    if not (known := seen.isin(labels)).any():
        return codes.array
    words = codes.astype(object).map(lambda code: labels.get(code, code))
    return pd.Categorical(words, seen.map(labels).unique()) if known.all() else words.array


def _readstat(function: str, path: Path) -> dict[str, pd.DataFrame]:
    """Declared missing codes become NaN."""
    import pyreadstat

    frame, about = getattr(pyreadstat, function)(path)
    for name, labels in about.variable_value_labels.items():
        frame[name] = _with_labels(frame[name], labels)
    return {"": frame}


def _haven_labelled(codes: Any, attributes: Mapping[str, Any]) -> Any:
    """A column that R's haven took from SPSS or Stata."""
    codes = pd.Series(codes)
    codes = codes.mask(codes.isin(np.asarray(attributes.get("na_values", []))))
    if "na_range" in attributes:
        codes = codes.mask(codes.between(*attributes["na_range"]))
    if not hasattr(labels := attributes.get("labels", ()), "to_series"):  # codes that are text
        return codes.array
    return _with_labels(codes, {code: str(label) for label, code in labels.to_series().items()})


def _r_objects(path: Path) -> dict[str, pd.DataFrame]:
    """Data frames, and matrices with names."""
    import rdata

    classes = {**rdata.conversion.DEFAULT_CLASS_MAP, "haven_labelled": _haven_labelled}
    with warnings.catch_warnings(action="ignore"):  # of each class, such as a tibble's, passed over
        if path.suffix.lower() == ".rds":
            objects = {"": rdata.read_rds(path, constructor_dict=classes)}
        else:
            objects = rdata.read_rda(path, constructor_dict=classes)
    frames = {}
    for name, found in objects.items():
        if hasattr(found, "to_pandas") and found.ndim == 2:
            found = found.to_pandas().rename_axis(index=None, columns=None)
        if isinstance(found, pd.DataFrame):
            frames[str(name)] = found.rename(columns=str)
    return frames


READERS: dict[str, Callable[[Path], dict[str, pd.DataFrame]]] = {
    ".dta": partial(_readstat, "read_dta"),
    ".sav": partial(_readstat, "read_sav"),
    ".zsav": partial(_readstat, "read_sav"),
    ".xpt": partial(_readstat, "read_xport"),
    ".sas7bdat": partial(_readstat, "read_sas7bdat"),
    ".rds": _r_objects,
    ".rda": _r_objects,
    ".rdata": _r_objects,
    ".parquet": lambda path: {"": pd.read_parquet(path)},
}
