"""A method keeps its colour, marker and dashes in every figure."""

import colorsys

from matplotlib import colors

from simstudy.display.theme import Look
from simstudy.study.manifest import Manifest

VIOLATED = "#C44E00"
# Okabe and Ito's colour-blind-safe palette, with Tol's muted one. Markers carry it in greyscale.
LOOKS = {
    "dcocolasso": ("#0072B2", "o", "-"),
    "dcocolasso_plus": ("#D55E00", "s", "-"),
    "dcocolasso_cv": ("#56B4E9", "p", "-."),
    "dcocolasso_known": ("#332288", "h", ":"),
    "bayes_calibrated": ("#332288", "8", "-"),
    "bayes_groups": ("#56B4E9", "H", "--"),
    "bayes_limit": ("#000000", "_", ":"),
    "dlasso": ("#E69F00", "^", "--"),
    "dlasso_clean": ("#999933", "<", ":"),
    "oracle_precision": ("#000000", "*", ":"),
    "lasso": ("#888888", "v", "--"),
    "cocolasso": ("#882255", "X", "-."),
    "knockoff": ("#009E73", "D", "--"),
    "knockoff_estimated": ("#44AA99", "d", ":"),
    "knockoff_calibrated": ("#CC79A7", "P", "-."),
    "knockoff_calibrated_estimated": ("#AA4499", ">", ":"),
    "knockoff_mlr": ("#005A45", "s", "--"),
    "knockoff_mlr_estimated": ("#005A45", "x", ":"),
    "crt_calibrated": ("#CC6677", "v", "-"),
    "crt_calibrated_estimated": ("#CC6677", "+", ":"),
    "susie": ("#B8860B", "D", "-"),
    "susie_estimated": ("#B8860B", "d", ":"),
    "bayes_blind": ("#6699CC", "H", ":"),
    "corrected_lasso": ("#8C510A", "<", "--"),
    "mu_selector": ("#444444", ">", "-."),
    "data_splitting": ("#999933", "p", "--"),
    "data_splitting_single": ("#999933", "x", ":"),
    "data_splitting_corrected": ("#117733", "h", "-"),
    "data_splitting_corrected_single": ("#117733", "+", ":"),
    "stability_selection": ("#661100", "*", "-."),
}
SPARE_COLOURS = ("#000000", "#EE3377", "#0099AA", "#7733CC", "#77AA00")  # with hollow markers
MARKERS = ("o", "s", "^", "D", "v", "P")
DASHES = ("-", "--", "-.", ":")


def method_look(manifest: Manifest, variant: str, place: int = 0, count: int = 1) -> Look:
    """The `count` lines of one label share its hue, and differ in shade, marker and dashes."""
    label = manifest.methods[variant].label
    streams = {spec.label: spec.stream for spec in manifest.methods.values()}
    # A built-in method keeps its look under another label, unless it runs under two.
    names = {k: s if list(streams.values()).count(s) == 1 else k for k, s in streams.items()}
    if names[label] in LOOKS:
        colour, marker, dashes = LOOKS[names[label]]
        face = {}
    else:
        spare = [k for k, name in names.items() if name not in LOOKS].index(label)
        colour, dashes = SPARE_COLOURS[spare % len(SPARE_COLOURS)], "-"
        marker, face = MARKERS[spare % len(MARKERS)], {"markerfacecolor": "white"}
    if count > 1:
        colour = with_lightness(colour, 0.55 - 0.4 * place / (count - 1))
        marker, dashes = MARKERS[place % len(MARKERS)], DASHES[place % len(DASHES)]
    size = 6.0 if marker in "*_" else 4.0
    shape = {"color": colour, "marker": marker, "linestyle": dashes, "markersize": size, **face}
    return shape | {"zorder": 3 if variant == manifest.baseline else 2}  # never hidden by others


def variant_look(manifest: Manifest, variant: str) -> Look:
    label = manifest.methods[variant].label
    siblings = [name for name, spec in manifest.methods.items() if spec.label == label]
    return method_look(manifest, variant, siblings.index(variant), len(siblings))


def with_lightness(colour: str, lightness: float) -> str:
    hue, _, saturation = colorsys.rgb_to_hls(*colors.to_rgb(colour))
    return colors.to_hex(colorsys.hls_to_rgb(hue, lightness, min(saturation, 0.7)))
