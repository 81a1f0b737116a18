"""Methods or measures by label: a file, then a study's entry, then the request's, over any base."""

from dataclasses import dataclass, field
from typing import Any

from simstudy.errors import StudyError, unknown
from simstudy.study.config.files import ConfigFiles, resolve
from simstudy.study.config.request import SWEEP

DEFINING = {"_target_", "base"}


@dataclass
class Definitions:
    kind: str
    files: ConfigFiles
    inline: dict[str, dict[str, Any]]
    changes: dict[str, dict[str, Any]]
    root: dict[str, Any]  # for ${...} references
    configs: dict[str, dict[str, Any]] = field(default_factory=dict)
    origins: dict[str, str] = field(default_factory=dict)  # the file that a label goes back to

    def load(self, labels: list[str]) -> None:
        filed = self.files.files(self.kind)
        known = set(filed)
        for label, entry in (*self.inline.items(), *self.changes.items()):
            if label not in known and not DEFINING & entry.keys():
                problem = unknown(self.kind, label, known)
                raise StudyError(f"{problem} (a new one needs _target_ or base)")
            known.add(label)
        labels = list(dict.fromkeys(labels))
        loaded = self.files.load_each(self.kind, [label for label in labels if label in filed])

        def assemble(label: str, seen: tuple[str, ...]) -> dict[str, Any]:
            if label not in known:
                raise unknown(self.kind, label, known)
            if label in filed and label not in loaded:
                loaded.update(self.files.load_each(self.kind, [label]))
            entry, change = loaded.get(label, {}), self.changes.get(label, {})
            # A mere change of settings does not reach the labels that are based on this one.
            layers = [self.inline.get(label, {}), {} if seen and not _defines(change) else change]
            for layer in layers:
                if layer.get("base") == label:
                    layer = {key: value for key, value in layer.items() if key != "base"}
                entry = layer if _defines(layer) else _merge(entry, layer)
            if "base" in entry:
                base = str(entry["base"])
                if base in (*seen, label):
                    raise StudyError(f"{self.kind} {label!r} is its own base")
                inherited = assemble(base, (*seen, label)) | {"description": f"A variant of {base}"}
                inherited.pop("display_name", None)
                entry = _merge(inherited, {k: v for k, v in entry.items() if k != "base"})
            elif label in filed and entry.get("_target_") == loaded[label].get("_target_"):
                self.origins[(*seen, label)[0]] = label
            if not isinstance(entry.get("_target_"), str):
                raise StudyError(
                    f"{self.kind} {label!r} needs one _target_, such as my_file.my_{self.kind}"
                )
            return entry

        for label in labels:
            entry = dict(assemble(label, ()))
            texts = {key: entry.pop(key) for key in ("display_name",) if key in entry}
            self.configs[label] = resolve(entry, self.root) | texts


def _defines(layer: dict[str, Any]) -> bool:
    return bool(DEFINING & layer.keys())


def _merge(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    nested = {
        key: _merge(base[key], value)
        for key, value in changes.items()
        if isinstance(value, dict) and isinstance(base.get(key), dict)
        if SWEEP not in value and SWEEP not in base[key]
    }
    return base | changes | nested
