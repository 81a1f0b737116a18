"""What a run found, and what a reader must know to trust it, in sentences made from its numbers."""

import pandas as pd

from simstudy.measures.numbers import Numbers, distinct
from simstudy.study.naming import estimate_text, method_name


def overview(results: Numbers) -> pd.DataFrame:
    nan = float("nan")
    return pd.DataFrame(
        {
            "α": f"{row.alpha:g}",
            "Method": method_name(results.manifest, row.variant, row.rule),
            "FDR held": str(row.held),
            "violated": str(row.violated),
            "undecided": str(row.undecided),
            "Largest FDR": estimate_text(row.fdr, nan),
            "Largest P(FDP > α)": estimate_text(row.fdp_exceed, nan),
            "Failed": f"{row.failed}/{row.reps}",
        }
        for row in results.overview().itertuples()
    )


def caveats(results: Numbers) -> list[str]:
    manifest, summary = results.manifest, distinct(results.summary)
    once = results.plain(summary[summary.alpha == manifest.main_alpha])
    notes = list(results.notes)
    if manifest.share[1] > 1:
        notes.append("This is share {} of {}; `merge` joins the shares.".format(*manifest.share))
    if len(filled := summary[summary.holes_filled].base_method.unique()):
        notes.append(f"Missing values were filled with column means for {', '.join(filled)}.")
    if summary.missing.any():
        notes.append("Some fits have not been run, and are left out.")
    if manifest.target_mcse and (rough := summary[summary.fdr_mcse > manifest.target_mcse]).size:
        notes.append(
            f"{rough.cell.nunique()} cell(s) reached `reps` before target_mcse="
            f"{manifest.target_mcse:g}; the largest error is {rough.fdr_mcse.max():.4f}."
        )
    if failed := len(results.failures):
        notes.append(
            f"{failed} fit(s) failed. Estimates use the other replicates, and no data was redrawn. "
            "The FDR bounds give each failed fit an FDP of 0, then of 1."
        )
    for column, what in (("unconverged", "did not converge"), ("warned", "gave a warning")):
        counts = once.groupby("base_method", sort=False)[column].sum()
        if counts.any():
            listed = ", ".join(f"{label} {count}" for label, count in counts[counts > 0].items())
            notes.append(f"Fits that {what} are counted with the rest: {listed}.")
    no_alpha = once[~once.uses_alpha & (once.failed < once.reps)]
    if len(ranking := no_alpha[no_alpha.fdr.isna()].base_method.unique()):
        notes.append(
            f"Only a ranking comes from {', '.join(ranking)}: see its power at matched FDR."
        )
    if len(fixed := no_alpha[no_alpha.fdr.notna()].base_method.unique()):
        notes.append(
            f"No α enters {', '.join(fixed)}: the FDR there is only set beside the target."
        )
    if (summary.rule == "lr").any():
        notes.append(
            f"The rule lr aims at P(FDP > α) ≤ {manifest.delta:g}, not at an FDR of α: judge it by "
            "that chance."
        )
    knockoffs = [name for name, spec in manifest.methods.items() if "knockoff" in spec.tags]
    if "s0" in summary and summary.s0.dtype.kind in "if":
        rows = summary[summary.variant.isin(knockoffs) & (summary.s0 > 0)]
        if (rows.s0 * rows.alpha <= 1).any():
            notes.append(
                "Knockoff+ selects at least 1/α variables or none, so it loses power where s₀ is "
                "at or below 1/α."
            )
    return notes
