"""What cells, keys and methods are called in tables and figures."""

import re
from collections import Counter
from typing import Any

from simstudy.errors import unknown
from simstudy.study.manifest import Manifest, MethodSpec, Scenario

SYMBOLS = {"rho": "ρ", "s0": "s₀", "error_sd": "σ_w", "noise_sd": "σ", "amplitude": "|β|"}
TRUTH_SYMBOLS = {"Sigma": "Σ", "X": "X", "beta": "β", "noise_sd": "σ"}
MOST_NAMING_AXES = 3


def given(spec: MethodSpec) -> str:
    return ", ".join(TRUTH_SYMBOLS[name] for name in spec.needs if name in TRUTH_SYMBOLS)


def variant_name(label: str, swept: dict[str, Any]) -> str:
    return f"{label}({settings_text(swept, symbols=False)})" if swept else label


def find_variant(methods: dict[str, MethodSpec], name: str, role: str) -> str:
    """A variant by its own name, or a label's first."""
    found = [variant for variant, spec in methods.items() if name in (variant, spec.label)]
    if not found:
        raise unknown(role, name, methods)
    return found[0]


def is_ours(manifest: Manifest, variant: str) -> bool:
    """As against the paper's. In anyone else's study or figure the word would mean theirs."""
    return (
        "ours" in manifest.methods[variant].tags
        and manifest.judges_the_paper
        and all(spec.target.startswith("simstudy.") for spec in manifest.methods.values())
    )


def method_name(
    manifest: Manifest,
    variant: str,
    rule: str = "",
    settings: list[str] | None = None,
    chosen: str | None = None,
) -> str:
    """Marked if it is ours or is handed what no analyst has, unless its name is `chosen`."""
    spec = manifest.methods[variant]
    marks = [settings_text(spec.swept, symbols=False) if settings is None else ", ".join(settings)]
    if chosen is None:
        marks += [
            "ours" * (spec.display_name == spec.stream and is_ours(manifest, variant)),
            given(spec) and f"given {given(spec)}",
        ]
    marks.append("any holes filled" * manifest.is_filled(variant))
    marked = "; ".join(filter(None, marks))
    return under_rule(chosen or spec.display_name, rule) + (marked and f" ({marked})")


def under_rule(name: str, rule: str) -> str:
    return name if rule in ("", "bh") else f"{name}+{rule}"


def value_text(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(value_text, value))}]"
    if isinstance(value, dict) and "_object_" in value:
        return value_text(value.get("text", value["_object_"]))
    if isinstance(value, dict):
        return f"{{{settings_text(value, symbols=False)}}}"
    if isinstance(value, float):
        return f"{value:.12g}"
    return re.sub(r"(?<=[\w>])#(\w+=[^#]*)", r"(\1)", str(value).removeprefix("__main__."))


def settings_text(
    values: dict[str, Any], keys: list[str] | None = None, symbols: bool = True
) -> str:
    """Keys that the cell lacks, as an identity design lacks ρ, are left out."""
    return ", ".join(
        value_text(values[key])
        if key == "design" and symbols
        else f"{SYMBOLS.get(key, key) if symbols else key}={value_text(values[key])}"
        for key in (values if keys is None else keys)
        if key in values
    )


def usual_values(scenario: Scenario) -> dict[str, Any]:
    """With many axes, cells are named by how they differ from these values."""
    axes, usual = scenario.axes, {}
    for key in axes if len(axes) > MOST_NAMING_AXES else []:
        values = [cell.values.get(key) for cell in scenario.cells]
        commonest, count = Counter(map(repr, values)).most_common(1)[0]
        if commonest != "None" and count > len(values) / 2:
            usual[key] = next(value for value in values if repr(value) == commonest)
    return usual


def cell_names(scenario: Scenario) -> dict[str, str]:
    axes, usual = scenario.axes or ["n", "p", "s0", "error_sd"], usual_values(scenario)
    names = {}
    for cell in scenario.cells:
        keys = [key for key in axes if key not in usual or cell.values.get(key) != usual[key]]
        names[cell.name] = settings_text(cell.values, keys) or "base cell"
    return names


def fixed_settings(scenario: Scenario) -> str:
    """What holds in every cell unless its name says otherwise."""
    return settings_text(scenario.fixed | usual_values(scenario))


def estimate_text(value: float, error: float, digits: int = 3) -> str:
    if value != value:
        return "–"
    return f"{value:.{digits}f}" + (f" ({error:.{digits}f})" if error == error else "")
