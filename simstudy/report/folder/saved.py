"""Telling, without pandas or matplotlib, that a folder's report is already the one asked for."""

import json
from dataclasses import asdict, dataclass, field
from functools import cache
from importlib.metadata import version
from pathlib import Path

from simstudy.home import CONF, PACKAGE
from simstudy.report.folder.ownership import own_files
from simstudy.seeds import digest
from simstudy.study.code.files import text_digest
from simstudy.study.code.targets import plug_ins
from simstudy.study.manifest import Manifest
from simstudy.study.store.database import Store

FILE_NAME = ".screen.json"
WIDTH = 80
LIBRARIES = ("numpy", "scipy", "pandas", "matplotlib", "seaborn")


@dataclass(frozen=True)
class Screen:
    """What the terminal shows, but for the folder's name, which can change."""

    text: str
    hopeless: list[str] = field(default_factory=list)  # the methods that failed every time
    failure: str = ""  # the first
    replay: list[str] = field(default_factory=list)  # the arguments that rerun it


def save(folder: Path, store: Store, manifest: Manifest, fits: int, screen: Screen) -> None:
    """`fits` is the store's size before its fits were read."""
    content = {"state": _state(store, manifest, fits), "screen": asdict(screen)}
    (folder / FILE_NAME).write_text(json.dumps(content))


def current_screen(folder: Path, store: Store, manifest: Manifest) -> Screen | None:
    """None unless every file of the report is untouched, and would be written the same again."""
    if runs_users_code(manifest):  # which may read anything
        return None
    own = own_files(folder, store)
    if FILE_NAME not in own or own != {name for name, _ in store.outputs()}:
        return None
    content = json.loads((folder / FILE_NAME).read_bytes())
    is_current = content["state"] == _state(store, manifest, store.size())
    return Screen(**content["screen"]) if is_current else None


def runs_users_code(manifest: Manifest) -> bool:
    measures = (spec.target for spec in manifest.measures.values())
    return bool(plug_ins([*measures, *manifest.claims.values()]))


def portable(manifest: Manifest) -> dict[str, object]:
    """Without what only places the run on this machine and in its store."""
    return {key: value for key, value in asdict(manifest).items() if key not in ("folders", "run")}


def _state(store: Store, manifest: Manifest, fits: int) -> str:
    """Fits are only ever added, so their count stands for them all."""
    in_order = json.dumps(portable(manifest))
    return digest(in_order, fits, sorted(store.accepted(manifest.run)), _own_code())


@cache
def _own_code() -> list[str]:
    files = [*sorted(PACKAGE.rglob("*.py")), *PACKAGE.rglob("*.jinja"), CONF / "parts.yaml"]
    return [text_digest(b"".join(map(Path.read_bytes, files))), *map(version, LIBRARIES)]
