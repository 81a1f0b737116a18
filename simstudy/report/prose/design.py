"""A study's design in the order of ADEMP (Morris, White and Crowther, 2019)."""

from collections.abc import Iterator

from simstudy.measures.control import RULE
from simstudy.measures.numbers import Numbers
from simstudy.report.prose import mechanisms
from simstudy.report.prose.phrases import ended, joined, levels
from simstudy.stats.thresholds import RULES
from simstudy.study.code.targets import plain_name, short_name
from simstudy.study.manifest import Manifest, MethodSpec
from simstudy.study.naming import settings_text, value_text
from simstudy.wording import counted

TRUTHS = {
    "Sigma": "the true covariance of X",
    "X": "the true X",
    "beta": "the true β",
    "noise_sd": "the true noise SD",
}


def sections(numbers: Numbers) -> dict[str, list[str]]:
    """The paragraphs under each heading."""
    return {
        "Aims": [" ".join(_aims(numbers.manifest))],
        "Data-generating mechanisms": list(_mechanisms(numbers.manifest)),
        "Estimands": [" ".join(_estimands(numbers))],
        "Methods": list(_methods(numbers)),
        "Performance measures": [" ".join(_measures(numbers)), " ".join(_precision(numbers))],
    }


def _aims(manifest: Manifest) -> Iterator[str]:
    count = len({spec.label for spec in manifest.methods.values()})
    yield (
        f"We {'compared' if count > 1 else 'evaluated'} {counted(count, 'method')} of variable "
        f"selection with error-prone covariates, by false discovery rate (FDR) and power, in "
        f"{counted(len(manifest.cells), 'simulated setting')}."
    )
    if manifest.description:
        yield ended(manifest.description)


def _mechanisms(manifest: Manifest) -> Iterator[str]:
    """What all scenarios share is said once."""
    models = [mechanisms.model(scenario) for scenario in manifest.scenarios]
    if len(models) == 1:
        yield " ".join(models[0])
        yield from filter(None, [" ".join(mechanisms.factors(manifest.scenarios[0]))])
        return
    shared = [text for text in models[0] if all(text in model for model in models)]
    common = ", which had the following in common" if shared else ""
    yield " ".join([f"There were {len(models)} scenarios{common}.", *shared])
    for scenario, model in zip(manifest.scenarios, models, strict=True):
        title = f"Scenario “{scenario.name}”"
        title += f": {ended(scenario.description)}" if scenario.description else "."
        own = (text for text in model if text not in shared)
        yield " ".join([title, *own, *mechanisms.factors(scenario)])


def _has_intervals(numbers: Numbers) -> bool:
    return bool(numbers.summary[["signal_coverage", "null_coverage"]].notna().any(axis=None))


def _estimands(numbers: Numbers) -> Iterator[str]:
    yield "The target was the set of signals: the covariates whose coefficient in β is not zero."
    cells = (cell.values for cell in numbers.manifest.cells)
    if any(cell.get("keep") and "generator" not in cell for cell in cells):
        yield "Kept covariates could not be selected, and did not count towards power."
    if _has_intervals(numbers):
        yield "For methods that give confidence intervals, the coefficients were estimands too."


def _methods(numbers: Numbers) -> Iterator[str]:
    manifest, rules = numbers.manifest, set(numbers.summary.rule)
    texts = [
        "Within a replicate, all methods were applied to the same data."
        if len(manifest.methods) > 1
        else "",
        f"The target level was α = {levels(manifest.alpha)}.",
    ]
    if used := [RULES[rule].title for rule in manifest.rules if rule in rules]:
        each = "each of these in turn: " if used[1:] else ""
        texts.append(f"P-values or probabilities were thresholded by {each}{'; '.join(used)}.")
    if "lr" in rules:
        texts.append(f"The step-down aims at P(FDP > α) ≤ {manifest.delta:g}.")
    yield " ".join(filter(None, texts))
    by_label: dict[str, dict[str, MethodSpec]] = {}
    for variant, spec in manifest.methods.items():
        by_label.setdefault(spec.label, {})[variant] = spec
    for variants in by_label.values():
        yield " ".join(_method(manifest, variants))


