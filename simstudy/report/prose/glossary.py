"""The data-generating models that a run used, in words."""

from simstudy.scenarios.parts import SLOTS, catalogue
from simstudy.study.manifest import Manifest
from simstudy.study.naming import value_text

# Keys that do nothing at these values.
TWISTS = {
    ("row_scale", 0): "A row's X and noise are multiplied by exp(row_scale · N(0, 1)).",
    ("outliers", 0): "The first `outliers` rows of Z and y are multiplied by outlier_size.",
    ("error_cov_factor", 1): "Methods are handed Σ_w multiplied by error_cov_factor.",
    ("repeats", 0): "Methods are handed a Σ_w estimated from `repeats` subjects measured twice.",
}


def glossary(manifest: Manifest) -> list[str]:
    cells, lines = [cell.values for cell in manifest.cells], []
    for slot in SLOTS:
        for name in dict.fromkeys(cell[slot] for cell in cells if slot in cell):
            part = catalogue()[slot].get(name, {"description": "This study's own function"})
            lines.append(f"{slot}={value_text(name)}: {part['description']}.")
    for (key, idle), text in TWISTS.items():
        ours = (c for c in cells if "generator" not in c or key == "error_cov_factor")
        if any(cell.get(key, idle) != idle for cell in ours):
            lines.append(text)
    return lines
