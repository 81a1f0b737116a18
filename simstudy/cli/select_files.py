"""From the files and columns that `simstudy select` names to the arguments of `select`."""

import argparse
from pathlib import Path
from typing import Any

import pandas as pd

from simstudy.analysis.files import Reader, check_rows_are_observations, require
from simstudy.analysis.holes import blanked


def read_arguments(args: argparse.Namespace) -> dict[str, Any]:
    reader = Reader("\t" if args.sep in ("\\t", "tab") else args.sep, args.decimal, args.encoding)
    table = reader.read(args.file, args.skip_rows)
    exclude, adjust = _names(args.exclude, table), _names(args.adjust, table)
    counted = [args.counts] if args.counts else []
    roles = [args.response, *exclude, *adjust, *counted]
    require(table, roles, args.file)
    if len(set(roles)) < len(roles):
        raise ValueError("a column may be only one of --response, --exclude, --adjust and --counts")
    excluded, table = table[exclude], table.drop(columns=exclude)
    if "" in table.columns:
        raise ValueError(f"{args.file} has a column with no name; name it, or pass --exclude ''")
    labels = table[args.response].dropna().astype(str)
    is_text = (
        labels.size and not labels.str.contains(r"^\s*[-+]?[\d.,]+(?:[eE][-+]?\d+)?\s*$").any()
    )
    y = table.pop(args.response) if is_text else None
    table = reader.numeric(table, args.file, may_miss=True)
    values = blanked(table)[0].astype(float)
    check_rows_are_observations(values, args.file)

    y = table.pop(args.response) if y is None else y
    Z = table.drop(columns=[*adjust, *counted])
    if len(counters := Z.columns[(values[Z.columns].diff().iloc[1:] == 1).all()]) and len(Z) > 2:
        raise ValueError(f"column {counters[0]!r} counts the rows; --exclude it or --adjust for it")
    data = {"Z": Z, "y": y, "covariates": table[adjust]}
    data["counts"] = table[args.counts] if counted else None
    return data | _error(args, reader, Z, excluded, adjust)


def _error(
    args: argparse.Namespace,
    reader: Reader,
    Z: pd.DataFrame,
    excluded: pd.DataFrame,
    adjust: list[str],
) -> dict[str, Any]:
    if args.repeat_id and not args.repeats:
        raise ValueError("--repeat-id names a column of --repeats, which was not given")
    if args.error_file:
        error = reader.error_file(args.error_file)
        _check_error_free(error, adjust, args.error_file)
        return error
    if args.repeats:
        ids = [args.repeat_id] if args.repeat_id else []
        repeats = reader.read(args.repeats, text=tuple(ids))
        require(repeats, [*Z.columns, *ids], args.repeats)
        values = reader.numeric(repeats[Z.columns], args.repeats)
        check_rows_are_observations(values, args.repeats)
        return {
            "repeats": values,
            "repeat_ids": repeats[args.repeat_id].str.strip() if ids else None,
        }
    if args.value_sds:
        spreads = reader.read(args.value_sds, args.skip_rows)
        require(spreads, list(Z.columns), args.value_sds)
        for name in set(excluded.columns) & set(spreads.columns):  # such as an id
            ours, theirs = (t[name].astype(str).str.strip().tolist() for t in (excluded, spreads))
            if ours != theirs:
                raise ValueError(
                    f"{args.value_sds} must have the data's rows in order; {name!r} differs"
                )
        if len(spreads) != len(Z):
            raise ValueError(f"{args.value_sds} has {len(spreads)} rows, and the data {len(Z)}")
        spreads = reader.numeric(spreads[Z.columns], args.value_sds, may_miss=True)
        return {"error_sd": spreads.set_axis(Z.index)}
    return {name: getattr(args, name) for name in ("error_sd", "reliability", "log_error_sd")}


def _check_error_free(error: dict[str, Any], adjust: list[str], path: Path) -> None:
    for kind, stated in error.items():
        for name in stated.index.intersection(adjust):
            if (stated.loc[[name]] != (1 if kind == "reliability" else 0)).to_numpy().any():
                raise ValueError(f"{path} gives {name!r} an error, but --adjust takes it as exact")


def _names(words: list[str], table: pd.DataFrame) -> list[str]:
    """Commas separate names too, unless a column's own name has them."""
    parts = ([word] if word in table.columns else word.split(",") for word in words)
    return list(dict.fromkeys(name for part in parts for name in part))
