"""Writing files so that they appear whole and together, or not at all."""

import tempfile
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """A scratch folder whose files move into `folder` if the block succeeds."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".staged-", dir=folder) as scratch:
        yield Path(scratch)
        publish(Path(scratch), folder)


@contextmanager
def new_file(path: Path) -> Iterator[Path]:
    """Where to write a file that is to appear at `path`, which must be free."""
    if path.exists():
        raise FileExistsError(f"{path} exists already; choose another name")
    with staged(path.parent) as scratch:
        yield scratch / path.name


def files_in(folder: Path) -> list[str]:
    return sorted(p.relative_to(folder).as_posix() for p in folder.rglob("*") if p.is_file())


def publish(scratch: Path, folder: Path, outdated: Iterable[str] = ()) -> None:
    """Move the files of `scratch` into `folder`, in place of those and of `outdated`."""
    names = files_in(scratch)
    for name in names:
        if (folder / name).is_dir():
            raise IsADirectoryError(f"cannot write {folder / name}: it is a folder")
        (folder / name).parent.mkdir(exist_ok=True)

    def swap() -> None:
        # The old files go first, so that not even SIGKILL leaves old ones beside new ones.
        for name in [*outdated, *names[1:]]:
            (folder / name).unlink(missing_ok=True)
        for name in names:
            (scratch / name).replace(folder / name)

    with ThreadPoolExecutor(1) as apart:  # where Ctrl-C cannot cut it short
        apart.submit(swap).result()
