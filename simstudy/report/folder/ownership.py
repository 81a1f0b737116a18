"""Which files in a run's folder are the report's own. No other is ever replaced or deleted."""

from collections.abc import Iterable
from pathlib import Path

from simstudy.errors import StudyError
from simstudy.outputs import files_in, publish
from simstudy.study.code.files import file_state
from simstudy.study.store.database import Store

ALWAYS_WRITTEN = ("report.html", "summary.csv", "replicates.csv", "run.json")
FOLDERS = ("figures", "tables")


def own_files(folder: Path, store: Store | None) -> set[str]:
    """Those that a report from this store wrote, and that nobody has changed since."""
    return {
        name
        for name, digest in (store.outputs() if store else ())
        if Path(name).parent.as_posix() in (".", *FOLDERS) and not (folder / name).is_symlink()
        if file_state(folder / name) == digest
    }


def check_free(folder: Path, store: Store | None, names: Iterable[str] = ALWAYS_WRITTEN) -> None:
    own = own_files(folder, store)
    paths = [folder / name for name in names if name not in own]
    paths += [folder / name for name in FOLDERS if not (folder / name).is_dir()]
    if taken := [path for path in paths if path.exists() or path.is_symlink()]:
        more = f" and {len(taken) - 1} more" if taken[1:] else ""
        raise StudyError(
            f"the report would overwrite {taken[0]}{more}, which no run with this folder's store "
            "wrote, or which was edited since; move it, or choose another out="
        )


def replace_report(folder: Path, store: Store, scratch: Path) -> None:
    names = files_in(scratch)
    check_free(folder, store, names)
    new = {(name, file_state(scratch / name)) for name in names}
    outdated = own_files(folder, store)
    # Until the files have moved, both the old and the new are ours.
    store.set_outputs(store.outputs() | new)
    publish(scratch, folder, sorted(outdated))
    store.set_outputs(new)
