"""How a scenario's data were drawn, in sentences that say only what its cells used."""

import math
from collections.abc import Iterator
from string import Formatter

from simstudy.report.prose.phrases import KEY_NAMES, ended, joined, levels, sentence
from simstudy.scenarios.keys import with_later_keys
from simstudy.scenarios.parts import catalogue, own_parts
from simstudy.scenarios.sampling import POPULATION
from simstudy.study.code.targets import short_name
from simstudy.study.manifest import Cell, Scenario
from simstudy.study.naming import cell_names, settings_text, usual_values, value_text

MOST_LISTED = 12  # cells that are not a crossing
# What a user's part gives, by slot.
GIVES = {
    "generator": "the data were drawn by",
    "design": "the distribution of X was given by",
    "signal": "the coefficients β were drawn by",
    "outcome": "the outcome was drawn by",
    "corruption": "methods saw Z in place of X, drawn by",
    "error": "the covariance of the errors was given by",
    "missingness": "the missing values of Z were chosen by",
}
LAWS = {
    "noise_law": "the noise had SD σ = {noise_sd} and followed ",
    "error_law": "the errors followed ",
}
SIGNS = {
    "random": "the signs of the effects were random",
    "positive": "the effects were positive",
    "alternating": "the effects alternated in sign",
}
# What a key does when it is not 0.
WHEN_SET = {
    "exposure_sd": "the log mean also had a known offset, normal with SD {exposure_sd}",
    "distinct_times": "times were rounded up to {distinct_times} distinct values, which made ties",
    "row_scale": "each row of X, with any noise in its outcome, was multiplied by a lognormal "
    "factor with SD {row_scale} on the log scale",
    "clusters": "rows fell into {clusters} known clusters of unequal size, with a share "
    "{cluster_share} of each covariate's variance common to a cluster",
    "cluster_sd": "each cluster added a normal intercept with SD {cluster_sd} to Xβ",
    "cluster_slope_sd": "each cluster added a normal slope on the last covariate, with SD "
    "{cluster_slope_sd}",
    "oversampling": f"rows were sampled from a population {POPULATION} times as large. Those in "
    "which the outcome and the last covariate were both high or both low were exp(c) times as "
    "likely to be taken, where c = {oversampling}, and the sampling weights were known",
    "outliers": "the first {outliers} rows of Z, and of any continuous outcome, were multiplied "
    "by {outlier_size}",
    "validated": "the true X was known in a validation subset of {validated} rows",
    "repeats": "the error covariance was estimated from {repeats} further subjects, each measured "
    "twice",
    "keep": "the first {keep} of the covariates were kept in the model, and not selected among",
}
TAKEN_BY = {"exposure_sd": "outcome", "distinct_times": "outcome", "validated": "corruption"}
ORDER = (
    *("design", "signal", "signs", "outcome", "noise_law", "exposure_sd", "distinct_times"),
    *("row_scale", "clusters", "cluster_sd", "cluster_slope_sd", "oversampling"),
    *("corruption", "error", "error_law", "outliers", "missing", "missingness", "validated"),
    *("repeats", "error_cov_factor", "keep"),
)


def model(scenario: Scenario) -> list[str]:
    """A sentence for each thing that some cell does, with the levels that it has in those."""
    cells, found = scenario.cells, []
    unsaid = {cell.name: set(cell.values) for cell in cells}
    for topic in ("generator", "n", *ORDER):
        groups: dict[str, list[Cell]] = {}
        for cell in cells:
            if (clause := _clause(topic, cell)) is not None:
                unsaid[cell.name] -= {topic, *_keys_in(clause)}
                groups.setdefault(clause, []).append(cell)
        for clause, own in filter(lambda group: group[0], groups.items()):
            filled = {key: levels(c.values[key] for c in own) for key in _keys_in(clause)}
            found.append(sentence(_scope(topic, own, cells) + clause.format_map(filled)))
    # What is left went to the user's own parts.
    arguments: dict[str, list[object]] = {}
    for cell in (cell for cell in cells if own_parts(cell.values)):
        for key in (key for key in cell.values if key in unsaid[cell.name]):
            arguments.setdefault(key, []).append(cell.values[key])
    if arguments:
        texts = (f"{key} = {levels(values)}" for key, values in arguments.items())
        found.append(f"The study's own functions were given {joined(texts)}.")
    return found


