"""What cells, keys, methods and measures are called in tables and figures."""

from collections import Counter
from typing import Any

from simstudy.study.manifest import Experiment, Manifest, MethodSpec

SYMBOLS = {"rho": "ρ", "s0": "s₀", "error_sd": "σ_w", "noise_sd": "σ", "amplitude": "|β|"}
TRUTH_SYMBOLS = {"Sigma": "Σ", "X": "X", "beta": "β", "noise_sd": "σ"}
AXIS_TITLES = {
    "n": "Sample size n",
    "p": "Number of variables p",
    "s0": "Number of signals s₀",
    "rho": "Correlation ρ",
    "error_sd": "Error SD σ_w",
    "noise_sd": "Noise SD σ",
    "amplitude": "Signal size |β|",
    "error_cov_factor": "Stated Σ_w / true Σ_w",
    "df": "Degrees of freedom of the t distribution",
    "repeats": "Subjects measured twice",
}
MEASURES = {
    "fdr": "FDR",
    "power": "Power",
    "fdp_exceed": "P(FDP > α)",
    "selected": "Selected",
    "matched_power": "Power at realised FDR α",
    "power_diff": "Power difference",
    "fdp_diff": "FDP difference",
    "seconds": "Seconds",
    "separation": "P(perfect separation)",
    "signal_coverage": "Coverage of signals",
    "null_coverage": "Coverage of nulls",
    "null_rejection": "Null p-values below 0.05",
    "remainder": "Largest remainder, in SEs",
    "fdp_error": "Mean |estimated − true FDP|",
}


def given(spec: MethodSpec) -> str:
    return ", ".join(TRUTH_SYMBOLS[name] for name in spec.needs)


def method_name(manifest: Manifest, base: str, variant: str | None = None) -> str:
    """The label, marked if the method is this project's own or is handed what no analyst has."""
    spec = manifest.methods[base]
    marks = ["ours"] if spec.target.endswith("plus.DCoCoLassoPlus") else []
    marks += [f"given {given(spec)}"] if spec.needs else []
    return (variant or base) + (f" ({'; '.join(marks)})" if marks else "")


def value_text(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(value_text, value))}]"
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def settings_text(values: dict[str, Any], keys: list[str]) -> str:
    """Keys that the cell lacks, as an identity design lacks ρ, are left out."""
    return ", ".join(
        value_text(values[key])
        if key == "design"
        else f"{SYMBOLS.get(key, key)}={value_text(values[key])}"
        for key in keys
        if key in values
    )


def usual_values(experiment: Experiment) -> dict[str, Any]:
    """With more than three axes, cells are named by how they differ from these values."""
    if len(experiment.axes) <= 3:
        return {}
    usual = {}
    for key in experiment.axes:
        values = [cell.values.get(key) for cell in experiment.cells]
        commonest, count = Counter(map(repr, values)).most_common(1)[0]
        if commonest != "None" and count > len(values) / 2:
            usual[key] = next(value for value in values if repr(value) == commonest)
    return usual


def cell_names(experiment: Experiment) -> dict[str, str]:
    axes, usual = experiment.axes or ["n", "p", "s0", "error_sd"], usual_values(experiment)
    names = {}
    for cell in experiment.cells:
        keys = [key for key in axes if key not in usual or cell.values.get(key) != usual[key]]
        names[cell.name] = settings_text(cell.values, keys) or "base cell"
    return names


def fixed_settings(experiment: Experiment) -> str:
    """What holds in every cell unless its name says otherwise."""
    values = experiment.fixed | usual_values(experiment)
    return settings_text(values, list(values))


def estimate_text(value: float, error: float, digits: int = 3) -> str:
    if value != value:
        return "–"
    return f"{value:.{digits}f}" + (f" ({error:.{digits}f})" if error == error else "")
