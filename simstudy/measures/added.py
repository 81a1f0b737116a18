"""The measures that a run adds to the standard ones, made ready from their specs."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from simstudy.errors import StudyError, blamed_on, unknown
from simstudy.measures.fits import FURTHER, OFFERS, REDRAWN
from simstudy.measures.measure import SETS, SUMMARIES, Measure
from simstudy.scenarios.parts import required
from simstudy.study.code.targets import Code, plain_name, plug_ins
from simstudy.study.manifest import Manifest, MeasureSpec


@dataclass(frozen=True)
class Added:
    measure: Measure
    key: str = ""  # under which the store keeps its values, if its code is the user's
    from_store: bool = False  # its code is not at hand, so only kept values can be shown


def added_measures(manifest: Manifest, code: Code, runnable: set[str]) -> list[Added]:
    """Of the user's measures, only those named in `runnable` are imported."""
    added = []
    for name, spec in manifest.measures.items():
        if spec.summary not in SUMMARIES:
            raise unknown("summary of a measure", spec.summary, SUMMARIES)
        if spec.over is not None:
            _check_over(name, spec.over, manifest)
        key = spec.key if plug_ins([spec.target]) else ""
        if key and name not in runnable:
            added.append(Added(_measure(name, spec, _not_at_hand), key, from_store=True))
            continue
        with blamed_on(f"measure {name!r} ({plain_name(spec.target)})"):
            measure = _measure(name, spec, code.resolve(spec.target))
            if settings := code.build(spec.settings):
                if stray := settings.keys() - measure.parameters.keys():
                    raise ValueError(f"it takes no {min(stray)}")
                measure = replace(measure, function=partial(measure.function, **settings))
            _check_arguments(measure, manifest)
        added.append(Added(measure, key))
    return added


def _check_over(name: str, over: Any, manifest: Manifest) -> None:
    p = max(cell.values.get("p", math.inf) for cell in manifest.cells)
    if over not in SETS and not (type(over) is int and 0 <= over < p):
        raise StudyError(
            f"measure {name!r} can be over {', '.join(SETS)} or a column from 0 to p − 1, "
            f"not {over!r}"
        )


def _not_at_hand() -> None:
    raise StudyError("the measure's code is not at hand")


def _measure(name: str, spec: MeasureSpec, target: Any) -> Measure:
    if not isinstance(target, Measure):
        if not callable(target):
            raise ValueError("it is not a function")
        target = Measure(name, name.removesuffix(f"_{spec.over}"), target, SUMMARIES[spec.summary])
    label = spec.display_name or target.label
    if spec.over is None:
        return replace(target, name=name, label=label)
    if name.endswith(f"_{spec.over}") or not spec.display_name:
        label += f" ({spec.over})" if spec.over in SETS else f" (column {spec.over})"
    return replace(target, name=name, label=label, over=spec.over)


def _check_arguments(measure: Measure, manifest: Manifest) -> None:
    extras = {name for scenario in manifest.scenarios for name in scenario.extras}
    if both := extras.intersection(measure.parameters, OFFERS).difference(REDRAWN):
        raise ValueError(f"{min(both)!r} has its own meaning here, so give the extra another name")
    known = {*OFFERS, *FURTHER, *extras, *(key for cell in manifest.cells for key in cell.values)}
    for name in required(measure.parameters):
        if name not in known:
            raise ValueError(str(unknown("argument", name, known)))
