"""The tests, in a virtual environment that is made on first use. Arguments go to pytest."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from bootstrap import ROOT, ensure

python = ensure("dev,r" if shutil.which("R") else "dev")  # rpy2 cannot be built without R
# The tests start hundreds of workers, each of which would otherwise compile the package.
environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": ""}


def call(*arguments: str) -> int:
    return subprocess.call([python, *arguments], cwd=ROOT, env=environment)


# Likewise each kernel is compiled once, and not by every process that first needs it.
files = sorted(ROOT.glob("simstudy/stats/kernels/*.py"), reverse=True)
kernels = [file.stem for file in files if b"\n@kernel(" in file.read_bytes()]
with ThreadPoolExecutor(os.cpu_count()) as pool:
    pool.map(lambda name: call("-c", f"import simstudy.stats.kernels.{name}"), kernels)

options = "-q", "-rsfE", "-n", "auto", "--maxprocesses=4", "--dist=worksteal"
sys.exit(call("-m", "pytest", *options, *sys.argv[1:]))
