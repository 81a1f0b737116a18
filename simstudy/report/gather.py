"""From a store to `Results`, with the measures and claims that its manifest names."""

from collections.abc import Iterable
from pathlib import Path

from simstudy.errors import blamed_on
from simstudy.measures.added import Added, added_measures
from simstudy.measures.aggregate import Aggregator
from simstudy.measures.fits import Redraw
from simstudy.measures.standard import STANDARD
from simstudy.paper.claim import Claim
from simstudy.report.results import Results
from simstudy.study.code.targets import Code, plug_ins
from simstudy.study.manifest import Manifest
from simstudy.study.store.database import Store


def gather(
    folder: Path,
    store: Store | None,
    manifest: Manifest,
    code: Code,
    runnable: Iterable[str] | None = None,
    redraw: Redraw | None = None,
    keep: bool = False,
) -> Results:
    """`runnable` names the user's measures to compute; with None, no code of theirs is imported."""
    claims = _claims(manifest, code, runnable is not None)
    added = added_measures(manifest, code, set(runnable or ()))
    named = {*STANDARD, *manifest.measures}
    own = {m.name: m for claim in claims.values() for m in (*claim.drawn, *claim.tabled)}
    added += [Added(measure) for name, measure in own.items() if name not in named]
    curves = {name: claim.curve.points for name, claim in claims.items() if claim.curve}
    stored = store.size() if store else 0
    aggregator = Aggregator(store, manifest, added, curves, redraw)
    numbers = aggregator.numbers()
    if keep and store and aggregator.to_keep:
        store.add_measured(aggregator.to_keep)
    return Results(**vars(numbers), folder=folder, claims=claims, stored=stored)


def _claims(manifest: Manifest, code: Code, trusted: bool) -> dict[str, Claim]:
    claims = {}
    for name, target in manifest.claims.items():
        if trusted or not plug_ins([target]):
            with blamed_on(f"claim {name!r} ({target})"):
                claims[name] = code.resolve(target)
                if not isinstance(claims[name], Claim):
                    raise ValueError("it is not a simstudy.paper.claim.Claim")
    return claims
