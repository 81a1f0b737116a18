"""The steps behind `run`, `load`, `report` and `merge`. Each expects the user's code in reach."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from simstudy.errors import StudyError
from simstudy.measures import control
from simstudy.measures.aggregate import fdps_in
from simstudy.report.build import write_report
from simstudy.report.folder.ownership import check_free
from simstudy.report.folder.saved import Screen, current_screen
from simstudy.report.gather import gather
from simstudy.report.results import Results
from simstudy.study.code.targets import Code, plug_ins
from simstudy.study.config.changes import refreshed
from simstudy.study.config.plan import Plan, stored_code
from simstudy.study.execution import reuse, trials
from simstudy.study.execution.replay import Redraw
from simstudy.study.execution.runner import find_pending, run_pending
from simstudy.study.manifest import Manifest
from simstudy.study.store import merging
from simstudy.study.store.database import FILE_NAME, Store, open_store
from simstudy.study.store.locks import claimed


def run_plan(plan: Plan, report: bool, progress: bool, explain: bool = True) -> Results:
    """`explain` is whether progress says why stored fits are not reused."""
    with _fitted(plan, report, progress, explain) as (store, manifest):
        results = summarise(plan.out, store, manifest, plan.code, manifest.measures, keep=True)
        if report and not current_screen(plan.out, store, manifest):
            write_report(results, store)
    return results


def run_for_terminal(plan: Plan) -> Screen:
    """The same, but a report that is already right spares the reading of its fits."""
    with _fitted(plan, report=True, progress=True) as (store, manifest):
        return current_screen(plan.out, store, manifest) or write_report(
            summarise(plan.out, store, manifest, plan.code, manifest.measures, keep=True), store
        )


@contextmanager
def _fitted(
    plan: Plan, report: bool, progress: bool, explain: bool = True
) -> Iterator[tuple[Store, Manifest]]:
    """Everything that can be checked is checked before anything is fitted or written."""
    folder = plan.out
    trials.check_sizes(plan, {})
    settled = _look_into(folder, plan.manifest, report)
    is_wanting = any(adapter.wants for adapter in plan.methods.values())
    drawn = trials.try_cells(plan, set() if is_wanting else settled)
    plan, notes = trials.meet_needs(plan, drawn)
    worker_bytes = trials.check_sizes(plan, {key: trial.shape for key, trial in drawn.items()})
    _check_without_fits(plan.manifest, plan.code, folder)
    for note in notes:
        print(note, file=sys.stderr)

    with claimed(folder, "run"), open_store(folder, create=True) as store:
        yield store, _fit(plan, store, worker_bytes, progress, explain)


def _look_into(folder: Path, manifest: Manifest, report: bool) -> set[str]:
    """Refuse a folder with files in the way. Returns the keys of cells that need no trial."""
    path, settled = folder / FILE_NAME, set()
    with ExitStack() as stack:
        store = None
        if path.is_file() and path.stat().st_size:
            store = stack.enter_context(open_store(folder))
            settled = store.cells_fitted() & {c.key for c in manifest.cells if trials.is_plain(c)}
        if report:
            check_free(folder, store)
    usual = {"Sigma", "X", "beta"}  # which every cell made of parts can give
    return settled if all(usual >= set(m.needs) for m in manifest.methods.values()) else set()


def _check_without_fits(manifest: Manifest, code: Code, folder: Path) -> None:
    if (
        manifest.figures
        or manifest.tables
        or manifest.measures
        or plug_ins([*manifest.claims.values()])
    ):
        summarise(folder, None, manifest, code, manifest.measures).check_choices()


def _fit(
    plan: Plan, store: Store, worker_bytes: dict[str, int], progress: bool, explain: bool
) -> Manifest:
    """With target_mcse, in rounds whose sizes depend only on the replicates before them."""
    most = manifest = plan.manifest
    if manifest.target_mcse:
        first = [
            replace(s, reps={cell: min(n, control.FIRST_BATCH) for cell, n in s.reps.items()})
            for s in most.scenarios
        ]
        manifest = replace(most, scenarios=first)
    changes = reuse.input_changes(manifest, store)
    manifest = store.add_run(
        manifest, plan.code, [id_ for id_, change in changes.items() if not change]
    )
    tried: dict[str, int] = {}
    while True:
        pending = find_pending(manifest, store, plan.options.retry_failed, tried)
        fits, stored = sum(work.fits for work in pending), store.size()
        if progress and (fits or not tried):
            kept = f"; the store holds {stored:,}" if stored else ""
            print(f"{fits:,} fits to run in {len(pending)} cell(s){kept}.", file=sys.stderr)
        if progress and not tried:
            if names := plan.code.names_set_in_memory:
                print(f"As set in memory, not in the files: {', '.join(names)}.", file=sys.stderr)
            lacking = {pair for work in pending for pair in work.pairs}
            for line in reuse.reasons(manifest, store, changes, lacking) if explain else ():
                print(line, file=sys.stderr)
        if fits:
            run_pending(replace(plan, manifest=manifest), store, pending, worker_bytes, progress)
        if (grown := _grown(manifest, most, store)) == manifest:
            for line in reuse.unsettled(store, manifest.run):
                print(line, file=sys.stderr)
            return manifest
        tried = {cell: n for scenario in manifest.scenarios for cell, n in scenario.reps.items()}
        store.update_run(manifest := grown)


def _grown(manifest: Manifest, most: Manifest, store: Store) -> Manifest:
    scenarios = []
    for scenario, limit in zip(manifest.scenarios, most.scenarios, strict=True):
        reps = dict(scenario.reps)
        for cell in scenario.cells:
            if manifest.target_mcse and (done := reps[cell.name]) < limit.reps[cell.name]:
                fdps, cap = fdps_in(store, manifest, scenario, cell), limit.reps[cell.name]
                reps[cell.name] = control.replicates_wanted(fdps, done, manifest.target_mcse, cap)
        scenarios.append(replace(scenario, reps=reps))
    return replace(manifest, scenarios=scenarios)


def summarise(
    folder: Path,
    store: Store | None,
    manifest: Manifest,
    code: Code,
    runnable: Iterable[str] | None,
    keep: bool = False,
) -> Results:
    """`runnable` names the user's measures to compute; with None, no code of theirs is imported."""
    redraw = None if runnable is None else Redraw(manifest, code)
    return gather(folder, store, manifest, code, runnable, redraw, keep)


def merge_folders(out: Path, folders: list[Path]) -> Results:
    """Nothing is written unless all of the folders agree."""
    others = [folder for folder in folders if folder.resolve() != out.resolve()]
    with ExitStack() as stack:
        sources = [merging.Contribution.of(f, stack.enter_context(open_store(f))) for f in others]
        if not (out / FILE_NAME).exists():
            check_free(out, None)
            if not sources:
                raise StudyError("give the folders to merge")
            merging.joint_manifest(sources)
            for _ in merging.joint_fits(sources):
                pass
        stack.enter_context(claimed(out, "run"))
        store = stack.enter_context(open_store(out, create=True))
        check_free(out, store)
        if store.runs():
            sources.insert(0, merging.Contribution.of(out, store))
        manifest = merging.merge_into(store, sources, merging.joint_manifest(sources))
        code = stored_code(manifest)
        with code.importable():  # a measure whose file is at hand is taken afresh, on every fit
            manifest, runnable = refreshed(manifest, code)
            results = summarise(out, store, manifest, code, runnable, keep=True)
        write_report(results, store)
    return results