def _keys_in(clause: str) -> list[str]:
    return [key for _, key, _, _ in Formatter().parse(clause) if key]


def _scope(topic: str, own: list[Cell], cells: list[Cell]) -> str:
    if len(own) == len(cells):
        return ""
    is_named = topic in GIVES and topic in own[0].values and not _is_own(topic, own[0])
    name = f" (“{own[0].values[topic]}”)" if is_named else ""
    return f"in {len(own)} of the {len(cells)} settings{name}, "


def _is_own(slot: str, cell: Cell) -> bool:
    return slot in own_parts(cell.values)


def _clause(topic: str, cell: Cell) -> str | None:
    """Empty if the key does nothing in this cell, and None if it is not ours to explain."""
    values = cell.values
    if topic == "error_cov_factor":
        return _told(cell)
    if topic == "n":
        has_sizes = {"n", "p"} <= values.keys()
        return "each data set had n = {n} rows and p = {p} covariates" if has_sizes else None
    if ("generator" in values) != (topic == "generator"):  # which gives keys its own meanings
        return None
    if topic in WHEN_SET:
        slot = TAKEN_BY.get(topic)
        if topic not in values or (slot and _is_own(slot, cell)):
            return None
        return WHEN_SET[topic] if values[topic] else ""
    if topic == "signs":
        return None if _is_own("signal", cell) else SIGNS.get(values.get(topic, ""))
    if topic == "missing":  # its mechanism's sentence gives the share
        return ""
    if topic in ("outcome", "corruption"):  # which the first stores lack
        values = with_later_keys(values)
    if topic not in values:
        return None
    if topic == "error" and values.get("corruption") == "misclassified":  # which has no W
        return ""
    if _is_own(topic, cell):
        lead = f"{LAWS[topic]}the distribution of" if topic in LAWS else GIVES[topic]
        return f"{lead} {_function(topic, cell)}"
    lead = LAWS.get(topic, "")
    if topic == "error" and _is_own("corruption", cell) and "error_law" not in values:
        lead = "unless that function said otherwise, methods were told that "
    return lead + catalogue()[topic][values[topic]]["description"]


def _function(slot: str, cell: Cell) -> str:
    name, text = short_name(cell.values[slot]), cell.docstrings.get(slot)
    quoted = f"the function {name}" + (f": “{ended(text)}”" if text else "")
    return quoted.replace("{", "{{").replace("}", "}}")


def _told(cell: Cell) -> str:
    """What methods knew of the error, where no other sentence says."""
    values = with_later_keys(cell.values)
    if values.get("error_cov_factor", 1) != 1:
        return "the error covariance that methods were given was multiplied by {error_cov_factor}"
    if "generator" in values or values.get("repeats") or values["validated"]:
        return ""
    return {
        "additive": "methods were given the true error covariance",
        "multiplicative": "methods were given the true variances of W",
        "misclassified": "methods were given the true sensitivity and specificity",
    }.get(values["corruption"], "")


def factors(scenario: Scenario) -> Iterator[str]:
    """Which keys were varied, over which levels, and how they were combined."""
    cells, axes = [cell.values for cell in scenario.cells], scenario.axes
    if not axes:
        return
    # A generator gives a key its own meaning.
    own = ("n", "p", "generator", "error_cov_factor") if "generator" in cells[0] else KEY_NAMES
    found = {key: [cell[key] for cell in cells if key in cell] for key in axes}
    named = joined(
        f"{KEY_NAMES.get(key, key) if key in own else key} ({levels(values, 'and')})"
        for key, values in found.items()
    )
    counts = [len(set(map(value_text, values))) for values in found.values()]
    is_crossed = math.prod(counts) == len(cells) and all(map(set(axes).issubset, cells))
    if is_crossed:
        crossing = ", in a full factorial design" if axes[1:] else ""
        yield f"We varied {named}{crossing}, which gave {len(cells)} settings."
        return
    yield f"We varied {named}, in {len(cells)} combinations."
    if len(cells) <= MOST_LISTED:
        usual = settings_text(usual_values(scenario))
        lead = f"From a base cell with {usual}, these were" if usual else "These were"
        yield f"{lead}: {'; '.join(cell_names(scenario).values())}."
