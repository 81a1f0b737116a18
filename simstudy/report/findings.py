"""What a run found, and what a reader must know to trust it, in sentences made from its numbers."""

import pandas as pd

from simstudy.report.labels import method_name
from simstudy.report.results import Results


def distinct(rows: pd.DataFrame) -> pd.DataFrame:
    """A cell that two scenarios share counts once."""
    return rows.drop_duplicates(["cell", "method", "alpha"])


def overview(results: Results) -> pd.DataFrame:
    """Each method over the cells in which it ran. Means weigh those cells equally."""
    lines = []
    for (alpha, base, method), rows in distinct(results.summary).groupby(
        ["alpha", "base_method", "method"], sort=False
    ):
        lines.append(
            {
                "α": f"{alpha:g}",
                "Method": method_name(results.manifest, base, method),
                "FDR held in": f"{rows.fdr_holds.sum()} of {rows.fdr_holds.count()} cells",
                "Largest FDR": _number(rows.fdr.max()),
                "Mean power": _number(rows.power.mean()),
                "Largest P(FDP > α)": _number(rows.fdp_exceed.max()),
                "Failed": f"{rows.failed.sum()}/{rows.reps.sum()}",
            }
        )
    return pd.DataFrame(lines).sort_values("α", key=pd.to_numeric, kind="stable")


def _number(value: float) -> str:
    return "–" if pd.isna(value) else f"{value:.3f}"


def caveats(results: Results) -> list[str]:
    manifest, summary = results.manifest, distinct(results.summary)
    once = results.plain(summary[summary.alpha == results.main_alpha])
    notes = []
    if summary.missing.any():
        notes.append("Some fits have not been run, and are counted as `missing` in summary.csv.")
    if failed := len(results.failures):
        notes.append(
            f"{failed} fit(s) failed. Estimates use the other replicates, and no data was redrawn. "
            "The FDR bounds give each failed fit an FDP of 0, then of 1."
        )
    for column, what in (("unconverged", "did not converge"), ("warned", "gave a warning")):
        counts = once.groupby("base_method", sort=False)[column].sum()
        if counts.any():
            listed = ", ".join(f"{label} {count}" for label, count in counts[counts > 0].items())
            notes.append(f"Fits that {what} are counted, and marked in replicates.csv: {listed}.")
    no_alpha = once[~once.uses_alpha & (once.failed < once.reps)]
    if len(ranking := no_alpha[no_alpha.fdr.isna()].base_method.unique()):
        notes.append(
            f"Only a ranking comes from {', '.join(ranking)}: see the power at matched FDR, in the "
            "comparison table."
        )
    if len(fixed := no_alpha[no_alpha.fdr.notna()].base_method.unique()):
        notes.append(
            f"No α enters {', '.join(fixed)}: the FDR there is only set beside the target."
        )
    knockoffs = [k for k, spec in manifest.methods.items() if spec.target.endswith(".Knockoff")]
    if "s0" in summary:
        rows = summary[summary.base_method.isin(knockoffs) & (summary.s0 > 0)]
        if (rows.s0 * rows.alpha <= 1).any():
            notes.append(
                "Knockoff+ selects at least 1/α variables or none, so it loses power where s₀ is "
                "at or below 1/α."
            )
    return notes
