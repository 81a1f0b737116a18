"""The data-generating models that a run used, in words."""

from simstudy.study.manifest import Manifest

PARTS = {
    ("design", "toeplitz"): "Rows of X are Gaussian with Σ_jk = ρ^|j−k|",
    ("design", "block"): "Rows of X are Gaussian, with correlation ρ within blocks and 0 between",
    ("design", "equicorrelated"): "Rows of X are Gaussian, with correlation ρ between all columns",
    ("design", "identity"): "Entries of X are independent standard normals",
    ("design", "sparse_graph"): "Rows of X are Gaussian, and Σ⁻¹ is a sparse random graph",
    ("design", "factor"): "Gaussian common factors explain a share ρ of each column of X",
    ("design", "file"): "X is read from a file, standardised and held fixed",
    ("signal", "random"): "β has s₀ entries of size |β|, at places redrawn for each replicate",
    ("signal", "first"): "The first s₀ entries of β have size |β|",
    ("signal", "alternate"): "Every other entry of β, s₀ in all, has size |β|",
    ("signal", "explicit"): "β is the stated vector, padded with zeros",
    ("error", "equal"): "Columns of W are independent, with SD σ_w",
    ("error", "unequal"): "Error SDs cycle through 0, 0.4, 0.8, 1.2 and 1.6 times σ_w",
    ("error", "correlated"): "Errors have SD σ_w and correlation error_rho^|j−k|",
    ("error", "partial"): "An evenly spread share of the columns has error, with SD σ_w",
}


def glossary(manifest: Manifest) -> list[str]:
    cells = [cell.values for cell in manifest.cells]
    lines = [
        f"{slot}={name}: {text}."
        for (slot, name), text in PARTS.items()
        if any(cell[slot] == name for cell in cells)
    ]
    lines.append("ε has SD σ. error_law and noise_law are scaled to the stated variances.")
    if any(cell["error_cov_factor"] != 1 for cell in cells):
        lines.append("Methods are handed Σ_w multiplied by error_cov_factor.")
    if any(cell["repeats"] for cell in cells):
        lines.append("Methods are handed a Σ_w estimated from `repeats` subjects measured twice.")
    return lines
