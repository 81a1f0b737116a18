"""Make the project's virtual environment, or bring it up to date. Needs only Python 3.11+."""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
METADATA = ("pyproject.toml", "simstudy/__init__.py")  # the second has the version


def ensure(extra: str = "") -> str:
    """The environment's Python, with simstudy and `extra` installed."""
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("simstudy needs Python 3.11 or newer")
    metadata = b"".join((ROOT / name).read_bytes() for name in METADATA)
    wanted = hashlib.sha256(metadata).hexdigest() + str(ROOT)
    stamp = VENV / f"installed-{extra or 'base'}"
    if not (stamp.exists() and stamp.read_text() == wanted):
        print(f"Installing into {VENV}", file=sys.stderr)
        if not PYTHON.exists():
            venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
        target = f"{ROOT}[{extra}]" if extra else str(ROOT)
        # Compiling just the modules that are used is quicker, if Python may keep the result.
        compiling = "--compile" if sys.dont_write_bytecode else "--no-compile"
        install = [PYTHON, "-m", "pip", "install", "--quiet", compiling, "--editable", target]
        if subprocess.call(install):
            sys.exit("The installation failed; pip's message is above.")
        stamp.write_text(wanted)
    return str(PYTHON)
