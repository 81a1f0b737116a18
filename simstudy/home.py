"""Where the package and its built-in configs are."""

import pkgutil
import sys
from pathlib import Path
from typing import Any

PACKAGE = Path(__file__).resolve().parent
# A wheel carries conf/ inside the package; a checkout has it alongside.
CONF = PACKAGE / "conf" if (PACKAGE / "conf").is_dir() else PACKAGE.parent / "conf"


def imported(name: str) -> Any:
    """What a dotted name means, in the working folder too."""
    sys.path.insert(0, here := str(Path.cwd()))
    try:
        return pkgutil.resolve_name(name)
    finally:
        sys.path.remove(here)
