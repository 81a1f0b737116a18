"""Which of a store's fits still count, and why the others do not."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from simstudy.study.code.inputs import OUTPUT, UNSETTLED, Present, in_words
from simstudy.study.code.targets import without_numbers
from simstudy.study.manifest import Cell, Manifest, MethodSpec
from simstudy.study.store.database import Store


def known_outputs(store: Store) -> list[str]:
    names = {name for id_ in store.all_input_ids() for name in store.inputs(id_)}
    return sorted(name.removeprefix(OUTPUT) for name in names if name.startswith(OUTPUT))


def _pairs(manifest: Manifest) -> Iterator[tuple[Cell, str, MethodSpec]]:
    for scenario in manifest.scenarios:
        for cell in scenario.cells:
            yield from ((cell, name, manifest.methods[name]) for name in scenario.methods)


def input_changes(manifest: Manifest, store: Store) -> dict[str, str | None]:
    """For the id of each set of inputs that this run's stored fits have: any change to it."""
    ids = {i for cell, _, spec in _pairs(manifest) for i in store.input_ids(cell.key, spec.key)}
    present = Present(known_outputs(store) if ids else [])
    return {id_: present.change(store.inputs(id_)) for id_ in ids}


def reasons(
    manifest: Manifest, store: Store, changes: dict[str, str | None], lacking: set[tuple[str, str]]
) -> list[str]:
    """A line for each cause of fitting again. `lacking` pairs the keys of cell and method."""
    earlier: dict[tuple[str, str], list[dict[str, Any]]] = defaultdict(list)
    for run in sorted(set(store.runs()) - {manifest.run}, reverse=True) if lacking else ():
        old = store.manifest(run)
        for cell, name, spec in _pairs(old):
            for known_by in (name, spec.key):
                earlier[cell.name, known_by].append(_facts(old, cell, spec))
    methods = defaultdict(list)
    for cell, name, spec in _pairs(manifest):
        if (cell.key, spec.key) not in lacking:
            continue
        if ids := store.input_ids(cell.key, spec.key):
            cause = changes[ids[-1]]
        else:
            now = _facts(manifest, cell, spec)
            others = earlier[cell.name, name] + earlier[cell.name, spec.key]
            gaps = ([words for words in now if now[words] != other[words]] for other in others)
            nearest: list[str] = min(gaps, key=len, default=[])
            cause = nearest[0] if nearest else None
        if cause:
            methods[cause].append(spec.label)
    return [
        f"Stored fits of {', '.join(dict.fromkeys(labels))} are not reused: {cause}."
        for cause, labels in methods.items()
    ]


def _facts(manifest: Manifest, cell: Cell, spec: MethodSpec) -> dict[str, Any]:
    """What a fit's keys are made of, each under the words for a change in it."""
    return {
        "the seed has changed": manifest.seed,
        "simstudy's numerical code or NumPy has changed": manifest.versions.get("numerics"),
        "the code that draws the data has changed": cell.key,
        "the settings have changed": without_numbers(spec.settings),
        "the code, or a value or package that it uses, has changed": spec.key,
    }


def unsettled(store: Store, run: int) -> list[str]:
    """A warning of files that changed under this run's fits, which may have read them unseen."""
    inputs = (store.inputs(id_).items() for id_ in store.accepted(run))
    names = sorted({name for items in inputs for name, state in items if state == UNSETTLED})
    if not names:
        return []
    more = f" and {len(names) - 1} more" if names[1:] else ""
    return [
        f"Warning: {in_words(names[0])}{more} {UNSETTLED}. If fits read it, the results mix two "
        "versions; the same command makes those fits again."
    ]
