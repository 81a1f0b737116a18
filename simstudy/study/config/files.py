"""The YAML files of each config group: the user's folder first, then ours."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import yaml
from hydra import compose, initialize_config_dir
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.core.singleton import Singleton
from hydra.errors import HydraException
from hydra.version import VersionBase
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from simstudy.errors import StudyError, unknown
from simstudy.home import CONF

PRIMARY = "/"  # starts the name of a study that is a primary config, as it starts a path in Hydra


class ConfigFiles:
    def __init__(self, user_folder: Path | None = None) -> None:
        if user_folder is not None and not user_folder.is_dir():
            raise StudyError(f"the config folder {user_folder} does not exist")
        self.folders = [CONF] if user_folder is None else [user_folder.resolve(), CONF]
        self._composed: dict[tuple[str, ...], dict[str, Any]] = {}

    def files(self, group: str) -> dict[str, Path]:
        paths = (path for folder in self.folders[::-1] for path in (folder / group).glob("*.yaml"))
        return dict(sorted({path.stem: path for path in paths}.items()))

    def descriptions(self, group: str) -> dict[str, str]:
        return {
            name: _read(path).get("description", "") for name, path in self.files(group).items()
        }

    def primaries(self) -> dict[str, Path]:
        """The files at the top of the user's folder, which `--config-name` makes a study of."""
        return {
            PRIMARY + name: path for name, path in self.files("").items() if path.parent != CONF
        }

    def studies(self) -> dict[str, Path]:
        return self.files("study") | self.primaries()

    def written(self, group: str, name: str) -> dict[str, Any]:
        """The file alone, without what it inherits."""
        return _read((self.studies() if group == "study" else self.files(group))[name])

    def defaults(self) -> dict[str, Any]:
        return _read(CONF / "simstudy.yaml")

    def load(self, group: str, name: str) -> dict[str, Any]:
        """The whole composed config: the file under `group`, unless it chose another package."""
        if group == "study" and name in self.primaries():
            self.written(group, name)  # which names a slip in it better than Hydra does
            return self._compose(primary=f"{name.removeprefix(PRIMARY)}.yaml")
        if (content := self._if_alone(group, name)) is not None:
            return {group: content}
        return self._compose(f"+{group}={_quoted(name)}")

    def load_each(self, group: str, names: list[str]) -> dict[str, dict[str, Any]]:
        """Several files in one composition, which is the slow step."""
        found = {name: self._if_alone(group, name) for name in names}
        choices = [f"+{group}@_{i}={_quoted(k)}" for i, k in enumerate(found) if found[k] is None]
        composed = self._compose(*choices) if choices else {}
        return {k: found[k] or composed.get(f"_{i}", {}) for i, k in enumerate(found)}

    def _if_alone(self, group: str, name: str) -> dict[str, Any] | None:
        """The content of a file that leaves Hydra nothing to compose."""
        files = self.files(group)
        if name not in files:
            raise unknown(group, name, files)
        content = _read(files[name])
        return None if "defaults" in content or b"@package" in files[name].read_bytes() else content

    def _compose(self, *overrides: str, primary: str | None = None) -> dict[str, Any]:
        choices = (primary, *overrides) if primary else overrides
        if choices not in self._composed:
            fallback = f"hydra.searchpath=[{_quoted(f'file://{CONF.as_posix()}')}]"
            try:
                with _own_hydra(), initialize_config_dir(str(self.folders[0]), version_base="1.3"):
                    self._composed[choices] = _plain(compose(primary, [fallback, *overrides]))
            except RecursionError:
                raise StudyError(
                    f"{' '.join(choices)} inherits from itself; a file cannot extend the built-in "
                    "that it replaces, so give it another name"
                ) from None
            except (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError) as error:
                cause = str(error).split("\n\n")[0]
                raise StudyError(f"cannot load {' '.join(choices)}: {cause}") from None
        return self._composed[choices]


def _quoted(text: str) -> str:
    return QuotedString(text, Quote.single).with_quotes()


@contextmanager
def _own_hydra() -> Iterator[None]:
    """The caller may be a Hydra app, whose global state is set aside and put back."""
    state = Singleton._instances
    theirs = {kind: state.pop(kind, None) for kind in (GlobalHydra, VersionBase)}
    try:
        yield
    finally:
        for kind, instance in theirs.items():
            state.pop(kind, None)
            state.update({} if instance is None else {kind: instance})


def _read(path: Path) -> dict[str, Any]:
    try:
        content = copy.deepcopy(_parsed(path, path.read_bytes()))
    except (yaml.YAMLError, OmegaConfBaseException, OSError, UnicodeError) as error:
        raise StudyError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(content, dict):
        raise StudyError(f"{path} must hold `key: value` lines")
    return content


@lru_cache(256)
def _parsed(path: Path, version: bytes) -> Any:
    return _plain(OmegaConf.load(path))


def _plain(config: Any) -> Any:
    # Interpolations wait until the axes are expanded, so that ${scenario.n} follows the cell.
    return OmegaConf.to_container(config, resolve=False)


def resolve(node: Any, root: dict[str, Any]) -> Any:
    """`node` with its ${...} references looked up in `root`."""
    if "${" not in repr(node):
        return node
    try:
        return OmegaConf.to_container(OmegaConf.create({**root, "_": [node]})._, resolve=True)[0]  # type: ignore[index]
    except OmegaConfBaseException as error:
        raise StudyError(f"cannot resolve a reference: {str(error).splitlines()[0]}") from None
