"""Joining the runs of several folders into one."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from simstudy.errors import StudyError
from simstudy.study.code.inputs import in_words, shared
from simstudy.study.code.targets import plug_ins, targets_in
from simstudy.study.manifest import Manifest, Scenario
from simstudy.study.store.database import Series, Store
from simstudy.study.store.record import Record, StoredFit


@dataclass(frozen=True)
class Contribution:
    folder: Path
    store: Store
    manifest: Manifest

    @classmethod
    def of(cls, folder: Path, store: Store) -> "Contribution":
        return cls(folder, store, store.latest())


def joint_manifest(sources: list[Contribution]) -> Manifest:
    """Every scenario, cell, method, α and rule of any source. The rest is the first's."""
    _check_agreement(sources)
    manifests = [source.manifest for source in sources]
    scenarios: dict[str, Scenario] = {}
    for new in (scenario for manifest in manifests for scenario in manifest.scenarios):
        old = scenarios.get(new.name, new)
        cells = {cell.name: cell for cell in (*old.cells, *new.cells)}
        scenarios[new.name] = replace(
            old,
            cells=list(cells.values()),
            methods=list(dict.fromkeys([*old.methods, *new.methods])),
            holed=list(dict.fromkeys([*old.holed, *new.holed])),
            extras=sorted({*old.extras, *new.extras}),
            reps={name: max(old.reps.get(name, 0), new.reps.get(name, 0)) for name in cells},
        )
    tables: dict[str, Any] = {
        field: {k: v for manifest in manifests for k, v in getattr(manifest, field).items()}
        for field in ("methods", "measures", "claims", "figures", "tables")
    }
    return replace(
        manifests[0],
        name="+".join(dict.fromkeys(manifest.name for manifest in manifests)),
        command="\n".join(dict.fromkeys(s for m in manifests for s in m.command.splitlines())),
        alpha=sorted({alpha for manifest in manifests for alpha in manifest.alpha}),
        rules=list(dict.fromkeys(rule for manifest in manifests for rule in manifest.rules)),
        scenarios=list(scenarios.values()),
        share=[1, 1],
        in_script=sorted({name for manifest in manifests for name in manifest.in_script}),
        **tables,
    )


def _check_agreement(sources: list[Contribution]) -> None:
    seen: dict[str, tuple[Any, Path]] = {}
    for source in sources:
        manifest = source.manifest
        facts: dict[str, Any] = {"the seed": manifest.seed, "delta": manifest.delta}
        facts["simstudy's numerical code or NumPy"] = manifest.versions["numerics"]
        for kind, specs in (("method", manifest.methods), ("measure", manifest.measures)):
            facts |= {f"the code or settings of {kind} {k!r}": s.key for k, s in specs.items()}
        for spec in manifest.methods.values():
            facts[f"which settings of method {spec.label!r} are swept"] = sorted(spec.swept)
        facts |= {f"the code that draws cell {cell.name}": cell.key for cell in manifest.cells}
        for what, value in facts.items():
            _agree(seen, what, value, source.folder)


def _agree(seen: dict[str, tuple[Any, Path]], what: str, value: Any, folder: Path) -> None:
    first, place = seen.setdefault(what, (value, folder))
    if first != value:
        raise StudyError(f"cannot merge {place} and {folder}: they differ in {what}")


def joint_fits(sources: list[Contribution]) -> Iterator[tuple[Record, Contribution]]:
    """Each fit once. A success outranks a failure, as it does after a retry."""
    files: dict[str, tuple[Any, Path]] = {}
    specs = [spec for source in sources for spec in source.manifest.methods.values()]
    users = {spec.key for spec in specs if plug_ins([spec.target, *targets_in(spec.settings)])}
    for series, (title, places) in _series(sources).items():
        chosen: dict[int, tuple[Record, Contribution]] = {}
        for source, reps in places:
            for record in source.store.records(series, reps, source.manifest.run):
                for name, state in shared(record.inputs).items():
                    _agree(files, f"{in_words(name)}, which fits read", state, source.folder)
                rival, place = chosen.setdefault(record.rep, (record, source))
                if rival.packed is None and record.packed is not None:
                    chosen[record.rep] = record, source
                elif not _same(rival, record, is_users=record.method in users):
                    raise StudyError(
                        f"cannot merge {place.folder} and {source.folder}: they hold different "
                        f"fits of {title}, replicate {record.rep}"
                    )
        yield from chosen.values()


def _same(one: Record, other: Record, is_users: bool) -> bool:
    """A built-in method's key settles what it does, so on the same data it is the same fit.

    Its numbers need not be close: rounding can tip cross-validation to another penalty.
    """
    if one.packed is None or other.packed is None or one.packed == other.packed:
        return True
    first, second = StoredFit.unpack(one.packed), StoredFit.unpack(other.packed)
    return first.has_data_of(second) and (not is_users or first.agrees_with(second))


def _series(
    sources: list[Contribution],
) -> dict[Series, tuple[str, list[tuple[Contribution, range]]]]:
    found: dict[Series, tuple[str, list[tuple[Contribution, range]]]] = {}
    for source in sources:
        manifest = source.manifest
        for scenario in manifest.scenarios:
            for cell in scenario.cells:
                for name in scenario.methods:
                    spec, title = manifest.methods[name], f"method {name!r} in cell {cell.name}"
                    for alpha in spec.stored_alphas(manifest.alpha):
                        places = found.setdefault((cell.key, spec.key, alpha), (title, []))[1]
                        places.append((source, range(scenario.reps[cell.name])))
    return found


def merge_into(store: Store, sources: list[Contribution], manifest: Manifest) -> Manifest:
    with store.transaction():
        accepted = store.accepted(store.manifest().run) if store.runs() else []
        manifest = store.insert_run(manifest, accepted)
        for record, source in joint_fits(sources):
            if source.store is not store:
                id_, values = store.add([record], manifest.run), source.store.measured(record.id)
                store.add_measured((id_, *key, value) for key, value in values.items())
    return manifest
