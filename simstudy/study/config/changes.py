"""What can be changed about a finished run without fitting anything."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from simstudy.errors import blamed_on, unknown
from simstudy.study.code.targets import Code, plug_ins
from simstudy.study.config.definitions import Definitions
from simstudy.study.config.options import check_option
from simstudy.study.config.plan import config_files, measure_key, measure_specs
from simstudy.study.config.request import Request
from simstudy.study.config.settings import study_file
from simstudy.study.manifest import Manifest
from simstudy.study.naming import find_variant

OPTIONS = ("alpha", "rules", "delta", "baseline", "measures", "figures", "tables")


def changed(manifest: Manifest, request: Request, code: Code) -> tuple[Manifest, list[str]]:
    """The new manifest, and the names of the measures that the request defines."""
    stray = [*request.options, *request.groups.keys() - {"measure"}]
    stray += ["scenario"] * bool(request.scenario) + ["method"] * bool(request.method)
    for key in stray:
        if key not in OPTIONS:
            raise unknown("report option", key, [*OPTIONS, "measure"])
    changes: dict[str, Any] = {k: check_option(k, v) for k, v in request.options.items()}
    labels = [*changes.pop("measures", []), *request.groups.get("measure", []), *request.measure]
    added = {}
    if labels:
        definitions = Definitions("measure", config_files(code), {}, request.measure, {})
        definitions.load(labels)
        added = measure_specs(definitions, code)
    manifest = replace(manifest, **changes, measures=manifest.measures | added)
    baseline = find_variant(manifest.methods, manifest.baseline, "baseline")
    return replace(manifest, alpha=sorted(manifest.alpha), baseline=baseline), list(added)


def with_study_file(manifest: Manifest, request: Request, code: Code) -> Manifest:
    """Add to `request` what the study's file says today about its figures, tables and measures.

    Returns the manifest with the display names that the file gives.
    """
    if manifest.study not in config_files(code).studies():  # it need not have come along
        return manifest
    study = study_file(str(manifest.study), config_files(code))
    request.options = {
        key: study[key] for key in ("figures", "tables") if key in study
    } | request.options
    request.groups.setdefault("measure", []).extend(
        check_option("measures", study.get("measures", []))
    )
    request.measure = (study.get("measure") or {}) | request.measure
    entries = study.get("method") or {}
    names = {
        k: str(entry["display_name"]) for k, entry in entries.items() if "display_name" in entry
    }
    methods = {
        variant: replace(spec, display_name=names.get(spec.label, spec.display_name))
        for variant, spec in manifest.methods.items()
    }
    return replace(manifest, methods=methods)


def refreshed(manifest: Manifest, code: Code) -> tuple[Manifest, list[str]]:
    """With today's key for each measure whose file is at hand, and the names of those."""
    specs = {}
    for name, spec in manifest.measures.items():
        if (
            plug_ins([spec.target])
            and spec.target not in set(manifest.in_script) - code.packed.keys()
        ):
            with blamed_on(f"measure {name!r} ({spec.target})"), suppress(ModuleNotFoundError):
                specs[name] = replace(spec, key=measure_key(spec, code))
    return replace(manifest, measures=manifest.measures | specs), list(specs)
