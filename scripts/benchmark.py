"""Speed as ratios measured side by side. Usage: python scripts/benchmark.py [PART ...]

All parts by default. docs/speed.md says what each one measures.
"""

import sys
import warnings

from benchmarks import fits, peers, processes, projections, studies
from threadpoolctl import threadpool_limits

PARTS = (
    *(
        fits.outcomes,
        fits.missing,
        fits.crowded,
        fits.scales,
        fits.growth,
        fits.doors,
        fits.reading,
    ),
    *(peers.hidimstat, peers.susie, peers.pyblip, peers.knockpy, projections.projection),
    *(processes.wide, processes.scale, processes.workers, processes.overhead),
    *(studies.compiling, studies.paper, studies.challenge, studies.r_method, studies.store),
    *(studies.large_report, studies.estimates, studies.rerun),
)

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {part.__name__: part for part in PARTS}
    if unknown := set(sys.argv[1:]) - set(parts):
        sys.exit(f"no such part: {', '.join(unknown)}; the parts are {', '.join(parts)}")
    for name in sys.argv[1:] or parts:
        with threadpool_limits(1):
            parts[name]()