def _method(manifest: Manifest, variants: dict[str, MethodSpec]) -> Iterator[str]:
    (variant, spec), specs = next(iter(variants.items())), variants.values()
    stated = spec.description if spec.description != plain_name(spec.target) else ""
    texts = dict.fromkeys(ended(text) for text in (stated, spec.docstring) if text)
    named = f"Implemented in {value_text(plain_name(spec.target))}."
    yield f"{spec.display_name}: {' '.join(texts) or named}"
    if fixed := {k: v for k, v in spec.settings.items() if all(_has(s, k, v) for s in specs)}:
        yield f"It was run with {settings_text(fixed, symbols=False)}."
    if spec.swept:
        swept = (f"{key} ({levels((s.swept[key] for s in specs), 'and')})" for key in spec.swept)
        yield f"We varied its {joined(swept)}."
    if truths := [TRUTHS[need] for need in spec.needs if need in TRUTHS]:
        yield f"It was given {joined(truths)}, which an analyst would not have."
    if manifest.is_filled(variant):
        yield "Missing values were filled with column means for it."
    scenarios = [f"“{s.name}”" for s in manifest.scenarios if variant in s.methods]
    if 0 < len(scenarios) < len(manifest.scenarios):
        yield f"It ran only in {joined(scenarios)}."


def _has(spec: MethodSpec, key: str, value: object) -> bool:
    return key not in spec.swept and spec.settings.get(key) == value


def _measures(numbers: Numbers) -> Iterator[str]:
    manifest = numbers.manifest
    yield (
        "The false discovery proportion (FDP) is the share of the selected covariates that are not "
        "signals, or 0 if none is selected, and the FDR is its mean over replicates. Power is the "
        f"mean share of the signals that are selected. {RULE} Delivered power is the power, but 0 "
        "in a cell where the FDR is violated and for a failed fit."
    ).replace("cell", "setting")
    if numbers.summary.matched_power.notna().any():
        yield (
            "Power at matched FDR judges a method's ranking alone: every replicate selects its k "
            "strongest covariates, with k set in hindsight so that the realised FDR is α."
        )
    if _has_intervals(numbers):
        yield "Coverage is the share of 95% intervals that hold their coefficient."
    if numbers.summary.gives_groups.any():
        yield "For the group FDR, a selected group is false if it holds no signal."
    if len(manifest.methods) > 1:
        baseline = manifest.methods[manifest.baseline]
        name = manifest.baseline if baseline.swept else baseline.display_name
        yield f"Differences from {name} were paired by data set."
    if manifest.measures:
        yield "We also computed the following for each fit."
    for name, spec in manifest.measures.items():
        notes = [settings_text(spec.settings, symbols=False)] if spec.settings else []
        notes += [f"summarised by its {spec.summary}"] if spec.summary != "mean" else []
        label = numbers.measures[name].label + (f" ({'; '.join(notes)})" if notes else "")
        yield f"{label}: {ended(spec.description or f'Computed by {short_name(spec.target)}')}"


def _precision(numbers: Numbers) -> Iterator[str]:
    manifest, summary = numbers.manifest, numbers.summary
    counts = [len(manifest.replicates(s, cell)) for s in manifest.scenarios for cell in s.cells]
    least, most = min(counts), counted(max(counts), "replicate")
    yield (
        f"Each setting had {most if least == max(counts) else f'{least:,} to {most}'}. A "
        f"replicate's data depended only on the seed, {manifest.seed}, the setting and its number."
    )
    if manifest.target_mcse:
        yield (
            "Replicates were added, up to a limit, until the Monte Carlo standard error of every "
            f"FDR in a setting was at most {manifest.target_mcse:g}."
        )
    largest = {"an FDR": summary.fdr_mcse.max(), "a power": summary.power_mcse.max()}
    if errors := [f"{error:.2g} for {name}" for name, error in largest.items() if error >= 0]:
        yield (
            "The Monte Carlo standard error of a mean is the SD over replicates divided by the "
            f"square root of their number. The largest was {joined(errors)}."
        )
    if failed := len(numbers.failures):
        yield f"In all, {counted(failed, 'fit')} failed; the FDR and power leave failed fits out."
    names = {"simstudy": "simstudy", "python": "Python", "numpy": "NumPy"}
    versions = manifest.versions
    if used := [f"{title} {versions[name]}" for name, title in names.items() if name in versions]:
        yield f"The study was run with {joined(used)}."
